// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What `record` and `stream` read: a new recording, or channels that exist.

use crate::{
    capture::Capture,
    daemon::{Daemon, Drain, Ending, Source},
    debugfs::Channel,
    kernel::{self, Device, MINIMAL},
    recorder::{Mode, Options, Purpose, Recording},
    say,
    sink::Sink,
};
use anyhow::{Result, ensure};
use evtrace_reader::Trace;
use std::{
    ffi::OsString,
    io,
    process::{Command, ExitCode},
};

/// Returns the channel `name` as the recorder hands it out, if that is the way to it.
///
/// The recorder knows the names of threads and needs no debugfs, but only lockdown is a reason to
/// load it.
fn through_recorder(name: &str) -> Result<Option<Recording>> {
    if !Device::is_loaded() && !kernel::is_locked_down() {
        return Ok(None);
    }
    let found = Device::open().and_then(|device| {
        let channel = Recording::new(device, name, false);
        channel.open_metadata().map(|_| channel)
    });
    match found {
        Err(_) if kernel::has_debugfs() => Ok(None),
        found => found.map(Some),
    }
}

/// Copies what the channel `name` holds, without consuming it.
pub fn snapshot(name: &str) -> Result<Trace> {
    let capture = match through_recorder(name)? {
        Some(channel) => Capture::new(&channel)?,
        None => Capture::new(&Channel::find(name)?)?,
    };
    capture.load(name.as_ref())
}

fn drain(name: &str) -> Result<Drain> {
    match through_recorder(name)? {
        Some(channel) => Drain::new(Box::new(channel)),
        None => Drain::new(Box::new(Channel::find(name)?)),
    }
}

/// The options that say what to read, and for how long.
#[derive(Debug, clap::Args)]
pub struct Input {
    /// Without -e, drain this channel; may be repeated, which gives each a folder [default: minimal]
    #[arg(long, value_name = "NAME")]
    channel: Vec<String>,

    /// Run this command, and go on until it ends
    #[arg(last = true)]
    command: Vec<OsString>,

    /// Record only COMMAND and the processes that it starts
    #[arg(short = 'F', long, requires = "command")]
    follow: bool,

    #[command(flatten)]
    options: Options,
}

impl Input {
    /// Returns the names of the channels and their consumers. A new recording ends with those.
    pub fn open(&self, purpose: Purpose) -> Result<(Vec<String>, Vec<Drain>)> {
        if self.options.selects_events()? {
            let conflict = "-e makes a new recording, so it cannot go with --channel";
            ensure!(self.channel.is_empty(), conflict);
            let name = format!("{purpose:?}-{}", std::process::id()).to_lowercase();
            let recording = self.options.create(&name, purpose, self.follow)?;
            return Ok((vec![name], vec![Drain::new(Box::new(recording))?]));
        }
        ensure!(
            !self.follow,
            "-F limits a recording, so name its events with -e"
        );
        let mut names = self.channel.clone();
        names.sort();
        names.dedup();
        names.extend(self.channel.is_empty().then(|| MINIMAL.into()));
        let drains = names.iter().map(|name| drain(name));
        let drains = drains.collect::<Result<_>>()?;
        Ok((names, drains))
    }

    /// Starts the command, if there is one. Returns the status for a failure, as a shell would.
    fn spawn(&self, ending: &mut Ending, keep_stdout: bool) -> Result<(), ExitCode> {
        let Some((program, arguments)) = self.command.split_first() else {
            return Ok(());
        };
        let mut command = Command::new(program);
        if keep_stdout {
            command.stdout(io::stderr());
        }
        ending.spawn(command.args(arguments)).map_err(|error| {
            say(format_args!("cannot run {program:?}: {error}"));
            ExitCode::from(126 + u8::from(error.kind() == io::ErrorKind::NotFound))
        })
    }

    /// Runs the command, and moves packets to the sink that `open_sink` then opens until the end.
    ///
    /// With `keep_stdout`, what the command prints goes to standard error.
    pub fn run(
        &self,
        purpose: Purpose,
        drains: Vec<Drain>,
        keep_stdout: bool,
        open_sink: impl FnOnce() -> Result<Box<dyn Sink>>,
    ) -> Result<ExitCode> {
        let mut ending = Ending::new()?;
        if let Err(status) = self.spawn(&mut ending, keep_stdout) {
            return Ok(status);
        }
        // A command, or the events, have the terminal to themselves.
        let show_progress = self.command.is_empty() && purpose == Purpose::Record;
        let mut daemon = Daemon::new(drains, show_progress);
        let result = open_sink().and_then(|mut sink| {
            if self.options.mode(purpose) != Mode::Stream {
                daemon.idle(&mut ending)?;
            }
            let recorded = daemon.run(&mut *sink, &mut ending);
            let totals = daemon.totals();
            drop(daemon);
            recorded.and(ending.interruptibly(|| sink.finish(totals)))
        });
        let result = match result {
            Err(error) if error.is::<crate::stdout::Closed>() => Ok(()),
            result => result.inspect_err(|error| say(format_args!("recording stopped: {error:#}"))),
        };
        let status = ending.wait()?;
        Ok(result.map_or(ExitCode::FAILURE, |()| status))
    }
}
