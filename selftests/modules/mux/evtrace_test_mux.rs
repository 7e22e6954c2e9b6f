// SPDX-License-Identifier: GPL-2.0

//! A mux with the channels `zero`, `one` and `two`, the last of which is for CPU 1 only.
//!
//! An event with a field `mask` goes to the channels that this names. Every `test:count` goes to
//! `one`, and the events of the load to `zero` or `one` by their number.

#![forbid(unsafe_code)]

use evtrace::{
    Channel, ChannelSet, Cpu, Event, EventType, Field, Mode, Mux, Options, Registration,
    Subscription,
};
use kernel::{prelude::*, sizes::SZ_64K};

module! {
    type: Module,
    name: "evtrace_test_mux",
    description: "A mux for evtrace's selftests",
    license: "GPL",
}

#[derive(Default)]
enum Rule {
    #[default]
    Nothing,
    Mask(Field),
    Parity(Field),
}

struct ByField;

#[vtable]
impl Mux for ByField {
    type Rule = Rule;

    fn subscribe(&self, ty: &EventType) -> Result<Subscription<Rule>> {
        Ok(match (ty.name(), ty.field("mask"), ty.field("sequence")) {
            ("test:count", ..) => Subscription::Always(ChannelSet::only(1)),
            (_, Some(mask), _) => Subscription::Ask(Rule::Mask(mask)),
            (_, _, Some(sequence)) => Subscription::Ask(Rule::Parity(sequence)),
            _ => Subscription::Never,
        })
    }

    fn route(&self, _cpu: &Cpu, event: &Event<'_>, rule: &Rule) -> ChannelSet {
        let value = |field: &Field| event.integer(*field).unwrap_or(0);
        match rule {
            Rule::Nothing => ChannelSet::NONE,
            Rule::Mask(field) => ChannelSet(value(field) as u64),
            Rule::Parity(field) => ChannelSet::only(value(field) as usize & 1),
        }
    }
}

struct Module {
    _registration: Registration<ByField>,
}

impl kernel::Module for Module {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let discard = Options::new(Mode::Discard).size(SZ_64K);
        let channels = [
            Channel::new("zero", &discard)?,
            Channel::new(
                "one",
                &Options::new(Mode::Overwrite).size(SZ_64K).context(false),
            )?,
            Channel::new("two", &discard.cpus(&[1]))?,
        ];
        Ok(Self {
            _registration: Registration::new(ByField, &channels)?,
        })
    }
}
