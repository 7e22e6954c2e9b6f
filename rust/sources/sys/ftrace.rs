// SPDX-License-Identifier: GPL-2.0

//! Callbacks at the entries and returns of functions. They are in `ftrace.c` and `faults.c`.

use super::{
    outlet::Outlet,
    records::{Call, Entry, Exit, Fault},
};
use evtrace::{event::Site, format::packet::Cause};
use kernel::{
    error::{from_err_ptr, to_result},
    prelude::*,
};

unsafe extern "C" {
    fn evtrace_sources_calls_new(outlet: *const c_void, ignored: u32) -> *mut c_void;
    fn evtrace_sources_calls_set(calls: *mut c_void, ips: *const usize, count: c_uint) -> c_int;
    fn evtrace_sources_calls_free(calls: *mut c_void);
    fn evtrace_sources_graph_new(
        entry: *const c_void,
        exit: *const c_void,
        ignored: u32,
        ips: *const usize,
        count: c_int,
    ) -> *mut c_void;
    fn evtrace_sources_faults_new(exit: *const c_void, index: usize) -> *mut c_void;
    fn evtrace_sources_returns_free(returns: *mut c_void);
}

/// Counts `count` calls as lost: too deep for the shadow stack if `is_nesting`, and otherwise made
/// on a CPU that was offline or that RCU was not watching.
#[no_mangle]
extern "C" fn evtrace_sources_count_missed(site: &Site, is_nesting: bool, count: u64) {
    let cause = match is_nesting {
        true => Cause::Nesting,
        false => Cause::Stopped,
    };
    evtrace::count_lost_events(site, cause, count);
}

/// No process has this id.
const NOBODY: u32 = u32::MAX;

/// Logs the calls of functions. Dropping it waits for the callbacks in flight.
///
/// # Invariants
///
/// The pointer is to a `struct evtrace_calls` that this owns.
pub(crate) struct Calls(
    *mut c_void,
    #[expect(dead_code, reason = "C uses it")] Outlet<Call>,
);

// SAFETY: Any thread may change or free the structure.
unsafe impl Send for Calls {}

impl Calls {
    /// Prepares to log calls, but for those that the process `ignored` makes.
    pub(crate) fn new(outlet: &Outlet<Call>, ignored: Option<u32>) -> Result<Self> {
        let ignored = ignored.unwrap_or(NOBODY);
        // SAFETY: `Self` keeps the outlet.
        from_err_ptr(unsafe { evtrace_sources_calls_new(outlet.as_ptr(), ignored) })
            .map(|raw| Self(raw, outlet.clone()))
    }

    /// Traces the functions with these patch sites, or all if there has never been any.
    ///
    /// It fails with `EINVAL` if one of them is gone.
    pub(crate) fn set(&mut self, ips: &[usize]) -> Result {
        // SAFETY: By the type invariant. The function only reads the array.
        to_result(unsafe { evtrace_sources_calls_set(self.0, ips.as_ptr(), ips.len() as c_uint) })
    }
}

impl Drop for Calls {
    fn drop(&mut self) {
        // SAFETY: By the type invariant.
        unsafe { evtrace_sources_calls_free(self.0) };
    }
}

/// Logs the returns of functions to the outlets `T`. Dropping it waits for the callbacks in flight.
///
/// # Invariants
///
/// The pointer is to a registered `struct evtrace_returns` that this owns.
pub(crate) struct Returns<T>(*mut c_void, T);

// SAFETY: Any thread may free the structure.
unsafe impl<T: Send> Send for Returns<T> {}

/// The outlets of a call graph.
pub(crate) type Graph = (Outlet<Entry>, Outlet<Exit>);

impl Returns<Graph> {
    /// Starts on the functions with these patch sites. It fails with `ENOENT` if one is gone.
    pub(crate) fn of_graph(outlets: &Graph, ignored: Option<u32>, ips: &[usize]) -> Result<Self> {
        let (entry, exit) = (outlets.0.as_ptr(), outlets.1.as_ptr());
        let (ignored, count) = (ignored.unwrap_or(NOBODY), ips.len() as c_int);
        // SAFETY: `Self` keeps the outlets, and the function only reads the array.
        let raw = unsafe { evtrace_sources_graph_new(entry, exit, ignored, ips.as_ptr(), count) };
        Ok(Self(from_err_ptr(raw)?, outlets.clone()))
    }
}

impl Returns<Outlet<Fault>> {
    /// Starts on each of the functions that page faults end in.
    pub(crate) fn of_faults(outlet: &Outlet<Fault>) -> impl Iterator<Item = Result<Self>> + '_ {
        (0..).map_while(|index| {
            // SAFETY: `Self` keeps the outlet.
            let raw = unsafe { evtrace_sources_faults_new(outlet.as_ptr(), index) };
            (!raw.is_null()).then(|| Ok(Self(from_err_ptr(raw)?, outlet.clone())))
        })
    }
}

impl<T> Drop for Returns<T> {
    fn drop(&mut self) {
        // SAFETY: By the type invariant.
        unsafe { evtrace_sources_returns_free(self.0) };
    }
}
