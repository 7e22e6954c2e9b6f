// SPDX-License-Identifier: GPL-2.0

//! Keeps requests from waiting for a CPU that is locked up.
//!
//! Enabling or disabling an event patches code, which spins until every CPU has answered. So with
//! one CPU locked up it would hang the request and lock up a second.

use crate::refusal::{Answer, Refused};
use kernel::{
    prelude::*,
    time::{delay::fsleep, Delta},
};

/// How often a worker looks whether a lockup has ended.
const POLL_INTERVAL: Delta = Delta::from_millis(500);

pub(crate) const LOCKED_UP: Refused = Refused(
    ETIMEDOUT,
    "a CPU is locked up, and this needs it to respond; the kernel log has the details",
);

/// Refuses a request if a CPU is locked up. It may sleep.
pub(crate) fn check() -> Answer {
    evtrace::try_synchronize_rcu().map_err(|_| LOCKED_UP)
}

/// Sleeps until no CPU is locked up. Only a worker calls this, and it holds no lock.
pub(crate) fn wait_for_recovery() {
    while check().is_err() {
        fsleep(POLL_INTERVAL);
    }
}
