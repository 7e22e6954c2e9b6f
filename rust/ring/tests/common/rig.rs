// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! A ring with its writers and its reader.

use super::{
    consumer::Consumer,
    host::{Allocate, TestHost},
    ledger::{body, id_of, Ledger, Overlap},
    remains,
    steps::{quietly, step},
    stream::{refused, Packet},
};
use evtrace_format::{
    packet::{Cause, Header, Losses, Stream},
    record::LONG_GAP,
};
use evtrace_ring::{Cursor, Geometry, Mode, Ring, Word};
use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
};

/// Something that a writer, the reader or the clock does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    /// Writes `count` events of `size` bytes, each `gap` after the clock's last reading.
    Write {
        size: usize,
        gap: i64,
        long_id: bool,
        count: usize,
    },
    /// Writes an event on the slow path, and another while the first is reserved.
    WriteNested,
    Lose(Cause),
    Flush,
    /// Moves the clock.
    Pass(i64),
    Take,
    /// Asks whether a flush is needed, and takes all finished packets.
    CatchUp,
    /// Takes all finished packets, and the committed part of the open one.
    Split,
    /// Clears up to this many packets.
    Clear(u64),
    Snapshot,
    Stats,
    Checksums,
    /// Looks at what a crash would leave, and goes on. With `all`, no finished event may be missing.
    Crash {
        all: bool,
    },
}

impl Op {
    /// Writes one event with a short id.
    pub const fn write(size: usize, gap: i64) -> Self {
        Self::burst(size, gap, 1)
    }

    /// Writes `count` events with short ids.
    pub const fn burst(size: usize, gap: i64, count: usize) -> Self {
        Self::Write {
            size,
            gap,
            long_id: false,
            count,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub mode: Mode,
    pub geometry: Geometry,
    pub origin: Header,
}

/// The end of a stream whose counters all stand at `count`, for a ring to continue.
pub fn origin(count: u64, time: u64) -> Header {
    Header {
        stream: Stream {
            boot: 1,
            channel: 2,
            cpu: 3,
        },
        sequence: count,
        first_event: count,
        lost: Losses([count; Cause::ALL.len()]),
        end: time,
        ..Header::default()
    }
}

/// Its methods make it a writer as the ring defines that: one runs within another only as a call,
/// and no test has writers on two threads.
pub struct Rig<W: Word, M: Allocate> {
    setup: Setup,
    ring: Rc<Ring<TestHost<W, M>>>,
    ledger: Rc<RefCell<Ledger>>,
    consumer: RefCell<Consumer<W, M>>,
    /// How many writers are at work.
    depth: Cell<usize>,
}

impl<W: Word, M: Allocate> Rig<W, M> {
    pub fn new(setup: Setup) -> Rc<Self> {
        let Setup {
            mode,
            geometry,
            origin,
        } = setup;
        let mut reader = None;
        let ring = Rc::new_cyclic(|ring| {
            let host = TestHost {
                now: origin.end.into(),
                wakes: 0.into(),
                is_lasting: false.into(),
                woken: origin.sequence.wrapping_add(1).into(),
                // Under loom, the check of wake-ups would add accesses of its own to the models.
                ring: if cfg!(loom) {
                    Weak::new()
                } else {
                    ring.clone()
                },
            };
            let slots = (0..geometry.slots()).map(|_| Default::default()).collect();
            let memory = M::allocate(geometry);
            // SAFETY: The memory and the slots were just made for this geometry.
            let both = unsafe { Ring::new(host, memory, slots, geometry, mode, &origin) };
            reader = Some(both.1);
            both.0
        });
        let ledger = Rc::new(RefCell::new(Ledger::default()));
        ledger.borrow_mut().note(origin.end.max(1));
        // SAFETY: The reader was created with the ring.
        let consumer =
            unsafe { Consumer::new(ring.clone(), reader.unwrap(), ledger.clone(), origin) };
        Rc::new(Self {
            setup,
            ring,
            ledger,
            consumer: consumer.into(),
            depth: 0.into(),
        })
    }

    /// Says how operations overlap from here on.
    pub fn overlap(&self, overlap: Overlap) {
        let mut ledger = self.ledger.borrow_mut();
        (ledger.overlap, ledger.early_refusals) = (overlap, ledger.refusals.len() as u64);
    }

    /// Prepares a new rig for [`Op::Crash`].
    pub fn make_lasting(&self) {
        self.ring.host().is_lasting.set(true);
    }

    pub fn ring(&self) -> &Ring<TestHost<W, M>> {
        &self.ring
    }

    pub fn run_all(&self, ops: &[Op]) {
        ops.iter().for_each(|op| self.run(*op));
    }

    pub fn run(&self, op: Op) {
        // There is one reader, so it cannot interrupt itself.
        let read = |f: &dyn Fn(&mut Consumer<W, M>)| {
            if let Ok(mut consumer) = self.consumer.try_borrow_mut() {
                f(&mut consumer);
            }
        };
        match op {
            Op::Write {
                size,
                gap,
                long_id,
                count,
            } => (0..count).for_each(|_| self.as_writer(|| self.write(size, gap, long_id, &|| ()))),
            Op::WriteNested => {
                let nested = || self.run(Op::write(0, 1));
                self.as_writer(|| self.write(0, LONG_GAP as i64, false, &nested));
            }
            Op::Lose(cause) => self.as_writer(|| self.lose(cause)),
            Op::Flush => self.as_writer(|| self.flush()),
            Op::Pass(gap) => _ = self.pass(gap),
            Op::Take => read(&|consumer| _ = consumer.take()),
            Op::CatchUp => read(&Consumer::catch_up),
            Op::Split => read(&Consumer::split),
            Op::Clear(count) => read(&|consumer| consumer.clear(count)),
            Op::Snapshot => read(&|consumer| _ = consumer.snapshot()),
            Op::Stats => read(&|consumer| _ = consumer.stats()),
            Op::Checksums => remains::add_checksums(&self.ring),
            Op::Crash { all } => {
                let origin = self.setup.origin.sequence;
                let is_unread = (self.consumer.try_borrow())
                    .is_ok_and(|consumer| consumer.reader.lead().sequence == origin);
                quietly(|| remains::check(&self.ring, &self.ledger.borrow(), all, is_unread));
            }
        }
    }

    fn pass(&self, gap: i64) -> u64 {
        let now = &self.ring.host().now;
        now.set(now.get().saturating_add_signed(gap));
        now.get()
    }

    fn as_writer(&self, f: impl FnOnce()) {
        self.depth.set(self.depth.get() + 1);
        f();
        step();
        self.depth.set(self.depth.get() - 1);
        let mut ledger = self.ledger.borrow_mut();
        if self.depth.get() == 0 && ledger.overlap != Overlap::Parallel {
            ledger.settled = ledger.counts;
            if !cfg!(loom) {
                let (host, first) = (self.ring.host(), self.setup.origin.sequence);
                let missed = quietly(|| self.ring.is_finished(host.woken.get()));
                assert!(!missed, "no wake-up for a finished packet");
                let finished = host.woken.get().wrapping_sub(first) - 1;
                assert!(host.wakes.get() <= finished, "a needless wake-up");
            }
        }
    }

    /// Calls `interrupt` while the record is reserved.
    fn write(&self, size: usize, gap: i64, long_id: bool, interrupt: &dyn Fn()) {
        let now = self.pass(gap);
        let number = self.ledger.borrow_mut().begin(now, size);
        let put = |cursor: &mut M::Cursor| {
            self.ledger.borrow_mut().accept(number);
            interrupt();
            // SAFETY: These are the `size` bytes that the cursor was made for.
            unsafe { cursor.put(&body(number, size).collect::<Vec<_>>()) };
        };
        // SAFETY: The rig is a writer, and `put` puts `size` bytes.
        unsafe { self.ring.write(id_of(number, long_id), now, size, put) };

        let fits = size <= self.setup.geometry.max_body();
        let cause = if fits { Cause::Full } else { Cause::Oversize };
        let mut ledger = self.ledger.borrow_mut();
        if ledger.end(number, cause) && fits && ledger.exact() {
            assert_eq!(self.setup.mode, Mode::Discard);
            let oldest = self.consumer.borrow().reader.next_sequence();
            let newest = oldest.wrapping_add(self.setup.geometry.subbuffers() as u64 - 1);
            assert!(self.ring.is_finished(newest), "a ring with room is full");
        }
    }

    fn lose(&self, cause: Cause) {
        let now = self.pass(0);
        let number = self.ledger.borrow_mut().begin(now, 0);
        // SAFETY: The rig is a writer.
        unsafe { self.ring.lose(cause, 1, now) };
        self.ledger.borrow_mut().end(number, cause);
    }

    fn flush(&self) {
        let now = self.pass(0);
        self.ledger.borrow_mut().note(now);
        self.ledger.borrow_mut().flushes += 1;
        // SAFETY: The rig is a writer.
        let newest = unsafe { self.ring.flush(now) };
        if self.depth.get() == 1 && !cfg!(loom) {
            assert!(quietly(|| self.ring.is_finished(newest)));
        }
        if self.ledger.borrow().exact() {
            assert!(!self.ring.is_finished(newest.wrapping_add(1)));
        }
    }

    /// Takes all that the ring has, and checks that a snapshot and the stats foretold it.
    pub fn drain(&self) {
        let mut consumer = self.consumer.borrow_mut();
        let lead = consumer.reader.lead();
        let (left, snapshot) = (consumer.stats(), consumer.snapshot());
        let events = snapshot.iter().map(|packet| u64::from(packet.0.events));
        assert_eq!(left, events.sum());

        // A full ring reports its losses only once it has room.
        let mut taken = Vec::new();
        for _ in 0..2 {
            if self.ring.needs_flush() {
                self.run(Op::Flush);
            }
            taken.extend(std::iter::from_fn(|| consumer.take()));
        }
        assert!(!self.ring.needs_flush());

        // A split or an interrupted `lose` can leave a packet with nothing new to report.
        let ledger = self.ledger.borrow();
        if (!ledger.exact() || ledger.splits > 0) && taken.len() == snapshot.len() + 1 {
            let last = taken.pop().unwrap().0;
            let before = taken.last().map_or(lead, |packet| packet.0);
            assert_eq!((last.events, last.lost), (0, before.lost));
        }
        let content = |packets: Vec<Packet>| -> Vec<_> {
            let fields = |h: Header| (h.sequence, h.first_event, h.lost, h.loss_time);
            packets.into_iter().map(|p| (fields(p.0), p.1)).collect()
        };
        assert_eq!(content(snapshot), content(taken));
    }

    /// Drains the ring, and checks that each event was read or lost, for the right cause.
    pub fn finish(&self) {
        let counts = self.ledger.borrow().counts;
        self.ledger.borrow_mut().settled = counts;
        self.drain();
        let mut consumer = self.consumer.borrow_mut();
        assert_eq!(consumer.stats(), 0);
        let lost = consumer.stream.lost();
        assert_eq!(refused(lost), counts.refused);
        assert_eq!(consumer.stream.read + lost.total(), counts.written());
        assert_eq!(consumer.overwritten, lost[Cause::Overwritten]);
        if self.setup.mode == Mode::Discard {
            assert_eq!(consumer.overwritten, 0);
        }
    }
}
