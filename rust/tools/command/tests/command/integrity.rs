// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Checksums, the manifest and the lock of traces that `evtrace collect` has written.

use crate::{
    Scratch,
    network::{Collector, collect, wire},
    numbers, prelude,
};
use evtrace_format::{ByteOrder, packet::Header};
use evtrace_link::{Frame, Kind};
use evtrace_reader::{Error, Item, TraceSet};
use evtrace_synth::{EPOCH, samples::numbered};
use std::{fs, path::Path};

const COLLECTED: &str = "c/alpha/000000000000b007/synthetic-000000000000c4a2";
const SYMBOLS: &str = "table 0000000000000000000000000000000000000000 text\n";

/// The size of a packet with 19 events.
const PACKET_SIZE: usize = Header::SIZE + 19 * 12;

/// Collects `input` into the directory `t`.
fn collect_trace(input: &[u8]) -> (Scratch, String) {
    let scratch = Scratch::new();
    let (status, messages) = collect(&scratch, "c", input);
    assert_eq!(status, Some(0), "{messages}");
    fs::rename(scratch.path(COLLECTED), scratch.path("t")).unwrap();
    (scratch, messages)
}

/// Each of the two CPUs has an empty packet, and then packets of 19, 19 and 12 events.
fn collect_sample() -> Scratch {
    let input = [
        wire(&numbered(&prelude(), 2, 100)),
        Frame::encode(Kind::Threads, 0, &[b"100 0 999999 worker\n"]),
        Frame::encode(Kind::Symbols, 0, &[SYMBOLS.as_bytes()]),
    ];
    let scratch = collect_trace(&input.concat()).0;
    assert_eq!(scratch.json("report t")[0]["comm"], "worker");
    scratch
}

fn edit_file(path: &Path, edit: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    edit(&mut bytes);
    fs::write(path, bytes).unwrap();
}

/// Returns the numbers of events and of lost events in `t`, and the warnings of `report`.
fn count_events(scratch: &Scratch) -> ((usize, i64), String) {
    let (output, warnings) = scratch.run("report t --json");
    let lines = Vec::from_iter(output.lines().map(|line| line.parse().unwrap()));
    let (events, losses): (Vec<_>, Vec<_>) = numbers(&lines).into_iter().partition(|n| *n >= 0);
    ((events.len(), -losses.iter().sum::<i64>()), warnings)
}

/// Asserts that `report` gives `expected_warning` and the `expected` counts, and that after a
/// repair both readers give those counts, without a warning.
fn assert_counted_and_repaired(scratch: &Scratch, expected: (usize, i64), expected_warning: &str) {
    let (counts, warnings) = count_events(scratch);
    assert!(warnings.contains(expected_warning), "{warnings}");
    assert_eq!(counts, expected, "{warnings}");
    scratch.run("repair t");
    assert_eq!(count_events(scratch), (expected, String::new()));
    let (output, lost_count) = scratch.babeltrace("t");
    assert_eq!((output.lines().count(), lost_count as i64), expected);
}

#[test]
fn a_flipped_bit_in_any_byte_of_a_stream_is_counted_exactly() {
    let scratch = collect_trace(&wire(&numbered(&prelude(), 1, 21))).0;
    let path = scratch.path("t/cpu0");
    let stream = fs::read(&path).unwrap();
    for bit in (0..stream.len()).map(|index| 8 * index + index % 8) {
        let mut damaged = stream.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        fs::write(&path, damaged).unwrap();
        let set = TraceSet::open(&[scratch.path("t")]).unwrap();
        let (mut items, mut actual) = (set.events(..), Vec::new());
        while let Some(item) = items.read().unwrap() {
            actual.push(match item {
                Item::Event(event) => event.integer(&event.class.fields[0]) as i64,
                Item::Loss(loss) => -(loss.lost.total() as i64),
            });
        }
        let expected = match (bit / 8).checked_sub(Header::SIZE) {
            None => Vec::from_iter(0..21),
            Some(..PACKET_SIZE) => vec![-19, 19, 20],
            Some(_) => Vec::from_iter((0..19).chain([-2])),
        };
        assert_eq!((actual, items.damage().count()), (expected, 1), "bit {bit}");
    }
}

#[test]
fn repair_drops_a_packet_with_a_flipped_bit() {
    let first_value = 2 * Header::SIZE + 8;
    for (offset, expected) in [
        (36, (100, 0)),
        (first_value, (81, 19)),
        (first_value + PACKET_SIZE, (81, 19)),
        (first_value + 2 * PACKET_SIZE, (88, 12)),
    ] {
        let scratch = collect_sample();
        edit_file(&scratch.path("t/cpu0"), |stream| stream[offset] ^= 0x40);
        let exported = scratch.run("export t --format ctf1.8 -o exported").1;
        assert!(exported.contains("checksum"), "{exported}");
        assert_eq!(scratch.babeltrace("exported").0.lines().count(), expected.0);
        assert_counted_and_repaired(&scratch, expected, "does not match its checksum");

        // The packets that were kept, with or without a new loss count, are still protected.
        let stream = fs::read(scratch.path("t/cpu0")).unwrap();
        edit_file(&scratch.path("t/cpu0"), |s| s[stream.len() - 70] ^= 1);
        assert!(count_events(&scratch).1.contains("is damaged"));
    }
}

#[test]
fn repair_gives_no_checksum_to_a_packet_that_it_cannot_verify() {
    let scratch = collect_sample();
    let offset = Header::SIZE + PACKET_SIZE;
    edit_file(&scratch.path("t/cpu0"), |stream| {
        stream.truncate(offset + Header::SIZE + 5 * 12 + 2);
    });
    assert_counted_and_repaired(&scratch, (74, 26), "cut off");
    let stream = fs::read(scratch.path("t/cpu0")).unwrap();
    let header = Header::decode(stream[offset..].first_chunk().unwrap(), ByteOrder::Little);
    assert_eq!(header.map(|h| (h.events, h.checksum)), Ok((5, 0)));
}

#[test]
fn a_missing_or_truncated_stream_is_reported_and_counted() {
    let scratch = collect_sample();
    fs::remove_file(scratch.path("t/cpu1")).unwrap();
    assert_counted_and_repaired(&scratch, (50, 50), "\"t/cpu1\" is missing");

    for (size, expected) in [(0, (50, 50)), (Header::SIZE + PACKET_SIZE, (69, 31))] {
        let scratch = collect_sample();
        edit_file(&scratch.path("t/cpu1"), |stream| stream.truncate(size));
        assert_counted_and_repaired(&scratch, expected, "is truncated");
    }
}

#[test]
fn a_missing_or_damaged_sidecar_file_is_reported_and_not_used() {
    type Damage = fn(&Path);
    let cases: [(Damage, &str); 5] = [
        (|d| fs::remove_dir_all(d).unwrap(), "manifest\" is missing"),
        (
            |d| fs::remove_file(d.join("threads")).unwrap(),
            "threads\" is missing",
        ),
        (
            |d| edit_file(&d.join("threads"), |lines| lines[14] ^= 1),
            "does not match its checksum",
        ),
        (
            |d| edit_file(&d.join("threads"), Vec::clear),
            "is truncated",
        ),
        (
            |d| {
                edit_file(&d.join("threads"), Vec::clear);
                fs::remove_file(d.join("symbols")).unwrap();
            },
            "symbols\" is missing",
        ),
    ];
    for (damage, expected_warning) in cases {
        let scratch = collect_sample();
        damage(&scratch.path("t/.evtrace"));
        for subcommand in ["stats t", "export t --format svg -o picture", "report t"] {
            let (output, warnings) = scratch.run(subcommand);
            assert!(warnings.contains(expected_warning), "{warnings}");
            assert!(!output.contains("rker") && !warnings.contains("repair"));
        }
        assert_eq!(count_events(&scratch).0, (100, 0));
        assert!(scratch.run("repair t").1.contains("cannot repair"));
        assert_eq!(scratch.babeltrace("t").0.lines().count(), 100);
    }
}

#[test]
fn a_flipped_bit_in_the_metadata_is_an_error() {
    let scratch = collect_sample();
    let path = scratch.path("t/metadata");
    let metadata = fs::read_to_string(&path).unwrap();
    let offset_start = metadata.find("\"seconds\"").unwrap();
    let offset_range = offset_start..offset_start + metadata[offset_start..].find('}').unwrap();
    // Readers take the clock's offset from the packets.
    for index in (0..metadata.len()).filter(|index| !offset_range.contains(index)) {
        let mut damaged = metadata.clone().into_bytes();
        damaged[index] ^= 1 << (index % 8);
        fs::write(&path, damaged).unwrap();
        let result = TraceSet::open(&[scratch.path("t")]);
        assert!(matches!(result, Err(Error::MetadataChecksum(_))), "{index}");
    }
    fs::write(&path, metadata.replace("test:number", "test:oumber")).unwrap();
    scratch.refuse("report t", "delete .evtrace/manifest");
    fs::remove_file(scratch.path("t/.evtrace/manifest")).unwrap();
    assert_eq!(count_events(&scratch).0, (100, 0));
}

#[test]
fn a_flipped_bit_in_the_manifest_costs_no_event() {
    let scratch = collect_sample();
    edit_file(&scratch.path("t/.evtrace/manifest"), |lines| lines[25] ^= 1);
    let (counts, warnings) = count_events(&scratch);
    assert_eq!(counts, (100, 0));
    assert!(warnings.contains("manifest\" is damaged"), "{warnings}");
}

#[test]
fn the_collector_drops_and_counts_a_packet_that_was_damaged_in_transit() {
    let mut input = wire(&numbered(&prelude(), 1, 50));
    let index = input.len() - (Frame::SIZE + Header::SIZE + 12 * 12) - 4;
    input[index] ^= 1;
    let (scratch, messages) = collect_trace(&input);
    assert!(messages.contains("dropped a packet of CPU 0"), "{messages}");
    let expected = Vec::from_iter((0..19).chain([-19]).chain(38..50));
    assert_eq!(numbers(&scratch.json("report t")), expected);
}

#[test]
fn collected_and_exported_traces_have_the_wall_clock_offset_of_their_packets() {
    let mut trace = numbered(&prelude(), 1, 5);
    let (actual, stale) = (EPOCH.to_string(), (EPOCH - 3600).to_string());
    trace.metadata = trace.metadata.replace(&actual, &stale);
    let input = wire(&trace);
    let scratch = Scratch::with(trace);
    scratch.run("export t --format ctf1.8 -o exported");
    // The second run continues a trace whose offset differs from the sender's.
    for _ in 0..2 {
        assert_eq!(collect(&scratch, "c", &input).0, Some(0));
    }
    for directory in ["c", "exported"] {
        let command = scratch.command("babeltrace2", &format!("--clock-seconds {directory}"));
        let output = crate::succeed(command).0;
        assert!(output.starts_with(&format!("[{actual}.0")), "{output}");
    }
}

#[test]
fn a_second_writer_is_refused_in_above_and_below_a_live_directory() {
    let scratch = Scratch::with(numbered(&prelude(), 1, 5));
    fs::create_dir(scratch.path("parent")).unwrap();
    numbered(&prelude(), 1, 5).save(&scratch.path("parent/c/old"));
    std::os::unix::fs::symlink("parent/c", scratch.path("c")).unwrap();
    let collector = Collector::start(&scratch, "0");
    for arguments in [
        "collect 0 -o parent",
        "collect 0 -o c/new/deeper",
        "export t --format ctf1.8 --force -o parent",
        "export t --format ctf1.8 --force -o parent/c",
        "export t --format ctf1.8 --force -o c/old",
        "export t --format svg -o c/picture",
        "repair parent",
        "repair c/old",
    ] {
        scratch.refuse(arguments, "another `evtrace collect` is writing to");
    }
    assert!(!scratch.path("c/new").exists());
    assert_eq!(scratch.json("report c/old").len(), 5);
    scratch.run("export t --format ctf1.8 -o parent/sibling");

    // SIGKILL leaves a stale lock file.
    drop(collector);
    scratch.run("export t --format ctf1.8 --force -o parent");
}
