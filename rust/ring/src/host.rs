// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What a ring needs from its surroundings: the kernel, or a test that watches every step.

use crate::Slot;
use core::{ops::Deref, sync::atomic::Ordering};
use evtrace_format::packet::ClockPair;

/// A 64-bit word that writers and the reader share.
///
/// # Safety
///
/// Each method is one step as an interrupt on the same CPU sees it, and the compiler moves no
/// other method of this trait across it. Loads and stores do not tear, and have the given
/// ordering. The compiler moves no access to memory across an exchange.
pub unsafe trait Word: Default {
    /// Creates a word.
    fn new(value: u64) -> Self;

    /// Loads the word, with [`Ordering::Relaxed`] or [`Ordering::Acquire`].
    fn load(&self, order: Ordering) -> u64;

    /// Stores the word, with [`Ordering::Relaxed`] or [`Ordering::Release`].
    fn store(&self, value: u64, order: Ordering);

    /// Replaces `old` by `new` in a word that only this CPU writes, and says whether it did.
    fn exchange_local(&self, old: u64, new: u64) -> bool;

    /// Replaces `old` by `new` in a word that any CPU writes, and says whether it did. If so, it
    /// has [`Ordering::AcqRel`].
    fn exchange(&self, old: u64, new: u64) -> bool;

    /// A fence with [`Ordering::Acquire`] or [`Ordering::Release`].
    fn fence(order: Ordering);

    /// Applies `f` to a word that only this CPU writes, and returns the result.
    #[inline]
    fn update_local(&self, f: impl Fn(u64) -> u64) -> u64 {
        loop {
            let old = self.load(Ordering::Relaxed);
            let new = f(old);
            if self.exchange_local(old, new) {
                return new;
            }
        }
    }
}

/// A place in [`Memory`] where bytes are appended.
pub trait Cursor {
    /// Appends `bytes`.
    ///
    /// # Safety
    ///
    /// They fit in the range that the cursor was made for.
    unsafe fn put(&mut self, bytes: &[u8]);
}

/// The bytes that hold the packets.
pub trait Memory {
    /// A place in this memory.
    type Cursor: Cursor;

    /// Returns a cursor for a range that starts at `offset`.
    ///
    /// # Safety
    ///
    /// The range lies in the memory, and nothing else writes it while the cursor is used.
    unsafe fn cursor(&self, offset: usize) -> Self::Cursor;

    /// Fills `bytes` from `offset`. A byte that is written meanwhile comes out as it was before
    /// or after a write, so one that is rewritten with the same value comes out as that.
    ///
    /// # Safety
    ///
    /// The range lies in the memory.
    unsafe fn read(&self, offset: usize, bytes: &mut [u8]);
}

/// The clocks, read at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clocks {
    /// The clock that stamps events, and the monotonic one.
    pub pair: ClockPair,
    /// Nanoseconds from the Unix epoch to the zero of the monotonic clock.
    pub wall_offset: i64,
}

/// The surroundings of a ring. Writers call its methods, in whatever context they run.
///
/// # Safety
///
/// [`Self::Slots`] gives the same slice each time.
pub unsafe trait Host {
    /// The words that the ring keeps its state in.
    type Word: Word;

    /// The bytes that hold the packets.
    type Memory: Memory;

    /// The storage of the state of each slot.
    type Slots: Deref<Target = [Slot<Self::Word>]>;

    /// Reads the clocks. It is called for each packet, not for each event.
    fn clocks(&self) -> Clocks;

    /// Says that a packet is finished. This may write to the ring.
    fn wake(&self);

    /// Whether the ring may be read after a crash, through [`Remains`](crate::Remains).
    #[inline]
    fn is_lasting(&self) -> bool {
        false
    }

    /// Says that the header at `offset` was written, and before it the words of its slot.
    #[inline]
    fn header_written(&self, _memory: &Self::Memory, _offset: usize, _slot: &Slot<Self::Word>) {}
}
