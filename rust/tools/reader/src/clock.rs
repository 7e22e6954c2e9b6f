// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Turns the times in a packet into nanoseconds.

use evtrace_format::{metadata::Clock, packet::Header};

const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// The fractional bits in [`Scale::rate`].
const SHIFT: u32 = 40;

/// The shortest span of clock pairs from which a rate is taken. The two clocks of a pair are not
/// read at quite the same moment, and over a shorter span that could outweigh the drift.
const MIN_SPAN_NS: u64 = 1_000_000;

/// A straight line from one packet's times to the timeline.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Scale {
    /// The packet's begin, or 0 if the clock counts nanoseconds.
    origin: u64,
    /// `origin` on the timeline.
    base: u64,
    /// Nanoseconds per tick, or `None` if the clock counts nanoseconds.
    rate: Option<u64>,
}

fn rate(nanos: u64, ticks: u64) -> u64 {
    let rate = (u128::from(nanos) << SHIFT) / u128::from(ticks);
    rate.try_into().unwrap_or(u64::MAX)
}

#[inline(always)]
fn nanos(ticks: u64, rate: u64) -> u64 {
    let nanos = (u128::from(ticks) * u128::from(rate)) >> SHIFT;
    nanos.try_into().unwrap_or(u64::MAX)
}

impl Scale {
    /// Returns the line for the packet with `header`, moved by `offset` nanoseconds.
    pub(crate) fn new(clock: &Clock, header: &Header, offset: u64) -> Self {
        if !clock.cycles {
            return Self {
                origin: 0,
                base: offset,
                rate: None,
            };
        }
        // A packet that only leads a stream may have been given no first pair.
        let closed = header.closed;
        let opened = Some(header.opened).filter(|pair| pair.counter != 0);
        let opened = opened.unwrap_or(closed);
        let span = closed.monotonic.saturating_sub(opened.monotonic);
        let rate = match closed.counter.saturating_sub(opened.counter) {
            ticks @ 1.. if span >= MIN_SPAN_NS => rate(span, ticks),
            _ => rate(NANOS_PER_SECOND, clock.frequency),
        };
        let distance = nanos(opened.counter.abs_diff(header.begin), rate);
        let base = match header.begin < opened.counter {
            true => opened.monotonic.saturating_sub(distance),
            false => opened.monotonic.saturating_add(distance),
        };
        Self {
            origin: header.begin,
            base: base.saturating_add(offset),
            rate: Some(rate),
        }
    }

    /// Whether times need no change.
    pub(crate) fn is_identity(&self) -> bool {
        self.rate.is_none() && self.base == 0
    }

    /// Places `ticks` on the timeline. Times before the packet's begin are placed roughly.
    #[inline(always)]
    pub(crate) fn time(&self, ticks: u64) -> u64 {
        match self.rate {
            None => self.base.saturating_add(ticks),
            Some(rate) if ticks < self.origin => {
                self.base.saturating_sub(nanos(self.origin - ticks, rate))
            }
            Some(rate) => self.base.saturating_add(nanos(ticks - self.origin, rate)),
        }
    }
}
