// SPDX-License-Identifier: GPL-2.0

//! Calls of the kernel's functions, and call graphs.
//!
//! Each set of functions has events and callbacks of its own. Those of the parameters are for all
//! muxes, and those of an order for the mux that placed it.

#![forbid(unsafe_code)]

mod choice;
pub(crate) mod tracing;

use crate::sys::outlet::{Events, Outlet};
use choice::Choice;
use evtrace::probe::{Audience, Functions};
use kernel::{prelude::*, sync::Arc};
use tracing::{Outlets, Set};

/// What is logged of a function.
#[derive(Clone, Copy)]
pub(crate) enum Style {
    Calls,
    Graph,
}

/// Declares the events for `functions`. With no globs they are dormant, and are never logged.
pub(crate) fn declare(
    style: Style,
    functions: Functions<'_>,
    audience: Option<Audience>,
) -> Result<Events> {
    let (is_supported, option, outlets) = match style {
        Style::Calls => (
            cfg!(CONFIG_DYNAMIC_FTRACE),
            "DYNAMIC_FTRACE",
            Outlets::Calls(Outlet::new()?),
        ),
        Style::Graph => (
            cfg!(CONFIG_FPROBE),
            "FPROBE",
            Outlets::Graph((Outlet::new()?, Outlet::new()?)),
        ),
    };
    let dormant = evtrace::format::glob::list(functions.globs)
        .next()
        .is_none();
    let set = match dormant {
        true => None,
        false if !is_supported => {
            pr_err!("tracing {:?} needs CONFIG_{option}\n", functions.globs);
            return Err(evtrace::errno::not_supported());
        }
        false => {
            let can_skip_list = matches!(style, Style::Calls);
            let set = Set {
                choice: Choice::new(functions, can_skip_list)?,
                outlets: outlets.clone(),
                ignored: functions.ignored,
            };
            Some(Arc::new(set, GFP_KERNEL)?)
        }
    };

    let start = move || set.as_ref().map(tracing::start).transpose();
    let mut events = Events::new(audience);
    match &outlets {
        Outlets::Calls(call) => events.declare(call, dormant, &[], start)?,
        Outlets::Graph((entry, exit)) => {
            // The callbacks start with the first of the two, so no return is missed this way.
            events.declare(exit, dormant, &[], start.clone())?;
            events.declare(entry, dormant, &[], start)?;
        }
    }
    Ok(events)
}
