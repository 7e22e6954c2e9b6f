// SPDX-License-Identifier: GPL-2.0-only OR MIT

use crate::{Scratch, machine};
use evtrace_format::{
    packet::Cause,
    record::{Context, Level},
};
use evtrace_synth::Value::{Bytes, Int};
use serde_json::{Value, json};

fn stats(scratch: &Scratch) -> Value {
    scratch.json("stats t").remove(0)
}

fn section<'a>(stats: &'a Value, kind: &str) -> &'a Value {
    let mut sections = stats["durations"].as_array().unwrap().iter();
    sections
        .find(|section| section["kind"] == kind)
        .unwrap_or(&Value::Null)
}

#[test]
fn threads_and_durations_are_those_that_were_planted() {
    let mut m = machine(2);
    m.wake(0, 1000, 7);
    m.switch(1, 1300, 0, 7);
    m.call(1, 1400, 0);
    m.switch(1, 2000, 1, 0);
    m.irq(0, 2100, 2150);
    m.softirq(0, 2200, 2270);
    m.wake(1, 2900, 7);
    m.switch(0, 3000, 0, 7);
    m.leave(0, 3400, 0);
    m.wake(1, 3450, 7);
    m.fault(0, 3500, 3530);
    m.timer(1, 3600, 3610);
    m.switch(0, 4000, 256, 8);
    m.switch(0, 4500, 1, 7);
    m.mark(1, 5000, b"end");
    let scratch = Scratch::with(m.trace);
    let stats = stats(&scratch);

    assert_eq!(
        [&stats["count"], &stats["start_ns"], &stats["end_ns"]],
        [19, 1000, 5000]
    );
    assert_eq!(
        stats["events"][0],
        json!({"event": "sched:sched_switch", "count": 5, "per_second": 1.25e6, "per_cpu": [3, 2]})
    );
    assert_eq!(
        [&stats["cpus"][0]["busy_ns"], &stats["cpus"][1]["busy_ns"]],
        [2000, 700]
    );
    assert_eq!(
        stats["threads"][0],
        json!({
            "tid": 7, "comm": "task7", "cpu_ns": 2200, "runs": 3, "wakeups": 2,
            "latency_mean_ns": 200, "latency_max_ns": 300, "latency_max_time_ns": 1000,
        })
    );
    for (kind, name, duration, time) in [
        ("wakeup", "wakeup", 300, 1000),
        ("syscall", "read", 2000, 1400),
        ("irq", "24 eth0", 50, 2100),
        ("softirq", "NET_RX", 70, 2200),
        ("fault", "page_fault_user", 30, 3500),
    ] {
        let worst = &section(&stats, kind)["worst"][0];
        assert_eq!(
            (&worst["name"], &worst["duration_ns"], &worst["time_ns"]),
            (&json!(name), &json!(duration), &json!(time))
        );
    }
    assert_eq!(section(&stats, "irq")["by_name"][1]["name"], "local_timer");

    let (text, _) = scratch.run("stats t");
    let worst = text
        .lines()
        .find(|line| line.contains("worst 2.00 us"))
        .unwrap();
    let time = worst.split(' ').find(|word| word.ends_with(':')).unwrap();
    assert_eq!(
        scratch.json(&format!("report t --since {time}"))[0]["event"],
        "raw_syscalls:sys_enter"
    );
}

#[test]
fn percentiles_are_within_one_percent() {
    let mut m = machine(1);
    (1..=1000).for_each(|n| m.irq(0, n << 24, (n << 24) + 1000 * n));
    let stats = stats(&Scratch::with(m.trace));
    let irq = section(&stats, "irq");
    for (key, exact) in [
        ("p50_ns", 5e5),
        ("p90_ns", 9e5),
        ("p99_ns", 9.9e5),
        ("p999_ns", 9.99e5),
    ] {
        assert!(
            (irq[key].as_f64().unwrap() / exact - 1.0).abs() < 0.01,
            "{key}: {}",
            irq[key]
        );
    }
    assert_eq!(
        [&irq["count"], &irq["max_ns"], &irq["total_ns"]],
        [1000, 1_000_000, 500_500_000]
    );
    assert_eq!(irq["histogram"][0], json!({"from_ns": 512, "count": 1}));
    assert_eq!(
        irq["histogram"][10],
        json!({"from_ns": 524_288, "count": 476})
    );
    assert_eq!(irq["worst"][2]["duration_ns"], 998_000);
}

#[test]
fn a_loss_is_counted_and_invents_no_duration() {
    let mut m = machine(2);
    m.switch(0, 100, 0, 7);
    m.call(0, 200, 0);
    m.trace.cpus[0].lose(300, Cause::Full, 40);
    m.leave(0, 90_000, 0);
    m.call(0, 90_100, 1);
    m.leave(0, 90_150, 1);
    m.switch(0, 90_200, 1, 0);
    let stats = stats(&Scratch::with(m.trace));
    assert_eq!(stats["cpus"][0]["causes"], json!({"full": 40}));
    assert_eq!([&stats["lost"], &stats["durations_omitted"]], [40, 1]);
    assert_eq!(section(&stats, "syscall")["max_ns"], 50);
    assert_eq!(stats["threads"][0]["cpu_ns"], 400);
}

#[test]
fn a_cpu_is_judged_by_the_time_that_its_buffer_covers() {
    let mut m = machine(2);
    m.mark(0, 1000, b"start");
    m.trace.cpus[1].lose(0, Cause::Overwritten, 500);
    m.switch(1, 100_000, 0, 7);
    m.switch(1, 101_000, 1, 0);
    let scratch = Scratch::with(m.trace);
    let cpu = &stats(&scratch)["cpus"][1];
    assert_eq!([&cpu["covered_ns"], &cpu["busy_ns"]], [1000, 1000]);
    assert_eq!(cpu["per_second"], 2e6);
    assert!(scratch.run("stats t").0.contains(" 100.0% "));
}

#[test]
fn threads_beyond_the_limit_keep_their_durations() {
    const THREADS: u32 = 140_000;

    let mut m = machine(1);
    for tid in 1..=THREADS {
        let time = 100 * u64::from(tid);
        m.wake(0, time, tid);
        m.switch(0, time + 10, 1, tid);
        m.call(0, time + 20, 0);
        m.leave(0, time + 30, 0);
    }
    let stats = stats(&Scratch::with(m.trace));
    for kind in ["wakeup", "syscall"] {
        assert_eq!(section(&stats, kind)["count"], THREADS);
    }
    let others = &stats["threads"][0];
    assert!(others["tid"].is_null() && others["runs"].as_u64() > Some(39_000));
}

#[test]
fn a_handler_that_calls_another_keeps_its_duration() {
    let mut m = machine(1);
    let context = Context::new(0, Level::Hardirq, true, false, 1);
    let mut log = |time, id, values: [_; 2]| m.trace.event(0, time, context, id, &values);
    log(100, 4, [Int(5), Bytes(b"gpio")]);
    log(110, 4, [Int(6), Bytes(b"button")]);
    log(130, 5, [Int(6), Int(1)]);
    log(170, 5, [Int(5), Int(1)]);
    let stats = stats(&Scratch::with(m.trace));
    let rows = section(&stats, "irq")["by_name"].as_array().unwrap().iter();
    let rows = Vec::from_iter(rows.map(|row| json!([row["name"], row["max_ns"]])));
    assert_eq!(rows, [json!(["5 gpio", 70]), json!(["6 button", 20])]);
}

#[test]
fn snapshots_that_overlap_sum_up_as_their_recording_does() {
    let mut m = machine(1);
    for n in 1..=2000 {
        m.softirq(0, 1000 * n, 1000 * n + 10);
        // This makes some packets end between an entry and its exit.
        (0..n % 3).for_each(|_| m.mark(0, 1000 * n + 20, b"done"));
    }
    m.trace.flush();
    let packets = m.trace.cpus[0].packets.clone();
    let whole = Scratch::new();
    m.trace.save(&whole.path("t"));
    let expected = stats(&whole);
    assert_eq!(section(&expected, "softirq")["count"], 2000);
    for cut in 3..packets.len() {
        let scratch = Scratch::new();
        for (name, part) in [("t/a", &packets[..cut]), ("t/b", &packets[2..])] {
            m.trace.cpus[0].packets = part.into();
            m.trace.save(&scratch.path(name));
        }
        assert_eq!(stats(&scratch), expected, "cut after {cut} packets");
    }
}
