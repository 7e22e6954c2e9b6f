// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Schemas and values survive the trip, and are printed as documented.

use crate::{collect, in_memory, lines};
use evtrace_format::{
    ByteOrder,
    metadata::event_class,
    packet::Cause,
    record::{Context, Level},
    schema::{Field, Kind, Label, MAX_STRING, Shape},
};
use evtrace_reader::{
    Class, Item, Metadata, TraceSet, Value,
    render::{Json, Text},
};
use evtrace_synth::{
    Builder,
    Value::{Bytes, Int, Ints},
    field,
    kernel::Machine,
    prelude,
    samples::{every_kind, every_schema, task},
    schema,
};
use serde_json::json;

#[test]
fn metadata_parses_to_what_was_written() {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        for schema in every_schema() {
            let mut fragment = String::new();
            event_class(&mut fragment, 9, &schema, order).unwrap();
            let class = Class::parse(fragment.as_bytes()).unwrap();
            class.with_schema(|parsed| assert_eq!(*parsed, schema));
        }
        let metadata = Metadata::parse(every_kind(&prelude(order)).metadata.as_bytes());
        assert_eq!(metadata.unwrap().prelude.to_wire(), prelude(order));
    }
}

#[test]
fn json_has_the_decoded_values() {
    let trace = in_memory(&mut every_kind(&prelude(ByteOrder::Big)));
    let set = TraceSet::new(vec![trace]).unwrap();
    let (expected, _) = collect(&set, .., |item| {
        let Item::Event(event) = item else {
            return Some(json!(null));
        };
        let fields = event.class.fields.iter().map(|field| {
            let number = |n: i128| {
                if field.ty.kind == Kind::Bool {
                    json!(n != 0)
                } else {
                    json!(n)
                }
            };
            let value = match event.value(field) {
                Value::Integer(n) => number(n),
                Value::Integers(all) => all.into_iter().map(number).collect(),
                Value::Text(text) => json!(String::from_utf8_lossy(text.bytes)),
                Value::Bytes(all) => {
                    json!(all.iter().fold(String::new(), |s, b| format!("{s}{b:02x}")))
                }
            };
            (field.name.clone(), value)
        });
        Some(fields.collect())
    });
    let fields = |line: &String| line.parse::<serde_json::Value>().unwrap()["fields"].take();
    assert_eq!(
        lines(&set, Json::new)
            .iter()
            .map(fields)
            .collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn lines_look_as_documented() {
    let label = |name, value| Label { name, value };
    let (states, masks) = (
        [label("UP", 1)],
        [label("RW", 3), label("R", 1), label("X", 4)],
    );
    let fields = [
        Field {
            labels: &states,
            ..field("state", Kind::Enum, 1, Shape::Array(2))
        },
        field("name", Kind::Text, 1, Shape::Slice),
        Field {
            labels: &masks,
            ..field("mode", Kind::Flags, 2, Shape::Slice)
        },
        field("at", Kind::Pointer, 4, Shape::Scalar),
    ];
    let mut machine = Machine::new(Builder::new(&prelude(ByteOrder::Big), 2, 4096));
    machine.switch(1, 1_000_000_001, 0, 42);
    let mut trace = machine.trace;
    trace.declare(99, schema("drv:rx", &fields));
    let values = [
        Ints(&[1, 2]),
        Bytes(b"a\x1b[m\n"),
        Ints(&[0, 1, 0x17]),
        Int(0xc000_0000),
    ];
    trace.event(
        1,
        2_500_000_000,
        Context::new(42, Level::Hardirq, true, false, 2),
        99,
        &values,
    );
    trace.cpus[0].lose(3_000_000_000, Cause::Full, 5);

    let set = TraceSet::new(vec![in_memory(&mut trace)]).unwrap();
    let text = [
        r"          task42-42      [001] dh2      2.500000000: drv:rx: state=[UP,2] name=a\x1b[m\n mode=[0,R,RW|X|0x10] at=0xc0000000",
        r"                         [000]          3.000000000: LOST 5 EVENTS (5 full)",
    ];
    assert_eq!(lines(&set, Text::new)[1..], text);
    let json = [
        r#"{"time_ns":2500000000,"cpu":1,"tid":42,"event":"drv:rx","fields":{"state":[1,2],"name":"a\u001b[m\n","mode":[0,1,23],"at":3221225472},"comm":"task42","level":"hardirq","irqs_off":true,"softirqs_off":false,"preempt_depth":2}"#,
        r#"{"time_ns":3000000000,"cpu":0,"lost":5,"causes":{"full":5}}"#,
    ];
    assert_eq!(lines(&set, Json::new)[1..], json);
}

#[test]
fn a_cut_string_says_so_and_a_large_event_is_whole() {
    let fields = [
        field("s", Kind::Text, 1, Shape::Slice),
        field("b", Kind::Bytes, 1, Shape::Slice),
    ];
    let mut trace = Builder::new(&prelude(ByteOrder::Little), 1, 1 << 20);
    trace.declare(1, schema("a:b", &fields));
    let long = [b'x'; MAX_STRING + 1];
    trace.event(
        0,
        1,
        task(1),
        1,
        &[Bytes(&long[1..]), Bytes(&[0xab; 300_000])],
    );
    trace.event(0, 2, task(1), 1, &[Bytes(&long), Bytes(b"")]);

    let set = TraceSet::new(vec![in_memory(&mut trace)]).unwrap();
    let (text, json) = (lines(&set, Text::new), lines(&set, Json::new));
    let whole = "x".repeat(MAX_STRING);
    assert!(text[0].ends_with(&format!("s={whole} b={}", "ab".repeat(300_000))));
    assert!(text[1].ends_with(&format!(r"s={whole}\[cut] b=")));
    assert!(!json[0].contains("cut"));
    assert!(json[1].contains(&format!(r#"{{"s":"{whole}","b":""}},"cut":["s"]"#)));
}
