// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Writes a trace of any length for `selftests/bench/reading`.
//!
//! usage: bench_trace numbers|strings|wide|REAL-TRACE EVENTS DIR

use evtrace_format::{
    ByteOrder,
    metadata::Prelude,
    schema::{Field, Kind, Shape},
};
use evtrace_reader::{Item, SIDE_FOLDER, TraceSet, manifest};
use evtrace_synth::{
    Builder,
    Value::{Bytes, Int},
    field,
    kernel::Machine,
    prelude,
    samples::{NUMBER, Random, task},
    schema,
};
use std::{
    error::Error,
    fs::{self, File},
    io::Write,
    path::Path,
};

const PACKET: usize = 256 << 10;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Moves the finished packets to `folder`, now and then or when `is_last`.
fn spill(trace: &mut Builder<'_>, folder: &Path, step: u64, is_last: bool) -> Result {
    if is_last {
        trace.flush();
        fs::create_dir(folder.join(SIDE_FOLDER))?;
        File::create(folder.join(SIDE_FOLDER).join(manifest::FILE))?;
        fs::write(folder.join("metadata"), &trace.metadata)?;
    } else if !step.is_multiple_of(65536) {
        return Ok(());
    }
    trace.add_checksums();
    for (number, cpu) in trace.cpus.iter_mut().enumerate() {
        let path = folder.join(format!("cpu{number}"));
        let mut file = File::options().create(true).append(true).open(path)?;
        cpu.packets
            .drain(..)
            .try_for_each(|packet| file.write_all(&packet))?;
    }
    Ok(())
}

/// The cheapest event that there is: one `u32`, without context.
fn numbers(events: u64, folder: &Path) -> Result {
    let prelude = Prelude {
        context: false,
        ..prelude(ByteOrder::NATIVE)
    };
    let (mut trace, mut random) = (Builder::new(&prelude, 2, PACKET), Random::default());
    trace.declare(1, NUMBER);
    for n in 1..=events {
        trace.event(random.below(2) as usize, 150 * n, task(0), 1, &[Int(n)]);
        spill(&mut trace, folder, n, n == events)?;
    }
    Ok(())
}

fn strings(events: u64, folder: &Path) -> Result {
    const PATH: &[u8] = b"/usr/lib/x86_64-linux-gnu/perl-base/unicore/lib/Perl/Word.pl";
    const MESSAGE: &[u8] =
        b"usb 1-1: new high-speed device number 2 using xhci_hcd, status \"ok\"\n";
    const FIELDS: &[Field<'_>] = &[
        field("comm", Kind::Text, 1, Shape::Array(16)),
        field("path", Kind::Text, 1, Shape::Slice),
        field("message", Kind::Text, 1, Shape::Slice),
    ];

    let mut trace = Builder::new(&prelude(ByteOrder::NATIVE), 4, PACKET);
    let mut random = Random::default();
    trace.declare(1, schema("test:strings", FIELDS));
    for n in 1..=events {
        let mut part =
            |text: &'static [u8]| Bytes(&text[..=random.below(text.len() as u64) as usize]);
        let values = [Bytes(b"kworker/u8:3"), part(PATH), part(MESSAGE)];
        trace.event(random.below(4) as usize, 900 * n, task(77), 1, &values);
        spill(&mut trace, folder, n, n == events)?;
    }
    Ok(())
}

/// Scheduler and interrupt events on 64 CPUs.
fn wide(events: u64, folder: &Path) -> Result {
    let mut machine = Machine::new(Builder::new(&prelude(ByteOrder::NATIVE), 64, PACKET));
    let mut random = Random::default();
    for n in 1..=events / 2 {
        machine.bustle(&mut random, 100 * n);
        spill(&mut machine.trace, folder, n, n == events / 2)?;
    }
    Ok(())
}

/// The events of a real trace of this machine's byte order, over and over.
fn repeat(real: &str, events: u64, folder: &Path) -> Result {
    let set = TraceSet::open(&[real])?;
    let prelude = set.traces()[0].metadata.prelude.to_wire();
    let mut trace = Builder::new(&prelude, set.lanes().len() as u32, PACKET);
    trace.metadata = fs::read_to_string(Path::new(real).join("metadata"))?;
    let (mut records, mut reader, mut previous) = (Vec::new(), set.events(..), None);
    while let Some(item) = reader.read()? {
        if let Item::Event(event) = item {
            let gap = event.time - previous.replace(event.time).unwrap_or(event.time);
            let context = event.context().unwrap_or_default();
            records.push((
                event.lane,
                event.class.id,
                gap,
                context,
                event.payload().to_vec(),
            ));
        }
    }
    let mut time = 1;
    for (n, (lane, id, gap, context, payload)) in (1..=events).zip(records.iter().cycle()) {
        time += gap;
        trace.cpus[*lane].record(*id, time, *context, payload);
        spill(&mut trace, folder, n, n == events)?;
    }
    Ok(())
}

fn main() -> Result {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [kind, events, folder] = &arguments[..] else {
        return Err("usage: bench_trace numbers|strings|wide|REAL-TRACE EVENTS DIR".into());
    };
    let (events, folder) = (events.parse()?, Path::new(folder));
    fs::create_dir(folder)?;
    match kind.as_str() {
        "numbers" => numbers(events, folder),
        "strings" => strings(events, folder),
        "wide" => wide(events, folder),
        real => repeat(real, events, folder),
    }
}
