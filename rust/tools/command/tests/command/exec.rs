// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! A thread that is not its process's leader calls `execve`, and so gets the leader's id.

use crate::{Scratch, export::decode_perfetto, labels::create_label, machine};
use evtrace_format::schema::{Field, Kind, Shape};
use evtrace_synth::{
    Value::{Bytes, Int},
    field,
    kernel::Machine,
    samples::task,
    schema,
};
use serde_json::{Value, json};

const LEADER: u32 = 7;
const WORKER: u32 = 8;

const PAUSE: u64 = 34;
const EXECVE: u64 = 59;
const EXECVEAT: u64 = 322;

/// Event ids. [`Machine`] declares the first.
const SWITCH: u16 = 1;
const ENTER: u16 = 100;
const EXIT: u16 = 101;
const PREPARE_EXEC: u16 = 102;
const PROCESS_EXEC: u16 = 103;

const CALL_FIELDS: [Field<'_>; 1] = [Field {
    labels: &[
        create_label("pause", PAUSE),
        create_label("execve", EXECVE),
        create_label("execveat", EXECVEAT),
    ],
    ..field("id", Kind::SignedEnum, 8, Shape::Scalar)
}];

const EXEC_FIELDS: [Field<'_>; 2] = [
    field("pid", Kind::Signed, 4, Shape::Scalar),
    field("old_pid", Kind::Signed, 4, Shape::Scalar),
];

fn create_machine() -> Machine {
    let mut machine = machine(1);
    for (id, name, fields) in [
        (ENTER, "raw_syscalls:sys_enter", &CALL_FIELDS[..]),
        (EXIT, "raw_syscalls:sys_exit", &CALL_FIELDS),
        (PREPARE_EXEC, "sched:sched_prepare_exec", &EXEC_FIELDS[..1]),
        (PROCESS_EXEC, "sched:sched_process_exec", &EXEC_FIELDS),
    ] {
        machine.trace.declare(id, schema(name, fields));
    }
    machine
}

fn log_event(machine: &mut Machine, time: u64, tid: u32, id: u16, values: &[u64]) {
    let values = Vec::from_iter(values.iter().map(|value| Int(*value)));
    machine.trace.event(0, time, task(tid), id, &values);
}

/// Returns the name and total duration of each system call, and how many were omitted.
fn get_durations(machine: Machine) -> Value {
    let stats = Scratch::with(machine.trace).json("stats t").remove(0);
    let sections = stats["durations"].as_array().unwrap().iter();
    let rows = sections.flat_map(|section| section["by_name"].as_array().unwrap());
    let totals = rows.map(|row| (row["name"].as_str().unwrap(), row["total_ns"].clone()));
    Value::from_iter(totals.chain([("omitted", stats["durations_omitted"].clone())]))
}

#[test]
fn exec_is_timed_or_counted_as_omitted() {
    for (has_exec_event, has_concurrent_exec, expected) in [
        (true, true, json!({"execve": 700, "omitted": 0})),
        (false, false, json!({"execve": 700, "omitted": 0})),
        (false, true, json!({"omitted": 1})),
    ] {
        let mut machine = create_machine();
        log_event(&mut machine, 200, WORKER, ENTER, &[EXECVE]);
        if has_concurrent_exec {
            log_event(&mut machine, 250, 99, ENTER, &[EXECVE]);
        }
        log_event(&mut machine, 300, LEADER, EXIT, &[PAUSE]);
        if has_exec_event {
            let tids = [LEADER.into(), WORKER.into()];
            log_event(&mut machine, 800, LEADER, PROCESS_EXEC, &tids);
        }
        log_event(&mut machine, 900, LEADER, EXIT, &[EXECVE]);
        assert_eq!(get_durations(machine), expected);
    }
}

#[test]
fn exec_that_began_before_the_trace_takes_no_other_entry() {
    let mut machine = create_machine();
    log_event(&mut machine, 200, 99, ENTER, &[EXECVE]);
    log_event(&mut machine, 300, LEADER, EXIT, &[EXECVE]);
    log_event(&mut machine, 900, 99, EXIT, &[EXECVE]);
    assert_eq!(get_durations(machine), json!({"execve": 700, "omitted": 0}));
}

#[test]
fn execveat_is_timed_although_it_returns_as_execve() {
    let mut machine = create_machine();
    log_event(&mut machine, 200, LEADER, ENTER, &[EXECVEAT]);
    log_event(&mut machine, 900, LEADER, EXIT, &[EXECVE]);
    let expected = json!({"execveat": 700, "omitted": 0});
    assert_eq!(get_durations(machine), expected);
}

#[test]
fn a_run_is_split_where_the_id_changes() {
    // The id changes at 1300, or else the thread is switched out before `sched_process_exec`.
    for (has_exec_event, change_time) in [(true, 1300), (false, 2000)] {
        let mut machine = create_machine();
        machine.switch(0, 1000, 0, WORKER);
        log_event(&mut machine, 1100, WORKER, PREPARE_EXEC, &[WORKER.into()]);
        if has_exec_event {
            let tids = [LEADER.into(), WORKER.into()];
            log_event(&mut machine, 1300, LEADER, PROCESS_EXEC, &tids);
        }
        let (name, prio, tid) = (Bytes(b"name"), Int(120), Int(LEADER.into()));
        let values = [name, tid, prio, Int(1), name, Int(0), prio];
        machine.trace.event(0, 2000, task(LEADER), SWITCH, &values);
        let scratch = Scratch::with(machine.trace);

        let stats = scratch.json("stats t").remove(0);
        assert_eq!(stats["cpus"][0]["busy_ns"], 1000);
        let threads = stats["threads"].as_array().unwrap();
        let worker = threads.iter().find(|row| row["tid"] == WORKER).unwrap();
        assert_eq!(worker["cpu_ns"], change_time - 1000);

        let text = decode_perfetto(&scratch);
        let (_, switch) = text
            .split_once(&format!("timestamp: {change_time} pid:"))
            .unwrap();
        let (switch, _) = switch.split_once('}').unwrap();
        for expected in ["prev_pid: 8 prev_prio: 110 prev_state: 16", "next_pid: 7"] {
            assert!(switch.contains(expected), "{expected} in {switch}");
        }
    }
}
