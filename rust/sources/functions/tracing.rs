// SPDX-License-Identifier: GPL-2.0

//! Keeps the callbacks of each set of functions in step with the modules that are loaded.
//!
//! ftrace knows functions by their addresses, and keeps those of a module that has gone. That is
//! harmless until another module takes the place. So each module that comes has the addresses
//! brought up to date before any of its code runs, and one that goes needs nothing.
//!
//! The lock of the list nests in those of the core's registry and of the module notifiers.

use super::choice::{Choice, Function};
use crate::sys::{
    ftrace::{Calls, Graph, Returns},
    outlet::Outlet,
    records::Call,
    traceable,
};
use core::{fmt, ops::Range};
use kernel::{prelude::*, sync::Arc};

/// How often to start again, when a module takes a function away between listing and tracing it.
const ATTEMPTS: usize = 16;

#[derive(Clone)]
pub(super) enum Outlets {
    Calls(Outlet<Call>),
    Graph(Graph),
}

impl Outlets {
    /// Tells the muxes that subscribe to any of the events. The list must not be locked.
    fn report_failure(&self, reason: fmt::Arguments<'_>, error: Error) {
        match self {
            Self::Calls(call) => call.report_failure(reason, error),
            Self::Graph((entry, exit)) => {
                entry.report_failure(reason, error);
                exit.report_failure(reason, error);
            }
        }
    }
}

/// Some functions, and what to log of them.
pub(super) struct Set {
    pub(super) choice: Choice,
    pub(super) outlets: Outlets,
    pub(super) ignored: Option<u32>,
}

/// Where the functions of a module lie.
#[derive(Default)]
pub(crate) struct Code {
    pub(crate) text: Range<usize>,
    /// Those that are freed after its init.
    pub(crate) init: Range<usize>,
}

/// Functions of modules whose returns are traced. An fprobe cannot be changed.
struct Batch {
    ips: KVVec<usize>,
    _returns: Returns<Graph>,
}

/// A set that is being traced.
pub(crate) struct Tracing {
    set: Arc<Set>,
    /// How many of its events are on.
    users: usize,
    /// With the functions of modules that it traces, in order.
    calls: Option<(Calls, KVVec<usize>)>,
    built_in: Option<Returns<Graph>>,
    batches: KVec<Batch>,
    /// What [`add_module`] has yet to report.
    failure: Option<Failure>,
}

/// Why loading a module has made a set miss calls.
enum Failure {
    /// The module's functions could not be traced.
    Update(Error),
    /// A batch with functions of other modules had to be registered again.
    Renewal,
}

impl Tracing {
    /// Traces what is chosen now. The module `coming` may have the addresses of one that has gone.
    fn update(&mut self, coming: &Code) -> Result {
        let set = self.set.clone();
        let mut attempt = || {
            let mut wanted = KVVec::new();
            if !set.choice.is_all {
                let add = |function: &Function<'_>| Ok(wanted.push(function.ip, GFP_KERNEL)?);
                set.choice.for_each_in_modules(add)?;
            }
            traceable::sort(&mut wanted);
            match &set.outlets {
                Outlets::Calls(outlet) => self.update_calls(outlet, wanted),
                Outlets::Graph(outlets) => self.update_graph(outlets, &wanted, coming),
            }
        };
        for _ in 1..ATTEMPTS {
            match attempt() {
                Err(error) if error == EINVAL || error == ENOENT => {}
                result => return result,
            }
        }
        attempt()
    }

    fn update_calls(&mut self, outlet: &Outlet<Call>, wanted: KVVec<usize>) -> Result {
        if (self.calls.as_ref()).is_some_and(|(_, traced)| **traced == *wanted) {
            return Ok(());
        }
        let mut ips = KVVec::new();
        ips.extend_from_slice(&self.set.choice.built_in, GFP_KERNEL)?;
        ips.extend_from_slice(&wanted, GFP_KERNEL)?;
        match &mut self.calls {
            // To ftrace, none would mean all.
            _ if ips.is_empty() && !self.set.choice.is_all => self.calls = None,
            Some((calls, traced)) => {
                calls.set(&ips)?;
                *traced = wanted;
            }
            None => {
                let mut calls = Calls::new(outlet, self.set.ignored)?;
                calls.set(&ips)?;
                self.calls = Some((calls, wanted));
            }
        }
        Ok(())
    }

    fn update_graph(&mut self, outlets: &Graph, ips: &[usize], coming: &Code) -> Result {
        let set = &*self.set;
        let start = |ips: &[usize]| Returns::of_graph(outlets, set.ignored, ips);
        if self.built_in.is_none() && !set.choice.built_in.is_empty() {
            self.built_in = Some(start(&set.choice.built_in)?);
        }
        let has = |ips: &[usize], ip: &usize| ips.binary_search(ip).is_ok();
        let is_reused = |ip: &usize| coming.text.contains(ip) || coming.init.contains(ip);
        self.batches.retain(|batch| {
            let is_in_use = batch.ips.iter().any(|ip| has(ips, ip) && !is_reused(ip));
            let is_stale = batch.ips.iter().any(is_reused);
            if is_in_use && is_stale {
                self.failure = Some(Failure::Renewal);
            }
            is_in_use && !is_stale
        });
        // The next module is likely to reuse the init's addresses, so they get their own batch.
        for is_init in [false, true] {
            let mut part = KVVec::new();
            for ip in ips.iter().filter(|ip| coming.init.contains(*ip) == is_init) {
                if !self.batches.iter().any(|batch| has(&batch.ips, ip)) {
                    part.push(*ip, GFP_KERNEL)?;
                }
            }
            if !part.is_empty() {
                let batch = Batch {
                    _returns: start(&part)?,
                    ips: part,
                };
                self.batches.push(batch, GFP_KERNEL)?;
            }
        }
        Ok(())
    }
}

/// Keeps a set traced.
pub(super) struct User(Arc<Set>);

/// Logs why tracing could not start, and returns the error for the mux.
fn explain_error(error: Error) -> Error {
    if error == EBUSY {
        // Linux can switch it off only before 7.3.
        pr_err!("ftrace is off; set the sysctl kernel.ftrace_enabled to 1\n");
    } else if error == ENOSPC {
        pr_err!("all of the kernel's slots for graph tracers are in use\n");
        // To a mux, `ENOSPC` means that the event ids have run out.
        return EBUSY;
    } else {
        pr_err!("cannot trace functions: {error:?}\n");
    }
    error
}

/// Starts to trace `set`, unless it is traced already.
pub(super) fn start(set: &Arc<Set>) -> Result<User> {
    let mut list = traceable::lock();
    match list.iter_mut().find(|other| Arc::ptr_eq(&other.set, set)) {
        Some(tracing) => tracing.users += 1,
        None => {
            let mut tracing = Tracing {
                set: set.clone(),
                users: 1,
                calls: None,
                built_in: None,
                batches: KVec::new(),
                failure: None,
            };
            tracing.update(&Code::default()).map_err(explain_error)?;
            list.push(tracing, GFP_KERNEL)?;
        }
    }
    Ok(User(set.clone()))
}

impl Drop for User {
    fn drop(&mut self) {
        traceable::lock().retain(|tracing| {
            tracing.users -= usize::from(Arc::ptr_eq(&tracing.set, &self.0));
            tracing.users > 0
        });
    }
}

/// Applies each set to a module that is about to run its init.
pub(crate) fn add_module(name: &str, code: &Code) {
    for tracing in traceable::lock().iter_mut() {
        if let Err(error) = tracing.update(code) {
            pr_warn!("cannot trace the functions of {name}: {error:?}\n");
            tracing.failure = Some(Failure::Update(error));
        }
    }
    // Reporting takes the lock of the core's registry, so the list is unlocked meanwhile.
    while let Some((set, failure)) = take_failure() {
        match failure {
            Failure::Update(error) => set.outlets.report_failure(
                format_args!("cannot trace the functions of module {name}"),
                error,
            ),
            Failure::Renewal => set.outlets.report_failure(
                format_args!("other modules' calls were not traced while module {name} loaded"),
                EAGAIN,
            ),
        }
    }
}

fn take_failure() -> Option<(Arc<Set>, Failure)> {
    let mut list = traceable::lock();
    list.iter_mut().find_map(|tracing| {
        let failure = tracing.failure.take()?;
        Some((tracing.set.clone(), failure))
    })
}
