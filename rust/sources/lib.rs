// SPDX-License-Identifier: GPL-2.0

//! Turns what the kernel does into evtrace events.
//!
//! Each kind of source is a field of [`Sources`]. Its events are dormant, except for those that
//! the parameters name. A mux can also have functions and stacks [made to order](evtrace::probe).

mod functions;
mod latency;
mod selection;
mod stacks;
mod sys;
mod tracepoints;

use evtrace::{
    probe::{Audience, Functions, Made, Maker, Offer, Order},
    text_param, Registration, TextParam,
};
use functions::Style;
use kernel::prelude::*;
use selection::Selection;
use stacks::{Follower, Stacks};
use sys::{general::Route, outlet::Events, probe::Scratch, traceable::Watch};
use tracepoints::Tracepoints;

module! {
    type: Sources,
    name: "evtrace_sources",
    description: "The kernel's tracepoints, functions, stacks and latencies as evtrace events",
    license: "GPL",
    params: {
        threads: u32 {
            default: 32768,
            description: "How many threads the latency events have room for (default: 32768)",
        },
    },
}

text_param!(
    EVENTS = "events",
    "Events that every mux sees, such as sched:*,irq:* (default: none)"
);
text_param!(
    FUNCTIONS = "functions",
    "Functions whose calls every mux sees, such as vfs_*,!vfs_read (default: none)"
);
text_param!(
    GRAPH = "graph",
    "Functions whose calls and returns every mux sees (default: none)"
);
text_param!(
    STACKS = "stacks",
    "Events that the kernel's stack follows, for every mux (default: none)"
);

/// The value of a parameter that is a list of globs.
fn globs(parameter: &'static TextParam) -> Result<&'static str> {
    let list = parameter.get();
    Ok((list.to_str()).inspect_err(|_| pr_err!("{list:?}: names are ASCII\n"))?)
}

/// The fields are dropped in order, each before what it uses.
struct Sources {
    _offer: Offer,
    _calls: Events,
    _graph: Events,
    _modules: Watch,
    _stacks: Registration<Follower>,
    _latencies: Events,
    _tracepoints: Tracepoints,
}

impl kernel::Module for Sources {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let selection = Selection::new(globs(&EVENTS)?)?;
        // SAFETY: This is the module's init. `tracepoints` keeps both, and is dropped after all
        // else that has probes, here as in `Self`.
        let (route, scratch) = unsafe { (Route::new(), Scratch::new()?) };
        let tracepoints = Tracepoints::new(&selection, route, scratch)?;
        // Before Linux 7.3, `value` gives a reference.
        let threads = u32::clone(&module_parameters::threads.value());
        let latencies = latency::declare(&selection, threads)?;
        selection.check()?;
        let stacks = Follower::register(globs(&STACKS)?)?;
        // SAFETY: This is the module's init, and no function is traced yet.
        let modules = unsafe { Watch::new() }?;
        let graph = for_all(Style::Graph, globs(&GRAPH)?)?;
        let calls = for_all(Style::Calls, globs(&FUNCTIONS)?)?;
        Ok(Self {
            // SAFETY: Only this module makes an offer, and nothing is left that could fail.
            _offer: unsafe { Offer::new(&MAKER) },
            _calls: calls,
            _graph: graph,
            _modules: modules,
            _stacks: stacks,
            _latencies: latencies,
            _tracepoints: tracepoints,
        })
    }
}

/// Declares the events that every mux sees for the functions that a parameter names.
fn for_all(style: Style, globs: &str) -> Result<Events> {
    let functions = Functions {
        globs,
        allow_unknown: false,
        ignored: None,
    };
    functions::declare(style, functions, None).map_err(|e| if e == ENXIO { EINVAL } else { e })
}

static MAKER: Maker = Maker {
    module: evtrace::this_module!(),
    make,
};

impl Made for Events {}

fn make(order: Order<'_>, audience: Audience) -> Result<KBox<dyn Made>> {
    let (style, functions) = match order {
        Order::Calls(functions) => (Style::Calls, functions),
        Order::Graph(functions) => (Style::Graph, functions),
        Order::Stacks => return Ok(KBox::new(Stacks::new(Some(audience), false)?, GFP_KERNEL)?),
    };
    let events = functions::declare(style, functions, Some(audience))?;
    Ok(KBox::new(events, GFP_KERNEL)?)
}
