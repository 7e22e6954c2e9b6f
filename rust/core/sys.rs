// SPDX-License-Identifier: GPL-2.0

//! Safe wrappers for what the `kernel` crate lacks, or has in a form too slow for the write path.

pub(crate) mod anonymous;
pub(crate) mod clock;
pub(crate) mod code;
pub(crate) mod cpu;
pub(crate) mod crash;
pub(crate) mod cycles;
pub(crate) mod debugfs;
pub(crate) mod file;
pub(crate) mod hotplug;
pub(crate) mod ipi;
pub(crate) mod irq_work;
pub(crate) mod lockup;
pub(crate) mod memory;
pub(crate) mod modules;
pub(crate) mod notifier;
pub(crate) mod params;
pub(crate) mod peek;
pub(crate) mod percpu;
pub(crate) mod reserved;
pub(crate) mod static_key;
pub(crate) mod task_events;
pub mod thread;
pub(crate) mod timeout;
pub(crate) mod uts;
pub(crate) mod wait;
pub(crate) mod word;
pub(crate) mod work;

/// The primitives that every event needs.
#[cfg_attr(all(CONFIG_X86_64, CONFIG_SMP, CONFIG_PREEMPTION), path = "sys/x86.rs")]
#[cfg_attr(
    not(all(CONFIG_X86_64, CONFIG_SMP, CONFIG_PREEMPTION)),
    path = "sys/portable.rs"
)]
mod arch;

/// The functions of `shim.h`.
#[allow(dead_code, reason = "which are used depends on the architecture")]
mod shim {
    use kernel::{bindings, ffi::c_void};

    #[allow(improper_ctypes, reason = "some bindings hold empty structures")]
    unsafe extern "C" {
        pub(super) fn evtrace_shim_preempt_disable();
        pub(super) fn evtrace_shim_preempt_enable();
        pub(super) safe fn evtrace_shim_preempt_count() -> u32;
        pub(super) safe fn evtrace_shim_irqs_disabled() -> bool;
        pub(super) safe fn evtrace_shim_flags_are_virtual() -> bool;
        pub(super) safe fn evtrace_shim_cpu() -> u32;
        pub(super) safe fn evtrace_shim_tid() -> u32;
        pub(super) safe fn evtrace_shim_current() -> *const c_void;
        pub(super) fn evtrace_shim_cpu_online(cpu: u32) -> bool;
        pub(super) fn evtrace_shim_cpus_read_lock();
        pub(super) fn evtrace_shim_cpus_read_unlock();
        pub(super) fn evtrace_shim_cpu_node(cpu: u32) -> kernel::ffi::c_int;
        pub(super) fn evtrace_shim_call_async(cpu: u32, handler: extern "C" fn(*mut c_void));
        pub(super) safe fn evtrace_shim_kick_all_cpus();
        pub(super) safe fn evtrace_shim_start_grace_period() -> u64;
        pub(super) safe fn evtrace_shim_poll_grace_period(cookie: u64) -> bool;
        pub(super) safe fn evtrace_shim_nest() -> u32;
        pub(super) safe fn evtrace_shim_unnest();
        pub(super) fn evtrace_shim_load_acquire(word: *const u64) -> u64;
        pub(super) fn evtrace_shim_store_release(word: *mut u64, value: u64);
        pub(super) fn evtrace_shim_exchange_local(word: *mut u64, old: u64, new: u64) -> bool;
        pub(super) fn evtrace_shim_exchange(word: *mut u64, old: u64, new: u64) -> bool;
        pub(super) safe fn evtrace_shim_rmb();
        pub(super) safe fn evtrace_shim_mb();
        pub(super) safe fn evtrace_shim_percpu_alloc() -> *mut c_void;
        pub(super) fn evtrace_shim_percpu_add(word: *mut c_void, amount: u64);
        pub(super) fn evtrace_shim_percpu_read(word: *mut c_void, cpu: u32) -> u64;
        pub(super) safe fn evtrace_shim_cycles() -> u64;
        pub(super) safe fn evtrace_shim_cycles_frequency() -> u64;
        pub(super) fn evtrace_shim_watch_suspends(
            block: *mut bindings::notifier_block,
            on: bool,
        ) -> kernel::ffi::c_int;
        pub(super) fn evtrace_shim_watch_timekeeping(
            block: *mut bindings::notifier_block,
            on: bool,
        ) -> kernel::ffi::c_int;
        pub(super) fn evtrace_shim_init_irq_work(
            work: *mut bindings::irq_work,
            func: unsafe extern "C" fn(*mut bindings::irq_work),
        );
        pub(super) safe fn evtrace_shim_readable(start: *const u8, most: usize) -> usize;
        pub(super) safe fn evtrace_shim_cond_resched();
        pub(super) safe fn evtrace_shim_utsname(names: &mut [[u8; 65]; 6]);
        pub(super) fn evtrace_shim_modules(found: *mut *mut c_void, room: usize) -> usize;
        pub(super) fn evtrace_shim_relay_open(
            subbuf_size: usize,
            n_subbufs: usize,
            node: kernel::ffi::c_int,
            start: *mut *mut c_void,
            pages: *mut *mut *mut bindings::page,
        ) -> *mut c_void;
    }
}
