// SPDX-License-Identifier: GPL-2.0

//! Takes `clock=cycles` off the CPU's counter once the kernel marks that as unstable.

use crate::{
    channel::each_open,
    sys::{cycles, hotplug, notifier::Notifier},
    Deferred,
};
use kernel::{
    prelude::*,
    time::{delay::fsleep, Delta},
};

/// Readers interpolate between a packet's two pairs of clocks only if those are 1 ms apart.
const INTERPOLATION_SPAN: Delta = Delta::from_millis(2);

/// Starts to watch the counter. Channels must be able to exist while the result does.
pub(crate) fn start() -> Result<Notifier> {
    let work = Deferred::new(switch_to_monotonic)?;
    Notifier::on_timekeeping(move |_| {
        if cycles::is_using_unstable_counter() {
            work.schedule();
        }
    })
}

/// The clock changes its rate here, and may jump forward. Each packet is mapped linearly to
/// `CLOCK_MONOTONIC`, so the change gets a short packet of its own.
fn switch_to_monotonic() {
    // Patching code needs every CPU. After a lockup the notifier schedules this again.
    if !cycles::is_using_unstable_counter() || crate::try_synchronize_rcu().is_err() {
        return;
    }
    cycles::enable_offsets();
    let cpus = hotplug::Guard::new();
    each_open(|channel| channel.finish_packets(&cpus));
    cycles::follow_monotonic(&cpus);
    fsleep(INTERPOLATION_SPAN);
    each_open(|channel| channel.finish_packets(&cpus));
    pr_warn!("clock=cycles: the CPU's counter is unstable, so it now follows CLOCK_MONOTONIC\n");
}
