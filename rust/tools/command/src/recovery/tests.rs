// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Reads `version1.gz`, as it is and with damage, and `version2.gz`. Both must stay readable.
//!
//! Each is the area that `selftests/full/crash-damage.sh` makes: CPU 0 has gone round its buffer, and
//! CPU 1 has panicked in an NMI in the middle of an event.

use super::Recovered;
use evtrace_format::{ByteOrder, packet::Header};
use evtrace_reader::{Item, Trace, TraceSet};
use evtrace_ring::{
    Slot, State,
    area::{BLOCK, Layout, scan},
};
use proptest::{collection::vec, prelude::*, sample::Index};
use std::{collections::BTreeSet, ops::Range, path::Path, process::Command, sync::LazyLock};

fn read_sample(version: u64) -> Vec<u8> {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/src/recovery");
    let path = format!("{directory}/version{version}.gz");
    let output = Command::new("gzip").args(["-dc", &path]).output().unwrap();
    assert!(output.status.success());
    output.stdout
}

static SAMPLE: LazyLock<Vec<u8>> = LazyLock::new(|| read_sample(1));

static INTACT: LazyLock<Read> = LazyLock::new(|| read(&SAMPLE).unwrap());

/// What a reader makes of a recovered trace.
struct Read {
    /// The CPU, time, name and numbers of each event.
    events: BTreeSet<(u32, u64, String, Vec<u64>)>,
    lost: u64,
    trace: Recovered,
}

fn read(region: &[u8]) -> Option<Read> {
    let trace = Recovered::new(region, scan(region).next()?).ok()?;
    let mut bytes = Vec::new();
    for (header, records) in trace.streams.values().flat_map(|stream| stream.packets()) {
        bytes.extend(header.encode(ByteOrder::Little));
        bytes.extend(records);
    }
    let packets = Trace::from_packets(trace.metadata.clone(), bytes, Path::new("sample"));
    let traces = TraceSet::new(vec![packets]).unwrap();
    let (mut items, mut events, mut lost) = (traces.events(..), BTreeSet::new(), 0u64);
    while let Some(item) = items.read().unwrap() {
        match item {
            Item::Loss(loss) => lost = lost.wrapping_add(loss.lost.total()),
            Item::Event(event) => {
                let fields = ["reason", "level", "sequence", "in_module", "in_kernel"];
                let fields = fields.iter().filter_map(|name| event.class.field(name));
                let numbers = fields.map(|field| event.integer(field)).collect();
                events.insert((event.cpu, event.time, event.class.name.clone(), numbers));
            }
        }
    }
    assert_eq!(items.damage().first(), [], "the trace is not sound");
    Some(Read {
        events,
        lost,
        trace,
    })
}

fn layout() -> Layout {
    INTACT.trace.found.label.layout.unwrap()
}

/// The bytes that are not zero in `range`, every `stride`th.
fn used(range: Range<usize>, stride: usize) -> impl Iterator<Item = usize> {
    range.filter(|at| SAMPLE[*at] != 0).step_by(stride)
}

fn flipped(at: usize) -> Read {
    let mut region = SAMPLE.clone();
    region[at] ^= 1 << (at % 7);
    read(&region).unwrap()
}

#[test]
fn version_1_is_read() {
    let Read { events, trace, .. } = &*INTACT;
    assert_eq!(trace.damage, [""; 0]);
    let sequences = |cpu, level| {
        let steps = events.iter().filter(|e| e.0 == cpu && e.2 == "crash:step");
        let mut numbers = Vec::from_iter(steps.filter(|e| e.3[0] == level).map(|e| e.3[1]));
        numbers.sort();
        numbers
    };
    assert_eq!(sequences(0, 0), Vec::from_iter(980..2000));
    assert_eq!(sequences(1, 3), Vec::from_iter(0..500));
    assert_eq!((events.len(), INTACT.lost), (1531, 981));
    let last = events.last().unwrap();
    assert_eq!((&last.2[..], &last.3[..]), ("evtrace:crash", &[3][..]));
    assert_eq!(
        trace.endings,
        ["panic on CPU 1 at 155.874137428: in an NMI, as the test asks"]
    );
    assert!(
        trace
            .report
            .starts_with(b"Kernel panic - not syncing: in an NMI")
    );
    assert!(String::from_utf8_lossy(&trace.images).contains(" evtrace_test_crash\n"));
}

#[test]
fn version_2_has_thread_names_and_damage_removes_only_one() {
    let mut region = read_sample(2);
    let intact = read(&region).unwrap();
    assert_eq!(intact.trace.damage, [""; 0]);
    assert_eq!((intact.events.len(), intact.lost), (1532, 980));
    let names = String::from_utf8(intact.trace.thread_names).unwrap();
    let last_line = "160 115835390775 18446744073709551615 tee\n";
    let expected_end = format!("160 114972156636 115835390775 taskset\n{last_line}");
    assert!(names.starts_with("lost 0 18446744073709551615\n1 ") && names.ends_with(&expected_end));

    let from = 115_835_390_775u64.to_le_bytes();
    let is_entry = |bytes: &[u8]| bytes.starts_with(&from) && bytes.ends_with(b"tee");
    let offset = region.windows(19).position(is_entry).unwrap();
    region[offset + 16] ^= 1;
    let damaged_names = read(&region).unwrap().trace.thread_names;
    assert_eq!(damaged_names, names.replace(last_line, "").as_bytes());
}

#[test]
fn a_flipped_bit_in_the_description_costs_nothing() {
    let (end, size) = (Layout::end_size(&layout().notes), SAMPLE.len());
    // A note that has become shorter leaves bytes behind that mean nothing.
    let mut reported = 0;
    for at in used(0..end, 97).chain(used(size - end..size, 97)) {
        let read = flipped(at);
        assert_eq!(read.events, INTACT.events, "at {at}");
        assert_eq!(read.trace.images, INTACT.trace.images);
        reported += read.trace.damage.len();
    }
    assert!(reported > 50);
}

#[test]
fn a_flipped_bit_in_a_finished_packet_costs_that_packet_and_is_reported() {
    let (layout, size) = (layout(), layout().geometry.subbuffer_size());
    for slot in 0..layout.geometry.subbuffers() {
        let start = layout.buffer(0) + layout.packets + slot * size;
        let header = SAMPLE[start..].first_chunk().unwrap();
        let header = Header::decode(header, ByteOrder::Little).unwrap();
        let records = (start + Header::SIZE..start + header.size as usize).step_by(1999);
        for at in (start..start + Header::SIZE).step_by(7).chain(records) {
            let read = flipped(at);
            assert!(read.events.is_subset(&INTACT.events));
            let missing = INTACT.events.len() - read.events.len();
            assert_eq!(missing, header.events as usize, "at {at}");
            assert_eq!(read.lost - INTACT.lost, missing as u64);
            let report = format!(
                "CPU 0: packet {} is damaged, and is left out",
                header.sequence
            );
            assert_eq!(read.trace.damage, [report]);
        }
    }
}

#[test]
fn a_flipped_bit_in_the_state_of_a_sealed_buffer_costs_a_packet_at_most() {
    let layout = layout();
    let (state, slots) = (
        layout.buffer(0) + layout.state,
        layout.buffer(0) + layout.slots,
    );
    let slots = slots..slots + layout.geometry.slots() * size_of::<Slot<u64>>();
    for at in (state..state + size_of::<State<u64>>())
        .chain(slots)
        .step_by(3)
    {
        let read = flipped(at);
        assert!(read.events.is_subset(&INTACT.events), "at {at}");
        let missing = INTACT.events.len() - read.events.len();
        assert!(missing < 600, "at {at}");
        assert!(missing == 0 || !read.trace.damage.is_empty(), "at {at}");
    }
}

#[test]
fn a_wiped_buffer_is_reported() {
    let (layout, mut region) = (layout(), SAMPLE.clone());
    region[layout.buffer(0)..layout.buffer(1)].fill(0);
    let read = read(&region).unwrap();
    assert!(
        read.events
            .iter()
            .eq(INTACT.events.iter().filter(|event| event.0 == 1))
    );
    assert_eq!(
        read.trace.damage,
        ["CPU 0: the buffer has been wiped, and all its events are missing"]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn random_bytes_are_no_trace(bytes in vec(any::<u8>(), 0..3 * BLOCK), label in 0..256usize) {
        prop_assert!(scan(&[&SAMPLE[..label.min(248)], &bytes].concat()).next().is_none());
    }

    /// Whatever is recovered is a sound trace, which `read` checks.
    #[test]
    fn no_damage_is_fatal(
        changes in vec((0..2usize, 0..4, any::<Index>(), any::<u64>(), 0..64u32, 1..=8usize), 1..12),
        cut in prop::option::weighted(0.1, any::<Index>()),
    ) {
        let (layout, mut region) = (layout(), SAMPLE.clone());
        let size = layout.geometry.subbuffer_size();
        for (buffer, part, index, value, shift, count) in changes {
            let at = layout.buffer(buffer) + match part {
                0 => layout.state + index.index(size_of::<State<u64>>()),
                1 => layout.slots + index.index(layout.geometry.slots() * size_of::<Slot<u64>>()),
                2 => layout.packets + index.index(3) * size + index.index(300),
                _ => layout.packets + index.index(layout.geometry.memory_size()),
            };
            ByteOrder::Little.write(value >> shift, &mut region[at..][..count]);
        }
        if let Some(cut) = cut {
            region.truncate(cut.index(region.len()));
        }
        prop_assert_eq!(read(&region).is_some(), cut.is_none());
    }
}
