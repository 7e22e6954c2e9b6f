// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Tests of the filter language.

use evtrace_filter::{Filter, MAX_DEPTH, Thread, glob, parse_duration};
use evtrace_format::{
    ByteOrder,
    schema::{Field, Kind, Label, Shape},
};
use evtrace_reader::{Item, Metadata, Trace, TraceSet};
use evtrace_synth::{
    Builder,
    Value::{Bytes, Int},
    field, prelude,
    samples::task,
    schema,
};
use proptest::prelude::*;
use std::sync::LazyLock;

/// One event, from thread 77 on CPU 1.
static SET: LazyLock<TraceSet> = LazyLock::new(|| {
    let labels = [
        Label {
            name: "D",
            value: 2,
        },
        Label {
            name: "S",
            value: 1,
        },
    ];
    let fields = [
        field("ret", Kind::Signed, 2, Shape::Scalar),
        field("delay_ns", Kind::Unsigned, 8, Shape::Scalar),
        field("name", Kind::Text, 1, Shape::Slice),
        field("ok", Kind::Bool, 1, Shape::Scalar),
        field("data", Kind::Bytes, 1, Shape::Array(2)),
        Field {
            labels: &labels,
            ..field("state", Kind::Flags, 4, Shape::Scalar)
        },
    ];
    let mut trace = Builder::new(&prelude(ByteOrder::Big), 2, 4096);
    trace.declare(1, schema("a:b", &fields));
    let values = [
        Int(-5i64 as u64),
        Int(6_000_000),
        Bytes(b"eth0\0x"),
        Int(1),
        Bytes(b""),
        Int(2),
    ];
    trace.event(1, 1, task(77), 1, &values);
    trace.flush();
    let metadata = Metadata::parse(trace.metadata.as_bytes()).unwrap();
    let trace = Trace::from_packets(metadata, trace.cpus[1].packets.concat(), "test".as_ref());
    TraceSet::new(vec![trace]).unwrap()
});

fn evaluate(text: &str) -> Result<bool, evtrace_filter::Error> {
    let mut events = SET.events(..);
    let Some(Item::Event(event)) = events.read().unwrap() else {
        panic!("the trace has an event");
    };
    let thread = Thread {
        comm: Some(b"bash"),
        priority: Some(-1),
    };
    Ok(Filter::parse(text)?
        .bind(event.class)?
        .matches(&event, &thread))
}

/// Pairs of comparisons, of which the first holds and the second does not.
const FACTS: [(&str, &str); 15] = [
    ("ret == -5", "ret != -5"),
    ("ret<0", "ret>=0"),
    ("ret <= -0x5", "ret > -05"),
    ("ret & 0x8000", "ret & 4"),
    ("delay_ns > 5ms", "delay_ns > 0.006s"),
    ("delay_ns < 0xffffffffffffffff", "delay_ns == 6000001"),
    ("name == \"eth0\"", "name != 'eth0'"),
    ("name ~ eth[0-3]", "name ~ \"!e*\""),
    ("name != 0", "name == \"eth\""),
    ("ok == true", "ok == false"),
    ("state & D", "state == \"S\""),
    ("CPU == 1", "cpu == 0"),
    ("common_pid == 77", "pid < 77"),
    ("comm ~ \"*sh\"", "COMM == sh"),
    ("prio < 0", "priority >= 100"),
];

#[test]
fn comparisons_mean_what_they_do_in_ftrace() {
    for (holds, fails) in FACTS {
        assert_eq!(
            (evaluate(holds), evaluate(fails)),
            (Ok(true), Ok(false)),
            "{holds}"
        );
    }
    assert_eq!(evaluate(" ok == 1 || ok == 0 && ok == 0\r\n"), Ok(true));
    assert_eq!(evaluate("!ok == 0 && ok == 0"), Ok(false));
}

#[test]
fn mistakes_get_a_caret() {
    for (text, carets, reason) in [
        ("", "^", "name of a field"),
        ("ret = 1", "    ^", "one of =="),
        ("ret && ok", "    ^", "one of =="),
        ("ret == ", "       ^", "expected a number"),
        ("ret == 09", "       ^^", "write a number"),
        ("(ret == 1", "^", "not closed"),
        ("ret == 1)", "        ^", "closes nothing"),
        ("ret == 1 | ok", "         ^", "expected `&&`"),
        ("name == \"é", "        ^", "not closed"),
        (
            "name == é && dely_ns > 1",
            "             ^^^^^^^",
            "did you mean `delay_ns`",
        ),
        ("ret == 40000", "       ^^^^^", "from -32768 to 32767"),
        ("delay_ns > -1", "           ^^", "from 0 to"),
        ("delay_ns > 1.5ns", "           ^^^^^", "whole nanoseconds"),
        ("ret ~ 1", "    ^", "for strings"),
        ("name < a", "     ^", "==, != or ~"),
        ("data == 1", "^^^^", "cannot be compared"),
        ("state == DD", "         ^^", "did you mean `D`"),
    ] {
        let message = evaluate(text).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
        assert!(
            message.ends_with(&format!("\n  {text}\n  {carets}")),
            "{message}"
        );
    }
}

#[test]
fn limits_are_refused() {
    let nested = |depth| format!("{}ok == 1{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(evaluate(&nested(MAX_DEPTH)), Ok(true));
    assert!(
        evaluate(&nested(MAX_DEPTH + 1))
            .unwrap_err()
            .reason
            .contains("nests")
    );
    assert!(
        evaluate(&"!".repeat(5000))
            .unwrap_err()
            .reason
            .contains("longer")
    );
}

#[test]
fn durations_are_exact() {
    assert_eq!(
        parse_duration("1800000000.123456789s"),
        Ok(1_800_000_000_123_456_789)
    );
    assert_eq!(parse_duration(" 2.50 US"), Ok(2500));
    for bad in ["5", "ms", ".s", "1.2.3s", "5m", "99999999999s"] {
        assert!(parse_duration(bad).is_err(), "{bad}");
    }
}

#[test]
fn globs_have_sets_and_escapes() {
    for (pattern, good, bad) in [
        ("[!a-c]", "d", "b"),
        ("[]-]", "-", "a"),
        ("\\*", "*", "a"),
        ("[a", "[a", "a"),
    ] {
        assert!(
            glob::matches(pattern.as_bytes(), good.as_bytes()),
            "{pattern}"
        );
        assert!(
            !glob::matches(pattern.as_bytes(), bad.as_bytes()),
            "{pattern}"
        );
    }
    for pattern in ["sched", "sched_sw*", "sched:*", "*"] {
        assert!(glob::selects_event(pattern, "sched:sched_switch"));
    }
    assert!(!glob::selects_event("irq:*", "sched:irq:x"));
}

/// The obvious matcher, which takes exponential time.
fn slow_glob(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|skip| slow_glob(rest, &text[skip..])),
        ([p, pattern @ ..], [t, text @ ..]) => (p == t || *p == b'?') && slow_glob(pattern, text),
        _ => pattern.is_empty() && text.is_empty(),
    }
}

/// A filter and its value.
fn expression() -> impl Strategy<Value = (String, bool)> {
    let fact =
        |(i, value): (usize, bool)| (if value { FACTS[i].0 } else { FACTS[i].1 }.into(), value);
    (0..FACTS.len(), any::<bool>())
        .prop_map(fact)
        .prop_recursive(4, 20, 3, |inner| {
            prop_oneof![
                inner
                    .clone()
                    .prop_map(|(text, value)| (format!("!({text})"), !value)),
                [inner.clone(), inner.clone()]
                    .prop_map(|[a, b]| (format!("({})&&({})", a.0, b.0), a.1 && b.1)),
                [inner.clone(), inner]
                    .prop_map(|[a, b]| (format!("{} || {}", a.0, b.0), a.1 || b.1)),
            ]
        })
}

proptest! {
    #[test]
    fn expressions_follow_boolean_logic((text, value) in expression()) {
        prop_assert_eq!(evaluate(&text), Ok(value));
    }

    #[test]
    fn globs_match_as_the_obvious_matcher_does(pattern in "[ab*?]{0,7}", text in "[ab]{0,9}") {
        let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
        prop_assert_eq!(glob::matches(pattern, text), slow_glob(pattern, text));
    }

    #[test]
    fn any_text_is_a_filter_or_has_a_place_for_its_error(
        text in r#"(ret|name|state|==|[&|!()~<"' \-\[]|0x|[0-9.]|ms|(?s:.)){0,12}"#,
    ) {
        if let Err(error) = evaluate(&text) {
            prop_assert!(text.get(error.span.clone()).is_some());
            prop_assert_eq!(error.to_string().matches(char::is_control).count(), 2);
        }
    }
}
