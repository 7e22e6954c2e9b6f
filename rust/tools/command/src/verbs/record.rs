// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace record`

use super::DEFAULT_FOLDER;
use crate::{
    daemon::Drain,
    input::Input,
    output::Destination,
    recorder::Purpose,
    sink::{Folders, Remote, Sink},
    units::{Bytes, parse_size},
};
use anyhow::{Result, ensure};
use std::{path::PathBuf, process::ExitCode};

/// Record until a command ends or Ctrl-C is pressed
///
/// Records the events that -e selects or, without it, drains channels, beginning with what they
/// already hold. Ends with a summary of events, bytes and losses. The exit status is that of
/// COMMAND, if there is one.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Write the trace to this folder, or with - to standard output, for `evtrace collect -`
    #[arg(short, long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    output: PathBuf,

    /// Replace a trace that is already there
    #[arg(long)]
    force: bool,

    /// Write numbered pieces, and delete the oldest to stay within SIZE, such as 100M
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,

    /// Send the trace to `evtrace collect` at this address
    #[arg(long, value_name = "HOST:PORT", conflicts_with_all = ["output", "force", "max_size"])]
    to: Option<String>,

    /// Keep up to SIZE in memory for a collector that is slow or away
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "32M")]
    backlog: u64,

    #[command(flatten)]
    input: Input,
}

/// Opens a sink. Until this is called, nothing has been written or deleted.
type OpenSink<'a> = Box<dyn FnOnce() -> Result<Box<dyn Sink>> + 'a>;

impl Args {
    fn is_piped(&self) -> bool {
        self.output.as_os_str() == "-"
    }

    /// Checks that the channels `names` can be recorded as the options ask.
    fn plan_sink<'a>(&'a self, names: &'a [String], drains: &[Drain]) -> Result<OpenSink<'a>> {
        let side_files = drains.iter().map(Drain::side_files).collect();
        if let Some(address) = &self.to {
            let remote = Remote::connect(address, self.backlog)?.with_side_files(side_files);
            return Ok(Box::new(|| Ok(Box::new(remote))));
        }
        if self.is_piped() {
            ensure!(
                self.max_size.is_none(),
                "--max-size is for folders; give it to the collector"
            );
            let remote = Remote::pipe(self.backlog)?.with_side_files(side_files);
            return Ok(Box::new(|| Ok(Box::new(remote))));
        }
        let destination = Destination::check(&self.output, self.force)?;
        let buffers = drains.iter().flat_map(Drain::buffers);
        let largest = buffers.map(|buffer| buffer.info().subbuffer_size).max();
        let least = Folders::least_limit(largest.unwrap_or(0)) * drains.len() as u64;
        ensure!(
            self.max_size.is_none_or(|limit| limit >= least),
            "--max-size must be at least {}K, to hold a few packets of {}",
            least.div_ceil(1024),
            Bytes(largest.unwrap_or(0).into())
        );
        Ok(Box::new(move || {
            let folders = Folders::new(destination.take()?, names, self.max_size);
            Ok(Box::new(folders.with_side_files(side_files)))
        }))
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (names, drains) = args.input.open(Purpose::Record)?;
    let open_sink = args.plan_sink(&names, &drains)?;
    args.input
        .run(Purpose::Record, drains, args.is_piped(), open_sink)
}
