// SPDX-License-Identifier: GPL-2.0

//! The kernel's stack, as an event that follows the one which it belongs to.

#![forbid(unsafe_code)]

use crate::sys::{
    outlet::{Events, Outlet},
    records::{Record, Stack},
};
use evtrace::{
    format::glob,
    probe::{Audience, Made},
    ChannelSet, Cpu, Event, EventType, Mux, Registration, Subscription,
};
use kernel::prelude::*;

pub(crate) struct Stacks {
    outlet: Outlet<Stack>,
    _events: Events,
}

impl Stacks {
    /// Declares the event. If it is `dormant`, nothing is going to log it.
    pub(crate) fn new(audience: Option<Audience>, dormant: bool) -> Result<Self> {
        if !dormant && !cfg!(CONFIG_STACKTRACE) {
            pr_err!("stacks need CONFIG_STACKTRACE\n");
            return Err(evtrace::errno::not_supported());
        }
        let (outlet, mut events) = (Outlet::new()?, Events::new(audience));
        events.declare(&outlet, dormant, &[], || Ok(()))?;
        Ok(Self {
            outlet,
            _events: events,
        })
    }
}

impl Made for Stacks {
    #[inline]
    fn fire(&self, cpu: &Cpu, event: &Event<'_>) {
        self.outlet.log_stack(cpu, event.id());
    }
}

/// Logs the stack after the events that the parameter `stacks=` names. It has no channel.
pub(crate) struct Follower {
    globs: &'static str,
    stacks: Stacks,
}

impl Follower {
    /// Declares the event that is for all muxes.
    pub(crate) fn register(globs: &'static str) -> Result<Registration<Self>> {
        let stacks = Stacks::new(None, glob::list(globs).next().is_none())?;
        Registration::new(Self { globs, stacks }, &[])
    }
}

#[vtable]
impl Mux for Follower {
    type Rule = ();

    fn subscribe(&self, ty: &EventType) -> Result<Subscription<()>> {
        let is_named = glob::list(self.globs).any(|glob| glob::selects_event(glob, ty.name()));
        Ok(match is_named && ty.name() != Stack::NAME {
            true => Subscription::Always(ChannelSet::NONE),
            false => Subscription::Never,
        })
    }

    fn route(&self, _cpu: &Cpu, _event: &Event<'_>, _rule: &()) -> ChannelSet {
        ChannelSet::NONE
    }

    fn after(&self, cpu: &Cpu, event: &Event<'_>, _rule: &()) {
        self.stacks.fire(cpu, event);
    }
}
