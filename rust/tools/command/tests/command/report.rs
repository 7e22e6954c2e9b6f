// SPDX-License-Identifier: GPL-2.0-only OR MIT

use crate::{Scratch, machine, numbers, prelude};
use evtrace_format::packet::Cause;
use evtrace_synth::{EPOCH, samples::numbered};
use std::{fs, io::Read, process::Stdio};

#[test]
fn options_select_events() {
    let mut trace = numbered(&prelude(), 4, 12);
    trace.cpus[3].lose(12_500, Cause::Full, 99);
    let scratch = Scratch::with(trace);
    for (options, expected) in [
        ("--cpu 1", &[1, 5, 9][..]),
        ("--cpu 2-3,0 --until 0.000004", &[0, 2, 3]),
        ("--since 11us", &[10, 11, -99]),
        ("--since 0.000002: --until 3000ns", &[1, 2]),
        ("--tid 100,102 --cpu 0", &[0, 8]),
        ("-f n+>=+10", &[10, 11, -99]),
        (
            "-f n<4 -e test -f n==1 -e number -f n>2&&pid==100",
            &[1, 3, -99],
        ),
        ("--tail 2", &[10, 11, -99]),
        ("--tail 2 --cpu 0", &[4, 8]),
        ("--tail 1 --until 5us", &[4]),
        ("--tail 9 --cpu 2", &[2, 6, 10]),
        ("--tail 0 --cpu 2", &[]),
    ] {
        assert_eq!(
            numbers(&scratch.json(&format!("report t {options}"))),
            expected,
            "{options}"
        );
    }
}

#[test]
fn tail_and_filters_reach_back_to_where_a_thread_was_named() {
    let mut machine = machine(1);
    machine.switch(0, 1, 0, 5);
    machine.mark(0, 2, b"early");
    machine.mark(0, 900_000_000_000, b"late");
    machine.switch(0, 900_000_000_001, 0, 6);
    machine.mark(0, 900_000_000_002, b"other");
    let scratch = Scratch::with(machine.trace);
    let texts = |options: &str| -> Vec<_> {
        let lines = scratch.json(&format!("report t -e mark {options}"));
        lines
            .iter()
            .map(|line| line["fields"]["text"].clone())
            .collect()
    };
    assert_eq!(texts("--tail 3"), ["early", "late", "other"]);
    assert_eq!(texts("--tail 1 -f comm==task5"), ["late"]);
    assert_eq!(texts("--since 800 -f comm==task5"), ["late"]);
}

#[test]
fn mistakes_are_explained() {
    let scratch = Scratch::with(numbered(&prelude(), 1, 1));
    scratch.refuse("report t -e test:nubmer", "did you mean `test:number`?");
    scratch.refuse("report t -f m==1", "no field `m`");
    scratch.refuse("report t -f n+=+1", "n = 1\n    ^");
    scratch.refuse("report t -f prio<100", "do not hold the priority");
    scratch.refuse("report t --since 2 --until 1", "later than");
    scratch.refuse("report t --since soon", "a time is in seconds");
    scratch.refuse("report t --cpu 3-1", "as in 0,2-5");
    scratch.refuse("report missing", "No such file");
    scratch.refuse("report t/cpu0", "is not a trace");

    let path = scratch.path("t/metadata");
    let metadata = fs::read_to_string(&path).unwrap();
    fs::write(
        &path,
        metadata.replace(r#"{"version":1}"#, r#"{"version":2}"#),
    )
    .unwrap();
    scratch.refuse(
        "report t",
        "format version 2, and this evtrace reads version 1; upgrade",
    );
    fs::write(&path, "/* CTF 1.8 */").unwrap();
    scratch.refuse("stats t", "not an evtrace trace");
}

#[test]
fn a_closed_pipe_ends_the_report_quietly_and_a_full_disk_does_not() {
    let scratch = Scratch::with(numbered(&prelude(), 1, 20_000));
    let mut command = scratch.evtrace("report t");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut [0; 10])
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());

    let output = command
        .stdout(fs::File::create("/dev/full").unwrap())
        .output()
        .unwrap();
    assert!(
        !output.status.success() && String::from_utf8_lossy(&output.stderr).contains("No space")
    );
}

#[test]
fn machines_are_named_and_merged_by_wall_time() {
    let scratch = Scratch::with(numbered(&prelude(), 1, 1));
    let mut other = prelude();
    (
        other.boot,
        other.clock.offset_seconds,
        other.kernel.hostname,
    ) = (2, EPOCH - 1, "be\x1bta");
    numbered(&other, 1, 1).save(&scratch.path("u"));
    let lines = scratch.json("report t u");
    assert_eq!(
        [&lines[0]["host"], &lines[1]["host"]],
        ["be\x1bta", "alpha"]
    );
    assert_eq!(
        [&lines[0]["time_ns"], &lines[0]["monotonic_ns"]],
        [1_799_999_999_000_001_000u64, 1000]
    );
    let (text, _) = scratch.run("report . --until 1799999999.000001");
    assert!(
        text.starts_with(r"be\x1bta: ") && text.lines().count() == 1,
        "{text}"
    );
}

#[test]
fn manual_pages_and_completions_cover_the_verbs() {
    let scratch = Scratch::new();
    scratch.run("generate man pages");
    assert!(
        fs::read_to_string(scratch.path("pages/evtrace.1"))
            .unwrap()
            .contains("report")
    );
    assert!(
        fs::read_to_string(scratch.path("pages/evtrace-record.1"))
            .unwrap()
            .contains("channel")
    );
    assert!(
        scratch
            .run("generate completions bash")
            .0
            .contains("--max-size")
    );
}
