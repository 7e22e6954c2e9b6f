// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The thread table, which has the names of threads. Layout 1 has none.
//!
//! | Word of an entry | Content |
//! |---|---|
//! | 0 | The thread id in the high half, and the checksum of the entry in the low half |
//! | 1, 2 | [`ThreadEntry::from`] and [`ThreadEntry::until`] |
//! | 3, 4 | The bytes of the name |
//!
//! Each entry is valid on its own, so a torn or damaged one costs a name and gives no wrong one.
//!
//! The table is set-associative: the entries of a thread id are in one set of [`WAYS`] slots. A new
//! entry replaces the one whose thread exited or was renamed first, and never the current name of a
//! running thread. Writers claim a slot with a compare-and-exchange, and never wait.

use super::{crc32c, words, Label, Medium, WORD};
use crate::Word;
use core::{
    ops::Range,
    sync::atomic::Ordering::{Acquire, Release},
};
use evtrace_format::ByteOrder;

/// The number of slots in a set.
pub const WAYS: usize = 16;

/// The state of a slot that has the current name of a thread that has not exited. A lower state is
/// the time since which the slot may be evicted, or zero if it was never written.
const LIVE: u64 = u64::MAX - 1;
/// The state of a slot that is being written.
const BUSY: u64 = u64::MAX;

/// The name of one thread during an interval of `CLOCK_MONOTONIC`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadEntry {
    /// The thread id.
    pub tid: u32,
    /// The start of the interval, in nanoseconds.
    pub from: u64,
    /// Its end, which is [`Self::OPEN`] until the thread is renamed or its id is reused.
    pub until: u64,
    /// The name, padded with NUL.
    pub name: [u8; 16],
}

impl ThreadEntry {
    /// The size of an encoded entry in bytes.
    pub const SIZE: usize = 5 * WORD;

    /// The value of [`Self::until`] for an interval without an end.
    pub const OPEN: u64 = u64::MAX;

    fn encode(&self, order: ByteOrder) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        let tid = u64::from(self.tid) << 32;
        let values = [tid, self.from, self.until].into_iter();
        for (value, word) in values.zip(bytes.chunks_exact_mut(WORD)) {
            order.write(value, word);
        }
        bytes[3 * WORD..].copy_from_slice(&self.name);
        let checksum = crc32c(!0, &bytes);
        order.write(tid | u64::from(checksum), &mut bytes[..WORD]);
        bytes
    }

    fn decode(bytes: &[u8], order: ByteOrder) -> Option<Self> {
        let mut read_word = words(bytes, order);
        let entry = Self {
            tid: (read_word() >> 32) as u32,
            from: read_word(),
            until: read_word(),
            name: *bytes.last_chunk()?,
        };
        (entry.encode(order) == bytes).then_some(entry)
    }

    /// Yields the valid entries in the bytes of an area.
    pub fn read_all<'a>(label: &Label, area: &'a [u8]) -> impl Iterator<Item = Self> + 'a {
        let table = label.layout.and_then(|layout| {
            let size = layout.thread_slots.checked_mul(Self::SIZE)?;
            area.get(layout.thread_table..)?.get(..size)
        });
        let (slots, order) = (table.unwrap_or_default(), label.order);
        (slots.chunks_exact(Self::SIZE)).filter_map(move |bytes| Self::decode(bytes, order))
    }
}

/// The writer of a thread table. Any number of CPUs may use it at the same time.
pub struct ThreadTable<'a, W, M> {
    /// The area.
    pub medium: &'a M,
    /// The offset of the table in the area.
    pub offset: usize,
    /// The state of each slot, at first zero. It is in ordinary memory.
    pub states: &'a [W],
}

impl<W: Word, M: Medium> ThreadTable<'_, W, M> {
    fn get_offset(&self, index: usize) -> usize {
        self.offset + index * ThreadEntry::SIZE
    }

    /// Yields the index and the state word of each slot in the set of `tid`.
    fn list_slots(&self, tid: u32) -> impl Iterator<Item = (usize, &W)> {
        // Ids are allocated in sequence, so the remainder distributes them evenly.
        let set = (tid as usize).checked_rem(self.states.len() / WAYS);
        let indexes: Range<usize> = set.map_or(0..0, |set| set * WAYS..(set + 1) * WAYS);
        indexes.filter_map(|index| Some((index, self.states.get(index)?)))
    }

    /// Whether the slot at `index` has the open interval of `tid`.
    fn is_open(&self, index: usize, tid: u32) -> bool {
        let offset = self.get_offset(index);
        self.medium.load(offset) >> 32 == u64::from(tid)
            && self.medium.load(offset + 2 * WORD) == ThreadEntry::OPEN
    }

    /// Claims each slot that has an open interval of `tid`, and sets the state that `update` returns.
    fn update_open_slots(&self, tid: u32, mut update: impl FnMut(usize, u64) -> u64) {
        for (index, word) in self.list_slots(tid) {
            // After a failed exchange, the other CPU's change may have left the interval open.
            while let (state @ ..=LIVE, true) = (word.load(Acquire), self.is_open(index, tid)) {
                if word.exchange(state, BUSY) {
                    let is_open = self.is_open(index, tid);
                    word.store(if is_open { update(index, state) } else { state }, Release);
                    break;
                }
            }
        }
    }

    /// Whether `tid` has an open interval.
    pub fn contains(&self, tid: u32) -> bool {
        (self.list_slots(tid)).any(|(index, _)| self.is_open(index, tid))
    }

    /// Ends the interval of the current name of `tid` at `now`.
    pub fn close(&self, tid: u32, now: u64) {
        self.update_open_slots(tid, |index, state| {
            let (offset, mut bytes) = (self.get_offset(index), [0; ThreadEntry::SIZE]);
            for (word_index, word) in bytes.chunks_exact_mut(WORD).enumerate() {
                word.copy_from_slice(&self.medium.load(offset + word_index * WORD).to_ne_bytes());
            }
            if let Some(mut entry) = ThreadEntry::decode(&bytes, ByteOrder::NATIVE) {
                entry.until = now;
                self.medium.write(offset, &entry.encode(ByteOrder::NATIVE));
            }
            state.min(now)
        });
    }

    /// Allows the entry of `tid` to be evicted. It stays open, as an exiting thread logs events.
    pub fn mark_exited(&self, tid: u32, now: u64) {
        self.update_open_slots(tid, |_, state| state.min(now));
    }

    /// Opens an interval for `tid` at `from`. Returns false if its set has no slot to evict.
    pub fn insert(&self, tid: u32, name: [u8; 16], from: u64) -> bool {
        for _ in 0..WAYS {
            let slots = self.list_slots(tid);
            let slots = slots.map(|(index, word)| (word.load(Acquire), index, word));
            let evictable = slots.filter(|(state, ..)| *state < LIVE);
            let Some((state, index, word)) = evictable.min_by_key(|(state, ..)| *state) else {
                break;
            };
            if word.exchange(state, BUSY) {
                let entry = ThreadEntry {
                    tid,
                    from,
                    until: ThreadEntry::OPEN,
                    name,
                };
                (self.medium).write(self.get_offset(index), &entry.encode(ByteOrder::NATIVE));
                word.store(LIVE, Release);
                return true;
            }
        }
        false
    }
}
