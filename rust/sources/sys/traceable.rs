// SPDX-License-Identifier: GPL-2.0

//! The functions that ftrace can trace, and the modules that bring more.

use super::call::to_str;
use crate::functions::tracing::{self, Code, Tracing};
use core::{ptr, slice};
use kernel::{
    error::{from_result, to_result},
    prelude::*,
    sync::GlobalGuard,
};

type Visit = unsafe extern "C" fn(data: *mut c_void, line: *const u8, size: usize) -> c_int;

unsafe extern "C" {
    fn evtrace_sources_visit_functions(first: i64, visit: Visit, data: *mut c_void) -> c_int;
    fn evtrace_sources_watch_modules() -> c_int;
    fn evtrace_sources_unwatch_modules();
    #[link_name = "sort"]
    fn kernel_sort(
        start: *mut c_void,
        count: usize,
        size: usize,
        compare: unsafe extern "C" fn(*const c_void, *const c_void) -> c_int,
        swap: *const c_void,
    );
}

/// Calls `visit` for each line of `available_filter_functions_addrs` but the `first` few, until it
/// fails. It may sleep, and must not use ftrace.
pub(crate) fn for_each_line<F: FnMut(&[u8]) -> Result>(first: usize, mut visit: F) -> Result {
    /// # Safety
    ///
    /// `data` is an exclusive pointer to an `F`, and there are `size` bytes at `line`.
    unsafe extern "C" fn trampoline<F: FnMut(&[u8]) -> Result>(
        data: *mut c_void,
        line: *const u8,
        size: usize,
    ) -> c_int {
        // SAFETY: The caller vouches for both.
        let (visit, line) = unsafe { (&mut *data.cast::<F>(), slice::from_raw_parts(line, size)) };
        from_result(|| visit(line).map(|()| 0))
    }
    let data = (&raw mut visit).cast();
    // SAFETY: The function passes its last argument and lines to its second.
    to_result(unsafe { evtrace_sources_visit_functions(first as i64, trampoline::<F>, data) })
}

/// Sorts addresses, without the recursion of `core`'s own sort.
pub(crate) fn sort(ips: &mut [usize]) {
    /// # Safety
    ///
    /// Both point to a `usize`.
    unsafe extern "C" fn compare(a: *const c_void, b: *const c_void) -> c_int {
        // SAFETY: The caller vouches for both.
        unsafe { (*a.cast::<usize>()).cmp(&*b.cast()) as c_int }
    }
    let (start, size) = (ips.as_mut_ptr().cast(), size_of::<usize>());
    // SAFETY: The function compares and swaps the elements of the array.
    unsafe { kernel_sort(start, ips.len(), size, compare, ptr::null()) };
}

kernel::sync::global_lock! {
    // SAFETY: `Watch::new` initialises it, before there is anything that could use it.
    pub(crate) unsafe(uninit) static TRACING: Mutex<KVec<Tracing>> = KVec::new();
}

/// Locks the list of the sets of functions that are being traced.
pub(crate) fn lock() -> GlobalGuard<TRACING> {
    TRACING.lock()
}

/// Tells [`tracing`] of each module that is loaded.
pub(crate) struct Watch(());

impl Watch {
    /// # Safety
    ///
    /// This is called once, before any call of [`lock`].
    pub(crate) unsafe fn new() -> Result<Self> {
        // SAFETY: The caller vouches that this is the first use of the lock and of the notifier.
        unsafe {
            TRACING.init();
            to_result(evtrace_sources_watch_modules()).map(Self)
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // SAFETY: `new` has registered the notifier.
        unsafe { evtrace_sources_unwatch_modules() };
        *lock() = KVec::new();
    }
}

/// # Safety
///
/// `name` is a C string.
#[no_mangle]
unsafe extern "C" fn evtrace_sources_module_coming(
    name: *const c_char,
    text: *const c_void,
    text_size: usize,
    init: *const c_void,
    init_size: usize,
) {
    let code = Code {
        text: text.addr()..text.addr().saturating_add(text_size),
        init: init.addr()..init.addr().saturating_add(init_size),
    };
    // SAFETY: The caller vouches for it.
    tracing::add_module(unsafe { to_str(name) }, &code);
}
