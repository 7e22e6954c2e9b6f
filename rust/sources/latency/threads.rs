// SPDX-License-Identifier: GPL-2.0

//! A table of fixed size, with a slot for each thread. Any context may use it.

use crate::sys::{outlet::Pinned, timing::Task};
use evtrace::SharedWord;
use kernel::prelude::*;

/// How many slots a thread can be in. So many are hardly ever all taken in a table a quarter full.
const WINDOW: usize = 32;

/// The largest `threads=`, which is `PID_MAX_LIMIT`.
const MAX_CAPACITY: u32 = 4 << 20;

/// What is known of one thread. Both words are 0 at first.
#[derive(Default)]
#[repr(align(32))]
pub(crate) struct Slot {
    /// The thread's key, or 0.
    owner: SharedWord,
    /// When the time that is being measured began, or 0.
    pub(super) start: SharedWord,
    pub(super) note: SharedWord,
}

/// A thread keeps its slot until it is freed, so only its first use has a locked instruction.
pub(crate) struct Threads(KVVec<Slot>);

impl Threads {
    pub(super) fn check_capacity(threads: u32) -> Result<usize> {
        if !(1..=MAX_CAPACITY).contains(&threads) {
            pr_err!("threads={threads}: it must be from 1 to {MAX_CAPACITY}\n");
            return Err(EINVAL);
        }
        Ok(threads as usize)
    }

    /// Makes room for `capacity` threads. It may sleep.
    pub(super) fn new(capacity: usize) -> Result<Self> {
        let size = (4 * capacity).max(WINDOW);
        let mut slots = KVVec::with_capacity(size, GFP_KERNEL)?;
        for _ in 0..size {
            slots.push(Slot::default(), GFP_KERNEL)?;
        }
        Ok(Self(slots))
    }

    #[inline(always)]
    fn window(&self, key: u64) -> &[Slot] {
        // Multiplying by the golden ratio spreads addresses over the high bits.
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let starts = self.0.len().wrapping_sub(WINDOW - 1) as u64;
        let rest = self.0.get((hash.wrapping_mul(starts) >> 32) as usize..);
        rest.and_then(|rest| rest.get(..WINDOW)).unwrap_or_default()
    }

    /// The slot of `task`, unless it has none and none is free.
    #[inline(always)]
    pub(super) fn slot(&self, task: Task<'_>) -> Option<&Slot> {
        let (key, window) = (task.key(), self.window(task.key()));
        let own = window.iter().find(|slot| slot.owner.load() == key);
        own.or_else(|| claim(window, key))
    }

    /// Frees the slot of a thread that is gone.
    pub(crate) fn forget(&self, _pinned: &Pinned, task: Task<'_>) {
        let window = self.window(task.key()).iter();
        for slot in window.filter(|slot| slot.owner.load() == task.key()) {
            slot.start.store(0);
            slot.note.store(0);
            slot.owner.store(0);
        }
    }
}

/// Two CPUs may be at this for one thread. If a slot is freed meanwhile they can each get one, of
/// which the later is then never found, until it is freed too.
#[cold]
fn claim(window: &[Slot], key: u64) -> Option<&Slot> {
    window.iter().find(|slot| {
        (slot.owner.load() == 0 && slot.owner.exchange(0, key)) || slot.owner.load() == key
    })
}
