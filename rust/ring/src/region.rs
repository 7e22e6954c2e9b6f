// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Plain memory for a ring, and the copy that writers use.

use crate::{Cursor, Memory};
use core::ptr::{self, NonNull};

/// Contiguous memory that something else owns.
pub struct Region(NonNull<u8>);

// SAFETY: A region is only an address. Each use is `unsafe` and rules out concurrent writers.
unsafe impl Send for Region {}
// SAFETY: Likewise.
unsafe impl Sync for Region {}

impl Region {
    /// Describes the memory at `start`.
    ///
    /// # Safety
    ///
    /// The memory is initialised, and valid for reads and writes for as long as the region is used.
    pub unsafe fn new(start: NonNull<u8>) -> Self {
        Self(start)
    }

    /// The first byte.
    #[inline]
    pub fn start(&self) -> NonNull<u8> {
        self.0
    }
}

impl Memory for Region {
    type Cursor = RegionCursor;

    #[inline(always)]
    unsafe fn cursor(&self, offset: usize) -> RegionCursor {
        // SAFETY: The caller keeps the offset in the memory.
        RegionCursor(unsafe { self.0.as_ptr().add(offset) })
    }

    #[inline]
    unsafe fn read(&self, offset: usize, bytes: &mut [u8]) {
        // As under a seqlock, this may race with a writer, and the ring then drops the bytes.
        // Hiding the source from the compiler keeps it from reading them a second time.
        // SAFETY: The caller keeps the range in the memory, which no reference points into.
        unsafe {
            let from = core::hint::black_box(self.0.as_ptr().add(offset));
            ptr::copy_nonoverlapping(from, bytes.as_mut_ptr(), bytes.len());
        }
        core::hint::black_box(bytes);
    }
}

/// A place in a [`Region`].
pub struct RegionCursor(*mut u8);

impl RegionCursor {
    /// Returns a cursor for a range that starts at `start`.
    ///
    /// # Safety
    ///
    /// The range is valid for writes while the cursor is used.
    #[inline(always)]
    pub unsafe fn new(start: *mut u8) -> Self {
        Self(start)
    }

    /// Where the next byte goes.
    #[inline]
    pub fn as_ptr(&self) -> *const u8 {
        self.0
    }

    /// [`Cursor::put`] without any call, which spares the caller from saving its registers.
    ///
    /// # Safety
    ///
    /// As for that.
    #[inline(always)]
    pub unsafe fn put_small(&mut self, bytes: &[u8]) {
        // SAFETY: The caller keeps the bytes in a range that is its own, so `bytes` is elsewhere.
        unsafe {
            copy::<false>(bytes.as_ptr(), self.0, bytes.len());
            self.0 = self.0.add(bytes.len());
        }
    }
}

impl Cursor for RegionCursor {
    #[inline(always)]
    unsafe fn put(&mut self, bytes: &[u8]) {
        // SAFETY: The caller keeps the bytes in a range that is its own, so `bytes` is elsewhere.
        unsafe {
            copy::<true>(bytes.as_ptr(), self.0, bytes.len());
            self.0 = self.0.add(bytes.len());
        }
    }
}

/// From this many bytes, `memcpy()` makes up for its call and its start-up.
const LARGE: usize = 512;

/// Copies the first and the last `N` of `size` bytes.
///
/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`], and `size` is at least `N`.
#[inline(always)]
unsafe fn copy_ends<const N: usize>(from: *const u8, to: *mut u8, size: usize) {
    let last = size.wrapping_sub(N);
    // SAFETY: Both parts lie within `size`.
    unsafe {
        copy_words::<N>(from, to);
        copy_words::<N>(from.add(last), to.add(last));
    }
}

/// Copies `N` bytes a word at a time, which needs only one register.
///
/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`]. `N` is less than 8 or a multiple of it.
#[inline(always)]
unsafe fn copy_words<const N: usize>(from: *const u8, to: *mut u8) {
    for at in (0..N).step_by(8) {
        // SAFETY: The word lies within `N`.
        unsafe { ptr::copy_nonoverlapping(from.add(at), to.add(at), N.min(8)) };
    }
}

/// Copies `size` bytes with a few overlapping moves, as most events are small.
///
/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn copy<const MAY_CALL: bool>(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: Each arm has at least as many bytes as it copies at either end.
    unsafe {
        if size > 8 {
            if size <= 16 {
                copy_ends::<8>(from, to, size);
            } else if size <= 32 {
                copy_ends::<16>(from, to, size);
            } else if MAY_CALL && size >= LARGE {
                ptr::copy_nonoverlapping(from, to, size);
            } else {
                copy_long(from, to, size);
            }
        } else if size >= 4 {
            copy_ends::<4>(from, to, size);
        } else if size > 1 {
            copy_ends::<2>(from, to, size);
        } else if size == 1 {
            *to = *from;
        }
    }
}

/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`], and `size` exceeds 32.
#[inline(always)]
unsafe fn copy_long(mut from: *const u8, mut to: *mut u8, mut size: usize) {
    // SAFETY: More than 32 bytes are left before each step, and all steps stay within `size`.
    unsafe {
        while size > 64 {
            copy_words::<32>(from, to);
            // The fence keeps the compiler from turning the loop back into a call.
            core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
            (from, to, size) = (from.add(32), to.add(32), size.wrapping_sub(32));
        }
        copy_ends::<32>(from, to, size);
    }
}
