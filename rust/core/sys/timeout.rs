// SPDX-License-Identifier: GPL-2.0

//! Waiting, for a limited time, for another CPU that may be locked up.

use super::clock::monotonic;
use kernel::time::{delay::fsleep, Delta};

/// How long to spin before the first sleep. A CPU that responds takes less.
const SPIN_TIME: Delta = Delta::from_micros(200);

/// Polls `condition` until it is true or `timeout` has passed, and returns it. It may sleep.
pub(crate) fn wait_until(timeout: Delta, mut condition: impl FnMut() -> bool) -> bool {
    if condition() {
        return true;
    }
    let start = monotonic();
    loop {
        let elapsed = monotonic().wrapping_sub(start) as i64;
        if condition() {
            return true;
        } else if elapsed > timeout.as_nanos() {
            return false;
        } else if elapsed < SPIN_TIME.as_nanos() {
            kernel::processor::cpu_relax();
        } else {
            fsleep(Delta::from_nanos(elapsed / 4));
        }
    }
}
