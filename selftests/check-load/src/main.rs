// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! usage: evtrace-check-load TRACE [WRITTEN]
//!
//! Checks that each event of `evtrace_test`'s load is intact, in its context, in order and not
//! repeated, and that the trace shows a loss wherever events are missing. Given the module's
//! parameter `written`, it checks too that each CPU's events were all read or reported as lost.
//! It prints the totals as `key=value` words.

use anyhow::{Context as _, Result, ensure};
use evtrace_check_load::{Cpu, check_traces, written_by_cpu};
use evtrace_reader::{TraceSet, format::record::Level};
use std::{collections::BTreeMap, env, fs};

fn compare(cpus: &BTreeMap<u32, Cpu>, written: &str) -> Result<()> {
    let mut totals: BTreeMap<u32, u64> = cpus.keys().map(|cpu| (*cpu, 0)).collect();
    totals.extend(written_by_cpu(written)?);
    for (cpu, written) in totals {
        let seen = cpus.get(&cpu);
        let (read, lost) = seen.map_or((0, 0), |cpu| (cpu.read.iter().sum(), cpu.lost));
        ensure!(
            written == read + lost,
            "CPU {cpu}: {written} written, {read} read, {lost} lost"
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let traces = TraceSet::open(&[arguments.next().context("name a trace")?])?;
    let mut cpus = BTreeMap::new();
    check_traces(&traces, &mut cpus, 0)?;
    if let Some(written) = arguments.next() {
        compare(&cpus, &fs::read_to_string(written)?)?;
    }
    for (index, level) in Level::ALL.into_iter().enumerate() {
        let reached = cpus.values().filter(|cpu| cpu.read[index] > 0).count();
        print!("{}_cpus={reached} ", level.name());
    }
    let sum = |count: fn(&Cpu) -> u64| cpus.values().map(count).sum::<u64>();
    let read = sum(|cpu| cpu.read.iter().sum());
    println!(
        "read={read} lost={} other={}",
        sum(|cpu| cpu.lost),
        sum(|cpu| cpu.other)
    );
    Ok(())
}
