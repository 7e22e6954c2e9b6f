// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Interrupts at every step of every operation, which loom does not model.

mod common;

use common::{
    origin, random,
    steps::{interrupt, Rig},
    Op, Setup, LARGE, LOSE, MAX_BODY, SIZE, SMALL,
};
use evtrace_format::record::LONG_GAP;
use evtrace_ring::{Geometry, Mode};
use proptest::{collection::vec, prelude::*};

const LAP: Op = Op::burst(MAX_BODY, 1, 3);
const LATE: Op = Op::write(1, LONG_GAP as i64);
const EARLY: Op = Op::write(1, -2);
const OVERSIZE: Op = Op::write(SIZE, 1);
const CLEAR: Op = Op::Clear(9);

const WRITERS: &[Op] = &[SMALL, LARGE, LAP, LATE, EARLY, OVERSIZE, LOSE, Op::Flush];
const READERS: &[Op] = &[
    Op::Take,
    Op::CatchUp,
    Op::Split,
    CLEAR,
    Op::Snapshot,
    Op::Stats,
];

/// The ways to each kind of state: new, open, closed and full, with and without losses to report.
const STATES: &[&[Op]] = &[
    &[],
    &[LOSE],
    &[SMALL],
    &[SMALL, LOSE],
    &[SMALL, LOSE, Op::Split],
    &[SMALL, Op::Flush],
    &[SMALL, Op::Flush, CLEAR, LOSE],
    &[LARGE, LARGE, Op::Take],
    &[LARGE, Op::Flush, SMALL],
    &[LAP, Op::Flush],
    &[LAP, LAP, LOSE],
];

/// An operation to interrupt, and the ring that it finds.
#[derive(Debug)]
struct Case<'a> {
    mode: Mode,
    subbuffers: usize,
    before: &'a [Op],
    outer: Op,
}

/// Names the case in which a check fails.
struct Blame<'a>(&'a Case<'a>, &'a [(usize, Op)]);

impl Drop for Blame<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{:?}, interrupted by {:?}", self.0, self.1);
        }
    }
}

impl Case<'_> {
    /// Runs the case with `plan`, and returns the number of steps.
    fn run(&self, plan: &[(usize, Op)]) -> usize {
        let _blame = Blame(self, plan);
        let rig = Rig::new(Setup {
            mode: self.mode,
            geometry: Geometry::new(SIZE, self.subbuffers).unwrap(),
            origin: origin(u64::MAX - 2, 100),
        });
        rig.run_all(self.before);
        let steps = interrupt(&rig, &[self.outer], plan);
        // This shows whether the time that the fast path goes by was left right.
        rig.run(Op::write(0, -1));
        rig.finish();
        steps
    }

    /// Adds to `plan`, for each of `levels` in turn, each of its operations at each later step.
    fn explore(&self, plan: &mut Vec<(usize, Op)>, levels: &[&[Op]]) -> usize {
        let steps = self.run(plan);
        let mut runs = 1;
        if let Some((ops, deeper)) = levels.split_first() {
            for step in plan.last().map_or(0, |last| last.0 + 1)..steps {
                for op in *ops {
                    plan.push((step, *op));
                    runs += self.explore(plan, deeper);
                    plan.pop();
                }
            }
        }
        runs
    }
}

fn explore(subbuffers: usize, states: &[&[Op]], outers: &[Op], levels: &[&[Op]]) {
    let mut runs = 0;
    for mode in [Mode::Discard, Mode::Overwrite] {
        for &before in states {
            for &outer in outers {
                let case = Case {
                    mode,
                    subbuffers,
                    before,
                    outer,
                };
                let count = case.explore(&mut Vec::new(), levels);
                assert!(count > 1, "{case:?} is never interrupted");
                runs += count;
            }
        }
    }
    println!("{runs} interleavings");
}

#[test]
fn anything_interrupts_a_writer() {
    for subbuffers in [2, 3] {
        explore(subbuffers, STATES, WRITERS, &[&[WRITERS, READERS].concat()]);
    }
}

#[test]
fn writers_interrupt_the_reader() {
    explore(3, STATES, READERS, &[WRITERS]);
    explore(2, STATES, READERS, &[WRITERS, &[SMALL, LARGE, Op::Flush]]);
}

/// The second interrupt comes either within the first or after it.
#[test]
fn two_interrupts_in_a_writer() {
    let inner = &[SMALL, LAP, LOSE, Op::Flush, Op::Take];
    explore(2, STATES, &[SMALL, LARGE, LOSE, Op::Flush], &[inner, inner]);
}

#[test]
fn two_interrupts_with_any_times() {
    let writes = &[SMALL, LATE, EARLY];
    explore(2, &[&[], &[SMALL]], writes, &[writes, writes]);
}

/// Empty packets leave the count of events as it is, so only they could repeat a head.
#[test]
fn flushes_do_not_bring_the_head_back() {
    let before: &[Op] = &[SMALL, Op::Flush, CLEAR, LOSE];
    let (late, flush): (&[Op], &[Op]) = (&[Op::write(SIZE, LONG_GAP as i64)], &[Op::Flush]);
    explore(2, &[before], &[SMALL], &[flush, flush]);
    explore(2, &[before], &[Op::burst(1, 1, 2)], &[late, flush, flush]);
}

/// A late writer finds the ring full, and the reader then makes room for the one it interrupted.
#[test]
fn a_refused_writer_leaves_no_time_behind() {
    let (full, two): (&[Op], _) = (&[LAP, Op::Flush], Op::burst(1, 1, 2));
    explore(2, &[full], &[two], &[&[LATE], &[Op::Take]]);
}

/// Interrupts, each some steps after the one before. Most are so close that they nest.
fn plan(geometry: Geometry) -> impl Strategy<Value = Vec<(usize, Op)>> {
    let op = || prop_oneof![4 => random::writer(geometry), 1 => random::reader()];
    let nest = (1..150usize, op(), vec((1..16usize, op()), 3));
    vec(nest, 1..8).prop_map(|nests| {
        let all = nests
            .into_iter()
            .flat_map(|(wait, op, inner)| [(wait, op)].into_iter().chain(inner));
        let mut step = 0;
        all.map(|(wait, op)| {
            step += wait;
            (step, op)
        })
        .collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 10_000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn four_levels_at_random(
        (setup, ops, plan) in random::setup().prop_flat_map(|setup| {
            (Just(setup), random::ops(setup.geometry, 30), plan(setup.geometry))
        })
    ) {
        let rig = Rig::new(setup);
        interrupt(&rig, &ops, &plan);
        rig.finish();
    }
}

#[test]
fn a_snapshot_shows_a_loss_in_its_place_although_writers_go_on() {
    explore(
        3,
        &[&[LAP, LAP, Op::Take, SMALL]],
        &[Op::Snapshot],
        &[WRITERS],
    );
}
