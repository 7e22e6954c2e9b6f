// SPDX-License-Identifier: GPL-2.0

//! A mux that counts events by name and CPU, and routes none.
//!
//! Its table is `evtrace_counter/counts` in debugfs.

#![forbid(unsafe_code)]

use core::fmt;
use evtrace::{
    format::glob, ChannelSet, Counter, Cpu, Event, EventType, Mux, Registration, StatusFile,
    Subscription,
};
use kernel::{
    cpu::nr_cpu_ids,
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};

module! {
    type: Module,
    name: "evtrace_counter",
    description: "Counts evtrace's events by name and CPU",
    license: "GPL",
}

evtrace::text_param!(
    EVENTS = "events",
    "Globs, separated by commas, of dormant events to count as well"
);

struct Row {
    name: KVec<u8>,
    counter: Counter,
}

/// A row for each name, in order. None is ever removed, so they outlast the modules that log.
type Table = Mutex<KVVec<Arc<Row>>>;

struct Counting {
    table: Arc<Table>,
    dormant: &'static str,
}

impl Counting {
    fn wants(&self, ty: &EventType) -> bool {
        let mut globs = glob::list(self.dormant);
        !ty.is_dormant() || globs.any(|glob| glob::selects_event(glob, ty.name()))
    }

    fn row(&self, name: &[u8]) -> Result<Arc<Row>> {
        let mut table = self.table.lock();
        let index = match table.binary_search_by(|row| row.name[..].cmp(name)) {
            Ok(index) => return Ok(table[index].clone()),
            Err(index) => index,
        };
        let mut row = Row {
            name: KVec::new(),
            counter: Counter::new()?,
        };
        row.name.extend_from_slice(name, GFP_KERNEL)?;
        let row = Arc::new(row, GFP_KERNEL)?;
        table.reserve(1, GFP_KERNEL)?;
        table.insert_within_capacity(index, row.clone())?;
        Ok(row)
    }
}

#[vtable]
impl Mux for Counting {
    type Rule = Option<Arc<Row>>;

    const WANTS_DORMANT: bool = true;

    fn subscribe(&self, ty: &EventType) -> Result<Subscription<Self::Rule>> {
        Ok(match self.wants(ty) {
            true => Subscription::Ask(Some(self.row(ty.name().as_bytes())?)),
            false => Subscription::Never,
        })
    }

    fn route(&self, cpu: &Cpu, _event: &Event<'_>, row: &Self::Rule) -> ChannelSet {
        if let Some(row) = row {
            row.counter.add(cpu, 1);
        }
        ChannelSet::NONE
    }
}

fn show(table: &Table, out: &mut dyn fmt::Write) -> fmt::Result {
    // Each count is read once, so that a row adds up even while events come.
    let mut counts =
        KVVec::from_elem(0, nr_cpu_ids() as usize, GFP_KERNEL).map_err(|_| fmt::Error)?;
    let table = table.lock();
    let width = table
        .iter()
        .map(|row| row.name.len())
        .fold("event".len(), usize::max);

    write!(out, "{:width$} {:>12}", "event", "total")?;
    for cpu in 0..nr_cpu_ids() {
        let padding = 11 - cpu.max(1).ilog10() as usize;
        write!(out, " {:>padding$}{cpu}", "cpu")?;
    }
    writeln!(out)?;
    for row in table.iter() {
        for (cpu, count) in (0..).zip(counts.iter_mut()) {
            *count = row.counter.read(cpu);
        }
        let total = counts.iter().copied().fold(0, u64::wrapping_add);
        let name = core::str::from_utf8(&row.name).map_err(|_| fmt::Error)?;
        write!(out, "{name:width$} {total:12}")?;
        for count in &counts {
            write!(out, " {count:12}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

struct Module {
    _registration: Registration<Counting>,
    _file: StatusFile,
}

impl kernel::Module for Module {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let dormant = EVENTS.get().to_str().map(str::trim).inspect_err(|_| {
            pr_err!("events: the globs are not text\n");
        })?;
        let table = Arc::pin_init(new_mutex!(KVVec::new()), GFP_KERNEL)?;
        let shown = table.clone();
        Ok(Self {
            _file: StatusFile::new(c"evtrace_counter", c"counts", move |out| show(&shown, out))?,
            _registration: Registration::new(Counting { table, dormant }, &[])?,
        })
    }
}
