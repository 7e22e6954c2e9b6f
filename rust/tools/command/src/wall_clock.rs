// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Derives the offset of a trace's CTF clock class from its packets.
//!
//! The kernel writes the offset that held when the channel was created. CTF allows one offset per
//! trace, so after a step of `CLOCK_REALTIME` the offset of the latest packet with events is used.

use evtrace_format::{metadata::Clock, packet::Header};

const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// The minimum change of the offset that counts as a step, and not as sampling jitter.
const MIN_STEP_NS: u64 = 1_000_000;

/// Tracks the clock class that is correct for the latest packet.
#[derive(Clone, Copy, Debug)]
pub struct WallClock {
    clock: Clock,
    latest_end: u64,
    /// The `wall_offset` of the packet that `clock` was last checked against.
    wall_offset: Option<i64>,
}

impl WallClock {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            latest_end: 0,
            wall_offset: None,
        }
    }

    pub fn get_clock(&self) -> Clock {
        self.clock
    }

    /// Updates the clock class from `header`, and returns whether it has changed.
    pub fn update(&mut self, header: &Header) -> bool {
        // A packet that was rebuilt after a crash may have no offset.
        if header.events == 0 || header.wall_offset == 0 || header.end < self.latest_end {
            return false;
        }
        self.latest_end = header.end;
        if (self.wall_offset).is_some_and(|old| old.abs_diff(header.wall_offset) < MIN_STEP_NS) {
            return false;
        }
        self.wall_offset = Some(header.wall_offset);

        let frequency = i128::from(self.clock.frequency);
        let to_nanos = |ticks: u64| i128::from(ticks) * NANOS_PER_SECOND / frequency;
        let mut offset_ns = i128::from(header.wall_offset);
        if self.clock.cycles {
            offset_ns += i128::from(header.closed.monotonic) - to_nanos(header.closed.counter);
        }
        let old_offset_ns = i128::from(self.clock.offset_seconds) * NANOS_PER_SECOND
            + to_nanos(self.clock.offset_ticks);
        if offset_ns.abs_diff(old_offset_ns) < MIN_STEP_NS.into() {
            return false;
        }
        self.clock.offset_seconds = offset_ns.div_euclid(NANOS_PER_SECOND) as i64;
        self.clock.offset_ticks =
            (offset_ns.rem_euclid(NANOS_PER_SECOND) * frequency / NANOS_PER_SECOND) as u64;
        true
    }
}
