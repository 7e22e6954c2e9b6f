// SPDX-License-Identifier: GPL-2.0

//! What all probes of tracepoints have in common.

use core::ptr::NonNull;
use kernel::{
    bindings,
    error::to_result,
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};

unsafe extern "C" {
    fn evtrace_sources_scratch_init() -> c_int;
    fn evtrace_sources_scratch_exit();
    safe fn evtrace_sources_synchronize();
}

/// A tracepoint, and a function for it to call.
pub(super) struct Hook {
    tracepoint: NonNull<bindings::tracepoint>,
    func: NonNull<c_void>,
    registered: Atomic<bool>,
    /// The result of the latest registration: 0 or a negative errno.
    errno: Atomic<i32>,
}

// SAFETY: The pointers are only passed to functions that any thread may call.
unsafe impl Send for Hook {}
// SAFETY: Likewise.
unsafe impl Sync for Hook {}

impl Hook {
    pub(super) fn new(tracepoint: NonNull<bindings::tracepoint>, func: NonNull<c_void>) -> Self {
        Self {
            tracepoint,
            func,
            registered: Atomic::new(false),
            errno: Atomic::new(0),
        }
    }

    /// The error with which the kernel refused the latest registration, if it did.
    pub(super) fn get_error(&self) -> Option<Error> {
        to_result(self.errno.load(Relaxed)).err()
    }

    /// Starts or stops the calls.
    ///
    /// It fails only with `ENOMEM`. Other errors are left to [`Self::get_error`], so that one
    /// tracepoint cannot fail a recording of all events.
    ///
    /// # Safety
    ///
    /// The tracepoint exists, and the function can take `data` and the tracepoint's arguments
    /// from now until the calls are stopped and [`synchronize`] has returned.
    pub(super) unsafe fn switch<T>(&self, data: *const T, on: bool) -> Result {
        let (tracepoint, func) = (self.tracepoint.as_ptr(), self.func.as_ptr());
        let data = data.cast_mut().cast();
        if !on {
            if self.registered.xchg(false, Relaxed) {
                // SAFETY: The caller vouches for the tracepoint.
                unsafe { bindings::tracepoint_probe_unregister(tracepoint, func, data) };
            }
            return Ok(());
        }
        // SAFETY: The caller vouches for all three.
        let errno = unsafe { bindings::tracepoint_probe_register(tracepoint, func, data) };
        self.errno.store(errno, Relaxed);
        match to_result(errno) {
            Ok(()) => self.registered.store(true, Relaxed),
            Err(error) if error == ENOMEM => return Err(error),
            Err(error) => {
                // SAFETY: The caller vouches for the tracepoint, whose name is a C string.
                let name = unsafe { CStr::from_char_ptr((*tracepoint).name) };
                pr_warn!("the kernel refuses to enable {name}: {error:?}\n");
            }
        }
        Ok(())
    }
}

/// Waits for the calls of probes that have been switched off.
pub(super) fn synchronize() {
    evtrace_sources_synchronize();
}

/// The per-CPU memory in which probes gather events.
pub(crate) struct Scratch(());

impl Scratch {
    /// Allocates it.
    ///
    /// # Safety
    ///
    /// There is no other, and the result outlives every probe that is on.
    pub(crate) unsafe fn new() -> Result<Self> {
        // SAFETY: By the caller's promise, no probe is on yet.
        to_result(unsafe { evtrace_sources_scratch_init() }).map(Self)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: By the promise to `new`, no probe is on any more.
        unsafe { evtrace_sources_scratch_exit() };
    }
}
