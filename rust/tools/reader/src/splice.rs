// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Joins packets into one sound stream when some are missing or come twice.

use evtrace_format::packet::{Cause, Header, Losses};

/// Whether the wrapping counter `later` has reached `earlier`.
fn reached(later: u64, earlier: u64) -> bool {
    later.wrapping_sub(earlier) as i64 >= 0
}

/// Whether `next` can come after `previous` in a stream, at once or after missing packets.
pub(crate) fn follows(next: &Header, previous: &Header) -> bool {
    next.begin >= previous.end && reached(next.first_event, previous.next_event())
}

/// What `next` adds to the pieces of its stream that end with `earlier`, if anything: how many of
/// its records those hold too, as snapshots can, and the losses in between.
pub(crate) fn news_after(next: &Header, earlier: &Header) -> Option<(u32, Losses)> {
    let ahead = |later: u64, earlier: u64| (later.wrapping_sub(earlier) as i64).max(0) as u64;
    let repeated = ahead(earlier.next_event(), next.first_event).min(next.events.into()) as u32;
    let mut lost = Losses(std::array::from_fn(|i| {
        ahead(next.lost.0[i], earlier.lost.0[i])
    }));
    // What a buffer has dropped since is not lost if an earlier piece has it.
    let mut missing = ahead(next.first_event, earlier.next_event());
    for cause in [Cause::Overwritten, Cause::Cleared] {
        lost[cause] = lost[cause].min(missing);
        missing -= lost[cause];
    }
    // The remaining events were in a chunk that is missing, or in damaged packets.
    lost[Cause::Transport] = lost[Cause::Transport].max(missing);
    (repeated < next.events || lost.total() > 0 || next.end > earlier.end)
        .then_some((repeated, lost))
}

/// How many events lay between `previous` and `next` that `next` does not count as lost.
pub(crate) fn unaccounted(next: &Header, previous: &Header) -> u64 {
    let lost = next.lost.since(&previous.lost);
    let causes = [Cause::Overwritten, Cause::Cleared, Cause::Transport];
    let gap = next.first_event.wrapping_sub(previous.next_event());
    (causes.iter()).fold(gap, |gap, cause| gap.saturating_sub(lost[*cause]))
}

/// Decides which packets may be appended to a stream, and counts the events of missing ones.
///
/// A packet says how many events came before it. Those that are neither in the stream nor counted
/// as overwritten or cleared went missing after they had left the kernel. So the stream's last
/// header is all the state that is needed, however often a writer is restarted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Splicer {
    /// The header that the stream ends with.
    pub last: Option<Header>,
}

impl Splicer {
    /// Returns the header with which `next` is to be appended, or `None` if it adds nothing.
    ///
    /// Set [`Splicer::last`] to that header once the packet is written.
    pub fn admit(&self, next: &Header) -> Option<Header> {
        let Some(last) = &self.last else {
            return Some(*next);
        };
        let mut header = *next;
        header.lost[Cause::Transport] = last.lost[Cause::Transport];
        let lost = header.lost.since(&last.lost);
        if !follows(next, last) || !lost.0.iter().all(|&count| reached(count, 0)) {
            return None;
        }
        let missing = unaccounted(&header, last);
        if missing > 0 {
            header.lost[Cause::Transport] = last.lost[Cause::Transport].wrapping_add(missing);
            header.loss_time = last.end;
        }
        if header != *next {
            header.checksum = 0;
        }
        (header.events > 0 || header.lost != last.lost).then_some(header)
    }
}
