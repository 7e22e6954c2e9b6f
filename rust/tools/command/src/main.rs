// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The `evtrace` command.

mod analysis;
mod archive;
mod capture;
mod collector;
mod daemon;
mod debugfs;
mod directory_lock;
mod export;
mod input;
mod kernel;
mod mend;
mod offer;
mod output;
mod print;
mod quota;
mod recorder;
mod recovery;
mod region;
mod select;
mod side;
mod sink;
mod snapshot_writer;
mod stdout;
mod symbols;
mod totals;
mod trace_writer;
mod units;
mod verbs;
mod wall_clock;

use clap::Parser;
use std::{io, process::ExitCode};

/// Record, decode and export Linux kernel traces
#[derive(Debug, Parser)]
#[command(name = "evtrace", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    verb: verbs::Verb,
}

/// Tells the user something on standard error. That it may be closed is no reason to stop.
fn say(message: impl std::fmt::Display) {
    use io::Write;
    let _ = io::stderr().write_all(format!("evtrace: {message}\n").as_bytes());
}

/// Lets us open as many files as we may: there is one or more for each CPU.
///
/// A command that we run gets the old limit back, which is returned.
fn raise_file_limit() -> rustix::process::Rlimit {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let old = getrlimit(Resource::Nofile);
    let mut new = old;
    new.current = old.maximum;
    // If this fails, so may an open, with a message.
    let _ = setrlimit(Resource::Nofile, new);
    old
}

/// The limit on open files that we were started with.
static FILE_LIMIT: std::sync::LazyLock<rustix::process::Rlimit> =
    std::sync::LazyLock::new(raise_file_limit);

fn main() -> ExitCode {
    std::sync::LazyLock::force(&FILE_LIMIT);
    match Cli::parse().verb.run() {
        Ok(status) => status,
        Err(error) if error.is::<stdout::Closed>() => ExitCode::SUCCESS,
        Err(error) => {
            say(format_args!("{error:#}"));
            let denied = |e: &io::Error| e.kind() == io::ErrorKind::PermissionDenied;
            let cause = error.root_cause().downcast_ref::<io::Error>();
            if cause.is_some_and(denied) && !rustix::process::geteuid().is_root() {
                say("traces are private to whoever recorded them; try sudo, or chown the folder");
            }
            ExitCode::FAILURE
        }
    }
}
