// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Counts what was recorded, from packet headers.

use crate::units::{Bytes, count};
use evtrace_format::packet::{Header, Losses};
use evtrace_reader::render::Text;
use std::fmt;

/// Events, bytes and losses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub events: u64,
    pub bytes: u64,
    pub lost: Losses,
}

impl Totals {
    /// Counts a packet, given the one before it in its stream.
    pub fn add(&mut self, header: &Header, previous: Option<&Header>) {
        self.events += u64::from(header.events);
        self.bytes += u64::from(header.size);
        self.lost += header.lost_since(previous);
    }
}

impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut sum, part| {
            sum.events += part.events;
            sum.bytes += part.bytes;
            sum.lost += part.lost;
            sum
        })
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (events, lost) = (count(self.events, "event"), self.lost.total());
        write!(f, "{events}, {}, {lost} lost", Bytes(self.bytes))?;
        if lost > 0 {
            write!(f, " ({})", Text::causes(&self.lost))?;
        }
        Ok(())
    }
}
