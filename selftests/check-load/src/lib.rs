// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Checks the events of `evtrace_test`'s load.

use anyhow::{Context as _, Result, bail, ensure};
use evtrace_reader::{Event, Item, TraceSet, format::record::Level};
use std::collections::BTreeMap;

/// The same function as in the module.
fn check(cpu: u32, level: usize, sequence: u64) -> u64 {
    (sequence ^ (u64::from(cpu) << 48) ^ ((level as u64) << 40)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// What has been seen of one CPU.
#[derive(Default)]
pub struct Cpu {
    /// The time of the latest event.
    pub time: u64,
    /// The events of the load at each level.
    pub read: [u64; Level::ALL.len()],
    /// The number of the next event at each level.
    next: [u64; Level::ALL.len()],
    /// The events that are reported as lost.
    pub lost: u64,
    /// Events that are not the load's.
    pub other: u64,
    /// How many events may be missing and not lost, as they were filtered out or read elsewhere.
    pub excused: u64,
}

impl Cpu {
    fn event(&mut self, event: &Event<'_>) -> Result<()> {
        ensure!(event.time >= self.time, "time runs backwards");
        self.time = event.time;
        if !matches!(event.class.name.as_str(), "test:fixed" | "test:sized") {
            self.other += 1;
            return Ok(());
        }
        let field = |name| event.class.field(name).context("a field is missing");
        let level = event.integer(field("level")?) as usize;
        let sequence = event.integer(field("sequence")?);
        let expected = check(event.cpu, level, sequence);
        ensure!(event.integer(field("check")?) == expected, "torn");
        if let Ok(data) = field("data") {
            let bytes = (0..(expected >> 32) as u8 % 128).map(|i| (expected as u8).wrapping_add(i));
            ensure!(event.bytes(data).iter().copied().eq(bytes), "torn data");
        }
        if let Some(context) = event.context() {
            ensure!(context.level() == Level::ALL[level], "in {context:?}");
            ensure!(level < 2 || context.irqs_off(), "in {context:?}");
        }
        ensure!(sequence >= self.next[level], "repeated or out of order");
        self.next[level] = sequence + 1;
        self.read[level] += 1;

        // A packet gives one time for all of its losses, that of the first, so they are never late.
        let missing = self.next.iter().sum::<u64>() - self.read.iter().sum::<u64>();
        ensure!(
            missing <= self.lost.saturating_add(self.excused),
            "{missing} missing, {} lost",
            self.lost
        );
        Ok(())
    }
}

/// Adds what `traces` hold to `cpus`, in which a new CPU starts with `excused`.
///
/// Fails unless the traces are undamaged, each event of the load is intact, in its context, in order
/// and not repeated, and a loss is reported wherever more events are missing than are excused.
pub fn check_traces(traces: &TraceSet, cpus: &mut BTreeMap<u32, Cpu>, excused: u64) -> Result<()> {
    let new = || Cpu {
        excused,
        ..Cpu::default()
    };
    let mut items = traces.events(..);
    while let Some(item) = items.read()? {
        match item {
            Item::Event(event) => {
                let place = || format!("the event at {} on CPU {}", event.time, event.cpu);
                let cpu = cpus.entry(event.cpu).or_insert_with(new);
                cpu.event(&event).with_context(place)?;
            }
            Item::Loss(loss) => cpus.entry(loss.cpu).or_insert_with(new).lost += loss.lost.total(),
        }
    }
    if let Some(damage) = items.damage().first().first() {
        bail!("{damage}");
    }
    Ok(())
}

/// Sums the module's parameter `written` by CPU.
pub fn written_by_cpu(written: &str) -> Result<BTreeMap<u32, u64>> {
    let mut totals = BTreeMap::new();
    for line in written.lines() {
        let [cpu, _level, count] = line.split(' ').collect::<Vec<_>>()[..] else {
            bail!("not a count: {line}");
        };
        *totals.entry(cpu.parse()?).or_default() += count.parse::<u64>()?;
    }
    Ok(totals)
}
