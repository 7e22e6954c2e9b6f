// SPDX-License-Identifier: GPL-2.0

//! A pretend network driver that logs in all three ways. `c-driver` is the same in C.

use evtrace::{log, printf};
use kernel::prelude::*;

module! {
    type: Nic,
    name: "rust_driver",
    description: "An example of logging to evtrace from Rust",
    license: "GPL",
}

evtrace::declare_enum! {
    enum Link: u8 { Down, Up }
}

evtrace::declare_flags! {
    struct Status: u16 { DONE = 1 << 0, RUNT = 1 << 3 }
}

evtrace::declare_event! {
    LINK = "nic:link" (state: Link);
    RX = "nic:rx" (queue: &str, len: u32, status: Status, source: &[u8; 6]);
    DESCRIPTOR = "nic:descriptor" raw;
}

const PEER: [u8; 6] = [0x02, 0x00, 0x00, 0x00, 0x00, 0x01];

fn receive(len: u32) {
    let runt = len < 60;
    let status = Status::DONE | if runt { Status::RUNT } else { Status(0) };

    log!(DESCRIPTOR, &len.to_le_bytes());
    log!(RX, "default", len, status, &PEER);
    if runt {
        printf!("nic:drop", "too short: len={} status={:#06x}", len, status);
    }
}

struct Nic;

impl kernel::Module for Nic {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        log!(LINK, Link::Up);
        receive(1500);
        receive(42);
        Ok(Self)
    }
}

impl Drop for Nic {
    fn drop(&mut self) {
        log!(LINK, Link::Down);
    }
}
