// SPDX-License-Identifier: GPL-2.0

//! Keeps the events whose `status` is negative, and the latest of all events.

use evtrace::{Channel, ChannelSet, Cpu, Event, Mode, Mux, Options, Registration};
use kernel::prelude::*;

module! {
    type: Module,
    name: "error_mux",
    description: "Sets errors apart",
    license: "GPL",
}

const EVERYTHING: ChannelSet = ChannelSet::only(0);
const ERRORS: ChannelSet = ChannelSet::only(1);

struct ErrorMux;

#[vtable]
impl Mux for ErrorMux {
    type Rule = ();

    fn route(&self, _cpu: &Cpu, event: &Event<'_>, _rule: &()) -> ChannelSet {
        let status = event.ty().field("status");
        match status.and_then(|field| event.integer(field)) {
            Some(..0) => EVERYTHING | ERRORS,
            _ => EVERYTHING,
        }
    }
}

struct Module {
    _registration: Registration<ErrorMux>,
}

impl kernel::Module for Module {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let everything = Channel::new("everything", &Options::new(Mode::Overwrite))?;
        let errors = Channel::new("errors", &Options::new(Mode::Discard))?;
        let _registration = Registration::new(ErrorMux, &[everything, errors])?;
        Ok(Self { _registration })
    }
}
