// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace generate`

use crate::{Cli, region::Platform, say, stdout::print, units::parse_size};
use anyhow::{Context, Result};
use clap::CommandFactory;
use std::{fs, path::PathBuf};

/// Write the kernel arguments for a crash region, the manual pages or a shell's completions
#[derive(Debug, clap::Subcommand)]
pub enum Args {
    /// Print the kernel arguments that reserve RAM for crash traces on this machine
    ///
    /// Only the arguments go to standard output, and notes go to standard error. It needs root,
    /// and changes nothing.
    Cmdline {
        /// The size of the region [default: that of the current region, or 32M]
        #[arg(value_parser = parse_size)]
        size: Option<u64>,
    },
    /// Write evtrace.1 and a page for each verb
    Man {
        /// The folder for the pages
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print the completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

pub fn run(args: Args) -> Result<()> {
    match args {
        Args::Cmdline { size } => {
            let recommendation = Platform::read_current().recommend(size)?;
            print(recommendation.arguments + "\n")?;
            for note in recommendation.notes {
                say(format_args!("note: {note}"));
            }
            Ok(())
        }
        Args::Man { folder } => fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .with_context(|| format!("cannot write to {folder:?}")),
        Args::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "evtrace", &mut script);
            print(script)
        }
    }
}
