// SPDX-License-Identifier: GPL-2.0

//! Finds out whether a CPU is locked up, before an operation that would wait for it without limit.

use super::{hotplug, ipi::LOCKUP_TIMEOUT, shim, timeout::wait_until, word::Word};
use core::sync::atomic::Ordering::Relaxed;
use evtrace_ring::Word as _;
use kernel::{cpu::nr_cpu_ids, prelude::*, time::Delta};

/// How long a grace period may take before each CPU is tested with an interrupt.
const SLOW_GRACE_PERIOD: Delta = Delta::from_secs(1);

/// How much longer it may take if all CPUs answer. This is the kernel's limit for a soft lockup.
const SOFT_LOCKUP_TIMEOUT: Delta = Delta::from_secs(20);

/// The bitwise complement of the cookie of the last grace period that timed out, or 0.
static STALLED_COOKIE: Word = Word::zero();

fn has_elapsed(cookie: u64) -> bool {
    shim::evtrace_shim_poll_grace_period(cookie)
}

fn find_unresponsive_cpu() -> Option<u32> {
    let cpus = hotplug::Guard::new();
    (0..nr_cpu_ids()).find(|cpu| cpus.run_on(*cpu, LOCKUP_TIMEOUT, || ()).is_err())
}

/// Waits for an RCU grace period, and so for the events that are being logged.
///
/// It may sleep, and takes the CPU hotplug lock. Fails with `ETIMEDOUT` and a message in the kernel
/// log if a CPU is locked up, and then at once until that CPU recovers.
///
/// Registering, resubscribing or dropping a mux, and closing a channel, wait for every CPU.
/// Call this first where that must not hang.
pub fn try_synchronize_rcu() -> Result {
    let stalled = STALLED_COOKIE.load(Relaxed);
    if stalled != 0 && !has_elapsed(!stalled) {
        return Err(ETIMEDOUT);
    }
    // An expedited grace period would spin on the sending CPU until its first IPI is answered.
    let cookie = shim::evtrace_shim_start_grace_period();
    if wait_until(SLOW_GRACE_PERIOD, || has_elapsed(cookie)) {
        return Ok(());
    }
    if let Some(cpu) = find_unresponsive_cpu() {
        let seconds = LOCKUP_TIMEOUT.as_millis() / 1000;
        pr_warn!("CPU {cpu} has not answered an interrupt for {seconds} s\n");
    } else if wait_until(SOFT_LOCKUP_TIMEOUT, || has_elapsed(cookie)) {
        return Ok(());
    } else {
        let seconds = SOFT_LOCKUP_TIMEOUT.as_millis() / 1000;
        pr_warn!("an RCU grace period has not ended for {seconds} s\n");
    }
    STALLED_COOKIE.store(!cookie, Relaxed);
    Err(ETIMEDOUT)
}
