// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace show`

use crate::{input, kernel::MINIMAL, print::PrintArgs};
use anyhow::Result;
use evtrace_reader::TraceSet;

/// Print what a channel holds, without consuming it
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Show this channel; may be repeated
    #[arg(long, value_name = "NAME", default_value = MINIMAL)]
    channel: Vec<String>,

    #[command(flatten)]
    print: PrintArgs,
}

pub fn run(mut args: Args) -> Result<()> {
    args.channel.sort();
    args.channel.dedup();
    let snapshots = args.channel.iter().map(|name| input::snapshot(name));
    args.print
        .print(TraceSet::new(snapshots.collect::<Result<_>>()?)?)
}
