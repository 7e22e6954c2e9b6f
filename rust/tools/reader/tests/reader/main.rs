// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Tests of the reader, on traces that are made up and on a real one.

mod analysis;
mod babeltrace;
mod checksum;
mod damage;
mod order;
mod values;

use evtrace_reader::{
    DamageLog, Item, Metadata, ThreadNames, Trace, TraceSet,
    render::{Origins, Render},
};
use evtrace_synth::Builder;
use std::ops::RangeBounds;

/// Reads `trace` from memory.
fn in_memory(trace: &mut Builder<'_>) -> Trace {
    trace.flush();
    let packets = trace.cpus.iter().flat_map(|cpu| cpu.packets.concat());
    let metadata = Metadata::parse(trace.metadata.as_bytes()).unwrap();
    Trace::from_packets(metadata, packets.collect(), "memory".as_ref())
}

/// Returns what `pick` makes of each item within `times`, and the damage.
fn collect<T>(
    set: &TraceSet,
    times: impl RangeBounds<u64>,
    mut pick: impl FnMut(Item<'_>) -> Option<T>,
) -> (Vec<T>, DamageLog) {
    let (mut events, mut picked) = (set.events(times), Vec::new());
    while let Some(item) = events.read().unwrap() {
        picked.extend(pick(item));
    }
    (picked, events.damage().clone())
}

/// The lines for all of `set`.
fn lines<R: Render>(set: &TraceSet, new: fn(Origins) -> R) -> Vec<String> {
    let (mut render, mut names) = (new(Origins::of(set)), ThreadNames::default());
    let line = |item: Item<'_>| {
        let mut line = Vec::new();
        match &item {
            Item::Event(event) => {
                names.learn(event);
                render.event(&mut line, event, &names);
            }
            Item::Loss(loss) => render.loss(&mut line, loss),
        }
        assert_eq!(line.pop(), Some(b'\n'));
        Some(String::from_utf8(line).unwrap())
    };
    collect(set, .., line).0
}

/// The first field of an event, or minus the size of a loss.
fn number(item: Item<'_>) -> Option<i64> {
    Some(match item {
        Item::Event(event) => event.integer(&event.class.fields[0]) as i64,
        Item::Loss(loss) => -(loss.lost.total() as i64),
    })
}
