// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace export`

use super::TraceArgs;
use crate::{
    directory_lock::check_ancestors_unlocked,
    export::{ctf, perfetto, svg},
    output::{Destination, write_file},
    print::warn_of,
    select::Period,
};
use anyhow::{Result, ensure};
use evtrace_reader::DamageLog;
use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A file for Perfetto, with tracks for the scheduler, interrupts and all other events
    Perfetto,
    /// A folder for Trace Compass and babeltrace2 2.0
    #[value(name = "ctf1.8")]
    Ctf,
    /// A picture of each CPU's threads, interrupts, marks and losses
    Svg,
}

/// Convert a trace for a viewer, or draw it
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    traces: TraceArgs,

    /// What to write
    #[arg(long, ignore_case = true)]
    format: Format,

    /// The file or folder to write, or - for standard output
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,

    /// Replace what is already there
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    period: Period,

    #[command(flatten)]
    symbols: crate::symbols::Args,
}

fn export_ctf(args: &Args) -> Result<DamageLog> {
    let is_whole = args.period.since.or(args.period.until).is_none();
    ensure!(
        is_whole,
        "ctf1.8 is exported whole; leave out --since and --until"
    );
    ensure!(
        args.output.as_os_str() != "-",
        "ctf1.8 is a folder; name one with -o"
    );
    let destination = Destination::check(&args.output, args.force)?;
    let output = args.output.canonicalize()?;
    for folder in &args.traces.folders {
        let input = folder.canonicalize()?;
        let is_apart = !input.starts_with(&output) && !output.starts_with(&input);
        ensure!(
            is_apart,
            "{output:?} overlaps the trace; choose another folder"
        );
    }
    ctf::export(&args.traces.folders, &destination.take()?)
}

pub fn run(args: Args) -> Result<()> {
    let mut set = args.traces.open()?;
    let times = args.period.range()?;
    let mut damage = DamageLog::default();
    let write = match args.format {
        Format::Ctf => {
            warn_of(&export_ctf(&args)?);
            return Ok(());
        }
        Format::Perfetto => {
            let is_shown = args.output.as_os_str() == "-" && io::stdout().is_terminal();
            ensure!(
                !is_shown,
                "this format is not for a terminal; name a file with -o"
            );
            args.symbols.load(&mut set)?;
            perfetto::export
        }
        Format::Svg => svg::export,
    };
    if args.output.as_os_str() != "-" {
        check_ancestors_unlocked(&args.output)?;
    }
    write_file(&args.output, args.force, |out| {
        damage = write(&set, times, out)?;
        Ok(())
    })?;
    warn_of(&damage);
    Ok(())
}
