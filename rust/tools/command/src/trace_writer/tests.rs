// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Writes synthetic packets as `record` and `snapshot` do, and reads them back.

use crate::{
    directory_lock::LockedDirectory,
    side::{Moment, SideFile},
    sink::{Folders, Sink},
    snapshot_writer::{SnapshotSize, SnapshotWriter},
    totals::Totals,
};
use anyhow::Result;
use evtrace_format::{
    ByteOrder,
    metadata::Prelude,
    packet::{Cause, Header},
};
use evtrace_reader::{Fault, Item, Metadata, ThreadHistory, TraceSet};
use evtrace_synth::{
    Builder, EPOCH,
    Value::Int,
    prelude,
    samples::{NUMBER, numbered, task},
};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

const ORDER: ByteOrder = ByteOrder::NATIVE;

type Packet = (Header, Vec<u8>);

/// Returns the packets of all CPUs of `trace`, in the order in which they end.
fn decode_packets(trace: &Builder<'_>) -> Vec<Packet> {
    let decode = |packet: &Vec<u8>| {
        let (header, records) = packet.split_first_chunk().unwrap();
        (Header::decode(header, ORDER).unwrap(), records.to_vec())
    };
    let mut packets = Vec::from_iter(trace.cpus.iter().flat_map(|cpu| &cpu.packets).map(decode));
    packets.sort_by_key(|(header, _)| header.end);
    packets
}

fn start_recording(directory: &Path, names: &[&str], limit: Option<u64>) -> Folders {
    let names = Vec::from_iter(names.iter().map(|name| name.to_string()));
    Folders::new(LockedDirectory::acquire(directory).unwrap(), &names, limit)
}

fn write_channel(sink: &mut Folders, channel: usize, metadata: &str, packets: &[Packet]) {
    sink.metadata(channel, metadata.as_bytes()).unwrap();
    for (header, records) in packets {
        sink.packet(channel, header, records).unwrap();
    }
}

fn finish_recording(sink: Folders) {
    Box::new(sink).finish(Totals::default()).unwrap();
}

fn write_snapshot(directory: &Path, metadata: &str, packets: &[Packet]) {
    let sidecars = [(ThreadHistory::FILE, b"100 0 9 name\n".to_vec())];
    let mut writer = SnapshotWriter::create(directory, metadata.as_bytes()).unwrap();
    let mut size = SnapshotSize::default();
    for (header, records) in packets {
        writer.append_packet(header, records).unwrap();
        size.add_packet(header);
    }
    writer.finish(&sidecars).unwrap();
    let bound = size.compute_total(metadata.as_bytes(), &sidecars);
    assert!(crate::quota::measure(directory).unwrap() <= bound);
}

#[derive(Debug, Default, PartialEq)]
struct Summary {
    event_count: u64,
    lost_count: u64,
    damage: Vec<(PathBuf, Fault)>,
}

fn read_summary(directory: &Path) -> Summary {
    let set = TraceSet::open(&[directory]).unwrap();
    let (mut items, mut summary) = (set.events(..), Summary::default());
    while let Some(item) = items.read().unwrap() {
        match item {
            Item::Event(_) => summary.event_count += 1,
            Item::Loss(loss) => summary.lost_count += loss.lost.total(),
        }
    }
    let cases = items.damage().first().iter();
    summary.damage = cases.map(|case| (case.path.clone(), case.fault)).collect();
    summary
}

/// Returns the lines that babeltrace2 prints, and the number of events that it reports as lost.
fn run_babeltrace(directory: &Path) -> (Vec<String>, u64) {
    let mut command = Command::new("babeltrace2");
    let output = command.arg("--clock-seconds").arg(directory).output();
    let output = output.expect("babeltrace2 is on the path; see scripts/toolchain");
    let [events, warnings] = [output.stdout, output.stderr].map(|s| String::from_utf8(s).unwrap());
    assert!(output.status.success(), "{warnings}");
    let parse_count = |line: &str| line.split(' ').nth(3).unwrap().parse::<u64>().unwrap();
    let losses = warnings.lines().filter(|line| line.contains(" event"));
    let lost_count = losses.map(parse_count).sum();
    (events.lines().map(Into::into).collect(), lost_count)
}

fn list_chunks(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|e| e.unwrap().path());
    let mut chunks = Vec::from_iter(paths.filter(|path| path.is_dir()));
    chunks.sort();
    chunks
}

/// Returns a trace with losses in which, as in the kernel, a packet ends when the next one begins.
fn make_lossy_trace(event_count: u64) -> (String, Vec<Packet>) {
    let mut trace = Builder::new(&prelude(ORDER), 1, 4096);
    trace.declare(1, NUMBER);
    for n in 1..=event_count {
        trace.event(0, 1000 * n, task(1), 1, &[Int(n)]);
        if n % 500 == 0 {
            trace.cpus[0].lose(1000 * n, Cause::Full, 7);
        }
    }
    trace.flush();
    let mut packets = decode_packets(&trace);
    for index in 1..packets.len() {
        packets[index - 1].0.end = packets[index].0.begin;
    }
    (trace.metadata, packets)
}

#[test]
fn babeltrace_reads_all_chunks_of_a_recording_with_losses() {
    let (root, limit) = (tempfile::tempdir().unwrap(), 400 << 10);
    let (metadata, packets) = make_lossy_trace(30_000);
    let mut sink = start_recording(root.path(), &["one"], Some(limit));
    write_channel(&mut sink, 0, &metadata, &packets);
    assert!(crate::quota::measure(root.path()).unwrap() <= limit);
    assert_eq!(read_summary(root.path()).damage, []);
    finish_recording(sink);

    let chunks = list_chunks(root.path());
    assert!(chunks.len() > 4 && !chunks[0].ends_with("000001"));
    let summary = read_summary(root.path());
    assert!(summary.event_count > 10_000 && summary.lost_count > 0 && summary.damage.is_empty());
    let (lines, lost_count) = run_babeltrace(root.path());
    assert_eq!(lines.len() as u64, summary.event_count);
    assert_eq!(lost_count, summary.lost_count);
    assert_eq!(read_summary(&chunks[1]).damage, []);
}

#[test]
fn babeltrace_reads_overlapping_snapshots() {
    let root = tempfile::tempdir().unwrap();
    for (name, event_count) in [("a", 700), ("b", 1200)] {
        let (metadata, packets) = make_lossy_trace(event_count);
        write_snapshot(&root.path().join(name), &metadata, &packets);
    }
    assert_eq!(run_babeltrace(root.path()).0.len(), 700 + 1200);
    assert_eq!(read_summary(root.path()).event_count, 1200);
}

#[test]
fn a_missing_chunk_is_reported_at_any_position() {
    let root = tempfile::tempdir().unwrap();
    let trace = numbered(&prelude(ORDER), 2, 3000);
    let mut sink = start_recording(root.path(), &["one"], Some(400 << 10));
    write_channel(&mut sink, 0, &trace.metadata, &decode_packets(&trace));
    finish_recording(sink);

    let (chunks, hidden) = (list_chunks(root.path()), root.path().join(".hidden"));
    assert!(chunks.len() > 2);
    for (index, chunk) in chunks.iter().enumerate() {
        let missing_count = read_summary(chunk).event_count;
        let is_in_middle = (1..chunks.len() - 1).contains(&index);
        fs::rename(chunk, &hidden).unwrap();
        let expected = Summary {
            event_count: 3000 - missing_count,
            lost_count: u64::from(is_in_middle) * missing_count,
            damage: vec![(chunk.clone(), Fault::Missing)],
        };
        assert_eq!(read_summary(root.path()), expected);
        fs::rename(&hidden, chunk).unwrap();
    }

    let metadata_path = chunks[1].join("metadata");
    fs::remove_file(&metadata_path).unwrap();
    let damage = read_summary(root.path()).damage;
    assert!(damage.contains(&(metadata_path, Fault::Missing)));
}

#[test]
fn a_missing_channel_is_reported_even_if_the_writer_was_killed() {
    for limit in [None, Some(1 << 20)] {
        let root = tempfile::tempdir().unwrap();
        let mut sink = start_recording(root.path(), &["one", "two"], limit);
        for channel in 0..2 {
            let mut prelude = prelude(ORDER);
            prelude.channel = channel as u64;
            let trace = numbered(&prelude, 1, 50);
            write_channel(&mut sink, channel, &trace.metadata, &decode_packets(&trace));
            sink.caught_up().unwrap();
            assert_eq!(read_summary(root.path()).damage, []);
        }
        drop(sink);
        let missing = root.path().join("two");
        fs::remove_dir_all(&missing).unwrap();
        let damage = read_summary(root.path()).damage;
        assert_eq!(damage, [(missing, Fault::Missing)]);
        assert_eq!(read_summary(&root.path().join("one")).damage, []);
    }
}

#[test]
fn a_recording_fails_if_its_directory_is_deleted() {
    let root = tempfile::tempdir().unwrap();
    let (trace, directory) = (numbered(&prelude(ORDER), 1, 50), root.path().join("trace"));
    let mut sink = start_recording(&directory, &["one"], None);
    write_channel(&mut sink, 0, &trace.metadata, &decode_packets(&trace));
    fs::remove_dir_all(directory).unwrap();
    let error = Box::new(sink).finish(Totals::default()).unwrap_err();
    assert!(error.to_string().contains("was deleted"), "{error}");
}

/// The first packet has the offset of the metadata, and the others are an hour later.
#[test]
fn the_clock_class_has_the_offset_of_the_latest_packet() {
    const COUNTER_LAG_SECONDS: i64 = 5;

    for (cycles, step_seconds) in [(false, 3600), (false, -EPOCH + 9), (true, 3600)] {
        let root = tempfile::tempdir().unwrap();
        let mut prelude: Prelude<'_> = prelude(ORDER);
        prelude.clock.cycles = cycles;
        let trace = numbered(&prelude, 2, 100);
        let mut packets = decode_packets(&trace);
        for (header, _) in &mut packets[3..] {
            header.wall_offset += step_seconds * 1_000_000_000 + 250_000_000;
            header.closed.monotonic += COUNTER_LAG_SECONDS as u64 * 1_000_000_000;
        }
        let expected = EPOCH + step_seconds + i64::from(cycles) * COUNTER_LAG_SECONDS;

        // A snapshot has one CPU after the other, so the last packet need not be the latest.
        let old_packet = packets
            .iter()
            .rposition(|(h, _)| h.stream.cpu == 0)
            .unwrap();
        packets[old_packet].0.wall_offset = EPOCH * 1_000_000_000;
        packets.sort_by_key(|(header, _)| std::cmp::Reverse(header.stream.cpu));
        write_snapshot(root.path(), &trace.metadata, &packets);

        let metadata = Metadata::parse(&fs::read(root.path().join("metadata")).unwrap()).unwrap();
        assert_eq!(metadata.prelude.clock.offset_seconds, expected);
        let last_line = run_babeltrace(root.path()).0.pop().unwrap();
        let expected_time = format!("[{expected}.250100000]");
        assert!(last_line.starts_with(&expected_time), "{last_line}");
        assert_eq!(read_summary(root.path()).damage, []);
    }
}

/// Gives one line at the start, too many at the first tick, and one at the end.
struct OverflowingNames;

impl SideFile for OverflowingNames {
    fn name(&self) -> &'static str {
        ThreadHistory::FILE
    }

    fn news(&mut self, moment: Moment) -> Result<Vec<u8>> {
        Ok(match moment {
            Moment::Start => b"100 0 9 first\n".to_vec(),
            Moment::Tick => b"100 0 50000 dropped\n".repeat(10_000),
            Moment::End => b"100 0 99999 last\n".to_vec(),
            _ => Vec::new(),
        })
    }
}

#[test]
fn names_that_exceed_the_size_limit_are_marked_as_lost() {
    let root = tempfile::tempdir().unwrap();
    let trace = numbered(&prelude(ORDER), 1, 50);
    let sink = start_recording(root.path(), &["one"], Some(400 << 10));
    let mut sink = sink.with_side_files(vec![vec![Box::new(OverflowingNames)]]);
    write_channel(&mut sink, 0, &trace.metadata, &decode_packets(&trace));
    sink.caught_up().unwrap();
    finish_recording(sink);

    let path = root.path().join("000001/.evtrace/threads");
    let expected = "100 0 9 first\nlost 0 18446744073709551615\n";
    assert_eq!(fs::read_to_string(&path).unwrap(), expected);
    let damage = read_summary(root.path()).damage;
    assert_eq!(damage, [(path, Fault::Incomplete)]);
}
