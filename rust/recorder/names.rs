// SPDX-License-Identifier: GPL-2.0

//! The names that threads had, for readers of a trace.
//!
//! Those of living threads can be listed at any time. So a recording only keeps the names that
//! have gone, because a thread was renamed or has ended, in a ring that overwrites as its buffers
//! may. A reader that has missed some is told so, and gets no line that would cover for them.

use crate::id_set::IdSet;
use core::fmt;
use evtrace::{
    thread::{self, Name, Thread},
    SharedWord,
};
use kernel::{
    prelude::*,
    time::{ClockSource, Monotonic},
};

/// How many names are kept, beyond two for each thread that there is at the start.
const SPARE: usize = 16384;

/// A name that a thread had until some time.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) id: u32,
    /// When the thread began, or zero if that is not known. It had the name from then, or from the
    /// end of its previous entry.
    pub(crate) born: u64,
    pub(crate) until: u64,
    pub(crate) name: Name,
}

impl Entry {
    /// The name that `thread` has now. This reads a clock that is not safe in an NMI.
    pub(crate) fn of(thread: Thread<'_>) -> Self {
        Self {
            id: thread.id(),
            born: thread.start_time(),
            until: Monotonic::ktime_get() as u64,
            name: thread.name(),
        }
    }

    fn to_words(self) -> [u64; 5] {
        let name = u128::from_ne_bytes(self.name);
        let (high, low) = ((name >> 64) as u64, name as u64);
        [self.id.into(), self.born, self.until, high, low]
    }

    fn from_words([id, born, until, high, low]: [u64; 5]) -> Self {
        Self {
            id: id as u32,
            born,
            until,
            name: ((u128::from(high) << 64) | u128::from(low)).to_ne_bytes(),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {} ", self.id, self.born, self.until)?;
        let mut bytes = self.name.iter().take_while(|byte| **byte != 0);
        bytes.try_for_each(|byte| match byte {
            b'!'..=b'~' if *byte != b'%' => write!(f, "{}", char::from(*byte)),
            _ => write!(f, "%{byte:02x}"),
        })
    }
}

#[derive(Default)]
struct Slot {
    /// One more than the number of the entry, or zero while it is being written.
    stamp: SharedWord,
    words: [SharedWord; 5],
}

impl Slot {
    fn load(&self) -> Entry {
        Entry::from_words(self.words.each_ref().map(SharedWord::load))
    }
}

/// The entries from a cursor on.
#[derive(Default)]
struct Batch {
    entries: KVVec<Entry>,
    overwritten_count: u64,
    next_cursor: u64,
}

/// The latest names that have gone.
pub(crate) struct History {
    slots: KVVec<Slot>,
    /// How many entries there have been.
    count: SharedWord,
    /// The threads that have been renamed. Any other has had one name throughout.
    renamed: IdSet,
    /// The greatest `until` of the entries that have been overwritten.
    overwritten_until: SharedWord,
    /// The greatest `until` of those that any reader has missed.
    missed_until: SharedWord,
}

fn raise(word: &SharedWord, value: u64) {
    word.update(|old| (value > old).then_some(value));
}

impl History {
    pub(crate) fn new() -> Result<Self> {
        let size = SPARE + 2 * thread::each(|_| ()).count();
        let mut slots = KVVec::with_capacity(size, GFP_KERNEL)?;
        for _ in 0..size {
            slots.push(Slot::default(), GFP_KERNEL)?;
        }
        Ok(Self {
            slots,
            count: SharedWord::default(),
            renamed: IdSet::new()?,
            overwritten_until: SharedWord::default(),
            missed_until: SharedWord::default(),
        })
    }

    fn slot(&self, number: u64) -> Option<&Slot> {
        let index = (number as usize).checked_rem(self.slots.len())?;
        self.slots.get(index)
    }

    /// Adds an entry. Any context may call this.
    pub(crate) fn push(&self, entry: Entry) {
        let stamp = self.count.increment();
        if let Some(slot) = self.slot(stamp.wrapping_sub(1)) {
            raise(&self.overwritten_until, slot.load().until);
            slot.stamp.store(0);
            (slot.words.iter().zip(entry.to_words())).for_each(|(to, word)| to.store(word));
            slot.stamp.store(stamp);
        }
    }

    /// Adds the name that a thread is giving up. Any context may call this.
    pub(crate) fn push_renamed(&self, entry: Entry) {
        self.renamed.set(entry.id, true);
        self.push(entry);
    }

    /// Adds every living thread, for a recording that will not see what becomes of them.
    pub(crate) fn push_living(&self) {
        thread::each(Entry::of).for_each(|entry| self.push(entry));
    }

    fn read_batch(&self, cursor: u64) -> Result<Batch> {
        let count = self.count.load();
        let oldest = count.saturating_sub(self.slots.len() as u64);
        let mut batch = Batch {
            overwritten_count: oldest.saturating_sub(cursor),
            next_cursor: count,
            ..Batch::default()
        };
        for number in cursor.max(oldest)..count {
            let Some(slot) = self.slot(number) else { break };
            let (stamp, entry) = (slot.stamp.load(), slot.load());
            if stamp == number + 1 && slot.stamp.load() == stamp {
                batch.entries.push(entry, GFP_KERNEL)?;
            } else if self.count.load() > number + self.slots.len() as u64 {
                batch.overwritten_count += 1;
            } else {
                // It is still being written, so the next call should come back to it.
                batch.next_cursor = batch.next_cursor.min(number);
            }
        }
        Ok(batch)
    }

    /// Returns all living threads if `is_all`, and otherwise those renamed since `cursor`.
    fn list_living(&self, cursor: u64, is_all: bool) -> Result<KVVec<Entry>> {
        let mut living = KVVec::new();
        let push = |entry| living.push(entry, GFP_KERNEL);
        if is_all {
            thread::each(Entry::of).try_for_each(push)?;
            return Ok(living);
        }
        let entries = self.read_batch(cursor)?.entries;
        let ids = entries.chunk_by(|a, b| a.id == b.id).map(|run| run[0].id);
        ids.filter(|id| self.renamed.contains(*id))
            .filter_map(|id| thread::find_global(id, Entry::of))
            .try_for_each(push)?;
        Ok(living)
    }

    /// Writes how many entries from number `cursor` are lost, the threads of
    /// [`Self::list_living`], the remaining entries, and the next cursor.
    pub(crate) fn show(&self, out: &mut dyn fmt::Write, cursor: u64, is_all: bool) -> fmt::Result {
        // In this order, a thread that ends meanwhile is in one list or the other.
        let living = self.list_living(cursor, is_all).map_err(|_| fmt::Error)?;
        let batch = self.read_batch(cursor).map_err(|_| fmt::Error)?;
        if batch.overwritten_count > 0 {
            let until = self.overwritten_until.load();
            raise(&self.missed_until, until);
            writeln!(out, "lost {} {until}", batch.overwritten_count)?;
        }
        // A renamed thread may have had other names until the last missed entry.
        let known_from = match self.missed_until.load() {
            0 => 0,
            until => until + 1,
        };
        for mut entry in Iterator::chain(living.into_iter(), batch.entries) {
            if self.renamed.contains(entry.id) {
                entry.born = entry.born.max(known_from);
            }
            writeln!(out, "{entry}")?;
        }
        writeln!(out, "next {}", batch.next_cursor)
    }
}
