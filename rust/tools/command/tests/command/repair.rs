// SPDX-License-Identifier: GPL-2.0-only OR MIT

use crate::{Scratch, numbers, prelude};
use evtrace_format::packet::Header;
use evtrace_synth::samples::numbered;
use std::fs;

/// Repairs `t`, and returns how many events it has and how many it counts as lost.
fn repair(scratch: &Scratch) -> (usize, u64) {
    let (before, warnings) = scratch.run("report t --json");
    assert!(
        warnings.contains("warning") && warnings.contains("evtrace repair"),
        "{warnings}"
    );
    scratch.run("repair t");
    let split = |lines: Vec<serde_json::Value>| {
        let (events, losses): (Vec<_>, _) = lines.into_iter().partition(|l| l["lost"].is_null());
        (events, -numbers(&losses).iter().sum::<i64>() as u64)
    };
    let (events, lost) = split(scratch.json("report t"));
    let before = split(before.lines().map(|l| l.parse().unwrap()).collect());
    assert_eq!((&events, lost), (&before.0, before.1));

    let (theirs, their_lost) = scratch.babeltrace("t");
    assert_eq!((theirs.lines().count(), their_lost), (events.len(), lost));
    assert!(scratch.run("repair t").1.contains("needs no repair"));
    (events.len(), lost)
}

/// The first CPU has a lead, then packets of 19, 19 and 12 events.
fn sample() -> (Scratch, Vec<u8>) {
    let scratch = Scratch::with(numbered(&prelude(), 2, 100));
    let stream = fs::read(scratch.path("t/cpu0")).unwrap();
    (scratch, stream)
}

#[test]
fn a_cut_or_zeroed_tail_is_mended_in_place() {
    let second = 2 * Header::SIZE + 19 * 12;
    for (cut, expected) in [
        (3, (50, 0)),
        (second + 100, (69, 0)),
        (second + Header::SIZE + 5 * 12 + 2, (74, 14)),
    ] {
        for padding in [0, 9000] {
            let (scratch, mut stream) = sample();
            stream.truncate(cut);
            stream.resize(cut + padding, 0);
            fs::write(scratch.path("t/cpu0"), stream).unwrap();
            let (events, lost) = repair(&scratch);
            assert_eq!(
                (events, lost),
                expected,
                "cut at {cut}, then {padding} zeros"
            );
            assert_eq!(fs::read_dir(scratch.path("t")).unwrap().count(), 3);
        }
    }
}

#[test]
fn damage_in_the_middle_is_counted_and_the_original_kept() {
    let second = 2 * Header::SIZE + 19 * 12;
    for (place, expected) in [(second, (81, 19)), (second + Header::SIZE + 12, (82, 18))] {
        let (scratch, mut stream) = sample();
        stream[place] = 0x77;
        fs::write(scratch.path("t/cpu0"), &stream).unwrap();
        assert_eq!(repair(&scratch), expected);
        assert_eq!(fs::read(scratch.path("t/.cpu0.damaged")).unwrap(), stream);
    }
}

#[test]
fn cut_metadata_is_mended() {
    let (scratch, _) = sample();
    let mut metadata = fs::read(scratch.path("t/metadata")).unwrap();
    metadata.extend(b"\x1e{\"type\":\"event-rec\0\0\0");
    fs::write(scratch.path("t/metadata"), metadata).unwrap();
    assert_eq!(repair(&scratch), (100, 0));
}

#[test]
fn other_files_are_neither_read_nor_changed() {
    let (scratch, stream) = sample();
    fs::write(scratch.path("t/cpu0.bak"), stream).unwrap();
    fs::write(scratch.path("t/notes"), "keep me").unwrap();
    assert_eq!(scratch.json("report t").len(), 100);
    let advice = scratch.run("repair t").1;
    assert!(
        advice.contains("notes") && advice.contains("cpu0.bak"),
        "{advice}"
    );
    assert_eq!(fs::read(scratch.path("t/notes")).unwrap(), b"keep me");
}
