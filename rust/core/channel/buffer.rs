// SPDX-License-Identifier: GPL-2.0

//! One CPU's buffer, as all but events use it.

use super::{
    area::Area,
    storage::{Shape, Storage},
    writer::{KernelHost, Writer},
};
use crate::{
    sys::{
        clock,
        crash::Panicked,
        hotplug,
        ipi::LOCKUP_TIMEOUT,
        memory::Memory,
        reserved::{checksum, write_back, write_back_range},
        timeout::wait_until,
        wait::WaitQueue,
        word::{full_fence, Word},
    },
    Cpu,
};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use evtrace_format::packet::{Cause, Header, Stream};
use evtrace_ring::{Geometry, Packet, Reader, Ring, SnapshotCursor, Stats, Word as _};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex, MutexGuard},
    time::Delta,
};

/// A packet that has left the ring, and that no consumer has given back yet.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub(super) packet: Packet,
    /// The lead of a file that starts with the packet.
    pub(super) lead: Header,
    /// The lead of a file that starts after it.
    pub(super) next_lead: Header,
}

struct ReadSide {
    reader: Reader,
    held: Option<Held>,
    /// Whether the committed part of the open packet is to follow the finished packets.
    is_split_requested: bool,
    /// Whether the last flush interrupted the buffer's CPU.
    was_interrupted: bool,
}

/// How long the consumer waits for the buffer's CPU, while it drains no other.
const CONSUMER_TIMEOUT: Delta = Delta::from_millis(200);

/// One CPU's buffer.
///
/// # Invariants
///
/// `read_side` has the reader of the ring in `storage`. While the CPU `cpu` is kept offline, the
/// holder of that lock is the ring's writer.
#[pin_data]
pub(crate) struct Buffer {
    storage: Storage,
    cpu: u32,
    closed: Word,
    /// Whether a writer has died, so that the open packet will never be finished.
    stuck: Word,
    #[pin]
    read_side: Mutex<ReadSide>,
}

impl Buffer {
    /// # Safety
    ///
    /// As for [`Storage::new`].
    pub(super) unsafe fn new(
        stream: Stream,
        shape: Shape,
        area: Option<&Arc<Area>>,
    ) -> Result<Arc<Self>> {
        // SAFETY: The caller vouches for it.
        let (storage, reader) = unsafe { Storage::new(stream, shape, area) }?;
        // INVARIANT: The ring and the reader were just made together.
        let buffer = pin_init!(Self {
            storage,
            cpu: stream.cpu,
            closed: Word::default(),
            stuck: Word::default(),
            read_side <- new_mutex!(ReadSide {
                reader,
                held: None,
                is_split_requested: false,
                was_interrupted: false,
            }),
        });
        Arc::pin_init(buffer, GFP_KERNEL)
    }

    pub(super) fn writer(&self) -> &Writer {
        self.storage.writer()
    }

    fn ring(&self) -> &Ring<KernelHost> {
        &self.writer().ring
    }

    pub(super) fn cpu(&self) -> u32 {
        self.cpu
    }

    pub(super) fn geometry(&self) -> Geometry {
        self.ring().geometry()
    }

    pub(super) fn memory(&self) -> &Memory {
        self.storage.memory()
    }

    pub(super) fn wait_queue(&self) -> &WaitQueue {
        &self.ring().host().waker.handler().queue
    }

    /// Finishes the open packet on the buffer's CPU, and returns the newest's sequence number.
    ///
    /// Fails with `ETIMEDOUT` if that CPU does not respond within `timeout`.
    fn finish_packet(
        &self,
        cpus: &hotplug::Guard,
        _locked: &MutexGuard<'_, ReadSide>,
        timeout: Delta,
    ) -> Result<u64> {
        let ring = self.ring();
        if !ring.needs_flush() || self.stuck.load(Relaxed) != 0 {
            return Ok(ring.newest_finished());
        }
        let mut newest = 0;
        cpus.run_on(self.cpu, timeout, || {
            // SAFETY: This runs on the buffer's CPU, or under the lock while that is offline.
            newest = unsafe { ring.flush(clock::now()) };
        })?;
        // A writer that the flush has interrupted finishes the packet.
        let is_finished = wait_until(timeout, || ring.is_finished(newest));
        is_finished.then_some(newest).ok_or(ETIMEDOUT)
    }

    /// Ends the open packet now, unless the buffer's CPU is locked up.
    pub(super) fn end_packet(&self, cpus: &hotplug::Guard) {
        let _ = self.finish_packet(cpus, &self.read_side.lock(), LOCKUP_TIMEOUT);
    }

    /// Stops flushing if there is a dead writer, and says whether there is.
    pub(super) fn give_up_if_stuck(&self) -> bool {
        let is_stuck = self.has_dead_writer();
        self.stuck.store(is_stuck.into(), Relaxed);
        is_stuck
    }

    /// Whether a writer seems to be at work, once the channel has been stopped for a grace period.
    pub(super) fn has_dead_writer(&self) -> bool {
        // A flush is a writer too.
        let _locked = self.read_side.lock();
        self.ring().has_owner()
    }

    /// Finishes the open packet, unless its CPU still runs or was stopped within a write.
    pub(super) fn finish_for_good(&self, cpu: &Cpu, panicked: &Panicked) {
        if panicked.has_stopped(cpu, self.cpu) && !self.ring().has_owner() {
            // SAFETY: Any other writer was interrupted by the panic, and never goes on.
            unsafe { self.ring().flush(clock::now()) };
        }
    }

    /// Writes each finished packet back to RAM, and then its checksum. Any context may call this.
    pub(super) fn add_checksums(&self) {
        let start = self.memory().start().as_ptr();
        // SAFETY: The ring names only packets that lie in its memory, which is mapped and
        // initialised for as long as `self` exists.
        let sum = |packet: Packet| unsafe {
            write_back_range(start.add(packet.offset), packet.size);
            checksum(start.add(packet.offset), packet.size)
        };
        self.ring().add_checksums(sum, write_back);
    }

    /// Makes all committed events and all losses ready to be taken.
    ///
    /// The consumer copies the events from the open packet, so the buffer's CPU is not disturbed
    /// and need not respond. Only that CPU can end a packet at the time of a loss, so it is
    /// interrupted if there are new losses.
    pub(super) fn flush(&self) {
        let cpus = hotplug::Guard::new();
        let mut side = self.read_side.lock();
        let lost = side.reader.unreported_losses(self.ring());
        // A stopped channel loses the events of the interrupt itself, which must not cause another.
        let ignored = lost[Cause::Stopped] * u64::from(side.was_interrupted);
        side.was_interrupted = lost.total() > ignored;
        if side.was_interrupted {
            // After a timeout the split reports the losses, at the time of the last event.
            let _ = self.finish_packet(&cpus, &side, CONSUMER_TIMEOUT);
        }
        let Stats {
            written,
            read,
            lost,
        } = side.reader.stats(self.ring());
        side.is_split_requested = written != read.wrapping_add(lost.total())
            || side.reader.unreported_losses(self.ring()).total() > 0;
        if side.is_split_requested {
            self.wait_queue().wake();
        }
    }

    /// Drops all events so far. If the buffer's CPU is locked up, the open packet stays, and this
    /// fails with `ETIMEDOUT`.
    pub(super) fn clear(&self, cpus: &hotplug::Guard) -> Result {
        let mut side = self.read_side.lock();
        if self.ring().host().attached.load(Relaxed) == 0 && side.held.take().is_some() {
            side.reader.forget();
        }
        side.is_split_requested = false;
        // The first round frees a slot for the packet that reports the losses of a full buffer.
        let result = (0..2).try_for_each(|_| {
            let finished = self.finish_packet(cpus, &side, LOCKUP_TIMEOUT);
            let newest = finished.unwrap_or_else(|_| self.ring().newest_finished());
            // SAFETY: By the type invariants the reader is this ring's.
            unsafe { side.reader.clear(self.ring(), newest) };
            finished.map(drop)
        });
        drop(side);
        self.wait_queue().wake();
        result
    }

    pub(super) fn stats(&self) -> Stats {
        self.read_side.lock().reader.stats(self.ring())
    }

    /// Copies the buffer to `out`, which has the geometry's `snapshot_size()`, and returns the size.
    pub(super) fn snapshot(&self, out: &mut [u8]) -> usize {
        self.read_side.lock().reader.snapshot(self.ring(), out)
    }

    pub(super) fn begin_snapshot(&self) -> SnapshotCursor {
        self.read_side.lock().reader.begin_snapshot(self.ring())
    }

    /// Whether all packets that `cursor`, which is of this buffer, has yet to copy are gone.
    pub(super) fn has_overtaken(&self, cursor: &SnapshotCursor) -> bool {
        cursor.is_overtaken(self.ring())
    }

    /// [`SnapshotCursor::copy_next`], for a cursor of this buffer.
    pub(super) fn copy_next(&self, cursor: &mut SnapshotCursor, out: &mut [u8]) -> usize {
        // The consumer rewrites the header of a packet that it takes.
        let _locked = self.read_side.lock();
        cursor.copy_next(self.ring(), out)
    }

    /// Makes the caller the consumer until it calls [`Self::detach`], unless there is one.
    pub(super) fn attach(&self) -> Result {
        if !self.ring().host().attached.exchange(0, 1) {
            return Err(EBUSY);
        }
        // Pairs with the fence in `KernelHost::wake`.
        full_fence();
        Ok(())
    }

    pub(super) fn detach(&self) {
        self.ring().host().attached.store(0, Release);
    }

    /// Returns the lead of a file that starts now, and whether there is a packet to follow it.
    pub(super) fn peek(&self) -> (Header, bool) {
        let side = self.read_side.lock();
        match side.held {
            Some(held) => (held.lead, true),
            None => (
                side.reader.lead(),
                side.is_split_requested || self.ring().is_finished(side.reader.next_sequence()),
            ),
        }
    }

    /// Takes the oldest finished packet or, after a flush, splits the open one.
    fn take_packet(&self, side: &mut ReadSide) -> Option<Packet> {
        let mut packet = None;
        let is_settled = wait_until(CONSUMER_TIMEOUT, || {
            // SAFETY: By the type invariants the reader is this ring's.
            packet = unsafe { side.reader.take(self.ring()) };
            if packet.is_some() || !side.is_split_requested {
                return true;
            }
            // SAFETY: By the type invariants the reader is this ring's.
            let split = unsafe { side.reader.split(self.ring()) };
            (packet, side.is_split_requested) = (split.unwrap_or(None), split.is_err());
            split.is_ok()
        });
        side.is_split_requested &= is_settled;
        packet
    }

    /// Returns the packet that is held, after taking one if none is. Only the consumer calls this.
    pub(super) fn hold(&self) -> Option<Held> {
        let side = &mut *self.read_side.lock();
        if side.held.is_none() {
            let lead = side.reader.lead();
            side.held = self.take_packet(side).map(|packet| Held {
                packet,
                lead,
                next_lead: side.reader.lead(),
            });
        }
        side.held
    }

    /// Lets [`Self::hold`] take the next packet. Only the consumer calls this.
    pub(super) fn release(&self) {
        self.read_side.lock().held = None;
    }

    /// Tells the consumer that no more events will come.
    pub(super) fn close(&self) {
        self.closed.store(1, Release);
        self.wait_queue().wake();
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Acquire) != 0
    }
}
