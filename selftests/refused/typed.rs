// SPDX-License-Identifier: GPL-2.0

//! Mistakes that the compiler finds as it checks types and constants.

use evtrace::{declare_event, log, printf};

declare_event! {
    RX = "drv:rx" (len: u32);
}

fn misuse(len: u32) {
    // error: mismatched types
    log!(RX, "long");
    // error: takes 1 argument but 0 arguments were supplied
    log!(RX);
    // error: `Option<u32>` cannot be a field of an event
    printf!("drv:rx", "len={:?}", Some(len));
    // error: fewer arguments than its format takes
    printf!("drv:rx", "len={} {}", len);
    // error: more arguments than its format takes
    printf!("drv:rx", "len", len);
    // error: arguments cannot be named, numbered or captured
    printf!("drv:rx", "{len}");
    // error: the conversion is not supported
    printf!("drv:rx", "{:e}", len);
    // error: an event's name must be
    printf!("drv rx", "len={}", len);
}
