// SPDX-License-Identifier: GPL-2.0

//! Per-CPU memory that is allocated at run time.

use super::{arch, cpu::Cpu, shim};
use core::ptr::NonNull;
use kernel::{bindings, prelude::*};

/// A `local64_t` for each possible CPU.
///
/// # Invariants
///
/// The pointer is a per-CPU one from `evtrace_shim_percpu_alloc()`, and has not been freed.
#[repr(transparent)]
pub(crate) struct PerCpuWord(NonNull<c_void>);

// SAFETY: Any thread may free the memory.
unsafe impl Send for PerCpuWord {}
// SAFETY: Each word is written only by its CPU, and is written and read in one step.
unsafe impl Sync for PerCpuWord {}

impl PerCpuWord {
    /// Allocates words of zero. It may sleep.
    pub(crate) fn new() -> Result<Self> {
        // INVARIANT: The pointer is new.
        NonNull::new(shim::evtrace_shim_percpu_alloc())
            .map(Self)
            .ok_or(ENOMEM)
    }

    #[inline(always)]
    pub(crate) fn add(&self, _cpu: &Cpu, amount: u64) {
        // SAFETY: The pointer is valid by the type invariant, and `_cpu` keeps preemption off.
        unsafe { arch::percpu_add(self.0.as_ptr(), amount) };
    }

    /// Returns the word of `cpu`, or zero if there is no such CPU.
    pub(crate) fn read(&self, cpu: u32) -> u64 {
        // SAFETY: The pointer is valid by the type invariant. The shim checks `cpu`.
        unsafe { shim::evtrace_shim_percpu_read(self.0.as_ptr(), cpu) }
    }
}

impl Drop for PerCpuWord {
    fn drop(&mut self) {
        // SAFETY: By the type invariant the pointer comes from `alloc_percpu()`.
        unsafe { bindings::free_percpu(self.0.as_ptr()) };
    }
}
