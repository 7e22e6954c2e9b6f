// SPDX-License-Identifier: GPL-2.0

//! The CPU's counter, made to stand still while the machine is suspended, as `CLOCK_MONOTONIC` does.
//!
//! The real counter runs on meanwhile, or starts again from zero. Either would give wrong times to
//! the events around a suspend. So from before a suspend until after it, this one follows
//! `CLOCK_MONOTONIC`, and then goes on from there with the real one. It follows `CLOCK_MONOTONIC`
//! permanently once the kernel has marked the real one as unstable.

use super::{
    arch,
    clock::{monotonic, ticks},
    hotplug,
    ipi::LOCKUP_TIMEOUT,
    shim,
    static_key::static_key,
    word::Word,
};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use evtrace_ring::Word as _;
use kernel::{bindings, cpu::nr_cpu_ids, prelude::*};

static_key!(
    /// Whether the offsets have been in use since the module was loaded.
    ADJUSTED
);

/// Whether the clock follows `CLOCK_MONOTONIC`.
static IS_MONOTONIC: Word = Word::zero();

/// What is added to `CLOCK_MONOTONIC`, in ticks, while the clock follows it, and to the counter otherwise.
static MONOTONIC_OFFSET: Word = Word::zero();
static COUNTER_OFFSET: Word = Word::zero();

/// Reads the counter. Any context may call this.
#[inline(always)]
pub(super) fn read() -> u64 {
    if ADJUSTED::is_set() {
        read_adjusted()
    } else {
        arch::cycles()
    }
}

#[cold]
#[inline(never)]
fn read_adjusted() -> u64 {
    // Pairs with the releases of `IS_MONOTONIC`, which publish the offsets.
    match IS_MONOTONIC.load(Acquire) {
        0 => arch::cycles().wrapping_add(COUNTER_OFFSET.load(Relaxed)),
        _ => ticks(monotonic()).wrapping_add(MONOTONIC_OFFSET.load(Relaxed)),
    }
}

/// What must be added to `other` for it to agree with [`read`].
fn offset_for(other: impl Fn() -> u64) -> u64 {
    // An interrupt between two readings would set them apart, so the tightest attempt counts.
    let attempts = (0..8).map(|_| {
        let (before, value, after) = (read(), other(), read());
        let spread = after.wrapping_sub(before);
        (spread, before.wrapping_add(spread / 2).wrapping_sub(value))
    });
    attempts.min().map_or(0, |(_, offset)| offset)
}

fn is_counter_unstable() -> bool {
    shim::evtrace_shim_cycles_frequency() == 0
}

/// Whether the clock reads a counter that the kernel does not trust. Any context may call this.
pub(crate) fn is_using_unstable_counter() -> bool {
    is_counter_unstable() && IS_MONOTONIC.load(Relaxed) == 0
}

/// Prepares [`follow_monotonic`]. It may sleep, and takes the CPU hotplug lock.
pub(crate) fn enable_offsets() {
    ADJUSTED.set(true);
}

/// Makes the clock go on with `CLOCK_MONOTONIC`, from the counter of the CPU that is furthest
/// ahead, so that it steps back on none. It may sleep.
pub(crate) fn follow_monotonic(cpus: &hotplug::Guard) {
    let mut greatest = i64::MIN;
    for cpu in 0..nr_cpu_ids() {
        // A CPU that is locked up logs nothing meanwhile.
        let _ = cpus.run_on(cpu, LOCKUP_TIMEOUT, || {
            greatest = greatest.max(offset_for(|| ticks(monotonic())) as i64);
        });
    }
    MONOTONIC_OFFSET.store(greatest as u64, Relaxed);
    IS_MONOTONIC.store(1, Release);
}

/// Handles the `PM_*` notification `step`. It may sleep.
pub(super) fn handle_suspend(step: c_ulong) {
    use bindings::{PM_HIBERNATION_PREPARE, PM_RESTORE_PREPARE, PM_SUSPEND_PREPARE};

    let begins = [
        PM_SUSPEND_PREPARE,
        PM_HIBERNATION_PREPARE,
        PM_RESTORE_PREPARE,
    ]
    .contains(&(step as u32));
    match (IS_MONOTONIC.load(Relaxed) != 0, begins) {
        (false, true) => {
            enable_offsets();
            follow_monotonic(&hotplug::Guard::new());
        }
        (true, false) if !is_counter_unstable() => {
            #[allow(clippy::redundant_closure, reason = "the portable one is `extern`")]
            COUNTER_OFFSET.store(offset_for(|| arch::cycles()), Relaxed);
            IS_MONOTONIC.store(0, Release);
        }
        _ => {}
    }
}
