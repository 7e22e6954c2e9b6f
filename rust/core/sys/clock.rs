// SPDX-License-Identifier: GPL-2.0

//! The one clock that stamps all events. Reading it is safe in any context.

use super::{cycles, notifier::Notifier, shim, static_key::static_key};
use evtrace_format::{metadata::Clock, packet::ClockPair};
use evtrace_ring::Clocks;
use kernel::{
    bindings,
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};

const NSEC_PER_SEC: u64 = 1_000_000_000;

/// The clock's ticks per second.
static FREQUENCY: Atomic<u64> = Atomic::new(NSEC_PER_SEC);

static_key!(
    /// Whether the clock is the CPU's counter.
    CYCLES
);

/// Makes the CPU's counter the clock, if the kernel trusts it. No channel may exist yet.
///
/// The result keeps the clock correct across suspends.
pub(crate) fn use_cycles() -> Result<Notifier> {
    let frequency = shim::evtrace_shim_cycles_frequency();
    if frequency == 0 {
        return Err(ENODEV);
    }
    FREQUENCY.store(frequency, Relaxed);
    CYCLES.set(true);
    Notifier::on_suspend(cycles::handle_suspend)
}

/// Turns nanoseconds into the clock's ticks, at the nominal rate.
pub(super) fn ticks(nanos: u64) -> u64 {
    let frequency = FREQUENCY.load(Relaxed);
    let fraction = (nanos % NSEC_PER_SEC).wrapping_mul(frequency) / NSEC_PER_SEC;
    ((nanos / NSEC_PER_SEC).wrapping_mul(frequency)).wrapping_add(fraction)
}

/// Reads `CLOCK_MONOTONIC`, whichever clock stamps events.
#[inline(always)]
pub(crate) fn monotonic() -> u64 {
    // SAFETY: This may be called in any context.
    unsafe { bindings::ktime_get_mono_fast_ns() }
}

/// Reads the clock. It can step back a little.
#[inline(always)]
pub(crate) fn now() -> u64 {
    if CYCLES::is_set() {
        cycles::read()
    } else {
        monotonic()
    }
}

/// Reads the clock, the monotonic time and the wall time together.
pub(crate) fn sample() -> Clocks {
    // An interrupt between two readings would set them apart by more nanoseconds than this.
    const TIGHT: u64 = 400;

    let attempt = || {
        let before = monotonic();
        let counter = now();
        // SAFETY: This may be called in any context.
        let wall = unsafe { bindings::ktime_get_real_fast_ns() };
        let spread = monotonic().wrapping_sub(before);
        let cycles = CYCLES::is_set();
        let pair = ClockPair {
            counter,
            monotonic: if cycles {
                before.wrapping_add(spread / 4)
            } else {
                counter
            },
        };
        let wall_offset = wall.wrapping_sub(before.wrapping_add(spread / 2)) as i64;
        (spread, Clocks { pair, wall_offset })
    };
    let tighter = |a: (u64, Clocks), b: (u64, Clocks)| if b.0 < a.0 { b } else { a };
    match attempt() {
        (..=TIGHT, clocks) => clocks,
        first => tighter(tighter(first, attempt()), attempt()).1,
    }
}

fn frequency() -> u64 {
    // It is never zero. Saying so leaves no call of a panic, which objtool does not know to end.
    FREQUENCY.load(Relaxed).max(1)
}

fn nanos(ticks: u64) -> u64 {
    let frequency = frequency();
    (ticks / frequency).wrapping_mul(NSEC_PER_SEC) + ticks % frequency * NSEC_PER_SEC / frequency
}

/// Turns a reading of the clock from before `now` into monotonic time, at the nominal rate.
pub(crate) fn to_monotonic(ticks: u64, now: ClockPair) -> u64 {
    (now.monotonic).saturating_sub(nanos(now.counter.saturating_sub(ticks)))
}

/// Describes the clock for the metadata, with the wall time as it is now.
pub(crate) fn describe() -> Clock {
    let frequency = frequency();
    let Clocks { pair, wall_offset } = sample();
    let zero = wall_offset.wrapping_add(pair.monotonic.wrapping_sub(nanos(pair.counter)) as i64);
    Clock {
        cycles: CYCLES::is_set(),
        frequency,
        offset_seconds: zero.div_euclid(NSEC_PER_SEC as i64),
        offset_ticks: zero.rem_euclid(NSEC_PER_SEC as i64) as u64 * frequency / NSEC_PER_SEC,
    }
}
