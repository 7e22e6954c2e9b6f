// SPDX-License-Identifier: GPL-2.0

//! The write path's primitives on any architecture, as calls to the C shims.

pub(super) use super::shim::{
    evtrace_shim_cpu as cpu, evtrace_shim_current as current, evtrace_shim_cycles as cycles,
    evtrace_shim_exchange_local as exchange_local, evtrace_shim_load_acquire as load_acquire,
    evtrace_shim_mb as release_fence, evtrace_shim_nest as nest,
    evtrace_shim_percpu_add as percpu_add, evtrace_shim_preempt_disable as preempt_disable,
    evtrace_shim_preempt_enable as preempt_enable, evtrace_shim_rmb as acquire_fence,
    evtrace_shim_store_release as store_release, evtrace_shim_tid as tid,
    evtrace_shim_unnest as unnest,
};

/// The preemption count before the caller disabled preemption, and whether interrupts are off.
#[inline]
pub(super) fn state() -> Option<(u32, bool)> {
    None
}
