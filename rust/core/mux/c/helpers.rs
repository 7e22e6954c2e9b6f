// SPDX-License-Identifier: GPL-2.0

//! The counters and the deferred work of `<linux/evtrace/mux.h>`.

use super::{create, destroy};
use crate::{Counter, Cpu, Deferred};
use core::ptr;
use kernel::prelude::*;

#[no_mangle]
extern "C" fn evtrace_counter_create() -> *mut Counter {
    create(Counter::new)
}

/// # Safety
///
/// As for [`destroy`].
#[no_mangle]
unsafe extern "C" fn evtrace_counter_destroy(counter: *mut Counter) {
    // SAFETY: The caller vouches for it.
    unsafe { destroy(counter) };
}

#[no_mangle]
extern "C" fn evtrace_counter_add(counter: &Counter, amount: u64) {
    counter.add(&Cpu::pin(), amount);
}

#[no_mangle]
extern "C" fn evtrace_counter_read(counter: &Counter, cpu: u32) -> u64 {
    counter.read(cpu)
}

#[no_mangle]
extern "C" fn evtrace_counter_sum(counter: &Counter) -> u64 {
    counter.sum()
}

/// # Safety
///
/// Any thread may call `function` with `data`, until the result is destroyed.
#[no_mangle]
unsafe extern "C" fn evtrace_deferred_create(
    function: unsafe extern "C" fn(*mut c_void),
    data: *mut c_void,
) -> *mut Deferred {
    let address = data.expose_provenance();
    // SAFETY: The caller vouches for the call.
    let call = move || unsafe { function(ptr::with_exposed_provenance_mut(address)) };
    create(|| Deferred::new(call))
}

/// # Safety
///
/// As for [`destroy`].
#[no_mangle]
unsafe extern "C" fn evtrace_deferred_destroy(deferred: *mut Deferred) {
    // SAFETY: The caller vouches for it.
    unsafe { destroy(deferred) };
}

#[no_mangle]
extern "C" fn evtrace_deferred_schedule(deferred: &Deferred) {
    deferred.schedule();
}
