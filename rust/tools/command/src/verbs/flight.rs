// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace flight`

mod config;

use super::recover;
use crate::{
    kernel::Device,
    recorder::{Purpose, Status},
    say,
};
use anyhow::{Context, Result};
use config::Config;
use std::{fs, path::PathBuf};

/// Save the last boot's crash trace, and start the flight recorder again
///
/// This is what evtrace-flight.service runs. Each line of the file is a long option of
/// `evtrace start` without its dashes, as in `event = sched:*` or `no-context`. The recording is
/// persistent. `name`, `output` and `max-size` say what it is called, and where and within how much
/// disk its traces are kept.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The configuration
    #[arg(value_name = "FILE", default_value = "/etc/evtrace/flight.conf")]
    config: PathBuf,
}

fn start_recording(config: &Config) -> Result<()> {
    let name = &config.name;
    if Status::read(&Device::open()?, Some(name))?.is_empty() {
        config.options.create(name, Purpose::Start, false)?;
        say(format_args!("started `{name}`"));
    } else {
        say(format_args!("`{name}` exists, and is left as it is"));
    }
    Ok(())
}

pub fn run(args: Args) -> Result<()> {
    let path = &args.config;
    let bytes = fs::read(path).with_context(|| format!("cannot read {path:?}"))?;
    let config = Config::parse(&String::from_utf8_lossy(&bytes));
    let config = config.with_context(|| format!("cannot use {path:?}"))?;
    let recovery = recover::Args {
        output: config.output.clone(),
        max_size: Some(config.max_size),
        // Ordinary reboots must not push crashes off the disk.
        crashes: true,
        ..Default::default()
    };
    // A trace that cannot be saved stays where it is, and is no reason to record nothing.
    let (recovered, started) = (recovery.recover(), start_recording(&config));
    if let (Err(error), Err(_)) = (&recovered, &started) {
        say(format_args!("{error:#}"));
    }
    started.and(recovered.map(drop))
}
