// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace start`, `stop`, `snapshot`, `clear`, `destroy`, `status` and `mark`

use super::DEFAULT_FOLDER;
use crate::{
    capture::Capture,
    kernel::Device,
    output::Destination,
    recorder::{self, Options, Purpose, Recording},
    say,
    stdout::print,
};
use anyhow::Result;
use evtrace_control::abi::{Command, Key};
use std::{ffi::OsString, os::unix::ffi::OsStrExt, path::PathBuf};

#[derive(Debug, clap::Subcommand)]
pub enum Verb {
    /// Start a recording that stays until it is destroyed
    ///
    /// By default it overwrites its oldest events. Without -e, this starts a recording again that
    /// has stopped, and its triggers with it.
    Start {
        /// ASCII letters, digits and `_.-`
        name: String,

        #[command(flatten)]
        options: Box<Options>,
    },

    /// Stop a recording, and keep what it holds
    Stop {
        /// The recording
        name: String,
    },

    /// Save what a recording holds, without stopping or emptying it
    Snapshot {
        /// The recording
        name: String,

        /// Write the trace to this folder
        #[arg(short, long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
        output: PathBuf,

        /// Replace a trace that is already there
        #[arg(long)]
        force: bool,
    },

    /// Empty a recording
    Clear {
        /// The recording
        name: String,

        /// Empty only this CPU's buffer
        #[arg(long, value_name = "N")]
        cpu: Option<u32>,
    },

    /// End a recording, and free what it holds
    Destroy {
        /// The recording
        name: String,
    },

    /// Show recordings and their triggers
    Status {
        /// Show only this recording
        name: Option<String>,

        /// Print one JSON object on a line for each
        #[arg(long)]
        json: bool,
    },

    /// Put a note into the timeline of every recording
    Mark {
        /// The words of the note
        #[arg(required = true, allow_hyphen_values = true)]
        text: Vec<OsString>,
    },
}

fn start(name: &str, options: &Options) -> Result<()> {
    if !options.selects_events()? {
        return Recording::find(name)?.command(Command::Start);
    }
    options.create(name, Purpose::Start, false).map(drop)
}

fn status(name: Option<&str>, json: bool) -> Result<()> {
    let all = match name {
        Some(name) => Vec::from_iter(Recording::find(name)?.status()?),
        None if Device::is_loaded() => recorder::Status::read(&Device::open()?, None)?,
        None => Vec::new(),
    };
    if all.is_empty() && !json {
        say("there are no recordings");
    }
    all.iter().try_for_each(|status| match json {
        true => print(serde_json::to_string(status)? + "\n"),
        false => print(status.to_string()),
    })
}

impl Verb {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Start { name, options } => start(&name, &options),
            Self::Stop { name } => Recording::find(&name)?.command(Command::Stop),
            Self::Destroy { name } => Recording::find(&name)?.command(Command::Destroy),
            Self::Status { name, json } => status(name.as_deref(), json),
            Self::Clear { name, cpu } => {
                let recording = Recording::find(&name)?;
                let mut request = recording.about();
                recording.request(
                    Command::Clear,
                    request.numbers(Key::Cpu, cpu.map(u64::from)),
                )
            }
            Self::Snapshot {
                name,
                output,
                force,
            } => {
                let recording = Recording::find(&name)?;
                let destination = Destination::check(&output, force)?;
                let capture = Capture::new(&recording)?;
                let totals = capture.save(&destination.take()?)?;
                say(format_args!("saved {totals}, in {}", output.display()));
                Ok(())
            }
            Self::Mark { text } => Device::open()?.mark(text.join(" ".as_ref()).as_bytes()),
        }
    }
}
