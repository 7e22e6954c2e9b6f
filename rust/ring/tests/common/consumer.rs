// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The reader's operations, each with the checks of its result.

use super::{
    host::TestHost,
    ledger::Ledger,
    steps::quietly,
    stream::{packets, refused, Packet, Stream},
};
use evtrace_format::packet::{Cause, Header};
use evtrace_ring::{Memory, Reader, Ring, Word};
use std::{cell::RefCell, rc::Rc};

pub struct Consumer<W: Word, M: Memory> {
    ring: Rc<Ring<TestHost<W, M>>>,
    ledger: Rc<RefCell<Ledger>>,
    pub reader: Reader,
    pub stream: Stream,
    /// The offset and the bytes of the packet that was last taken.
    held: Option<(usize, Vec<u8>)>,
    /// The most events that stats or a snapshot have called overwritten.
    pub overwritten: u64,
    /// The stream's sequence numbers less the ring's.
    split_count: u64,
}

impl<W: Word, M: Memory> Consumer<W, M> {
    /// # Safety
    ///
    /// `reader` was created with `ring`.
    pub unsafe fn new(
        ring: Rc<Ring<TestHost<W, M>>>,
        reader: Reader,
        ledger: Rc<RefCell<Ledger>>,
        origin: Header,
    ) -> Self {
        Self {
            ring,
            ledger,
            reader,
            stream: Stream::new(origin),
            held: None,
            overwritten: 0,
            split_count: 0,
        }
    }

    fn read(&self, offset: usize, size: usize) -> Vec<u8> {
        assert!(offset + size <= self.ring.geometry().memory_size());
        let mut bytes = vec![0; size];
        // SAFETY: The range is checked above.
        quietly(|| unsafe { self.ring.memory().read(offset, &mut bytes) });
        bytes
    }

    fn release_held_packet(&mut self) {
        if let Some((offset, bytes)) = self.held.take() {
            let same = self.read(offset, bytes.len()) == bytes;
            assert!(same, "a held packet has changed");
        }
    }

    pub fn take(&mut self) -> Option<Packet> {
        self.release_held_packet();
        // SAFETY: The reader was created with the ring.
        let taken = unsafe { self.reader.take(&self.ring) }?;
        Some(self.check_packet(taken))
    }

    /// Takes all finished packets and splits the open one, which must leave nothing behind.
    pub fn split(&mut self) {
        let settled = self.ledger.borrow().settled;
        while self.take().is_some() {}
        // SAFETY: The reader was created with the ring.
        let Ok(packet) = (unsafe { self.reader.split(&self.ring) }) else {
            assert!(!self.ledger.borrow().exact(), "contended without a writer");
            return;
        };
        if let Some(packet) = packet {
            self.split_count += 1;
            self.ledger.borrow_mut().splits += 1;
            self.check_packet(packet);
        }
        self.stream.previous.closed = self.reader.lead().closed;
        if !self.is_overtaken() {
            self.stream.check_covers(&settled);
        }
        if self.ledger.borrow().exact() {
            assert_eq!(self.stats(), 0, "events are left in the ring");
            assert_eq!(self.reader.unreported_losses(&self.ring).total(), 0);
        }
    }

    /// Whether packets were overwritten, and the one that reports them is not finished yet.
    fn is_overtaken(&self) -> bool {
        let next = self.reader.next_sequence().wrapping_add(self.split_count);
        next != self.reader.lead().sequence.wrapping_add(1)
    }

    fn check_packet(&mut self, taken: evtrace_ring::Packet) -> Packet {
        let bytes = self.read(taken.offset, taken.size);
        let [packet] = packets(&bytes).try_into().unwrap();
        let cleared = self.stream.previous.lost[Cause::Cleared];
        assert_eq!(packet.0.lost[Cause::Cleared], cleared);
        self.stream.push(&packet, &self.ledger.borrow());
        self.held = Some((taken.offset, bytes));
        packet
    }

    /// Takes all finished packets. If no flush was needed, that must be all there was.
    pub fn catch_up(&mut self) {
        let settled = self.ledger.borrow().settled;
        let complete = !self.ring.needs_flush();
        while self.take().is_some() {}
        let overtaken = self.is_overtaken();
        assert!(!(overtaken && self.ledger.borrow().exact()));
        if complete && !overtaken {
            self.stream.check_covers(&settled);
        }
    }

    /// Clears up to `count` packets.
    pub fn clear(&mut self, count: u64) {
        let first = self.reader.next_sequence();
        let newest = first.wrapping_add(count).wrapping_sub(1);
        // SAFETY: The reader was created with the ring.
        unsafe { self.reader.clear(&self.ring, newest) };
        let (lead, ledger) = (self.reader.lead(), self.ledger.borrow());
        if lead != self.stream.previous.lead() {
            let last = lead.sequence.wrapping_sub(self.split_count);
            assert!(last.wrapping_sub(first) < count, "cleared too much");
            self.stream.push_cleared(&lead, &ledger);
        }
        let next = self.reader.next_sequence();
        if ledger.exact() && self.ring.is_finished(next) {
            assert!(next.wrapping_sub(first) >= count, "cleared too little");
        }
    }

    /// Returns the packets of a snapshot, without its lead.
    pub fn snapshot(&mut self) -> Vec<Packet> {
        let settled = self.ledger.borrow().settled;
        let mut out = vec![0xAA; self.ring.geometry().snapshot_size()];
        let most = (self.ledger.borrow().exact())
            .then(|| self.reader.begin_snapshot(&self.ring).max_size(&self.ring));
        let size = match cfg!(loom) {
            // The restarts of `Reader::snapshot` would multiply the executions of a model.
            true => {
                let (mut cursor, mut size) = (self.reader.begin_snapshot(&self.ring), 0);
                while let count @ 1.. = cursor.copy_next(&self.ring, &mut out[size..]) {
                    size += count;
                }
                size
            }
            false => self.reader.snapshot(&self.ring, &mut out),
        };
        assert!(most.is_none_or(|most| size <= most));
        let mut packets = packets(&out[..size]);
        let mut stream = self.stream.clone();
        if !packets.is_empty() {
            assert_eq!(packets.remove(0).0, stream.previous.lead());
        }
        for packet in &packets {
            stream.push(packet, &self.ledger.borrow());
        }
        stream.check_covers(&settled);
        if self.ledger.borrow().exact() {
            self.overwritten = self.overwritten.max(stream.lost()[Cause::Overwritten]);
        }
        packets
    }

    /// Checks the stats, and returns how many events they leave in the ring.
    pub fn stats(&mut self) -> u64 {
        let settled = self.ledger.borrow().settled;
        let stats = self.reader.stats(&self.ring);
        let origin = &self.stream.origin;
        let earlier = origin.next_event();
        let earlier = earlier.wrapping_add(refused(origin.lost).total());
        let written = stats.written.wrapping_sub(earlier);
        let begun = self.ledger.borrow().events.len() as u64;
        assert!((settled.written()..=begun).contains(&written), "{stats:?}");

        let lost = stats.lost.since(&origin.lost);
        for (count, least) in lost.0.iter().zip(settled.refused.0) {
            assert!((least..=written).contains(count), "{stats:?}");
        }
        assert_eq!(lost[Cause::Cleared], self.stream.lost()[Cause::Cleared]);
        self.overwritten = self.overwritten.max(lost[Cause::Overwritten]);

        let left = stats.written.wrapping_sub(stats.read);
        let left = left.wrapping_sub(stats.lost.total());
        assert_eq!(left, written - self.stream.read - lost.total());
        left
    }
}
