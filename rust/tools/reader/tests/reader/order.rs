// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Merging, time ranges, clocks, and the places of losses.

use crate::{collect, in_memory, number};
use evtrace_format::{
    ByteOrder::Little,
    packet::{Cause, Header},
};
use evtrace_reader::{Item, TraceSet};
use evtrace_synth::{
    Builder, EPOCH,
    Value::Int,
    prelude,
    samples::{NUMBER, numbered, task},
};
use proptest::prelude::*;
use std::{fs, io::Write, os::unix::fs::FileExt};

fn set_of(trace: &mut Builder<'_>) -> TraceSet {
    TraceSet::new(vec![in_memory(trace)]).unwrap()
}

fn numbers(set: &TraceSet) -> Vec<i64> {
    let (numbers, damage) = collect(set, .., number);
    assert_eq!(damage.first(), []);
    numbers
}

proptest! {
    #[test]
    fn any_range_of_any_streams_comes_in_order(
        cpus in 1..70u32,
        steps in prop::collection::vec((0..70usize, 0..3u64), 0..300),
        since in 0..300u64,
        length in 0..300u64,
    ) {
        let mut trace = Builder::new(&prelude(Little), cpus, 256);
        trace.declare(1, NUMBER);
        let (mut time, mut expected) = (0, Vec::new());
        for (n, (cpu, gap)) in steps.into_iter().enumerate() {
            let cpu = cpu % cpus as usize;
            time += gap;
            trace.event(cpu, time, task(1), 1, &[Int(n as u64)]);
            expected.extend((since..since + length).contains(&time).then_some((time, cpu, n as i64)));
        }
        expected.sort();
        let (found, _) = collect(&set_of(&mut trace), since..since + length, number);
        prop_assert_eq!(found, expected.iter().map(|event| event.2).collect::<Vec<_>>());
    }
}

#[test]
fn a_range_does_not_decode_what_lies_before_it() {
    let mut trace = numbered(&prelude(Little), 1, 100);
    trace.cpus[0].packets[1][Header::SIZE..].fill(0xee);
    let set = set_of(&mut trace);
    assert_eq!(collect(&set, .., number).1.count(), 1);
    let (found, damage) = collect(&set, 99_000.., number);
    assert_eq!((found, damage.count()), (vec![98, 99], 0));
}

#[test]
fn losses_come_where_they_happened() {
    let mut trace = Builder::new(&prelude(Little), 1, 4096);
    trace.declare(1, NUMBER);
    let log = |trace: &mut Builder<'_>, n| trace.event(0, 10 * n, task(1), 1, &[Int(n)]);
    trace.cpus[0].lose(10, Cause::Overwritten, 100);
    log(&mut trace, 1);
    trace.flush();
    log(&mut trace, 2);
    log(&mut trace, 3);
    trace.cpus[0].lose(30, Cause::Oversize, 200);
    log(&mut trace, 4);
    trace.flush();
    trace.cpus[0].lose(50, Cause::Full, 300);
    assert_eq!(numbers(&set_of(&mut trace)), [-100, 1, 2, 3, -200, 4, -300]);
    let until = |item: Item<'_>| match item {
        Item::Loss(loss) => Some((loss.time, loss.until)),
        Item::Event(_) => None,
    };
    assert_eq!(
        collect(&set_of(&mut trace), .., until).0,
        [(10, 10), (30, 40), (50, 50)]
    );

    let (found, _) = collect(&set_of(&mut trace), 35..45, until);
    assert_eq!(found, [(35, 40)], "a loss that reaches into the period");

    // Without an empty packet in front, the count starts from zero; with one, from its count.
    let packets = &mut trace.cpus[0].packets;
    let first = Header::decode(packets[1].first_chunk().unwrap(), Little).unwrap();
    packets.drain(..2);
    assert_eq!(numbers(&set_of(&mut trace)), [2, 3, -300, 4, -300]);
    trace.cpus[0]
        .packets
        .insert(0, first.lead().encode(Little).into());
    assert_eq!(numbers(&set_of(&mut trace)), [2, 3, -200, 4, -300]);
}

#[test]
fn cycles_become_monotonic_time_though_the_nominal_rate_is_off() {
    let mut cycles = prelude(Little);
    (cycles.clock.cycles, cycles.clock.frequency) = (true, 3_000_000_000);
    let truth = |ticks: u64| 5_000_000_000 + ticks * 1000 / 3003;
    let mut trace = Builder::new(&cycles, 1, 512);
    trace.cpus[0].monotonic = truth;
    trace.declare(1, NUMBER);
    // The first packets are too short to give a rate, and the last take minutes.
    let ticks: Vec<_> = (1..200u64).map(|n| n.pow(5) * 3).collect();
    ticks
        .iter()
        .for_each(|&tick| trace.event(0, tick, task(1), 1, &[Int(0)]));
    let (times, _) = collect(&set_of(&mut trace), .., |item| Some(item.time()));
    assert_eq!(times.len(), ticks.len());
    for (time, tick) in times.into_iter().zip(ticks) {
        assert!(time.abs_diff(truth(tick)) <= 2, "{time} for {tick}");
    }

    let mut trace = Builder::new(&cycles, 1, 256);
    trace.cpus[0].monotonic = |ticks| 1_000_000 - ticks;
    trace.declare(1, NUMBER);
    (1..50).for_each(|n| trace.event(0, 300 * n, task(1), 1, &[Int(0)]));
    let (times, _) = collect(&set_of(&mut trace), .., |item| Some(item.time()));
    assert!(times.len() == 49 && times.is_sorted());
}

#[test]
fn machines_merge_by_wall_time() {
    let mut late = prelude(Little);
    (late.boot, late.clock.offset_seconds) = (2, EPOCH + 1);
    let traces = [late, prelude(Little)].map(|prelude| in_memory(&mut numbered(&prelude, 1, 2)));
    let set = TraceSet::new(traces.into()).unwrap();
    let (times, _) = collect(&set, .., |item| {
        Some(item.time() - EPOCH as u64 * 1_000_000_000)
    });
    assert_eq!(times, [1000, 2000, 1_000_001_000, 1_000_002_000]);
}

#[test]
fn pieces_join_and_side_files_are_ignored() {
    let root = tempfile::tempdir().unwrap();
    let mut trace = numbered(&prelude(Little), 2, 200);
    let later: Vec<_> = trace
        .cpus
        .iter_mut()
        .map(|cpu| cpu.packets.split_off(3))
        .collect();
    trace.save(&root.path().join("9"));
    trace
        .cpus
        .iter_mut()
        .zip(later)
        .for_each(|(cpu, packets)| cpu.packets = packets);
    trace.save(&root.path().join("10"));
    fs::write(root.path().join("9/.hidden"), "text").unwrap();
    std::os::unix::fs::symlink(".", root.path().join("loop")).unwrap();

    let set = TraceSet::open(&[root.path(), &root.path().join("9")]).unwrap();
    assert_eq!((set.traces().len(), set.lanes().len()), (1, 2));
    assert_eq!(numbers(&set), Vec::from_iter(0..200));
}

#[test]
fn snapshots_of_one_recording_give_each_event_once() {
    let root = tempfile::tempdir().unwrap();
    // Each holds the events of a range, and counts all before those as overwritten.
    for (name, held) in [("a", 10..40), ("b", 25..60), ("c", 30..50), ("d", 70..80)] {
        let mut trace = Builder::new(&prelude(Little), 1, 512);
        trace.declare(1, NUMBER);
        for n in 0..held.end {
            if n == held.start {
                trace.flush();
            }
            trace.event(0, 10 * n, task(1), 1, &[Int(n)]);
        }
        trace.flush();
        trace.cpus[0].packets.retain_mut(|packet| {
            let mut header = Header::decode(packet.first_chunk().unwrap(), Little).unwrap();
            header.lost[Cause::Overwritten] = held.start;
            packet[..Header::SIZE].copy_from_slice(&header.encode(Little));
            header.first_event >= held.start
        });
        trace.save(&root.path().join(name));
    }
    let expected = [-10].into_iter().chain(10..60).chain([-10]).chain(70..80);
    let set = TraceSet::open(&[root.path()]).unwrap();
    assert_eq!(numbers(&set), Vec::from_iter(expected));
}

#[test]
fn snapshots_that_disagree_on_the_rate_of_cycles_keep_the_order() {
    let root = tempfile::tempdir().unwrap();
    let mut cycles = prelude(Little);
    (cycles.clock.cycles, cycles.clock.frequency) = (true, 1_000_000_000);
    let fast: fn(u64) -> u64 = |ticks| ticks + ticks / 100_000;
    for (name, events, monotonic) in [("a", 3, fast), ("b", 6, |ticks| ticks)] {
        let mut trace = Builder::new(&cycles, 1, 4096);
        trace.cpus[0].monotonic = monotonic;
        trace.declare(1, NUMBER);
        let ticks = [
            1,
            1_000_000_000,
            1_000_000_100,
            1_000_000_200,
            1_000_000_300,
            2_000_000_000,
        ];
        (0..events).for_each(|n| trace.event(0, ticks[n], task(1), 1, &[Int(n as u64)]));
        trace.save(&root.path().join(name));
    }
    let set = TraceSet::open(&[root.path()]).unwrap();
    assert_eq!(numbers(&set), Vec::from_iter(0..6));
}

/// The early packets are holes in the file, which the range keeps from being read.
#[test]
fn a_stream_may_exceed_4_gib() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = numbered(&prelude(Little), 1, 10);
    trace.save(folder.path());
    let packets = &trace.cpus[0].packets;
    let lead = Header::decode(packets[0].first_chunk().unwrap(), Little).unwrap();
    let size = 64 << 20;
    let hole = Header {
        size,
        events: 1,
        begin: 0,
        end: 0,
        ..lead
    };
    let path = folder.path().join("cpu0");
    let file = fs::File::create(&path).unwrap();
    for i in 0..65u64 {
        let header = Header {
            first_event: i.wrapping_sub(65),
            ..hole
        };
        file.write_all_at(&header.encode(Little), i * u64::from(size))
            .unwrap();
    }
    file.set_len(65 * u64::from(size)).unwrap();
    fs::File::options()
        .append(true)
        .open(path)
        .unwrap()
        .write_all(&packets[1])
        .unwrap();

    let (found, damage) = collect(&TraceSet::open(&[folder.path()]).unwrap(), 1.., number);
    assert_eq!((found, damage.count()), (Vec::from_iter(0..10), 0));
}
