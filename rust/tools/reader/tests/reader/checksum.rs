// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Packets with checksums, without a manifest.

use crate::{collect, in_memory, number};
use evtrace_format::{
    ByteOrder::{Big, Little},
    packet::Header,
    schema::{Field, Kind, Shape},
};
use evtrace_reader::{Crc, Fault, Item, Metadata, Trace, TraceSet};
use evtrace_synth::{
    Builder,
    Value::{Bytes, Int},
    field, prelude,
    samples::{numbered, task},
    schema,
};

fn open_stream(metadata: &Metadata, stream: Vec<u8>) -> TraceSet {
    let trace = Trace::from_packets(metadata.clone(), stream, "memory".as_ref());
    TraceSet::new(vec![trace]).unwrap()
}

#[test]
fn the_checksum_is_the_crc32c_of_the_packet_with_a_zero_checksum() {
    assert_eq!(Crc::compute(b"123456789"), 0xe306_9283);
    let mut trace = numbered(&prelude(Little), 1, 10);
    let expected = Crc::compute(&trace.cpus[0].packets[1]);
    trace.add_checksums();
    assert_eq!(trace.cpus[0].packets[1][32..36], expected.to_le_bytes());
}

/// The stream has an empty packet, and then three packets of 19 events.
#[test]
fn any_flipped_bit_costs_exactly_its_packet() {
    for order in [Little, Big] {
        let mut trace = numbered(&prelude(order), 1, 57);
        trace.add_checksums();
        let metadata = in_memory(&mut trace).metadata;
        let packets = &trace.cpus[0].packets;
        let get_value = |item: Item<'_>| match &item {
            Item::Event(event) => Some((event.time, event.context(), number(item))),
            Item::Loss(_) => Some((0, None, number(item))),
        };
        let intact = collect(&open_stream(&metadata, packets.concat()), .., get_value).0;

        for (index, packet) in packets.iter().enumerate() {
            let mut expected = intact.clone();
            if index > 0 {
                expected.splice(19 * (index - 1)..19 * index, [(0, None, Some(-19))]);
            }
            for bit in 0..8 * packet.len() {
                let mut damaged = packets.clone();
                damaged[index][bit / 8] ^= 1 << (bit % 8);
                let set = open_stream(&metadata, damaged.concat());
                let (actual, damage) = collect(&set, .., get_value);
                let case = format!("{order:?}, packet {index}, bit {bit}");
                assert!(damage.count() > 0, "{case}");
                // Only the manifest can count the events of a last packet with a damaged header.
                match index == 3 && bit / 8 < Header::SIZE {
                    true => {
                        assert_eq!(actual[..38], expected[..38], "{case}");
                        assert!(actual[38..].iter().all(|item| item.0 == 0), "{case}");
                    }
                    false => assert_eq!(actual, expected, "{case}"),
                }
            }
        }
    }
}

#[test]
fn a_flipped_bit_in_a_header_does_not_change_what_a_time_range_selects() {
    let mut trace = numbered(&prelude(Little), 1, 76);
    trace.add_checksums();
    let metadata = in_memory(&mut trace).metadata;
    let packets = &trace.cpus[0].packets;
    // The range starts at event 44, in packet 3.
    for (index, expected) in [
        (1, Vec::from_iter(44..76)),
        (2, Vec::from_iter(44..76)),
        (3, Vec::from_iter(57..76)),
    ] {
        for bit in 0..8 * Header::SIZE {
            let mut damaged = packets.clone();
            damaged[index][bit / 8] ^= 1 << (bit % 8);
            let set = open_stream(&metadata, damaged.concat());
            let (actual, damage) = collect(&set, 45_000.., number);
            let (events, losses): (Vec<_>, Vec<_>) = actual.into_iter().partition(|n| *n >= 0);
            assert_eq!(events, expected, "packet {index}, bit {bit}");
            assert_eq!(losses, [-19][..usize::from(index == 3)], "bit {bit}");
            assert!(index != 3 || damage.count() > 0, "bit {bit}");
        }
    }
}

#[test]
fn zeros_from_a_power_cut_are_never_read_as_values() {
    let mut trace = numbered(&prelude(Big), 1, 38);
    trace.add_checksums();
    let metadata = in_memory(&mut trace).metadata;
    let mut stream = trace.cpus[0].packets.concat();
    *stream.last_mut().unwrap() = 0;
    let (actual, _) = collect(&open_stream(&metadata, stream.clone()), .., number);
    assert_eq!(actual, Vec::from_iter((0..19).chain([-19])));

    stream.resize(stream.len() + 100, 0);
    let (actual, _) = collect(&open_stream(&metadata, stream), .., number);
    assert_eq!(actual, Vec::from_iter((0..37).chain([-1])));
}

#[test]
fn a_packet_that_is_too_large_to_buffer_is_verified() {
    const FIELDS: &[Field<'_>] = &[
        field("n", Kind::Unsigned, 4, Shape::Scalar),
        field("data", Kind::Bytes, 1, Shape::Slice),
    ];
    let mut trace = Builder::new(&prelude(Little), 1, 40 << 20);
    trace.declare(1, schema("test:blob", FIELDS));
    let data = vec![7; 1 << 20];
    (0..33).for_each(|n| trace.event(0, 1000 + n, task(1), 1, &[Int(n), Bytes(&data)]));
    trace.flush();
    trace.add_checksums();
    let metadata = in_memory(&mut trace).metadata;
    let mut stream = trace.cpus[0].packets.concat();
    let (actual, damage) = collect(&open_stream(&metadata, stream.clone()), .., number);
    assert_eq!((actual, damage.count()), (Vec::from_iter(0..33), 0));

    stream[33 << 20] ^= 1;
    let (actual, damage) = collect(&open_stream(&metadata, stream), .., number);
    assert_eq!(actual, [-33]);
    assert_eq!(damage.first()[0].fault, Fault::Checksum);
}
