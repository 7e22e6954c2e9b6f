// SPDX-License-Identifier: GPL-2.0

//! The probes that have failed a recording: an `evtrace:error` event and a status line for each.

use core::fmt::{self, Write};
use evtrace::{source::Failure, Text};
use kernel::{
    prelude::*,
    sync::{new_mutex, Mutex},
};

evtrace::declare_event! {
    ERROR = "evtrace:error" (recording: &str, event: &str, reason: &str, errno: i32);
}

/// The most distinct status lines that are kept. Further failures are only counted.
const MAX_LINE_COUNT: usize = 256;

#[derive(Default)]
struct State {
    lines: KVec<Text>,
    omitted_count: u64,
}

/// The failures of one recording. The lock nests in that of the core's registry.
pub(crate) struct Failures(Pin<KBox<Mutex<State>>>);

impl Failures {
    pub(crate) fn new() -> Result<Self> {
        KBox::pin_init(new_mutex!(State::default()), GFP_KERNEL).map(Self)
    }

    /// Logs `failure` for the recording `recording_name`, and keeps it for the status. It may sleep.
    pub(crate) fn add(&self, recording_name: &str, failure: &Failure<'_>) {
        let (event_name, errno) = (failure.event_name, -failure.error.to_errno());
        let (mut reason, mut line) = (Text::default(), Text::default());
        let formatted = reason.write_fmt(failure.reason).and_then(|()| {
            let reason = reason.as_str();
            writeln!(
                line,
                "failure event={event_name} errno={errno} description={reason}"
            )
        });
        evtrace::log!(ERROR, recording_name, event_name, reason.as_str(), errno);

        let state = &mut *self.0.lock();
        if state.lines.iter().any(|old| old.as_str() == line.as_str()) {
            return;
        }
        let fits = formatted.is_ok() && state.lines.len() < MAX_LINE_COUNT;
        if !fits || state.lines.push(line, GFP_KERNEL).is_err() {
            state.omitted_count += 1;
        }
    }

    /// Writes the lines of the status.
    pub(crate) fn show(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        let state = self.0.lock();
        (state.lines.iter()).try_for_each(|line| out.write_str(line.as_str()))?;
        match state.omitted_count {
            0 => Ok(()),
            count => writeln!(out, "omitted_failures count={count}"),
        }
    }
}
