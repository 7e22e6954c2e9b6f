// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Prints a trace on standard output.

use crate::{
    say,
    select::Selection,
    stdout::{raw_stdout, write_out},
    symbols,
    units::count,
};
use anyhow::Result;
use evtrace_reader::{
    DamageLog, Item, ThreadNames, TraceSet,
    render::{Json, Origins, Render, Text},
};
use std::fs::File;

/// How many bytes are written at a time: what a pipe holds.
const CHUNK: usize = 64 << 10;

/// Warns of the parts of a trace that were skipped.
pub fn warn_of(damage: &DamageLog) {
    for case in damage.first() {
        say(format_args!("warning: {case}"));
    }
    match damage.count() - damage.first().len() as u64 {
        0 => {}
        more => say(format_args!(
            "warning: and in {}",
            count(more, "more place")
        )),
    }
    if damage.first().iter().any(|case| case.is_repairable()) {
        say("everything intact was read; `evtrace repair` mends a trace for other readers");
    }
}

/// The options of every verb that prints recorded events.
#[derive(Debug, clap::Args)]
pub struct PrintArgs {
    /// Print one JSON object on each line
    #[arg(long)]
    json: bool,

    /// Print only the last N of the selected events
    #[arg(long, value_name = "N")]
    tail: Option<u64>,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    symbols: symbols::Args,
}

impl PrintArgs {
    /// Prints what the options select in `set`.
    pub fn print(mut self, mut set: TraceSet) -> Result<()> {
        self.selection.check(&set)?;
        self.symbols.load(&mut set)?;
        let set = &set;
        let mut printer = Printer::new(self.json, Origins::of(set))?;
        if let Some(wanted) = self.tail {
            printer.skip = seek_tail(&mut self.selection, set, wanted)?;
        }
        warn_of(&printer.print(set, &self.selection)?);
        Ok(())
    }
}

/// Moves the start of `selection` up to a time after which there are still `wanted` events, if it
/// can, and returns how many more than that there are.
///
/// Looking ever further back takes no memory, and time in proportion to what is printed.
fn seek_tail(selection: &mut Selection, set: &TraceSet, wanted: u64) -> Result<u64> {
    let (start, end) = selection.period.range()?.into_inner();
    let end = set.end()?.min(end);
    let mut span: u64 = 100_000_000;
    loop {
        let since = end.saturating_sub(span).max(start);
        selection.period.since = Some(since);
        let mut found: u64 = 0;
        selection.read(set, &mut ThreadNames::default(), |item, _| {
            found += u64::from(matches!(item, Item::Event(_)));
            Ok(())
        })?;
        if found > wanted || since == start {
            return Ok(found.saturating_sub(wanted));
        }
        span = span.saturating_mul(8);
    }
}

/// Prints events. It can be given one set after another, if their traces stay in one order.
pub struct Printer {
    render: Box<dyn Render>,
    names: ThreadNames,
    stdout: File,
    /// How many events are still to be passed over, with the losses among them.
    skip: u64,
}

impl Printer {
    pub fn new(json: bool, origins: Origins) -> Result<Self> {
        Ok(Self {
            render: match json {
                true => Box::new(Json::new(origins)),
                false => Box::new(Text::new(origins)),
            },
            names: ThreadNames::default(),
            stdout: raw_stdout()?,
            skip: 0,
        })
    }

    /// Prints what `selection` takes from `set`, and returns the damage that was met.
    pub fn print(&mut self, set: &TraceSet, selection: &Selection) -> Result<DamageLog> {
        self.print_if(set, selection, |_| true)
    }

    /// Does the same, but only with the items that are `wanted`.
    pub fn print_if(
        &mut self,
        set: &TraceSet,
        selection: &Selection,
        wanted: impl Fn(&Item<'_>) -> bool,
    ) -> Result<DamageLog> {
        let mut lines = Vec::with_capacity(2 * CHUNK);
        let damage = selection.read(set, &mut self.names, |item, names| {
            match item {
                _ if !wanted(item) => {}
                _ if self.skip > 0 => self.skip -= u64::from(matches!(item, Item::Event(_))),
                Item::Event(event) => self.render.event(&mut lines, event, names),
                Item::Loss(loss) => self.render.loss(&mut lines, loss),
            }
            if lines.len() >= CHUNK {
                write_out(&self.stdout, &lines)?;
                lines.clear();
            }
            Ok(())
        })?;
        write_out(&self.stdout, &lines)?;
        Ok(damage)
    }
}
