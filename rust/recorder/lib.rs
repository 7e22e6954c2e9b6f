// SPDX-License-Identifier: GPL-2.0

//! The recorder: named recordings with filters and triggers, controlled through `/dev/evtrace`.
//!
//! A request is checked and becomes a [`plan`]. A [`recording`] registers a [`policy`] for it, which
//! is a mux, and which makes a [`rule`] for each type of event.
//!
//! # Locks
//!
//! Routing takes none. The others nest in this order:
//!
//! 1. the table of recordings;
//! 2. a recording's control;
//! 3. the core's;
//! 4. a recording's list of misfits.

#![deny(unsafe_code)]

mod device;
mod failures;
mod filter;
mod id_set;
mod lockup;
mod names;
mod plan;
mod policy;
mod probes;
mod recording;
mod refusal;
mod rule;
mod scope;
#[expect(unsafe_code)]
mod sys;
mod table;
mod trigger;

use kernel::{
    miscdevice::{MiscDeviceOptions, MiscDeviceRegistration},
    prelude::*,
};

module! {
    type: Recorder,
    name: "evtrace_recorder",
    description: "Named recordings with filters and triggers for evtrace",
    license: "GPL",
}

#[pin_data]
struct Recorder {
    #[pin]
    _device: MiscDeviceRegistration<device::Client>,
    _table: table::Support,
}

impl kernel::InPlaceModule for Recorder {
    fn init(_module: &'static ThisModule) -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            _table: table::Support::new()?,
            _device <- MiscDeviceRegistration::register(MiscDeviceOptions { name: c"evtrace" }),
        })
    }
}
