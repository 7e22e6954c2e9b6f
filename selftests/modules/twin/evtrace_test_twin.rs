// SPDX-License-Identifier: GPL-2.0

//! Declares two more events named `test:count`, with other fields, and logs ten of each as it loads.

use kernel::prelude::*;

module! {
    type: Twin,
    name: "evtrace_test_twin",
    description: "Events that share a name, for evtrace's selftests",
    license: "GPL",
}

evtrace::declare_event! {
    MOVED = "test:count" (twin: u64, value: i16);
    LACKING = "test:count" (other: u32);
}

struct Twin;

impl kernel::Module for Twin {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        for value in 0..10 {
            evtrace::log!(MOVED, 3, value);
            evtrace::log!(LACKING, 3);
        }
        Ok(Self)
    }
}
