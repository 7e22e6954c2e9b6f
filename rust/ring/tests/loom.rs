// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! A writer against the reader on another CPU, under the weak memory model.
//!
//! Run it with `RUSTFLAGS="--cfg loom" cargo test --release -p evtrace-ring --test loom`.

#![cfg(loom)]

mod common;
mod weak;

use common::{origin, Op, Overlap, Rig, Setup, LARGE, LOSE, SIZE, SMALL};
use evtrace_ring::{Geometry, Mode};
use std::{collections::BTreeSet, fs, panic::catch_unwind, path::Path};
use weak::{Site, WeakMemory, WeakWord, SITES, WEAKENED};

/// What is done first, and what the writer then does while the reader runs.
type Race = (&'static [Op], &'static [Op]);

const RACES: &[Race] = &[
    // The fast path.
    (&[SMALL], &[SMALL]),
    // A packet is opened, finished, and both.
    (&[], &[SMALL]),
    (&[SMALL], &[SMALL, Op::Flush]),
    (&[SMALL], &[LARGE]),
    // A loss is reported in an empty packet.
    (&[SMALL, Op::Flush, LOSE], &[Op::Flush]),
    // The writer needs the slot of the oldest packet.
    (&[LARGE, LARGE], &[LARGE]),
    // The writer needs a slot that the reader has just held.
    (&[LARGE, LARGE, Op::Flush], &[LARGE, LARGE]),
    // The writer comes round to the packet that was open.
    (&[SMALL], &[LARGE, LARGE]),
];

/// Races for the time at which a split packet ends: two records are committed in turn, or at once.
const SPLIT_RACES: &[Race] = &[(&[SMALL], &[SMALL, SMALL]), (&[SMALL], &[Op::WriteNested])];

/// The reader's operation, and whether it starts first. Loom does not find every schedule from one
/// start. A reader that only loads needs no other, as it gets each older value in turn.
const READERS: &[(Op, bool)] = &[
    (Op::CatchUp, false),
    (Op::CatchUp, true),
    (Op::Clear(2), false),
    (Op::Clear(2), true),
    (Op::Split, false),
    (Op::Snapshot, false),
    (Op::Stats, false),
];

#[derive(Clone, Copy, Debug)]
struct Model {
    mode: Mode,
    race: Race,
    reader: Op,
    reader_first: bool,
}

impl Model {
    fn all() -> Vec<Self> {
        let mut models = Vec::new();
        for &race in RACES {
            for &(reader, reader_first) in READERS {
                models.extend([Mode::Overwrite, Mode::Discard].map(|mode| Self {
                    mode,
                    race,
                    reader,
                    reader_first,
                }));
            }
        }
        models.extend(SPLIT_RACES.iter().map(|&race| Self {
            mode: Mode::Discard,
            race,
            reader: Op::Split,
            reader_first: false,
        }));
        models
    }

    fn run(self) {
        let rig = Rig::<WeakWord, WeakMemory>::new(Setup {
            mode: self.mode,
            geometry: Geometry::new(SIZE, 2).unwrap(),
            origin: origin(u64::MAX - 1, 100),
        });
        rig.run_all(self.race.0);
        rig.overlap(Overlap::Parallel);
        let mut threads = [self.race.1.to_vec(), vec![self.reader]];
        threads.rotate_left(self.reader_first.into());
        let ([first, second], other) = (threads, rig.clone());
        let second = loom::thread::spawn(move || other.run_all(&second));
        rig.run_all(&first);
        second.join().unwrap();
        rig.finish();
    }

    /// Goes through all executions, or the first `most`.
    fn check(self, most: Option<usize>) {
        let mut builder = loom::model::Builder::new();
        builder.max_permutations = most;
        builder.checkpoint_interval = 100;
        builder.max_branches = 10_000;
        builder.preemption_bound.get_or_insert(2);
        builder.check(move || self.run());
    }

    /// Whether the model gives a wrong result. A retry that loom lets go on for ever is none.
    fn fails(self, most: Option<usize>) -> bool {
        catch_unwind(|| self.check(most)).is_err_and(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            !text.unwrap().contains("maximum number of branches")
        })
    }
}

/// The letters of the barriers that the comment above `site` names.
fn barriers(site: Site) -> Vec<char> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let text = fs::read_to_string(source.join(Path::new(site.file()).file_name().unwrap()));
    let lines: Vec<_> = text.as_ref().unwrap().lines().collect();
    let above = lines[..site.line() as usize - 1].iter().rev().take(2);
    let label = above
        .filter_map(|line| line.split_once("// Barrier"))
        .next();
    let (_, label) = label.unwrap_or_else(|| panic!("{site} names no barrier"));
    let names = label.split('.').next().unwrap();
    names.chars().filter(char::is_ascii_uppercase).collect()
}

#[test]
fn the_barriers_suffice_and_each_is_needed() {
    let mut models = Vec::new();
    for model in Model::all() {
        println!("{model:?}");
        model.check(None);
        models.push((model, SITES.take()));
    }

    let sites: BTreeSet<Site> = models.iter().flat_map(|m| m.1.clone()).collect();
    let (mut shown, mut needless) = (BTreeSet::new(), Vec::new());
    for site in sites {
        WEAKENED.set(Some(site));
        // Most failures show early, so first look briefly at each model.
        let failure = [Some(200), Some(3000), None].into_iter().find_map(|most| {
            let mut users = models.iter().rev().filter(|m| m.1.contains(site));
            users.find(|(model, _)| model.fails(most))
        });
        match failure {
            Some((model, _)) => println!("without {site}, this fails: {model:?}"),
            None => needless.push(site.to_string()),
        }
        shown.extend(barriers(site));
    }
    assert!(needless.is_empty(), "no model needs {needless:?}");

    let table = include_str!("../src/lib.rs").lines().filter_map(|line| {
        let name = line.strip_prefix("//! | ")?.split(' ').next()?;
        name.parse().ok()
    });
    assert_eq!(shown, table.collect());
}
