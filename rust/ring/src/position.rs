// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The two kinds of state that are packed into one word, so that they change in one step.

use evtrace_format::packet::Header;

/// The head or the commit.
///
/// | Bits | Meaning |
/// |---|---|
/// | 0 to 31 | The offset of the last byte in use. In a closed packet, that of its slot. |
/// | 32 | The packet is closed. |
/// | 33 | Only in the head: a writer took the slow path, so the owner must too. |
/// | 34 to 63 | The number of events so far, which wraps. |
///
/// So a record fits exactly if adding its size changes no bit above those of a sub-buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Position(pub(crate) u64);

impl Position {
    const CLOSED: u64 = 1 << 32;
    const PENDING: u64 = 1 << 33;
    const COUNT_SHIFT: u32 = 34;

    /// The position in an empty packet at `offset` that follows `events` events.
    #[inline]
    pub(crate) fn open(events: u64, offset: usize) -> Self {
        Self((events << Self::COUNT_SHIFT) | offset.wrapping_add(Header::SIZE - 1) as u64)
    }

    /// The position in an empty packet at `offset` that follows this one's.
    #[inline]
    pub(crate) fn reopen(self, offset: usize) -> Self {
        Self::open(self.0 >> Self::COUNT_SHIFT, offset).pending()
    }

    #[inline]
    pub(crate) fn close(self, subbuffer_size: usize) -> Self {
        Self(self.0 | subbuffer_size.wrapping_sub(1) as u64 | Self::CLOSED)
    }

    /// The position after one more record of `size` bytes, if that fits. `size` is not zero.
    #[inline(always)]
    pub(crate) fn append(self, size: usize, subbuffer_size: u64) -> Option<Self> {
        let end = self.0.wrapping_add(size as u64);
        (end ^ self.0 < subbuffer_size).then_some(Self(end.wrapping_add(1 << Self::COUNT_SHIFT)))
    }

    #[inline(always)]
    pub(crate) fn pending(self) -> Self {
        Self(self.0 | Self::PENDING)
    }

    #[inline(always)]
    pub(crate) fn settled(self) -> Self {
        Self(self.0 & !Self::PENDING)
    }

    #[inline(always)]
    pub(crate) fn is_pending(self) -> bool {
        self.0 & Self::PENDING != 0
    }

    #[inline(always)]
    pub(crate) fn is_closed(self) -> bool {
        self.0 & Self::CLOSED != 0
    }

    #[inline(always)]
    pub(crate) fn last_byte(self) -> usize {
        self.0 as u32 as usize
    }

    /// Where the next record goes.
    #[inline(always)]
    pub(crate) fn next_byte(self) -> usize {
        self.last_byte().wrapping_add(1)
    }

    /// How many bytes of an open packet are in use.
    #[inline]
    pub(crate) fn used(self, subbuffer_size: usize) -> u32 {
        (self.last_byte() & subbuffer_size.wrapping_sub(1)).wrapping_add(1) as u32
    }

    /// How many events came after the first `events`, which are fewer than 2³⁰ back.
    #[inline]
    pub(crate) fn events_since(self, events: u64) -> u32 {
        (self.0.wrapping_sub(events << Self::COUNT_SHIFT) >> Self::COUNT_SHIFT) as u32
    }

    /// How many events precede this position, given that `events`, fewer than 2³⁰ back, do.
    #[inline]
    pub(crate) fn count_events(self, events: u64) -> u64 {
        events.wrapping_add(self.events_since(events).into())
    }
}

/// An entry of the table.
///
/// | Bits | Meaning |
/// |---|---|
/// | 0 to 15 | The slot. |
/// | 16 | The reader has had the packet, and the slot is free. |
/// | 17 to 63 | The low bits of the packet's sequence number. |
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Entry(pub(crate) u64);

impl Entry {
    const TAKEN: u64 = 1 << 16;
    const SEQUENCE_SHIFT: u32 = 17;

    #[inline]
    pub(crate) fn new(sequence: u64, slot: usize) -> Self {
        Self((sequence << Self::SEQUENCE_SHIFT) | slot as u64)
    }

    pub(crate) fn taken(sequence: u64, slot: usize) -> Self {
        Self(Self::new(sequence, slot).0 | Self::TAKEN)
    }

    #[inline]
    pub(crate) fn slot(self) -> usize {
        self.0 as u16 as usize
    }

    #[inline]
    pub(crate) fn is_taken(self) -> bool {
        self.0 & Self::TAKEN != 0
    }

    /// By how many packets this entry's comes after `sequence`; negative if it comes before.
    #[inline]
    pub(crate) fn ahead_of(self, sequence: u64) -> i64 {
        self.0.wrapping_sub(sequence << Self::SEQUENCE_SHIFT) as i64 >> Self::SEQUENCE_SHIFT
    }
}

/// Whether the sequence number `a` comes before `b`.
#[inline]
pub(crate) fn precedes(a: u64, b: u64) -> bool {
    (a.wrapping_sub(b) as i64) < 0
}
