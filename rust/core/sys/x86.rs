// SPDX-License-Identifier: GPL-2.0

//! The write path's primitives on x86-64, inline. Each does what its namesake in `shim.c` does.

use super::shim;
use core::{
    arch::asm,
    mem::offset_of,
    sync::atomic::{compiler_fence, Ordering::SeqCst},
};
use kernel::bindings;

extern "C" {
    static evtrace_nesting: u32;
}

/// Reads a per-CPU variable; `$width` is the modifier of the register.
macro_rules! this_cpu_read {
    ($variable:path, $width:literal) => {{
        let value;
        // SAFETY: This reads the running CPU's copy of a per-CPU variable, in its width.
        unsafe {
            asm!(
                concat!("mov {value:", $width, "}, gs:[rip + {variable}]"),
                value = out(reg) value,
                variable = sym $variable,
                options(nostack, readonly, preserves_flags),
            )
        };
        value
    }};
}

/// # Safety
///
/// The caller goes on to call [`preempt_enable`] once.
#[inline(always)]
pub(super) unsafe fn preempt_disable() {
    // SAFETY: This is `preempt_disable_notrace()`. The depth is in the count's lowest byte.
    unsafe { asm!("inc dword ptr gs:[rip + {}]", sym bindings::__preempt_count, options(nostack)) };
}

/// # Safety
///
/// This undoes one call of [`preempt_disable`].
#[inline(always)]
pub(super) unsafe fn preempt_enable() {
    #[cfg(CONFIG_HAS_SEPARATE_PREEMPT_RESCHED_BITS)]
    macro_rules! decrement {
        () => {
            "dec qword ptr gs:[rip + {count}]"
        };
    }
    #[cfg(not(CONFIG_HAS_SEPARATE_PREEMPT_RESCHED_BITS))]
    macro_rules! decrement {
        () => {
            "dec dword ptr gs:[rip + {count}]"
        };
    }
    // SAFETY: This is `preempt_enable_notrace()`: the whole count, with its inverted flag, is zero
    // when it is time to reschedule.
    unsafe {
        asm!(
            decrement!(),
            "jz {reschedule}",
            count = sym bindings::__preempt_count,
            reschedule = label { reschedule() },
            options(nostack),
        )
    };
}

/// Lets the C side call the scheduler, which it does through a static call.
#[cold]
#[inline(never)]
fn reschedule() {
    // SAFETY: The two calls balance.
    unsafe {
        shim::evtrace_shim_preempt_disable();
        shim::evtrace_shim_preempt_enable();
    }
}

/// The preemption count before the caller disabled preemption, and whether interrupts are off.
#[inline(always)]
pub(super) fn state() -> Option<(u32, bool)> {
    const NEED_RESCHED: u32 = if cfg!(CONFIG_HAS_SEPARATE_PREEMPT_RESCHED_BITS) {
        0
    } else {
        1 << 31
    };
    const INTERRUPT_FLAG: u64 = 1 << 9;

    let count: u32 = this_cpu_read!(bindings::__preempt_count, "e");
    let flags: u64;
    // SAFETY: This is `native_save_fl()`.
    unsafe { asm!("pushfq", "pop {}", out(reg) flags, options(nomem, preserves_flags)) };
    let count = (count & !NEED_RESCHED).wrapping_sub(1);
    (!cfg!(CONFIG_PREEMPT_RT)).then_some((count, flags & INTERRUPT_FLAG == 0))
}

#[inline(always)]
pub(super) fn cpu() -> u32 {
    let cpu: u64 = this_cpu_read!(bindings::cpu_number, "e");
    // SAFETY: Writing the low half of a register clears the high half.
    unsafe { core::hint::assert_unchecked(cpu >> 32 == 0) };
    cpu as u32
}

#[inline(always)]
pub(super) fn current() -> *const kernel::ffi::c_void {
    this_cpu_read!(bindings::current_task, "r")
}

#[inline(always)]
pub(super) fn tid() -> u32 {
    let task = current().cast::<u8>();
    // SAFETY: The running task exists. Its id changes only in its own `execve()`, in one store.
    unsafe {
        task.add(offset_of!(bindings::task_struct, pid))
            .cast::<u32>()
            .read_volatile()
    }
}

#[inline(always)]
pub(super) fn nest() -> u32 {
    let depth = this_cpu_read!(evtrace_nesting, "e");
    // SAFETY: This changes the running CPU's copy of a per-CPU variable of ours.
    unsafe { asm!("inc dword ptr gs:[rip + {}]", sym evtrace_nesting, options(nostack)) };
    depth
}

#[inline(always)]
pub(super) fn unnest() {
    // SAFETY: This changes the running CPU's copy of a per-CPU variable of ours.
    unsafe { asm!("dec dword ptr gs:[rip + {}]", sym evtrace_nesting, options(nostack)) };
}

#[inline(always)]
pub(super) fn cycles() -> u64 {
    // SAFETY: Every x86-64 CPU has the instruction.
    unsafe { core::arch::x86_64::_rdtsc() }
}

/// # Safety
///
/// `word` is valid for reads.
#[inline(always)]
pub(super) unsafe fn load_acquire(word: *const u64) -> u64 {
    // SAFETY: The caller vouches for `word`.
    let value = unsafe { word.read_volatile() };
    acquire_fence();
    value
}

/// # Safety
///
/// `word` is valid for writes.
#[inline(always)]
pub(super) unsafe fn store_release(word: *mut u64, value: u64) {
    release_fence();
    // SAFETY: The caller vouches for `word`.
    unsafe { word.write_volatile(value) };
}

/// # Safety
///
/// `word` is valid for reads and writes.
#[inline(always)]
pub(super) unsafe fn exchange_local(word: *mut u64, old: u64, new: u64) -> bool {
    // SAFETY: The caller vouches for `word`. Without `lock` this is atomic for this CPU alone.
    unsafe {
        asm!(
            "cmpxchg [{word}], {new}",
            "jne {failed}",
            word = in(reg) word,
            new = in(reg) new,
            failed = label { return false },
            inout("rax") old => _,
            options(nostack),
        )
    };
    true
}

/// # Safety
///
/// `word` is a per-CPU pointer to 64 bits.
#[inline(always)]
pub(super) unsafe fn percpu_add(word: *mut kernel::ffi::c_void, amount: u64) {
    // SAFETY: This is `this_cpu_add()`, in one instruction. The caller vouches for `word`.
    unsafe { asm!("add gs:[{}], {}", in(reg) word, in(reg) amount, options(nostack)) };
}

/// The CPU keeps loads in order with all later accesses, so only the compiler needs telling.
#[inline(always)]
pub(super) fn acquire_fence() {
    compiler_fence(SeqCst);
}

/// The CPU keeps stores in order with all earlier accesses, so only the compiler needs telling.
#[inline(always)]
pub(super) fn release_fence() {
    compiler_fence(SeqCst);
}
