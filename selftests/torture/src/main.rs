// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Does everything to evtrace at once, at random, and checks that every event is accounted for.
//!
//! It loads and unloads modules and takes CPUs offline, so it runs only in the selftests' VM.

mod actors;
mod checks;
mod device;
mod ledger;
mod machine;
mod random;
mod round;
mod sys;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use random::Random;
use std::time::{Duration, Instant};

#[derive(Parser)]
enum Verb {
    /// Runs rounds, each on a newly loaded core, in which all actors work at once
    Run {
        /// Decides the settings of each round, and what each actor does
        #[arg(long, default_value_t = 1)]
        seed: u64,
        /// The actors stop after this long, not counting the time to load the last round
        #[arg(long, default_value_t = 20)]
        seconds: u64,
        /// Only these actors
        #[arg(long, value_delimiter = ',', value_parser = actors::find)]
        only: Vec<&'static actors::Actor>,
    },
    /// Checks that a reader is woken when several sub-buffers fill with interrupts off
    Wake,
    /// Fails each allocation in turn while a recording is created and used
    Starve,
    /// Loads and unloads a module again and again
    Reload { module: String, times: u32 },
    /// Prints all that a mapping of a CPU's buffer shows
    Dump { channel: String, cpu: u32 },
}

fn run(seed: u64, seconds: u64, actors: &[&'static actors::Actor]) -> Result<()> {
    let end = Instant::now() + Duration::from_secs(seconds);
    let mut random = Random::new(seed);
    for number in 1.. {
        let length = Duration::from_secs(random.within(5..=40));
        let start = Instant::now();
        let length = length.min(end.saturating_duration_since(start));
        let summary = round::run(&mut random.split(), length, actors);
        let summary = summary.with_context(|| format!("round {number} of seed {seed}"))?;
        println!("round {number}, {} s: {summary}", start.elapsed().as_secs());
        if Instant::now() + Duration::from_secs(3) > end {
            break;
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let verb = Verb::parse();
    let in_vm = std::env::var_os("EVTRACE_KERNEL").is_some();
    ensure!(in_vm, "this runs only in the VM; use: make torture");
    match verb {
        Verb::Run {
            seed,
            seconds,
            mut only,
        } => {
            if only.is_empty() {
                only.extend(actors::ALL);
            }
            run(seed, seconds, &only)
        }
        Verb::Wake => checks::wake(),
        Verb::Starve => checks::starve(),
        Verb::Reload { module, times } => checks::reload(&module, times),
        Verb::Dump { channel, cpu } => checks::dump(&channel, cpu),
    }
}
