// SPDX-License-Identifier: GPL-2.0

//! The module's parameters, which `params.c` declares.

use kernel::prelude::*;

// They are set before the module's init, and are read-only in sysfs.
unsafe extern "C" {
    safe static evtrace_param_minimal: bool;
    safe static evtrace_param_context: bool;
    safe static evtrace_param_size: *const c_char;
    safe static evtrace_param_subbuffer_size: *const c_char;
    safe static evtrace_param_mode: *const c_char;
    safe static evtrace_param_clock: *const c_char;
    safe static evtrace_param_persistent: bool;
    safe static evtrace_param_dump: u32;
    safe static evtrace_param_region: *const c_char;
    safe static evtrace_param_first_count: u64;
}

/// Where the counters of a new buffer start. Tests put that just before they wrap.
pub(crate) fn first_count() -> u64 {
    evtrace_param_first_count
}

/// The parameters, as the user gave them.
pub(crate) struct Params {
    pub(crate) minimal: bool,
    pub(crate) context: bool,
    pub(crate) size: &'static str,
    pub(crate) subbuffer_size: &'static str,
    pub(crate) mode: &'static str,
    pub(crate) clock: &'static str,
    pub(crate) persistent: bool,
    pub(crate) dump: u32,
    pub(crate) region: &'static str,
}

impl Params {
    pub(crate) fn get() -> Self {
        let text = |param| {
            // SAFETY: A `charp` parameter is a C string that lasts as long as the module.
            let param = unsafe { CStr::from_char_ptr(param) };
            param.to_str().unwrap_or("?").trim()
        };
        Self {
            minimal: evtrace_param_minimal,
            context: evtrace_param_context,
            size: text(evtrace_param_size),
            subbuffer_size: text(evtrace_param_subbuffer_size),
            mode: text(evtrace_param_mode),
            clock: text(evtrace_param_clock),
            persistent: evtrace_param_persistent,
            dump: evtrace_param_dump,
            region: text(evtrace_param_region),
        }
    }
}
