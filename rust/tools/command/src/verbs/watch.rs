// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace watch`
//!
//! The kernel holds a snapshot until it is on disk, so the daemon may be killed at any time.

use crate::{
    archive::Archive,
    capture::Capture,
    kernel::errno,
    recorder::Recording,
    say,
    units::{Bytes, parse_size, parse_time},
};
use anyhow::{Result, ensure};
use evtrace_control::abi::{Command, File as Kind, Key};
use rustix::io::Errno;
use std::path::PathBuf;

/// Save the snapshots that a recording's triggers take
///
/// Each goes to a numbered folder below DIR, after which the triggers can fire again. Those that
/// fire in between are counted as missed. Ends when the recording is destroyed.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A recording that was started with --snapshot-on
    name: String,

    /// Write the snapshots below this folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// Let this much time pass after each snapshot, such as 500ms
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_time)]
    interval: u64,

    /// Count a snapshot as missed if it would take DIR beyond this size
    #[arg(long, value_name = "SIZE", default_value = "1G", value_parser = parse_size)]
    max_size: u64,

    /// Instead, delete the oldest snapshots to stay within --max-size
    #[arg(long)]
    rotate: bool,

    /// End after saving N snapshots
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
}

impl Args {
    /// Saves the snapshot that is held, and returns whether it had room.
    fn save(&self, recording: &Recording, output: &Archive) -> Result<bool> {
        let mut capture =
            Capture::with(recording, |r| r.open_file(Kind::Triggered, &mut r.about()))?;
        let size = capture.compute_size()?;
        let Some((folder, totals)) = output.add(size, |folder| capture.save(folder))? else {
            let (size, limit) = (Bytes(size), Bytes(self.max_size));
            say(format_args!(
                "missed a snapshot of {size}: it does not fit within --max-size of {limit}"
            ));
            return Ok(false);
        };
        say(format_args!("saved {totals}, in {}", folder.display()));
        Ok(true)
    }

    fn watch(&self, recording: &Recording, output: &Archive) -> Result<()> {
        let mut saved = 0;
        loop {
            recording.command(Command::Rearm)?;
            if Some(saved) == self.count {
                return Ok(());
            }
            recording.command(Command::Wait)?;
            let is_saved = self.save(recording, output)?;
            recording.request(
                Command::Release,
                recording.about().flag(Key::Saved, is_saved),
            )?;
            saved += u64::from(is_saved);
            if Some(saved) != self.count {
                self.pause(recording)?;
            }
        }
    }

    /// Sleeps for the interval, unless the recording is destroyed. No trigger is armed.
    fn pause(&self, recording: &Recording) -> Result<()> {
        let mut request = recording.about();
        request.numbers(Key::Timeout, [self.interval.div_ceil(1_000_000)]);
        match recording.request(Command::Wait, &request) {
            Err(error) if errno(&error) == Some(Errno::TIMEDOUT) => Ok(()),
            result => result,
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let recording = Recording::find(&args.name)?;
    let triggers = recording.status()?.map_or(Vec::new(), |s| s.triggers);
    ensure!(
        triggers.iter().any(|trigger| trigger.action == "snapshot"),
        "`{}` takes no snapshots; start it with --snapshot-on",
        recording.name()
    );
    let output = Archive::open(&args.output, args.max_size, args.rotate)?;
    match args.watch(&recording, &output) {
        Err(error) if errno(&error) == Some(Errno::NOENT) => {
            say(format_args!("`{}` has been destroyed", recording.name()));
            Ok(())
        }
        result => result,
    }
}
