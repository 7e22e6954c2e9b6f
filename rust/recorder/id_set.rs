// SPDX-License-Identifier: GPL-2.0

//! A set of thread ids.

use evtrace::SharedWord;
use kernel::prelude::*;

/// `PID_MAX_LIMIT` of a 64-bit kernel.
const MAX_IDS: usize = 4 << 20;

/// A bit for each id. Any context may use it.
pub(crate) struct IdSet(KVVec<SharedWord>);

impl IdSet {
    /// Returns an empty set. It may sleep.
    pub(crate) fn new() -> Result<Self> {
        let mut words = KVVec::with_capacity(MAX_IDS / 64, GFP_KERNEL)?;
        for _ in 0..MAX_IDS / 64 {
            words.push(SharedWord::default(), GFP_KERNEL)?;
        }
        Ok(Self(words))
    }

    #[inline]
    pub(crate) fn contains(&self, id: u32) -> bool {
        let word = self.0.get(id as usize / 64);
        word.is_some_and(|word| word.load() & (1 << (id % 64)) != 0)
    }

    /// Adds `id` if `is_member`, and otherwise removes it. Returns whether that changed the set.
    pub(crate) fn set(&self, id: u32, is_member: bool) -> bool {
        let bit = 1 << (id % 64);
        let change = |old| (is_member != (old & bit != 0)).then_some(old ^ bit);
        let word = self.0.get(id as usize / 64);
        word.and_then(|word| word.update(change)).is_some()
    }
}
