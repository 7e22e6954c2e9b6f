// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The words from which a ring's packets can be found when its writers have stopped for good.
//!
//! A persistent ring keeps them in its [area](crate::area), so their order and meaning are part of
//! that layout. So are the bits of a position, which `position.rs` gives.

use crate::area::crc32c;
use evtrace_format::packet::Cause;

/// How many [`Cause`]s the writers count. They come first; the reader counts the others.
pub(crate) const WRITER_CAUSES: usize = Cause::Overwritten as usize;

/// For how many levels of nested writers there is a [`Run`].
pub(crate) const LEVELS: usize = 4;

/// Records that are all written, though they may lie beyond the commit.
///
/// Each level of writers on the slow path has one. It is empty unless `end` counts more events than
/// `start`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Run<W> {
    /// The sequence number of the packet that `start` lies in.
    pub(crate) sequence: W,
    /// The position before the first record.
    pub(crate) start: W,
    /// The position after the last.
    pub(crate) end: W,
}

/// What a ring keeps for itself as a whole.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct State<W> {
    pub(crate) head: W,
    pub(crate) commit: W,
    /// The sequence number of the oldest packet that is not finished.
    pub(crate) finished: W,
    /// How many events the finished packets had.
    pub(crate) events: W,
    pub(crate) lost: [W; WRITER_CAUSES],
    /// When the first event was lost that no finished packet reports, or zero.
    pub(crate) loss_time: W,
    /// The sequence number of the first packet that the reader has not taken or cleared. Only a
    /// [lasting](crate::Host::is_lasting) ring keeps this and the rest.
    pub(crate) unread: W,
    /// The checksum of `unread`, and above that the one of its previous value. It is stored first,
    /// so one half matches at every moment.
    pub(crate) unread_check: W,
    /// How many events came before that packet.
    pub(crate) read_events: W,
    pub(crate) runs: [Run<W>; LEVELS],
}

/// What a ring keeps for each slot.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Slot<W> {
    /// The table's entry of this index. It has nothing to do with this slot.
    pub(crate) entry: W,
    /// The sequence number of the packet that was last opened in this slot.
    pub(crate) sequence: W,
    /// When that packet was opened.
    pub(crate) begin: W,
    /// When that packet was closed.
    pub(crate) end: W,
    /// The position of the head just before that packet was closed.
    pub(crate) tail: W,
    /// The checksum of a packet that this slot has held, and above that the low half of its
    /// sequence number.
    pub(crate) checksum: W,
}

fn sum(word: u64) -> u64 {
    crc32c(!0, &word.to_le_bytes()).into()
}

/// The value of [`State::unread_check`] for a change from `old` to `new`.
pub(crate) fn unread_check(old: u64, new: u64) -> u64 {
    (sum(old) << 32) | sum(new)
}

/// The value of [`Slot::checksum`] for the packet `sequence`.
pub(crate) fn checksum_word(sequence: u64, checksum: u32) -> u64 {
    (sequence << 32) | u64::from(checksum)
}

impl State<u64> {
    /// Reads the state of an area of layout `version` from consecutive calls of `read_word`.
    pub fn decode(version: u64, mut read_word: impl FnMut() -> u64) -> Self {
        const UNTRACKED_INDEX: usize =
            core::mem::offset_of!(State<u64>, lost) / size_of::<u64>() + Cause::Untracked as usize;

        let mut indexes = 0..;
        State::<()>::default().map(|()| match (version, indexes.next()) {
            // Layout 1 has no counter for this cause.
            (1, Some(UNTRACKED_INDEX)) => 0,
            _ => read_word(),
        })
    }

    /// [`Self::unread`], unless it is damaged.
    pub(crate) fn checked_unread(&self) -> Option<u64> {
        let halves = [self.unread_check >> 32, self.unread_check & 0xffff_ffff];
        halves.contains(&sum(self.unread)).then_some(self.unread)
    }
}

impl<W> State<W> {
    /// Applies `f` to each word, in the order of the layout.
    pub fn map<T>(&self, mut f: impl FnMut(&W) -> T) -> State<T> {
        State {
            head: f(&self.head),
            commit: f(&self.commit),
            finished: f(&self.finished),
            events: f(&self.events),
            lost: self.lost.each_ref().map(&mut f),
            loss_time: f(&self.loss_time),
            unread: f(&self.unread),
            unread_check: f(&self.unread_check),
            read_events: f(&self.read_events),
            runs: self.runs.each_ref().map(|run| Run {
                sequence: f(&run.sequence),
                start: f(&run.start),
                end: f(&run.end),
            }),
        }
    }
}

impl<W> Slot<W> {
    /// Applies `f` to each word, in the order of the layout.
    pub fn map<T>(&self, mut f: impl FnMut(&W) -> T) -> Slot<T> {
        Slot {
            entry: f(&self.entry),
            sequence: f(&self.sequence),
            begin: f(&self.begin),
            end: f(&self.end),
            tail: f(&self.tail),
            checksum: f(&self.checksum),
        }
    }
}

const _: () = assert!(size_of::<State<u64>>() == 25 * 8 && size_of::<Slot<u64>>() == 6 * 8);
