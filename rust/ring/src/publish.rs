// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The owner's duty: writing packet headers and moving the commit up to the head.

use crate::{
    load_losses,
    position::{precedes, Entry, Position},
    Host, Ring, Word,
};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use evtrace_format::packet::Header;

impl<H: Host> Ring<H> {
    /// Publishes all that is reserved, and gives up ownership.
    ///
    /// # Safety
    ///
    /// The caller is the owner, its own record is written, and the head is pending. That is so
    /// when [`Self::try_write`] calls its `publish`.
    #[cold]
    #[inline(never)]
    pub unsafe fn publish(&self) {
        let before = self.state.finished.load(Relaxed);
        loop {
            // Every writer that reserved below this head has returned.
            let (head, newest) = self.current();
            let mut sequence = self.state.finished.load(Relaxed);
            while !precedes(newest, sequence) {
                let slot = Entry(self.entry(sequence).load(Relaxed)).slot();
                if Position(self.state.commit.load(Relaxed)).is_closed() {
                    // SAFETY: The caller is the owner, and the packet is not finished.
                    unsafe { self.start_packet(slot, sequence) };
                }
                if sequence == newest && !head.is_closed() {
                    break;
                }
                sequence = sequence.wrapping_add(1);
                // SAFETY: Likewise.
                unsafe { self.finish_packet(slot) };
                // Barrier B.
                self.state.finished.store(sequence, Release);
            }
            // If no record has `slow_time`, the head is closed and the next opens a packet.
            let last = (self.last_time.load(Relaxed)).max(self.slow_time.load(Relaxed));
            self.is_publishing.store(1, Relaxed);
            // Barrier I.
            self.last_time.store(last, Release);
            // Barrier A.
            self.state.commit.store(head.settled().0, Release);
            // Barrier H.
            H::Word::fence(Release);
            if self.state.head.exchange_local(head.0, head.settled().0) {
                // Until here, `last` may be the time of a nested record beyond this commit.
                self.is_publishing.store(0, Relaxed);
                if sequence != before {
                    self.host.wake();
                }
                return;
            }
        }
    }

    /// Writes the header of an open packet, as if it were empty.
    ///
    /// # Safety
    ///
    /// The caller is the owner, and `slot` holds the oldest packet that is not finished.
    unsafe fn start_packet(&self, slot: usize, sequence: u64) {
        let clocks = self.host.clocks();
        let begin = self.slot(slot).begin.load(Relaxed);
        let header = Header {
            stream: self.stream,
            sequence,
            size: Header::SIZE as u32,
            first_event: self.state.events.load(Relaxed),
            begin,
            end: begin,
            lost: load_losses(&self.reported),
            wall_offset: clocks.wall_offset,
            opened: clocks.pair,
            closed: clocks.pair,
            ..Header::default()
        };
        // SAFETY: The caller is the owner, and the packet is not finished.
        unsafe { self.write_header(slot, &header) };
    }

    /// Completes the header of a closed packet, and commits the packet.
    ///
    /// # Safety
    ///
    /// The caller is the owner, and `slot` holds the oldest packet that is not finished.
    unsafe fn finish_packet(&self, slot: usize) {
        let subbuffer_size = self.geometry.subbuffer_size();
        let tail = Position(self.slot(slot).tail.load(Relaxed));
        let mut header = self.read_header(slot);
        header.size = tail.used(subbuffer_size);
        header.events = tail.events_since(header.first_event);
        header.end = self.slot(slot).end.load(Relaxed);
        let clocks = self.host.clocks();
        (header.closed, header.wall_offset) = (clocks.pair, clocks.wall_offset);

        // Nested writers may have lost events since the packet was closed. Those are for the next.
        let loss_time = self.state.loss_time.load(Relaxed);
        if loss_time != 0 && loss_time < header.end {
            self.state.loss_time.store(0, Relaxed);
            header.loss_time = loss_time;
            header.lost = load_losses(&self.state.lost);
            for (reported, count) in self.reported.iter().zip(header.lost.0) {
                reported.store(count, Relaxed);
            }
        }
        // SAFETY: The caller is the owner, and the packet is not finished.
        unsafe { self.write_header(slot, &header) };
        let closed = tail.settled().close(subbuffer_size);
        // Barrier A.
        self.state.commit.store(closed.0, Release);
        // Barrier E.
        self.state.events.store(header.next_event(), Release);
    }

    /// Returns how many events the finished packets had. A later load of the commit covers them.
    pub(crate) fn load_finished_events(&self) -> u64 {
        // Barrier E.
        self.state.events.load(Acquire)
    }

    /// The sequence number of the newest finished packet. Any CPU may ask.
    pub fn newest_finished(&self) -> u64 {
        self.state.finished.load(Relaxed).wrapping_sub(1)
    }

    /// Whether the packet `sequence` is finished. Any CPU may ask.
    pub fn is_finished(&self, sequence: u64) -> bool {
        // Barrier B.
        precedes(sequence, self.state.finished.load(Acquire))
    }
}
