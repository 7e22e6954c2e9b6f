// SPDX-License-Identifier: GPL-2.0

//! Has one line with two layouts, which the core must refuse.

use kernel::prelude::*;

module! {
    type: Generic,
    name: "evtrace_bad_generic",
    description: "A line that evtrace must refuse",
    license: "GPL",
}

struct Generic;

fn log(value: impl evtrace::event::value::Value) {
    evtrace::printf!("bad:generic", "value={}", value);
}

impl kernel::Module for Generic {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        log(1u8);
        log(1u64);
        Ok(Self)
    }
}
