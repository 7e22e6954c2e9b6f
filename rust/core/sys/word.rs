// SPDX-License-Identifier: GPL-2.0

//! Words that writers share, in the kernel's memory model.
//!
//! The `kernel` crate's atomics are calls on most kernels, and the function tracer sees them.

use super::{arch, shim};
use core::{cell::UnsafeCell, ptr, sync::atomic::Ordering};

/// A 64-bit word that is read and written in one step.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct Word(UnsafeCell<u64>);

// SAFETY: Every access is `READ_ONCE()`, `WRITE_ONCE()` or stronger.
unsafe impl Sync for Word {}

impl Word {
    pub(crate) const fn zero() -> Self {
        Self(UnsafeCell::new(0))
    }
}

// SAFETY: The kernel has 64 bits, so aligned volatile accesses do not tear, and the compiler keeps
// them in order. Each exchange is a call or a block of assembly that may touch any memory.
unsafe impl evtrace_ring::Word for Word {
    #[inline]
    fn new(value: u64) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[inline(always)]
    fn load(&self, order: Ordering) -> u64 {
        // SAFETY: The pointer comes from a reference.
        unsafe {
            match order {
                Ordering::Relaxed => self.0.get().read_volatile(),
                _ => arch::load_acquire(self.0.get()),
            }
        }
    }

    #[inline(always)]
    fn store(&self, value: u64, order: Ordering) {
        // SAFETY: The pointer comes from a reference.
        unsafe {
            match order {
                Ordering::Relaxed => self.0.get().write_volatile(value),
                _ => arch::store_release(self.0.get(), value),
            }
        }
    }

    #[inline(always)]
    fn exchange_local(&self, old: u64, new: u64) -> bool {
        // SAFETY: The pointer comes from a reference.
        unsafe { arch::exchange_local(self.0.get(), old, new) }
    }

    #[inline]
    fn exchange(&self, old: u64, new: u64) -> bool {
        // SAFETY: The pointer comes from a reference.
        unsafe { shim::evtrace_shim_exchange(self.0.get(), old, new) }
    }

    #[inline]
    fn fence(order: Ordering) {
        match order {
            Ordering::Acquire => arch::acquire_fence(),
            _ => arch::release_fence(),
        }
    }
}

/// `smp_mb()`
#[inline]
pub(crate) fn full_fence() {
    shim::evtrace_shim_mb();
}

/// A pointer that writers follow while it is being changed, as under RCU.
#[repr(transparent)]
pub(crate) struct Published<T>(UnsafeCell<*const T>);

// SAFETY: The pointer is read and written in one step, and gives only shared access to a `T`.
unsafe impl<T: Sync> Sync for Published<T> {}
// SAFETY: Likewise.
unsafe impl<T: Sync> Send for Published<T> {}

impl<T> Published<T> {
    pub(crate) const fn null() -> Self {
        Self(UnsafeCell::new(ptr::null()))
    }

    /// `rcu_dereference()`
    #[inline(always)]
    pub(crate) fn load(&self) -> *const T {
        // SAFETY: The pointer comes from a reference.
        unsafe { self.0.get().read_volatile() }
    }

    /// `rcu_assign_pointer()`
    #[inline]
    pub(crate) fn store(&self, value: *const T) {
        arch::release_fence();
        // SAFETY: The pointer comes from a reference.
        unsafe { self.0.get().write_volatile(value) };
    }
}
