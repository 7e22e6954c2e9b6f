// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace stats`

mod gather;
mod histogram;
mod summary;
mod text;

use super::TraceArgs;
use crate::{analysis::Tracker, print::warn_of, select::Period, stdout::print};
use anyhow::Result;
use gather::Gathered;
use summary::Summary;

/// Summarise a trace
///
/// Gives counts, rates and losses for each event and CPU; CPU time and wake-up latency for each
/// thread; and the durations of system calls, interrupts and faults. Worst cases come with the time
/// at which they began, for `evtrace report --since`.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    traces: TraceArgs,

    /// Print one JSON object, which has every row
    #[arg(long)]
    json: bool,

    /// Show this many threads, system calls and interrupts
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,

    #[command(flatten)]
    period: Period,
}

pub fn run(args: Args) -> Result<()> {
    let set = args.traces.open()?;
    let (tracker, gathered, damage) =
        Tracker::run(&set, args.period.range()?, Gathered::new(&set))?;
    let summary = Summary::new(&set, &tracker, &gathered);
    match args.json {
        true => print(serde_json::to_string(&summary)? + "\n")?,
        false => print(text::render(&summary, args.top))?,
    }
    warn_of(&damage);
    Ok(())
}
