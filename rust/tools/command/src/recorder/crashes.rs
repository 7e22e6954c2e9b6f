// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The options that say what a crash leaves of a recording.

use super::Mode;
use crate::{
    kernel::Request,
    region::{Platform, Risk},
    say,
};
use anyhow::{Result, ensure};
use evtrace_control::abi::Key;

#[derive(Clone, Debug, clap::Args)]
pub struct Crashes {
    /// Keep the recording in reserved RAM, where `evtrace recover` finds it after a crash
    #[arg(long)]
    persistent: bool,

    /// Flush each event from the caches, for machines that lose those at a reset; this is slow
    #[arg(long, requires = "persistent")]
    flush_each_event: bool,

    /// Print the last N events to the console at an oops or panic
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    dump_on_crash: Option<u64>,
}

impl Crashes {
    pub fn is_given(&self) -> bool {
        self.persistent || self.dump_on_crash.is_some()
    }

    /// Adds the options to `request`, and warns of what can destroy a persistent recording.
    pub fn add_to(&self, request: &mut Request, mode: Mode) -> Result<()> {
        ensure!(
            mode == Mode::Overwrite || !self.is_given(),
            "--persistent and --dump-on-crash keep the latest events, so they need --mode overwrite"
        );
        if self.persistent {
            for Risk { problem, remedy } in Platform::read_current().list_risks() {
                say(format_args!("warning: {problem}; {remedy}"));
            }
        }
        request
            .flag(Key::Persistent, self.persistent)
            .flag(Key::Flush, self.flush_each_event)
            .numbers(Key::Dump, self.dump_on_crash);
        Ok(())
    }
}
