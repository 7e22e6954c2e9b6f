// SPDX-License-Identifier: GPL-2.0

//! Staying on one CPU, and what that CPU is doing.

use super::{arch, shim, static_key::static_key};
use core::mem::ManuallyDrop;
use evtrace_format::record::{Context, Level};
use kernel::{bindings, types::NotThreadSafe};

/// Proof that the caller runs with preemption disabled.
///
/// That makes the caller a reader for `synchronize_rcu()`, and a writer of the CPU's buffers.
pub struct Cpu(NotThreadSafe);

static_key!(
    /// Whether only the C side knows if interrupts are off.
    VIRTUAL_FLAGS
);

/// Prepares [`Cpu::context`]. It may sleep.
pub(crate) fn init() {
    VIRTUAL_FLAGS.set(shim::evtrace_shim_flags_are_virtual());
}

impl Cpu {
    /// Disables preemption until the result is dropped, without calling any tracer.
    #[inline(always)]
    pub(crate) fn pin() -> Self {
        // SAFETY: `drop` undoes this.
        unsafe { arch::preempt_disable() };
        Self(NotThreadSafe)
    }

    /// Returns the proof for a caller that has disabled preemption in some other way.
    ///
    /// # Safety
    ///
    /// Preemption stays disabled while the result is used.
    #[inline(always)]
    pub(crate) unsafe fn assume_pinned() -> ManuallyDrop<Self> {
        ManuallyDrop::new(Self(NotThreadSafe))
    }

    /// The CPU's number.
    #[inline(always)]
    pub fn id(&self) -> u32 {
        arch::cpu()
    }

    /// The context word of an event that is being logged.
    #[inline(always)]
    pub(crate) fn context(&self) -> Context {
        self.quick_context().unwrap_or_else(context_from_c)
    }

    /// [`Self::context`], except under a hypervisor that hides whether interrupts are off.
    #[inline(always)]
    pub(crate) fn quick_context(&self) -> Option<Context> {
        Some(match arch::state() {
            _ if VIRTUAL_FLAGS::is_set() => return None,
            Some((depth @ 0..=Context::MAX_DEPTH, irqs_off)) => {
                Context::new(arch::tid(), Level::Task, irqs_off, false, depth)
            }
            Some((count, irqs_off)) => decode(count, irqs_off),
            None => context_from_c(),
        })
    }

    /// Counts one more level of nested events until [`Self::unnest`], and returns how many there
    /// were before.
    #[inline(always)]
    pub(crate) fn nest(&self) -> u32 {
        arch::nest()
    }

    #[inline(always)]
    pub(crate) fn unnest(&self) {
        arch::unnest();
    }
}

impl Drop for Cpu {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: Only `pin` makes a value that is dropped.
        unsafe { arch::preempt_enable() };
    }
}

#[inline(always)]
fn decode(count: u32, irqs_off: bool) -> Context {
    let softirqs = (count >> bindings::SOFTIRQ_SHIFT) as u8;
    let level = if count >> bindings::NMI_SHIFT != 0 {
        Level::Nmi
    } else if count >> bindings::HARDIRQ_SHIFT != 0 {
        Level::Hardirq
    } else if softirqs & 1 != 0 {
        Level::Softirq
    } else {
        Level::Task
    };
    Context::new(arch::tid(), level, irqs_off, softirqs > 1, count & 0xff)
}

#[cold]
#[inline(never)]
fn context_from_c() -> Context {
    decode(
        shim::evtrace_shim_preempt_count(),
        shim::evtrace_shim_irqs_disabled(),
    )
}

/// Waits for all that runs with preemption disabled, and so for the events that are being logged.
///
/// It may sleep. The `kernel` crate has this only from Linux 7.3.
pub fn synchronize_rcu() {
    // SAFETY: This has no requirement but that it may sleep.
    unsafe { bindings::synchronize_rcu() };
}

/// Lets other tasks run during a long job.
pub(crate) fn cond_resched() {
    shim::evtrace_shim_cond_resched();
}
