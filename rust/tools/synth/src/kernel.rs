// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The kernel's scheduler, interrupt and system-call events.

use crate::{
    Builder,
    Value::{Bytes, Int},
    field,
    samples::{Random, label, task},
    schema,
};
use evtrace_format::{
    record::{Context, Level},
    schema::{Field, Kind, Schema, Shape},
};

const fn int(name: &str) -> Field<'_> {
    field(name, Kind::Signed, 4, Shape::Scalar)
}

const fn long(name: &str) -> Field<'_> {
    field(name, Kind::Signed, 8, Shape::Scalar)
}

const fn comm(name: &str) -> Field<'_> {
    field(name, Kind::Text, 1, Shape::Array(16))
}

const fn text(name: &str) -> Field<'_> {
    field(name, Kind::Text, 1, Shape::Slice)
}

const VEC: Field<'_> = Field {
    labels: &[label("TIMER", 1), label("NET_RX", 3)],
    ..field("vec", Kind::Enum, 4, Shape::Scalar)
};

const CALL: Field<'_> = Field {
    labels: &[label("read", 0), label("write", 1)],
    ..field("id", Kind::SignedEnum, 8, Shape::Scalar)
};

const SWITCH: &[Field<'_>] = &[
    comm("prev_comm"),
    int("prev_pid"),
    int("prev_prio"),
    long("prev_state"),
    comm("next_comm"),
    int("next_pid"),
    int("next_prio"),
];

/// The id of each is its place, from 1.
const SCHEMAS: [Schema<'_>; 13] = [
    schema("sched:sched_switch", SWITCH),
    schema(
        "sched:sched_waking",
        &[comm("comm"), int("pid"), int("prio"), int("target_cpu")],
    ),
    schema("evtrace:mark", &[text("text")]),
    schema("irq:irq_handler_entry", &[int("irq"), text("name")]),
    schema("irq:irq_handler_exit", &[int("irq"), int("ret")]),
    schema("irq:softirq_entry", &[VEC]),
    schema("irq:softirq_exit", &[VEC]),
    schema("raw_syscalls:sys_enter", &[CALL]),
    schema("raw_syscalls:sys_exit", &[CALL, long("ret")]),
    schema("irq_vectors:local_timer_entry", &[int("vector")]),
    schema("irq_vectors:local_timer_exit", &[int("vector")]),
    schema("exceptions:page_fault_user", &[]),
    schema("exceptions:page_fault_exit", &[]),
];

/// Logs what a kernel would, and keeps track of the running threads.
#[derive(Debug)]
pub struct Machine {
    /// The trace so far.
    pub trace: Builder<'static>,
    /// Gives a thread's name.
    pub name: fn(u32) -> String,
    running: Vec<u32>,
}

impl Machine {
    /// Declares the kernel's events in `trace`. All CPUs are idle.
    pub fn new(mut trace: Builder<'static>) -> Self {
        (1..)
            .zip(SCHEMAS)
            .for_each(|(id, schema)| trace.declare(id, schema));
        Self {
            running: vec![0; trace.cpus.len()],
            name: |tid| format!("task{tid}"),
            trace,
        }
    }

    fn log(&mut self, cpu: usize, time: u64, id: u16, values: &[crate::Value<'_>]) {
        self.trace
            .event(cpu, time, task(self.running[cpu]), id, values);
    }

    /// Switches to the thread `next`, and leaves the last one in `state`.
    pub fn switch(&mut self, cpu: usize, time: u64, state: u64, next: u32) {
        let prev = self.running[cpu];
        let (from, to) = ((self.name)(prev), (self.name)(next));
        let (from, to) = (Bytes(from.as_bytes()), Bytes(to.as_bytes()));
        let values = [
            from,
            Int(prev.into()),
            Int(120),
            Int(state),
            to,
            Int(next.into()),
            Int(110),
        ];
        self.log(cpu, time, 1, &values);
        self.running[cpu] = next;
    }

    /// Wakes the thread `tid`.
    pub fn wake(&mut self, cpu: usize, time: u64, tid: u32) {
        let name = (self.name)(tid);
        self.log(
            cpu,
            time,
            2,
            &[Bytes(name.as_bytes()), Int(tid.into()), Int(120), Int(1)],
        );
    }

    /// Logs a note from user space.
    pub fn mark(&mut self, cpu: usize, time: u64, text: &[u8]) {
        self.log(cpu, time, 3, &[Bytes(text)]);
    }

    /// Handles interrupt 24 of the device `eth0`.
    pub fn irq(&mut self, cpu: usize, start: u64, end: u64) {
        let context = Context::new(self.running[cpu], Level::Hardirq, true, false, 1);
        self.trace
            .event(cpu, start, context, 4, &[Int(24), Bytes(b"eth0")]);
        self.trace.event(cpu, end, context, 5, &[Int(24), Int(1)]);
    }

    /// Runs the softirq `NET_RX`.
    pub fn softirq(&mut self, cpu: usize, start: u64, end: u64) {
        self.log(cpu, start, 6, &[Int(3)]);
        self.log(cpu, end, 7, &[Int(3)]);
    }

    /// Enters a system call.
    pub fn call(&mut self, cpu: usize, time: u64, number: u64) {
        self.log(cpu, time, 8, &[Int(number)]);
    }

    /// Leaves a system call.
    pub fn leave(&mut self, cpu: usize, time: u64, number: u64) {
        self.log(cpu, time, 9, &[Int(number), Int(0)]);
    }

    /// Handles the local timer.
    pub fn timer(&mut self, cpu: usize, start: u64, end: u64) {
        self.log(cpu, start, 10, &[Int(236)]);
        self.log(cpu, end, 11, &[Int(236)]);
    }

    /// Handles a page fault.
    pub fn fault(&mut self, cpu: usize, start: u64, end: u64) {
        self.log(cpu, start, 12, &[]);
        self.log(cpu, end, 13, &[]);
    }

    /// Logs two events, of the scheduler or an interrupt, from `time` to at most 99 ns later.
    pub fn bustle(&mut self, random: &mut Random, time: u64) {
        let cpu = random.below(self.running.len() as u64) as usize;
        let end = time + random.below(100);
        match random.below(4) {
            0 => self.irq(cpu, time, end),
            1 => self.softirq(cpu, time, end),
            _ => {
                let next = 100 + 8 * cpu as u32 + random.below(8) as u32;
                self.wake(cpu, time, next);
                self.switch(cpu, end, 1, next);
            }
        }
    }
}
