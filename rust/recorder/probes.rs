// SPDX-License-Identifier: GPL-2.0

//! The events that are made for one recording alone: calls of its functions, and stacks.

use crate::{
    failures::Failures,
    plan::Plan,
    refusal::{Answer, Refused},
};
use evtrace::{
    probe::{Functions, Order, Probe},
    EventType, Text,
};
use kernel::prelude::*;

pub(crate) struct Probes {
    calls: Option<Probe>,
    graph: Option<Probe>,
    pub(crate) stacks: Option<Probe>,
    /// Of these probes, and of those of the other events that the recording selects.
    pub(crate) failures: Failures,
}

/// Places `order`, if there is one. `needs` is the reason if the kernel cannot do it.
fn place(order: Option<Order<'_>>, needs: &'static str) -> Answer<Option<Probe>> {
    order.map(Probe::new).transpose().map_err(|error| {
        let reasons = [
            (ENODEV, "functions and stacks need evtrace_sources; load it"),
            (ENXIO, "a glob matches no function that can be traced"),
            (evtrace::errno::not_supported(), needs),
        ];
        let reason = reasons.iter().find(|(other, _)| *other == error);
        Refused(error, reason.map_or("", |(_, reason)| reason))
    })
}

fn functions<'a>(plan: &Plan, globs: &'a Option<Text>) -> Option<Functions<'a>> {
    Some(Functions {
        globs: globs.as_ref()?.as_str(),
        allow_unknown: plan.allow_unknown,
        ignored: plan.ignore_own.then_some(plan.creator),
    })
}

impl Probes {
    pub(crate) fn new(plan: &Plan) -> Answer<Self> {
        let has_stacks = plan.selections.iter().any(|selection| selection.stack);
        Ok(Self {
            calls: place(
                functions(plan, &plan.functions).map(Order::Calls),
                "tracing functions needs a kernel with CONFIG_DYNAMIC_FTRACE",
            )?,
            graph: place(
                functions(plan, &plan.graph).map(Order::Graph),
                "call graphs need a kernel with CONFIG_FPROBE",
            )?,
            stacks: place(
                has_stacks.then_some(Order::Stacks),
                "stacks need a kernel with CONFIG_STACKTRACE",
            )?,
            failures: Failures::new()?,
        })
    }

    pub(crate) fn have(&self, ty: &EventType) -> bool {
        let all = [&self.calls, &self.graph, &self.stacks];
        all.into_iter().flatten().any(|probe| probe.has(ty))
    }

    /// Whether `ty` is an event for all muxes, of which the recording has its own version.
    pub(crate) fn replace(&self, ty: &EventType) -> bool {
        let probe = match ty.name() {
            "ftrace:function" => &self.calls,
            "ftrace:funcgraph_entry" | "ftrace:funcgraph_exit" => &self.graph,
            STACK => &self.stacks,
            _ => &None,
        };
        probe.as_ref().is_some_and(|probe| !probe.has(ty))
    }
}

/// The event that holds a stack.
pub(crate) const STACK: &str = "ftrace:kernel_stack";
