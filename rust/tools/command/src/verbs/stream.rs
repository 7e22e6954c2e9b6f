// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace stream`

use crate::{daemon::Drain, input::Input, print::Printer, recorder::Purpose, sink::Live};
use anyhow::Result;
use evtrace_reader::render::Origins;
use std::process::ExitCode;

/// Print events as they happen, until a command ends or Ctrl-C is pressed
///
/// Takes the same selection as `record`. The exit status is that of COMMAND, if there is one.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print one JSON object on each line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (names, drains) = args.input.open(Purpose::Stream)?;
    let origins = Origins {
        host: false,
        channel: names.len() > 1,
    };
    let side_files = drains.iter().map(Drain::side_files).collect();
    let live = Live::new(Printer::new(args.json, origins)?, side_files);
    (args.input).run(Purpose::Stream, drains, args.json, || Ok(Box::new(live)))
}
