// SPDX-License-Identifier: GPL-2.0

//! The kernel's descriptions of its events.

use core::{mem::MaybeUninit, ptr::NonNull};
use kernel::{
    bindings,
    error::{from_result, to_result},
    prelude::*,
};

/// `struct evtrace_call`.
#[repr(C)]
struct Description {
    system: *const c_char,
    name: *const c_char,
    print_fmt: *const c_char,
    tracepoint: Option<NonNull<bindings::tracepoint>>,
    perf_probe: Option<NonNull<c_void>>,
}

/// `struct evtrace_call_field`.
#[repr(C)]
struct RawMember {
    ty: *const c_char,
    name: *const c_char,
    size: u32,
    align: u32,
    len: u32,
    is_signed: bool,
}

type Visit = unsafe extern "C" fn(data: *mut c_void, call: *mut c_void) -> c_int;

#[allow(improper_ctypes, reason = "some bindings hold empty structures")]
unsafe extern "C" {
    fn evtrace_sources_visit_calls(visit: Visit, data: *mut c_void) -> c_int;
    fn evtrace_sources_describe(call: *mut c_void, out: *mut Description);
    fn evtrace_sources_field(call: *mut c_void, index: usize, out: *mut RawMember) -> bool;
}

/// The size of `struct trace_entry`, with which each of ftrace's records starts.
pub(super) const HEADER_SIZE: usize = 8;

/// A member of ftrace's record of an event.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    /// The C type, as the event's `format` file gives it.
    pub(crate) ty: &'a str,
    pub(crate) name: &'a str,
    pub(crate) offset: usize,
    pub(crate) size: usize,
    /// The number of elements if it is an array, or else 0.
    pub(crate) len: usize,
    pub(crate) is_signed: bool,
}

impl Member<'_> {
    /// The type of the elements if the member tells where a dynamic array lies.
    pub(crate) fn dynamic_type(&self) -> Option<&str> {
        let relative = self.ty.strip_prefix("__rel_loc ");
        relative.or(self.ty.strip_prefix("__data_loc "))
    }

    /// Whether that place counts from the end of the member, and not from the record's start.
    pub(super) fn is_relative(&self) -> bool {
        self.ty.starts_with("__rel_loc ")
    }
}

/// An event of the kernel's.
///
/// # Invariants
///
/// `raw` points to a registered `struct trace_event_call`, which `description` describes.
pub(crate) struct Call {
    raw: *mut c_void,
    description: Description,
}

/// # Safety
///
/// `text` is a C string that lasts for `'a`.
pub(super) unsafe fn to_str<'a>(text: *const c_char) -> &'a str {
    // SAFETY: The caller vouches for it.
    unsafe { CStr::from_char_ptr(text) }.to_str().unwrap_or("")
}

impl Call {
    /// # Safety
    ///
    /// `raw` points to a `struct trace_event_call` that stays registered while the result exists.
    pub(super) unsafe fn new(raw: *mut c_void) -> Self {
        let mut description = MaybeUninit::uninit();
        // SAFETY: The caller vouches for `raw`, and the function fills the description.
        let description = unsafe {
            evtrace_sources_describe(raw, description.as_mut_ptr());
            description.assume_init()
        };
        // INVARIANT: The caller vouches for `raw`.
        Self { raw, description }
    }

    /// Calls `visit` for each event that is built into the kernel, until it fails.
    pub(crate) fn for_each_built_in<F: FnMut(&Self) -> Result>(mut visit: F) -> Result {
        /// # Safety
        ///
        /// `data` is an exclusive pointer to an `F`, and `call` is a built-in event.
        unsafe extern "C" fn trampoline<F: FnMut(&Call) -> Result>(
            data: *mut c_void,
            call: *mut c_void,
        ) -> c_int {
            // SAFETY: The caller vouches for both, and a built-in event is never removed.
            let (visit, call) = unsafe { (&mut *data.cast::<F>(), Call::new(call)) };
            from_result(|| visit(&call).map(|()| 0))
        }
        // SAFETY: The function passes its second argument and built-in events to its first.
        to_result(unsafe { evtrace_sources_visit_calls(trampoline::<F>, (&raw mut visit).cast()) })
    }

    pub(crate) fn system(&self) -> &str {
        // SAFETY: By the type invariants.
        unsafe { to_str(self.description.system) }
    }

    pub(crate) fn name(&self) -> &CStr {
        // SAFETY: By the type invariants.
        unsafe { CStr::from_char_ptr(self.description.name) }
    }

    /// The format string and arguments with which ftrace prints the event, as C.
    pub(crate) fn print_format(&self) -> &str {
        // SAFETY: By the type invariants.
        unsafe { to_str(self.description.print_fmt) }
    }

    /// The `struct tracepoint`. The events of single system calls have none.
    pub(super) fn tracepoint(&self) -> Option<NonNull<bindings::tracepoint>> {
        self.description.tracepoint
    }

    /// The function that fills the event's record for perf.
    pub(super) fn perf_probe(&self) -> Option<NonNull<c_void>> {
        self.description.perf_probe
    }

    pub(super) fn as_raw(&self) -> *mut c_void {
        self.raw
    }

    /// The members of a tracepoint's record, after its header.
    pub(crate) fn members(&self) -> impl Iterator<Item = Member<'_>> {
        let mut end = HEADER_SIZE;
        let members = (0..).map_while(move |index| {
            self.tracepoint()?;
            let mut raw = MaybeUninit::uninit();
            // SAFETY: The call is a tracepoint's, and the members before `index` exist. If this
            // one does, the function fills `raw`, with strings that last as long as the call.
            let (ty, name, raw) = unsafe {
                evtrace_sources_field(self.raw, index, raw.as_mut_ptr()).then_some(())?;
                let raw = raw.assume_init();
                (to_str(raw.ty), to_str(raw.name), raw)
            };
            let offset = end.checked_next_multiple_of(raw.align as usize)?;
            end = offset + raw.size as usize;
            Some(Member {
                ty,
                name,
                offset,
                size: raw.size as usize,
                len: raw.len as usize,
                is_signed: raw.is_signed,
            })
        });
        members.fuse()
    }
}
