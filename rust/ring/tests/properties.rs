// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! One operation after another, so that every result can be foretold exactly.

mod common;

use common::{origin, random, steps::Rig, Op, Setup};
use evtrace_format::packet::{Cause, Header, MAX_SIZE};
use evtrace_ring::{Cursor, Geometry, Mode, RegionCursor};
use proptest::{collection::vec, prelude::*};

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_event_is_read_or_lost(
        (setup, rounds) in random::setup()
            .prop_flat_map(|setup| (Just(setup), vec(random::ops(setup.geometry, 60), 1..4)))
    ) {
        let rig = Rig::new(setup);
        for ops in &rounds {
            rig.run_all(ops);
            rig.finish();
        }
    }
}

fn rig(mode: Mode, size: usize, count: usize) -> std::rc::Rc<Rig> {
    Rig::new(Setup {
        mode,
        geometry: Geometry::new(size, count).unwrap(),
        origin: origin(0, 0),
    })
}

#[test]
fn each_pair_of_sizes() {
    let size = Geometry::MIN_SUBBUFFER;
    for first in 0..size - Header::SIZE {
        for second in 0..size - Header::SIZE {
            let rig = rig(Mode::Discard, size, 2);
            rig.run_all(&[Op::write(first, 1), Op::write(second, 1), Op::write(0, 1)]);
            rig.finish();
        }
    }
}

#[test]
fn the_largest_packet_and_the_most_packets() {
    for (size, count) in [
        (MAX_SIZE, 2),
        (Geometry::MIN_SUBBUFFER, Geometry::MAX_SUBBUFFERS),
    ] {
        let rig = rig(Mode::Overwrite, size, count);
        rig.run(Op::Write {
            size: Geometry::new(size, count).unwrap().max_body(),
            gap: 1,
            long_id: true,
            count: 1,
        });
        for _ in 0..count {
            rig.run_all(&[Op::Lose(Cause::Stopped), Op::Flush]);
        }
        rig.run_all(&[Op::Take, Op::Flush]);
        rig.finish();
    }
}

#[test]
fn bad_geometries_are_refused() {
    for (size, count) in [
        (0, 2),
        (Geometry::MIN_SUBBUFFER / 2, 2),
        (4097, 2),
        (MAX_SIZE * 2, 2),
        (4096, 0),
        (4096, 1),
        (4096, Geometry::MAX_SUBBUFFERS + 1),
        (4096, usize::MAX),
        (MAX_SIZE, 33),
    ] {
        assert!(Geometry::new(size, count).is_err(), "{count} of {size}");
    }
    assert!(Geometry::new(MAX_SIZE, 32).is_ok());
}

#[test]
fn a_cursor_copies_each_size_and_no_more() {
    let source: Vec<u8> = (0..2200).map(|i| (i % 251) as u8).collect();
    for size in 0..=source.len() {
        let start = 1 + size % 8;
        let mut expected = vec![0xFF; start + size + 64];
        expected[start..][..size].copy_from_slice(&source[..size]);
        for put in [RegionCursor::put, RegionCursor::put_small] {
            let mut bytes = vec![0xFF; expected.len()];
            // SAFETY: There are more than `size` bytes after `start`.
            unsafe {
                put(
                    &mut RegionCursor::new(bytes[start..].as_mut_ptr()),
                    &source[..size],
                )
            };
            assert_eq!(bytes, expected);
        }
    }
}
