// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace report`

use super::TraceArgs;
use crate::print::PrintArgs;

/// Print a trace's events in time order
///
/// Merges all CPUs, and shows losses where they happened. Times are CLOCK_MONOTONIC; traces from
/// several machines or boots are merged by wall time, and then times count from the Unix epoch.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    traces: TraceArgs,

    #[command(flatten)]
    print: PrintArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.print.print(args.traces.open()?)
}
