// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Sends traces to a collector.

use super::Sink;
use crate::{
    say,
    side::{Moment, SideFile},
    stdout::raw_stdout,
    totals::Totals,
    units::count,
};
use anyhow::{Context, Result, bail, ensure};
use evtrace_format::packet::{Cause, Header};
use evtrace_link::Sender;
use std::{io::IsTerminal, time::Duration};

/// How long a collector that takes nothing is waited for at the end.
const FINAL_PATIENCE: Duration = Duration::from_secs(10);

/// A collector at the other end of a connection or a pipe.
pub struct Remote {
    sender: Sender,
    name: String,
    /// Those of each channel, and whether it has begun.
    side_files: Vec<(Vec<Box<dyn SideFile>>, bool)>,
}

fn limit(backlog: u64) -> usize {
    backlog.try_into().unwrap_or(usize::MAX)
}

impl Remote {
    /// Sends to `address`, which need not be reachable yet.
    pub fn connect(address: &str, backlog: u64) -> Result<Self> {
        let address = address.trim();
        let parts = address.rsplit_once(':');
        ensure!(
            parts.is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok()),
            "--to takes HOST:PORT, such as localhost:{}",
            evtrace_link::DEFAULT_PORT
        );
        Ok(Self {
            sender: Sender::connect(address.into(), limit(backlog), |message| say(message)),
            name: address.into(),
            side_files: Vec::new(),
        })
    }

    /// Sends to standard output.
    pub fn pipe(backlog: u64) -> Result<Self> {
        let stdout = raw_stdout()?;
        ensure!(
            !stdout.is_terminal(),
            "a trace is not for a terminal; pipe it to `evtrace collect -`"
        );
        Ok(Self {
            sender: Sender::pipe(stdout, limit(backlog)),
            name: "standard output".into(),
            side_files: Vec::new(),
        })
    }

    /// Sends each channel's side files too.
    pub fn with_side_files(mut self, files: Vec<Vec<Box<dyn SideFile>>>) -> Self {
        self.side_files = files.into_iter().map(|files| (files, false)).collect();
        self
    }

    /// Sends the news of the side files of `channel`, or of all, once they have begun.
    fn update_side_files(&mut self, channel: Option<usize>, moment: Moment) -> Result<()> {
        for (index, (files, has_begun)) in self.side_files.iter_mut().enumerate() {
            let is_meant = *has_begun && channel.is_none_or(|channel| channel == index);
            for file in files.iter_mut().filter(|_| is_meant) {
                let news = file.news(moment)?;
                self.sender.side_file(index, file.name(), &news)?;
            }
        }
        Ok(())
    }

    fn explain(&self) -> String {
        format!("cannot send to {}", self.name)
    }
}

impl Sink for Remote {
    fn metadata(&mut self, channel: usize, fragments: &[u8]) -> Result<()> {
        self.sender
            .metadata(channel, fragments)
            .with_context(|| self.explain())?;
        let (files, has_begun) = &mut self.side_files[channel];
        files.iter_mut().for_each(|file| file.metadata(fragments));
        match std::mem::replace(has_begun, true) {
            true => Ok(()),
            false => self.update_side_files(Some(channel), Moment::Start),
        }
    }

    fn packet(&mut self, channel: usize, header: &Header, records: &[u8]) -> Result<()> {
        self.update_side_files(Some(channel), Moment::Packet)?;
        self.sender
            .packet(channel, header, records)
            .with_context(|| self.explain())
    }

    fn caught_up(&mut self) -> Result<()> {
        self.sender.caught_up().with_context(|| self.explain())?;
        self.update_side_files(None, Moment::Tick)
    }

    fn finish(mut self: Box<Self>, mut totals: Totals) -> Result<()> {
        // The backlog is delivered and counted even if this fails.
        let sidecar_result = self.update_side_files(None, Moment::End);
        let outcome = self.sender.finish(FINAL_PATIENCE)?;
        let missing = outcome.dropped + outcome.undelivered;
        totals.events = totals.events.saturating_sub(missing);
        totals.lost[Cause::Transport] += missing;
        say(format_args!("recorded {totals}, to {}", self.name));
        if outcome.dropped_names > 0 {
            let names = count(outcome.dropped_names, "thread name");
            say(format_args!("warning: dropped {names}; raise --backlog"));
        }
        if let Some(reason) = outcome.failure {
            let events = count(outcome.undelivered, "event");
            bail!("{} did not take the last {events}: {reason}", self.name);
        }
        sidecar_result
    }
}
