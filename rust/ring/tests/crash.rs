// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Stops the machine at every step of every operation, and looks at what the ring has left.

mod common;

use common::{
    origin, random,
    remains::intact,
    steps::{interrupt, Rig},
    Op, Setup, LARGE, LOSE, MAX_BODY, SIZE, SMALL,
};
use evtrace_ring::{Geometry, Mode, Word};
use proptest::{collection::vec, prelude::*};
use std::{rc::Rc, sync::atomic::Ordering::Relaxed};

const LAP: Op = Op::burst(MAX_BODY, 1, 3);
const SEVERAL: Op = Op::burst(5, 1, 5);

const STATES: &[&[Op]] = &[
    &[],
    &[SMALL],
    &[SMALL, LOSE, Op::Flush],
    &[LARGE, LARGE, Op::Checksums, Op::Take],
    &[LAP, LAP, Op::Checksums, SMALL],
];

/// A lasting ring that has had `packets` packets.
fn lasting(packets: u64) -> Rc<Rig> {
    let rig = Rig::new(Setup {
        mode: Mode::Overwrite,
        geometry: Geometry::new(SIZE, 3).unwrap(),
        origin: origin(packets, 100),
    });
    rig.make_lasting();
    rig
}

fn run(before: &[Op], outer: Op, plan: &[(usize, Op)]) -> usize {
    let rig = lasting(u64::MAX - 2);
    rig.run_all(before);
    let steps = interrupt(&rig, &[outer], plan);
    rig.run(Op::Crash { all: true });
    rig.finish();
    steps
}

#[test]
fn a_crash_at_any_step_leaves_every_finished_event() {
    let crash = Op::Crash { all: true };
    for before in STATES {
        for outer in [SMALL, LARGE, LOSE, Op::Flush, Op::Take, Op::Checksums] {
            for first in 0..run(before, outer, &[]) {
                run(before, outer, &[(first, crash)]);
                for inner in [SMALL, SEVERAL] {
                    let steps = run(before, outer, &[(first, inner)]);
                    // An odd stride meets each step of the inner writer's repeated events.
                    let stride = if inner == SEVERAL { 3 } else { 1 };
                    for second in (first + 1..steps).step_by(stride) {
                        run(before, outer, &[(first, inner), (second, crash)]);
                    }
                }
            }
        }
    }
}

/// Where `unread` and its check lie among the words of the state.
const UNREAD: [usize; 2] = [10, 11];

fn words(rig: &Rig) -> Vec<u64> {
    let mut words = Vec::new();
    rig.ring().state().map(|w| words.push(w.load(Relaxed)));
    words
}

fn set_word(rig: &Rig, index: usize, value: u64) {
    let mut indices = 0..;
    rig.ring().state().map(|word| {
        if indices.next() == Some(index) {
            word.store(value, Relaxed);
        }
    });
}

#[test]
fn packets_stay_unread_however_many_came_before() {
    let new = words(&lasting(0));
    assert_eq!(new[UNREAD[0]], 1);
    for packets in [1 << 30, 1 << 31, 3 << 30, 1 << 32, (1 << 62) - 9] {
        let rig = lasting(packets);
        rig.run_all(&[LAP, Op::Flush]);
        for index in UNREAD {
            set_word(&rig, index, new[index]);
        }
        assert!(rig.ring().remains().is_sound());
        assert_eq!(intact(rig.ring()), 3, "after {packets} packets");
    }
}

#[test]
fn damage_makes_no_packet_seem_read() {
    let rig = lasting(0);
    rig.run_all(&[LAP, Op::Flush, Op::Take]);
    assert_eq!(intact(rig.ring()), 2);
    let unread = words(&rig)[UNREAD[0]];
    for bit in 0..64 {
        set_word(&rig, UNREAD[0], unread ^ (1 << bit));
        assert!(!rig.ring().remains().is_sound());
        assert!(intact(rig.ring()) >= 2);
    }
}

/// Interrupts that mostly nest, of which every other one is a look at the remains.
fn plan(geometry: Geometry) -> impl Strategy<Value = Vec<(usize, Op)>> {
    let op = prop_oneof![
        6 => Just(Op::Crash { all: false }),
        4 => random::writer(geometry),
        1 => random::reader(),
        1 => Just(Op::Checksums),
    ];
    vec((1..25usize, op), 1..40).prop_map(|waits| {
        let at = |step: &mut usize, (wait, op)| {
            *step += wait;
            Some((*step, op))
        };
        waits.into_iter().scan(0, at).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn deep_nesting_leaves_nothing_torn(
        (setup, ops, plan) in random::setup().prop_flat_map(|setup| {
            (Just(setup), random::ops(setup.geometry, 20), plan(setup.geometry))
        })
    ) {
        let rig = Rig::new(setup);
        rig.make_lasting();
        interrupt(&rig, &ops, &plan);
        rig.finish();
    }
}
