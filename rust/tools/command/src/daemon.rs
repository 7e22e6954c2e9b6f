// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Moves packets from channels to a [`Sink`] until it is told to stop.
//!
//! The daemon works on descriptors, and does not care who hands them out.

mod discard;
mod drain;
mod ending;

pub use drain::Drain;
pub use ending::Ending;

use crate::{side::SideFile, sink::Sink, totals::Totals};
use anyhow::{Context, Result};
use discard::DiscardingSink;
use indicatif::{ProgressBar, ProgressStyle};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::{
    fs::File,
    os::fd::OwnedFd,
    time::{Duration, Instant},
};

/// How often unfinished packets are fetched, and new CPUs looked for.
const TICK: Duration = Duration::from_millis(400);

/// Hands out the descriptors of one channel.
pub trait Source {
    /// Opens the channel's metadata.
    fn open_metadata(&self) -> Result<OwnedFd>;

    /// Takes a snapshot, and opens it.
    fn open_snapshot(&self) -> Result<File>;

    /// Opens each CPU's buffer that was not opened before. A closed channel has none.
    fn open_new_buffers(&mut self) -> Result<Vec<OwnedFd>>;

    /// The files that go with the channel's trace.
    fn side_files(&self) -> Vec<Box<dyn SideFile>>;

    /// Whether the channel is ours, so that what it still holds is freed when we exit.
    fn is_temporary(&self) -> bool {
        false
    }

    /// Whether the channel is ours, and has stopped.
    fn has_stopped(&self) -> Result<bool> {
        Ok(false)
    }

    /// Stops the channel if it is ours, before the last of it is fetched.
    fn stop(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The channels that are being recorded. The sink knows each by its place among them.
pub struct Daemon {
    drains: Vec<Drain>,
    progress: ProgressBar,
}

impl Daemon {
    /// With `show_progress`, a terminal on standard error gets a line of running totals.
    pub fn new(drains: Vec<Drain>, show_progress: bool) -> Self {
        let progress = match show_progress {
            true => ProgressBar::new_spinner(),
            false => ProgressBar::hidden(),
        };
        let style = ProgressStyle::with_template("{elapsed_precise} {wide_msg}");
        progress.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        Self { drains, progress }
    }

    /// Records until `ending` has come or every channel has closed, and then fetches the rest.
    pub fn run(&mut self, sink: &mut dyn Sink, ending: &mut Ending) -> Result<()> {
        let result = self.record(sink, ending);
        self.progress.finish_and_clear();
        if (result.as_ref()).is_err_and(|error| !error.is::<crate::stdout::Closed>()) {
            // The user needs the first error, and gets the totals whether or not this succeeds.
            let _ = self.discard_rest(sink);
        }
        result
    }

    /// Counts the events that are left in temporary channels as lost, after `sink` has failed.
    fn discard_rest(&mut self, sink: &mut dyn Sink) -> Result<()> {
        let mut discarded = DiscardingSink::default();
        for (channel, drain) in self.drains.iter_mut().enumerate() {
            if drain.source.is_temporary() {
                drain.source.stop()?;
                drain.discard_all(channel, &mut discarded)?;
            }
        }
        discarded.report_losses(sink)
    }

    /// What the sink was given so far.
    pub fn totals(&self) -> Totals {
        self.drains.iter().map(Drain::totals).sum()
    }

    /// Leaves the buffers alone until `ending` has come or the channels have stopped.
    pub fn idle(&self, ending: &mut Ending) -> Result<()> {
        while !ending.has_come()? && !self.has_stopped()? {
            let mut watched = [PollFd::new(ending, PollFlags::IN)];
            // A signal, which may make this fail, is what we wait for.
            let _ = poll(&mut watched, Some(&TICK.try_into()?));
        }
        Ok(())
    }

    fn has_stopped(&self) -> Result<bool> {
        (self.drains.iter()).try_fold(true, |all, drain| Ok(all && drain.source.has_stopped()?))
    }

    fn record(&mut self, sink: &mut dyn Sink, ending: &mut Ending) -> Result<()> {
        let mut next_tick = Instant::now();
        loop {
            let is_tick = Instant::now() >= next_tick;
            let is_last = ending.has_come()?
                || self.drains.iter().all(Drain::is_closed)
                || (is_tick && self.has_stopped()?);
            if is_last {
                (self.drains.iter_mut()).try_for_each(|drain| drain.source.stop())?;
            }
            if is_last || is_tick {
                next_tick = Instant::now() + TICK;
                for (channel, drain) in self.drains.iter_mut().enumerate() {
                    drain.fetch_all(channel, sink)?;
                }
                sink.caught_up()?;
                let totals = self.totals();
                (self.progress).set_message(format!("recording {totals}; Ctrl-C stops"));
            }
            if is_last {
                return Ok(());
            }
            let mut states = self.wait(ending, next_tick)?.into_iter();
            for (channel, drain) in self.drains.iter_mut().enumerate() {
                drain.fetch_ready(channel, sink, &mut states)?;
            }
        }
    }

    /// Sleeps until something happens, and returns the state of each drain's buffers in turn.
    fn wait(&self, ending: &Ending, deadline: Instant) -> Result<Vec<PollFlags>> {
        let buffers = self.drains.iter().flat_map(Drain::buffers);
        let mut watched: Vec<_> = buffers.map(|b| PollFd::new(b, PollFlags::IN)).collect();
        watched.push(PollFd::new(ending, PollFlags::IN));
        let timeout = Timespec::try_from(deadline.saturating_duration_since(Instant::now()))?;
        match poll(&mut watched, Some(&timeout)) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {
                Ok(watched.iter().map(PollFd::revents).collect())
            }
            Err(error) => Err(error).context("cannot wait for packets"),
        }
    }
}
