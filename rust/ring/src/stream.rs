// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Turns the ring's packets into those of the stream that a consumer or a snapshot gets.
//!
//! The two differ once the reader has [split](crate::Reader::split) a packet: the stream has more
//! packets than the ring, and may have reported losses that no header in the ring has yet.

use crate::{position::precedes, WRITER_CAUSES};
use evtrace_format::packet::{Cause, Header};

/// How much of a ring a stream has delivered.
#[derive(Clone, Copy)]
pub(crate) struct StreamPosition {
    /// The ring's sequence number of the oldest packet that may still be undelivered.
    pub(crate) next: u64,
    /// The stream's header of the last packet that was delivered or cleared.
    pub(crate) previous: Header,
    /// The stream's sequence numbers less the ring's.
    split_count: u64,
    /// The ring's sequence number of the packet that was split last.
    split_sequence: u64,
    /// How many bytes of that packet's records have been delivered.
    split_size: u32,
}

impl StreamPosition {
    /// Returns the position after the packet `origin`.
    pub(crate) fn new(origin: &Header) -> Self {
        Self {
            next: origin.sequence.wrapping_add(1),
            previous: *origin,
            split_count: 0,
            split_sequence: origin.sequence,
            split_size: 0,
        }
    }

    /// Turns `header`, which has the ring's numbering, into the one that follows `self.previous`.
    ///
    /// Returns how many bytes of the packet's records were delivered before, and are left out.
    pub(crate) fn translate(&self, header: &mut Header) -> usize {
        let previous = &self.previous;
        let is_split = header.sequence == self.split_sequence && self.split_size > 0;
        if is_split {
            header.size = header.size.wrapping_sub(self.split_size);
            header.events = header.next_event().wrapping_sub(previous.next_event()) as u32;
            header.first_event = previous.next_event();
            (header.begin, header.opened) = (previous.end, previous.closed);
        }
        header.sequence = header.sequence.wrapping_add(self.split_count);

        for (index, (count, reported)) in header.lost.0.iter_mut().zip(previous.lost.0).enumerate()
        {
            if index >= WRITER_CAUSES || precedes(*count, reported) {
                *count = reported;
            }
        }
        let missing = header.first_event.wrapping_sub(previous.next_event());
        header.lost[Cause::Overwritten] = previous.lost[Cause::Overwritten].wrapping_add(missing);
        if header.lost == previous.lost {
            header.loss_time = 0;
        } else if header.sequence != previous.sequence.wrapping_add(1) {
            // Even an overwritten packet without events had losses, which this one now reports.
            header.loss_time = previous.end;
        }
        if is_split {
            self.split_size as usize
        } else {
            0
        }
    }

    /// Whether the translated `header` has events or losses to report.
    pub(crate) fn is_informative(&self, header: &Header) -> bool {
        header.events > 0 || header.lost != self.previous.lost
    }

    /// Notes that `header` delivers the ring's packet `self.next` up to `size` bytes of records.
    pub(crate) fn advance_within_packet(&mut self, header: &Header, size: u32) {
        self.previous = *header;
        self.split_count = self.split_count.wrapping_add(1);
        (self.split_sequence, self.split_size) = (self.next, size);
    }
}
