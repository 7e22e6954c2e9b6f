// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Damaged and hostile input. `PROPTEST_CASES` makes the random tests run for longer.

use crate::{collect, in_memory, lines, number};
use evtrace_format::{
    ByteOrder::{self, Big, Little},
    packet::Header,
};
use evtrace_reader::{
    DamageLog, Error, Fault, Item, Metadata, MetadataError, Records, Trace, TraceSet,
    render::{Json, Text},
};
use evtrace_synth::{
    Builder,
    Value::Int,
    prelude,
    samples::{NUMBER, every_kind, numbered, task},
};
use proptest::{prelude::*, sample::Index};
use std::sync::LazyLock;

fn set_of(metadata: &Metadata, bytes: Vec<u8>) -> TraceSet {
    let trace = Trace::from_packets(metadata.clone(), bytes, "memory".as_ref());
    TraceSet::new(vec![trace]).unwrap()
}

/// Counts the events the way `repair` finds them.
fn count_by_packets(set: &TraceSet) -> usize {
    let (trace, mut bytes, mut count) = (&set.traces()[0], Vec::new(), 0);
    for stream in &trace.streams {
        let mut packets = stream.packets(&trace.metadata.prelude).unwrap();
        while let Some(packet) = packets.read(&mut DamageLog::default()).unwrap() {
            packets.load(&packet, &mut bytes).unwrap();
            count += Records::new(&trace.metadata, &packet, &bytes).count();
        }
    }
    count
}

fn event_number(item: Item<'_>) -> Option<i64> {
    number(item).filter(|_| matches!(item, Item::Event(_)))
}

/// No byte of these numbers is zero, so that none can be lost without a trace.
const VALUE: u64 = 0x0101_0101;

/// Returns a stream, where its packets end, and where its records end.
fn small_stream(order: ByteOrder) -> (Metadata, Vec<u8>, Vec<usize>, Vec<usize>) {
    let mut trace = Builder::new(&prelude(order), 1, 300);
    trace.declare(1, NUMBER);
    (0..20).for_each(|n| trace.event(0, 1000 + n, task(7), 1, &[Int(VALUE + n)]));
    let metadata = in_memory(&mut trace).metadata;
    let (mut packet_ends, mut record_ends) = (vec![0], Vec::new());
    for packet in &trace.cpus[0].packets {
        let start = *packet_ends.last().unwrap();
        packet_ends.push(start + packet.len());
        record_ends.extend(
            (start + Header::SIZE..=start + packet.len())
                .step_by(12)
                .skip(1),
        );
    }
    (
        metadata,
        trace.cpus[0].packets.concat(),
        packet_ends,
        record_ends,
    )
}

#[test]
fn a_stream_cut_or_zeroed_at_any_byte_keeps_every_whole_event() {
    for order in [Little, Big] {
        let (metadata, stream, packet_ends, record_ends) = small_stream(order);
        for cut in 0..=stream.len() {
            let whole = record_ends.iter().filter(|&&end| end <= cut).count();
            let expected: Vec<_> = (VALUE as i64..).take(whole).collect();
            let set = set_of(&metadata, stream[..cut].into());
            let (found, damage) = collect(&set, .., event_number);
            assert_eq!(found, expected, "cut at {cut}");
            assert_eq!(
                damage.count(),
                u64::from(!packet_ends.contains(&cut)),
                "cut at {cut}"
            );
            assert_eq!(count_by_packets(&set), whole);

            let mut padded = stream[..cut].to_vec();
            padded.resize(stream.len() + 5000, 0);
            let set = set_of(&metadata, padded);
            let (found, damage) = collect(&set, .., event_number);
            // Zeros within a packet's last record cannot be told from its values.
            let is_in_last = packet_ends
                .iter()
                .any(|&end| (end.saturating_sub(11)..end).contains(&cut));
            assert_eq!(found[..whole], expected, "zeros from {cut}");
            assert!(
                found.len() <= whole + usize::from(is_in_last),
                "zeros from {cut}"
            );
            assert!(
                damage
                    .first()
                    .iter()
                    .all(|d| matches!(d.fault, Fault::Cut | Fault::Zeros))
            );
            assert!(damage.count() > 0);
            assert_eq!(count_by_packets(&set), found.len());
        }
    }
}

#[test]
fn a_damaged_packet_costs_only_itself() {
    type Spoil = fn(&mut Vec<Vec<u8>>);
    let cases: [(Spoil, Fault, i64); 5] = [
        (
            |p| p[2][0] = 0,
            Fault::Header(evtrace_format::packet::Error::Magic),
            19,
        ),
        (|p| p[2][16] ^= 1, Fault::Foreign, 19),
        (|p| p[2][Header::SIZE + 12] = 9, Fault::UnknownEvent(9), 18),
        (|p| p[2][Header::SIZE + 15] ^= 0x40, Fault::Time, 18),
        (|p| p.insert(3, p[2].clone()), Fault::Order, 0),
    ];
    for (spoil, fault, missing) in cases {
        let folder = tempfile::tempdir().unwrap();
        let mut trace = numbered(&prelude(Little), 1, 100);
        spoil(&mut trace.cpus[0].packets);
        trace.save(folder.path());
        let loss = (missing > 0).then_some(-missing);
        let (found, damage) = collect(&TraceSet::open(&[folder.path()]).unwrap(), .., number);
        assert_eq!(
            found,
            Vec::from_iter((0..38 - missing).chain(loss).chain(38..100)),
            "{fault}"
        );
        assert_eq!((damage.count(), damage.first()[0].fault), (1, fault));
    }
}

#[test]
fn foreign_newer_and_cut_metadata_are_told_apart() {
    let ours = numbered(&prelude(Little), 1, 1).metadata;
    let newer = ours.replace(r#""evtrace":{"version":1}"#, r#""evtrace":{"version":2}"#);
    for (text, expected) in [
        ("/* CTF 1.8 */\n", MetadataError::Foreign),
        (
            "\x1e{\n\"type\": \"preamble\", \"version\": 2}\n",
            MetadataError::Foreign,
        ),
        (
            "\x1e{\"type\":\"preamble\",\"version\":2}\n",
            MetadataError::Foreign,
        ),
        (&newer, MetadataError::Version(2)),
        (&ours[..500], MetadataError::Incomplete),
        ("", MetadataError::Incomplete),
    ] {
        assert_eq!(Metadata::parse(text.as_bytes()).unwrap_err(), expected);
    }
    assert_eq!(
        Metadata::parse(&ours.as_bytes()[..ours.len() - 1])
            .unwrap()
            .classes()
            .count(),
        0
    );
    let twice = ours.clone() + &ours[ours.rfind('\x1e').unwrap()..];
    assert!(
        Metadata::parse(twice.as_bytes())
            .unwrap_err()
            .to_string()
            .contains("not free")
    );
    let empty = tempfile::tempdir().unwrap();
    assert!(matches!(
        TraceSet::open(&[empty.path()]),
        Err(Error::NoTrace(_))
    ));
}

/// Metadata, and the first packets of a stream.
static SAMPLE: LazyLock<(String, Metadata, Vec<u8>)> = LazyLock::new(|| {
    let mut cycles = prelude(Big);
    cycles.clock.cycles = true;
    let mut trace = every_kind(&cycles);
    let metadata = in_memory(&mut trace).metadata;
    (
        trace.metadata,
        metadata,
        trace.cpus[0].packets[..3].concat(),
    )
});

fn assert_sane(set: &TraceSet) {
    let (items, _) = collect(set, .., |item| {
        Some((item.time(), matches!(item, Item::Event(_))))
    });
    assert!(items.is_sorted_by_key(|item| item.0));
    assert_eq!(
        items.iter().filter(|item| item.1).count(),
        count_by_packets(set)
    );
    assert!(!lines(set, Text::new).concat().contains(char::is_control));
    for line in lines(set, Json::new) {
        line.parse::<serde_json::Value>().unwrap();
    }
}

proptest! {
    #[test]
    fn mutated_packets_are_read_safely(
        edits in prop::collection::vec((any::<Index>(), prop_oneof![Just(0), Just(255), any::<u8>()], 1..9usize), 1..6),
    ) {
        let mut bytes = SAMPLE.2.clone();
        for (place, byte, length) in edits {
            let start = place.index(bytes.len() - length);
            bytes[start..start + length].fill(byte);
        }
        assert_sane(&set_of(&SAMPLE.1, bytes));
    }

    #[test]
    fn mutated_metadata_is_refused_or_read_safely(
        place: Index,
        number in "0|1|8|16|63|64|65535|4294967295|18446744073709551615|-1|null|\"\"|\\[\\]",
        swap: (Index, u8),
        is_swap: bool,
    ) {
        let mut text = SAMPLE.0.clone().into_bytes();
        if is_swap {
            *swap.0.get_mut(&mut text) = swap.1;
        } else {
            let starts = (1..text.len()).filter(|&i| text[i].is_ascii_digit() && b":[,".contains(&text[i - 1]));
            let start = *place.get(&starts.collect::<Vec<_>>());
            let length = text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            text.splice(start..start + length, number.bytes());
        }
        match Metadata::parse(&text) {
            Ok(metadata) => assert_sane(&set_of(&metadata, SAMPLE.2.clone())),
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
        }
    }
}
