// SPDX-License-Identifier: GPL-2.0

//! State that a mux shares between CPUs.

use crate::sys::word::Word;
use core::sync::atomic::Ordering::{Acquire, Release};
use evtrace_ring::Word as _;

/// An atomic 64-bit word. Any context may use it.
///
/// Unlike with the `kernel` crate's atomics, a load is inline, and the function tracer sees no
/// access. A change takes a cache line from other CPUs; to count, prefer a
/// [`Counter`](crate::Counter).
#[derive(Default)]
pub struct SharedWord(Word);

impl SharedWord {
    /// Returns a word that holds `value`.
    #[inline]
    pub fn new(value: u64) -> Self {
        Self(Word::new(value))
    }

    /// `smp_load_acquire()`
    #[inline(always)]
    pub fn load(&self) -> u64 {
        self.0.load(Acquire)
    }

    /// `smp_store_release()`
    #[inline]
    pub fn store(&self, value: u64) {
        self.0.store(value, Release);
    }

    /// Replaces `old` by `new`, fully ordered, and returns whether the word held `old`.
    #[inline]
    pub fn exchange(&self, old: u64, new: u64) -> bool {
        self.0.exchange(old, new)
    }

    /// Replaces the value by what `change` makes of it, unless that is `None`. Returns the new one.
    #[inline]
    pub fn update(&self, change: impl Fn(u64) -> Option<u64>) -> Option<u64> {
        loop {
            let old = self.load();
            let new = change(old)?;
            if self.exchange(old, new) {
                return Some(new);
            }
        }
    }

    /// Adds one, and returns the new value.
    #[inline]
    pub fn increment(&self) -> u64 {
        self.update(|old| Some(old.wrapping_add(1))).unwrap_or(0)
    }
}
