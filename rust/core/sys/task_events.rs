// SPDX-License-Identifier: GPL-2.0

//! Notifications of changes to the id or name of a thread.

use super::thread::Name;
use core::ptr;
use kernel::{error::to_result, prelude::*, sync::Arc};

unsafe extern "C" {
    fn evtrace_shim_register_task_events(data: *const c_void) -> c_int;
    fn evtrace_shim_unregister_task_events(data: *const c_void);
}

/// Each method runs in task context, and must not sleep.
pub(crate) trait Handler: Send + Sync {
    /// The thread `tid` was forked with `name`, or is being renamed to it.
    fn on_name(&self, tid: u32, name: Name);

    /// The thread `tid` is exiting.
    fn on_exit(&self, tid: u32);

    /// The thread `tid` calls `execve()`, in which it takes over the id `leader_tid`.
    fn on_takeover(&self, tid: u32, leader_tid: u32);
}

/// Notifies a handler until it is dropped, which may sleep.
///
/// # Invariants
///
/// The probes are registered with the address of the box's content as their data.
pub(crate) struct Registration(KBox<Arc<dyn Handler>>);

impl Registration {
    /// Fails with `ENOENT` if the kernel has no tracepoints. It may sleep.
    pub(crate) fn new(handler: Arc<dyn Handler>) -> Result<Self> {
        let handler = KBox::new(handler, GFP_KERNEL)?;
        // SAFETY: The box is freed only after `drop` has unregistered the probes. On failure the
        // shim unregisters them, and waits for running ones, before it returns.
        to_result(unsafe { evtrace_shim_register_task_events(ptr::from_ref(&*handler).cast()) })?;
        // INVARIANT: The registration has succeeded.
        Ok(Self(handler))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: By the type invariant the probes are registered with this address.
        unsafe { evtrace_shim_unregister_task_events(ptr::from_ref(&*self.0).cast()) };
    }
}

// The probes in `task_events.c` call these. `handler` is their data, which outlives each call
// because unregistering waits for running probes. `name` has `TASK_COMM_LEN` bytes.

#[no_mangle]
extern "C" fn __evtrace_on_thread_name(handler: &Arc<dyn Handler>, tid: u32, name: &Name) {
    handler.on_name(tid, *name);
}

#[no_mangle]
extern "C" fn __evtrace_on_thread_exit(handler: &Arc<dyn Handler>, tid: u32) {
    handler.on_exit(tid);
}

#[no_mangle]
extern "C" fn __evtrace_on_thread_takeover(handler: &Arc<dyn Handler>, tid: u32, leader_tid: u32) {
    handler.on_takeover(tid, leader_tid);
}
