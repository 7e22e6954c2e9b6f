// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Consuming finished packets, from any CPU.

use crate::{
    load_losses,
    position::{Entry, Position},
    stream::StreamPosition,
    Cursor, Host, Memory, Ring, Word, WRITER_CAUSES,
};
use core::sync::atomic::Ordering::Relaxed;
use evtrace_format::{
    packet::{Cause, Header, Losses},
    ByteOrder,
};

/// Where a packet lies in the ring's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet {
    /// The offset of its header.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
}

/// What has become of the events that were given to a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stats {
    /// How many were written, or lost instead. Those neither read nor lost are in the ring.
    pub written: u64,
    /// How many the reader has taken.
    pub read: u64,
    /// How many are lost.
    pub lost: Losses,
}

/// The consuming end of a [`Ring`].
///
/// Its methods take the ring that it was created with.
pub struct Reader {
    pub(crate) position: StreamPosition,
    pub(crate) spare: usize,
    read: u64,
}

impl Reader {
    pub(crate) fn new(origin: &Header, spare: usize) -> Self {
        // The stream's earlier events were read, unless they were lost after they were accepted.
        let dropped = &origin.lost.0[WRITER_CAUSES..];
        Self {
            position: StreamPosition::new(origin),
            spare,
            read: dropped
                .iter()
                .fold(origin.next_event(), |read, lost| read.wrapping_sub(*lost)),
        }
    }

    /// The empty packet that a file starts with if it continues the stream from here.
    pub fn lead(&self) -> Header {
        self.position.previous.lead()
    }

    /// The sequence number that [is finished](Ring::is_finished) once there is a packet to take.
    pub fn next_sequence(&self) -> u64 {
        self.position.next
    }

    /// Passes over overwritten packets, and returns the entry of the oldest finished one.
    fn oldest<H: Host>(&mut self, ring: &Ring<H>) -> Option<Entry> {
        while ring.is_finished(self.position.next) {
            let entry = Entry(ring.entry(self.position.next).load(Relaxed));
            match entry.ahead_of(self.position.next) as u64 {
                0 => return Some(entry),
                // The packet in this entry has displaced all those a lap or more before it.
                ahead => {
                    let displaced = ahead.wrapping_sub(ring.geometry.count.get());
                    self.position.next = self.position.next.wrapping_add(displaced).wrapping_add(1);
                }
            }
        }
        None
    }

    /// Marks the oldest packet as taken, and leaves `slot` in its place, unless a writer was first.
    fn release<H: Host>(&mut self, ring: &Ring<H>, entry: Entry, slot: usize) -> bool {
        let taken = Entry::taken(self.position.next, slot);
        // Barrier C.
        let done = ring.entry(self.position.next).exchange(entry.0, taken.0);
        self.position.next = self.position.next.wrapping_add(done.into());
        done
    }

    /// Takes the oldest finished packet, which stays as it is until the next one is taken.
    ///
    /// # Safety
    ///
    /// This reader was created with `ring`.
    pub unsafe fn take<H: Host>(&mut self, ring: &Ring<H>) -> Option<Packet> {
        self.spare = loop {
            let entry = self.oldest(ring)?;
            // INVARIANT: The entry and the spare trade their slots.
            if self.release(ring, entry, self.spare) {
                break entry.slot();
            }
        };
        let mut header = ring.read_header(self.spare);
        ring.note_read(&header);
        let skipped = self.position.translate(&mut header);
        self.position.previous = header;
        // SAFETY: The skipped records followed the header in this slot, so a header fits there.
        Some(unsafe { self.deliver(ring, skipped) })
    }

    /// Writes the stream's newest header at `offset` in the spare slot, where its records follow.
    ///
    /// # Safety
    ///
    /// This reader was created with `ring`, and a header fits at `offset` in a slot.
    pub(crate) unsafe fn deliver<H: Host>(&mut self, ring: &Ring<H>, offset: usize) -> Packet {
        let header = &self.position.previous;
        let offset = ring.geometry.slot_offset(self.spare) + offset;
        // SAFETY: The header is within the spare slot, which no writer touches.
        unsafe {
            ring.memory
                .cursor(offset)
                .put(&header.encode(ByteOrder::NATIVE))
        };
        self.read = self.read.wrapping_add(header.events.into());
        Packet {
            offset,
            size: header.size as usize,
        }
    }

    /// Drops the packets up to the one numbered `newest`, and counts their events as cleared.
    ///
    /// [`Self::lead`] then includes that count, so a new consumer sees no loss. To tell one that
    /// is attached, give it the lead as its next packet if the lead's sequence number has changed.
    ///
    /// # Safety
    ///
    /// This reader was created with `ring`.
    pub unsafe fn clear<H: Host>(&mut self, ring: &Ring<H>, newest: u64) {
        while let Some(entry) = self.oldest(ring).filter(|e| e.ahead_of(newest) <= 0) {
            let mut header = ring.read_header(entry.slot());
            // Success shows that no writer had the slot while the header was read.
            if self.release(ring, entry, entry.slot()) {
                ring.note_read(&header);
                self.position.translate(&mut header);
                let cleared = &mut header.lost[Cause::Cleared];
                *cleared = cleared.wrapping_add(header.events.into());
                self.position.previous = header;
            }
        }
    }

    /// Counts the packet that was taken last as cleared instead of read. Call it once at most.
    pub fn forget(&mut self) {
        let events = self.position.previous.events.into();
        self.read = self.read.wrapping_sub(events);
        let cleared = &mut self.position.previous.lost[Cause::Cleared];
        *cleared = cleared.wrapping_add(events);
    }

    /// Returns the ring's counters. They add up exactly while no writer runs.
    pub fn stats<H: Host>(&mut self, ring: &Ring<H>) -> Stats {
        let (sequence, first_event, events) = loop {
            // A writer overwrites only when a later packet is closed, so with none finished,
            // nothing is overwritten or the writer is still at work.
            let Some(entry) = self.oldest(ring) else {
                break (self.position.next, self.position.previous.next_event(), 0);
            };
            let header = ring.read_header(entry.slot());
            if ring.still_holds(self.position.next, entry) {
                break (header.sequence, header.first_event, header.events);
            }
        };
        let mut oldest = Header {
            sequence,
            first_event,
            events,
            lost: load_losses(&ring.state.lost),
            ..Header::default()
        };
        let refused = oldest.lost.total();
        self.position.translate(&mut oldest);

        let events = ring.load_finished_events();
        let committed = Position(ring.state.commit.load(Relaxed)).count_events(events);
        Stats {
            written: committed.wrapping_add(refused),
            read: self.read,
            lost: oldest.lost,
        }
    }
}
