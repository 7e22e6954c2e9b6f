// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The table of verbs. Each has a module with its `Args` and a function `run`.

mod collect;
mod control;
mod doctor;
mod export;
mod flight;
mod generate;
mod list;
mod record;
mod recover;
mod repair;
mod report;
mod show;
mod stats;
mod stream;
mod watch;

use evtrace_reader::TraceSet;
use std::{path::PathBuf, process::ExitCode};

/// Where `record` writes a trace, and the other verbs read it, unless told otherwise.
const DEFAULT_FOLDER: &str = "evtrace.out";

/// The argument of every verb that reads traces.
#[derive(Debug, clap::Args)]
struct TraceArgs {
    /// A trace, or a folder with traces below it
    #[arg(value_name = "DIR", default_value = DEFAULT_FOLDER)]
    folders: Vec<PathBuf>,
}

impl TraceArgs {
    fn open(&self) -> anyhow::Result<TraceSet> {
        let set = TraceSet::open(&self.folders)?;
        if !set.has_all_names() {
            crate::say("warning: there are too many threads to name them all; read fewer pieces");
        }
        Ok(set)
    }
}

#[derive(Debug, clap::Subcommand)]
pub enum Verb {
    List(list::Args),
    Record(record::Args),
    Stream(stream::Args),
    #[command(flatten)]
    Control(control::Verb),
    Watch(watch::Args),
    Recover(recover::Args),
    Flight(flight::Args),
    Show(show::Args),
    Report(report::Args),
    Stats(stats::Args),
    Export(export::Args),
    Repair(repair::Args),
    Collect(collect::Args),
    Doctor(doctor::Args),
    #[command(subcommand)]
    Generate(generate::Args),
}

impl Verb {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Record(args) => return record::run(args),
            Self::Stream(args) => return stream::run(args),
            Self::Doctor(args) => return doctor::run(args),
            Self::Control(verb) => verb.run(),
            Self::Watch(args) => watch::run(args),
            Self::Recover(args) => recover::run(args),
            Self::Flight(args) => flight::run(args),
            Self::List(args) => list::run(args),
            Self::Show(args) => show::run(args),
            Self::Report(args) => report::run(args),
            Self::Stats(args) => stats::run(args),
            Self::Export(args) => export::run(args),
            Self::Repair(args) => repair::run(args),
            Self::Collect(args) => collect::run(args),
            Self::Generate(args) => generate::run(args),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
