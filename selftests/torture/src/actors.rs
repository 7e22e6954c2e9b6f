// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Those who work on evtrace at once, each in a thread of its own.

mod churn;
mod command;
mod fuzz;
mod readers;
mod requests;

pub use churn::{MODULES, set_pace};

use crate::{device::Device, random::Random, round::Round};
use anyhow::Result;

/// What an actor has for one turn.
pub struct Turn<'a> {
    pub round: &'a Round,
    pub device: &'a Device,
    pub random: Random,
}

pub struct Actor {
    pub name: &'static str,
    /// The longest rest after a turn.
    pub pause_ms: u64,
    pub act: fn(&mut Turn<'_>) -> Result<()>,
}

const fn actor(name: &'static str, pause_ms: u64, act: fn(&mut Turn<'_>) -> Result<()>) -> Actor {
    Actor {
        name,
        pause_ms,
        act,
    }
}

pub const ALL: &[Actor] = &[
    actor("pace", 2000, |turn| set_pace(&mut turn.random)),
    actor("minimal", 200, |turn| {
        readers::consume(turn, &turn.round.minimal)
    }),
    actor("log", 100, |turn| readers::consume(turn, &turn.round.log)),
    actor("flight", 200, |turn| {
        readers::consume(turn, &turn.round.flight)
    }),
    actor("flush", 50, readers::flush),
    actor("snapshot", 100, readers::snapshot),
    actor("trigger", 1000, readers::trigger),
    actor("clear", 1000, churn::clear),
    actor("freeze", 2000, churn::freeze),
    actor("recordings", 500, churn::recording),
    actor("modules", 500, churn::module),
    actor("hotplug", 3000, churn::hotplug),
    actor("command", 2000, command::trace_kernel),
    actor("fuzz", 50, fuzz::fuzz),
];

pub fn find(name: &str) -> Result<&'static Actor, String> {
    let names = || {
        ALL.iter()
            .map(|actor| actor.name)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let found = ALL.iter().find(|actor| actor.name == name);
    found.ok_or_else(|| format!("the actors are: {}", names()))
}
