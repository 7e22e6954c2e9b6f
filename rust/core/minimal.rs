// SPDX-License-Identifier: GPL-2.0

//! The minimal mux: every event goes to one channel.

#![forbid(unsafe_code)]

use crate::{
    format::size, sys::params::Params, Channel, ChannelSet, Cpu, Event, EventType, Mode, Mux,
    Options, Registration, Subscription,
};
use kernel::prelude::*;

pub(crate) struct Minimal;

#[vtable]
impl Mux for Minimal {
    type Rule = ();

    fn subscribe(&self, _ty: &EventType) -> Result<Subscription<()>> {
        Ok(Subscription::Always(ChannelSet::ALL))
    }

    fn route(&self, _cpu: &Cpu, _event: &Event<'_>, _rule: &()) -> ChannelSet {
        ChannelSet::ALL
    }
}

/// Turns the module's parameters into the channel's options.
pub(crate) fn options(params: &Params) -> Result<Options<'static>> {
    let refuse = |name: &str, value: &str, reason: &str| {
        pr_err!("{name}={value:?}: {reason}\n");
        EINVAL
    };
    let size = |name, value| size::parse(value).map_err(|reason| refuse(name, value, reason));
    let mode = [Mode::Overwrite, Mode::Discard]
        .into_iter()
        .find(|mode| {
            params
                .mode
                .eq_ignore_ascii_case(crate::channel::mode_name(*mode))
        })
        .ok_or_else(|| refuse("mode", params.mode, "the mode must be overwrite or discard"))?;
    Ok(Options::new(mode)
        .size(size("size", params.size)? as usize)
        .subbuffer_size(size("subbuffer_size", params.subbuffer_size)? as usize)
        .context(params.context)
        .persistent(params.persistent)
        .dump(params.dump))
}

pub(crate) fn start(options: &Options<'_>) -> Result<Registration<Minimal>> {
    let channel = match Channel::new("minimal", options) {
        // Recovering the traces that are in the way needs this module.
        Err(error) if error == ENOSPC => {
            pr_warn!("channel \"minimal\" is in ordinary memory, and will not survive a crash\n");
            Channel::new("minimal", &options.persistent(false))
        }
        channel => channel,
    };
    Registration::new(Minimal, &[channel?])
}
