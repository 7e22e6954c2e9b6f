// SPDX-License-Identifier: GPL-2.0-only OR MIT

use crate::{Scratch, prelude};
use evtrace_format::{
    record::{Context, Level},
    schema::{Field, Kind, Shape},
};
use evtrace_synth::{
    Builder,
    Value::{Int, Ints},
    field, schema,
};

const GRAPH: [Field<'_>; 3] = [
    field("func", Kind::Code, 8, Shape::Scalar),
    field("depth", Kind::Unsigned, 2, Shape::Scalar),
    field("duration_ns", Kind::Unsigned, 8, Shape::Scalar),
];
const STACK: [Field<'_>; 2] = [
    field("event_id", Kind::Unsigned, 2, Shape::Scalar),
    field("caller", Kind::Code, 8, Shape::Slice),
];
const NUMBER: [Field<'_>; 1] = [field("n", Kind::Unsigned, 4, Shape::Scalar)];

fn at(level: Level) -> Context {
    Context::new(7, level, false, false, 0)
}

/// What a report prints, from each event's name on.
fn report(scratch: &Scratch, words: &str) -> Vec<String> {
    let (output, _) = scratch.run(words);
    let rest = |line: &str| line.split_once(": ").map_or(line, |(_, rest)| rest).into();
    output.lines().map(rest).collect()
}

#[test]
fn graphs_are_nested_with_durations() {
    let mut trace = Builder::new(&prelude(), 1, 4096);
    trace.declare(1, schema("ftrace:funcgraph_entry", &GRAPH[..2]));
    trace.declare(2, schema("ftrace:funcgraph_exit", &GRAPH));
    let task = at(Level::Task);
    trace.event(0, 1, task, 1, &[Int(0xa), Int(0)]);
    trace.event(0, 2, task, 1, &[Int(0xb), Int(1)]);
    trace.event(0, 3, task, 2, &[Int(0xb), Int(1), Int(42)]);
    trace.event(0, 4, task, 2, &[Int(0xa), Int(0), Int(5_000_007)]);
    assert_eq!(
        report(&Scratch::with(trace), "report t"),
        [
            "ftrace:funcgraph_entry:                | 0xa {",
            "ftrace:funcgraph_entry:                |   0xb {",
            "ftrace:funcgraph_exit:        0.042 us |   } 0xb",
            "ftrace:funcgraph_exit:     5000.007 us | } 0xa",
        ]
    );
}

#[test]
fn a_stack_is_selected_with_its_event() {
    let mut trace = Builder::new(&prelude(), 2, 4096);
    trace.declare(1, schema("test:number", &NUMBER));
    trace.declare(2, schema("ftrace:kernel_stack", &STACK));
    let (task, irq) = (at(Level::Task), at(Level::Hardirq));
    // An interrupt and another CPU come between the first event and its stack.
    trace.event(0, 1, task, 1, &[Int(1)]);
    trace.event(0, 2, irq, 1, &[Int(2)]);
    trace.event(0, 3, irq, 2, &[Int(1), Ints(&[0x20])]);
    trace.event(1, 4, task, 1, &[Int(3)]);
    trace.event(0, 5, task, 2, &[Int(1), Ints(&[0x10, 0x11])]);
    trace.event(1, 6, task, 2, &[Int(1), Ints(&[0x30])]);
    let scratch = Scratch::with(trace);
    assert_eq!(
        report(&scratch, "report t -e number -f n==1"),
        [
            "test:number: n=1",
            "ftrace:kernel_stack:",
            " => 0x10",
            " => 0x11"
        ]
    );
    assert_eq!(
        report(&scratch, "report t -e number -f n==2"),
        ["test:number: n=2", "ftrace:kernel_stack:", " => 0x20"]
    );
}

#[test]
fn a_stack_is_not_given_to_an_event_that_comes_between() {
    let mut trace = Builder::new(&prelude(), 1, 4096);
    trace.declare(1, schema("test:number", &NUMBER));
    trace.declare(2, schema("ftrace:kernel_stack", &STACK));
    trace.declare(3, schema("test:other", &NUMBER));
    let task = at(Level::Task);
    // An interrupt that is not yet in the preemption count has the level of what it interrupts.
    let entering = Context::new(7, Level::Task, true, false, 0);
    trace.event(0, 1, task, 1, &[Int(1)]);
    trace.event(0, 2, task, 3, &[Int(2)]);
    trace.event(0, 3, entering, 1, &[Int(3)]);
    trace.event(0, 4, task, 2, &[Int(1), Ints(&[0x10])]);
    // The recording has left out the event of this one.
    trace.event(0, 5, task, 2, &[Int(1), Ints(&[0x20])]);
    let scratch = Scratch::with(trace);
    assert_eq!(
        report(&scratch, "report t -e number -f n==1"),
        ["test:number: n=1", "ftrace:kernel_stack:", " => 0x10"]
    );
    assert_eq!(report(&scratch, "report t -e other"), ["test:other: n=2"]);
    assert_eq!(
        report(&scratch, "report t -e number -f n==3"),
        ["test:number: n=3"]
    );
}

#[test]
fn mistakes_in_the_options_are_explained() {
    let scratch = Scratch::new();
    scratch.refuse("start x --stack -e sched", "--stack must follow");
    scratch.refuse("start x --function ,", "name some functions");
    scratch.refuse("start x --graph vfs_*:ext4", "NAME:mod:MODULE");
    scratch.refuse("start x --function !", "just before a glob");
}
