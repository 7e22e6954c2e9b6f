// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What a ring does so that it can be read after a crash. None of it is on the fast path.

use crate::{
    position::{precedes, Entry, Position},
    state::{checksum_word, unread_check},
    Host, Packet, Remains, Ring, Slot, State, Word,
};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use evtrace_format::packet::Header;

impl<H: Host> Ring<H> {
    /// Where the [`State`] lies in a ring.
    pub const STATE_OFFSET: usize = core::mem::offset_of!(Self, state);

    /// The words that [`Remains`] needs beside those of the slots.
    pub fn state(&self) -> &State<H::Word> {
        &self.state
    }

    /// Starts or continues the run of the caller's level, after [`Self::enter`]. Returns the level.
    ///
    /// Writers of one level do not interrupt each other, and after each store the run is either
    /// true or empty.
    pub(crate) fn begin_run(&self) -> Option<usize> {
        if !self.host.is_lasting() {
            return None;
        }
        let level = self.level.load(Relaxed);
        self.level.store(level.wrapping_add(1), Relaxed);
        if let Some(run) = self.state.runs.get(level as usize) {
            let (head, sequence) = self.current();
            if run.end.load(Relaxed) != head.settled().0 {
                run.start.store(head.settled().0, Relaxed);
                run.sequence.store(sequence, Relaxed);
                run.end.store(head.settled().0, Relaxed);
            }
        }
        Some(level as usize)
    }

    /// Takes into the run the caller's record, and those of the writers that interrupted it.
    pub(crate) fn end_run(&self, level: usize) {
        if let Some(run) = self.state.runs.get(level) {
            let head = Position(self.state.head.load(Relaxed));
            // The records must be in memory before the run says so.
            H::Word::fence(Release);
            run.end.store(head.settled().0, Relaxed);
        }
        self.level.store(level as u64, Relaxed);
    }

    /// Notes that the reader is done with the packet `header`, so that no crash brings it back.
    pub(crate) fn note_read(&self, header: &Header) {
        if self.host.is_lasting() {
            let next = header.sequence.wrapping_add(1);
            let check = unread_check(self.state.unread.load(Relaxed), next);
            self.state.unread_check.store(check, Relaxed);
            self.state.unread.store(next, Relaxed);
            self.state.read_events.store(header.next_event(), Relaxed);
        }
    }

    /// Returns the entry and the header of a finished packet that is still in the ring.
    fn finished_packet(&self, sequence: u64) -> Option<(Entry, Packet, Header)> {
        let entry = Entry(self.entry(sequence).load(Relaxed));
        if !self.is_finished(sequence) || entry.ahead_of(sequence) != 0 || entry.is_taken() {
            return None;
        }
        let header = self.read_header(entry.slot());
        let packet = Packet {
            offset: self.geometry.slot_offset(entry.slot()),
            size: (header.size as usize).clamp(Header::SIZE, self.geometry.subbuffer_size()),
        };
        Some((entry, packet, header))
    }

    /// Yields the finished packets that the ring holds, newest first. Any CPU may ask.
    ///
    /// Each lies in the memory. Unless the writers have stopped, it may be overwritten at any time.
    pub fn finished_packets(&self) -> impl Iterator<Item = (Packet, Header)> + '_ {
        let newest = self.newest_finished();
        (0..self.geometry.count.get())
            .map_while(move |back| self.finished_packet(newest.wrapping_sub(back)))
            .map(|(_, packet, header)| (packet, header))
    }

    /// Gives a checksum to each finished packet that lacks one. Any CPU may call this.
    ///
    /// `sum` returns the [`crc32c`](crate::area::crc32c) of a packet, which lies in the memory but
    /// may be overwritten meanwhile. `done` is told of each slot whose words have changed.
    pub fn add_checksums(
        &self,
        mut sum: impl FnMut(Packet) -> u32,
        mut done: impl FnMut(&Slot<H::Word>),
    ) {
        let finished = self.state.finished.load(Acquire);
        let (oldest, mut sequence) = (
            finished.wrapping_sub(self.geometry.count.get()),
            self.summed.load(Relaxed),
        );
        if precedes(sequence, oldest) {
            sequence = oldest;
        }
        while precedes(sequence, finished) {
            if let Some((entry, packet, _)) = self.finished_packet(sequence) {
                let word = checksum_word(sequence, sum(packet));
                if self.still_holds(sequence, entry) {
                    self.slot(entry.slot()).checksum.store(word, Relaxed);
                    done(self.slot(entry.slot()));
                }
            }
            sequence = sequence.wrapping_add(1);
            self.summed.store(sequence, Relaxed);
        }
    }

    /// What the ring would leave if its writers stopped now. They had better have.
    pub fn remains(&self) -> Remains<impl Fn(usize) -> Slot<u64> + '_> {
        let load = |word: &H::Word| word.load(Relaxed);
        let slot = move |index| self.slot(index).map(load);
        Remains::new(self.geometry, self.state.map(load), slot)
    }
}
