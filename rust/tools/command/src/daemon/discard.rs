// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Accounts for the events that a failed sink leaves in buffers which are about to be freed.

use crate::sink::Sink;
use anyhow::Result;
use evtrace_format::packet::{Cause, Header};
use std::collections::BTreeMap;

/// The packets of one CPU that were discarded.
struct DiscardedRange {
    first: Header,
    last: Header,
    event_count: u64,
}

/// A sink that only counts.
#[derive(Default)]
pub(super) struct DiscardingSink {
    ranges: BTreeMap<(usize, u32), DiscardedRange>,
}

impl DiscardingSink {
    /// Ends each stream of `sink` with an empty packet that reports its discarded events.
    ///
    /// That needs far less space than the packet which failed, but may fail too.
    pub(super) fn report_losses(&self, sink: &mut dyn Sink) -> Result<()> {
        for (&(channel, _), range) in &self.ranges {
            // This may be the stream's lead, without which readers would not count the losses.
            if range.first.events == 0 {
                sink.packet(channel, &range.first, &[])?;
            }
            let mut trailer = range.last.lead();
            trailer.sequence = trailer.sequence.wrapping_add(1);
            trailer.lost[Cause::Transport] += range.event_count;
            trailer.loss_time = range.first.begin;
            sink.packet(channel, &trailer, &[])?;
        }
        Ok(())
    }
}

impl Sink for DiscardingSink {
    fn metadata(&mut self, _channel: usize, _fragments: &[u8]) -> Result<()> {
        Ok(())
    }

    fn packet(&mut self, channel: usize, header: &Header, _records: &[u8]) -> Result<()> {
        let range = self.ranges.entry((channel, header.stream.cpu));
        let range = range.or_insert(DiscardedRange {
            first: *header,
            last: *header,
            event_count: 0,
        });
        range.last = *header;
        range.event_count += u64::from(header.events);
        Ok(())
    }

    fn finish(self: Box<Self>, _totals: crate::totals::Totals) -> Result<()> {
        Ok(())
    }
}
