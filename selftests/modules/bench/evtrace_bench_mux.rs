// SPDX-License-Identifier: GPL-2.0

//! A mux that sends every event to all of its channels, `bench0` and perhaps `bench1`.

#![forbid(unsafe_code)]

use evtrace::{
    Channel, ChannelSet, Cpu, Event, EventType, Mode, Mux, Options, Registration, Subscription,
};
use kernel::prelude::*;

module! {
    type: Module,
    name: "evtrace_bench_mux",
    description: "A mux for evtrace's benchmarks",
    license: "GPL",
    params: {
        channels: u32 {
            default: 1,
            description: "How many channels it has: 1 or 2",
        },
        ask: u32 {
            default: 0,
            description: "Whether it is asked for each event",
        },
    },
}

struct Everything;

#[vtable]
impl Mux for Everything {
    type Rule = ();

    fn subscribe(&self, _ty: &EventType) -> Result<Subscription<()>> {
        Ok(match u32::clone(&module_parameters::ask.value()) {
            0 => Subscription::Always(ChannelSet::ALL),
            _ => Subscription::Ask(()),
        })
    }

    fn route(&self, _cpu: &Cpu, _event: &Event<'_>, _rule: &()) -> ChannelSet {
        ChannelSet::ALL
    }
}

struct Module {
    _registration: Registration<Everything>,
}

impl kernel::Module for Module {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        // Before Linux 7.3, `value` gives a reference.
        let count = u32::clone(&module_parameters::channels.value()) as usize;
        let mut channels = KVec::new();
        for name in ["bench0", "bench1"].get(..count).ok_or(EINVAL)? {
            let channel = Channel::new(name, &Options::new(Mode::Overwrite))?;
            channels.push(channel, GFP_KERNEL)?;
        }
        Ok(Self {
            _registration: Registration::new(Everything, &channels)?,
        })
    }
}
