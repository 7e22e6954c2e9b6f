// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Other CTF readers get only labels that they can parse and show correctly.

use crate::{Scratch, prelude};
use evtrace_format::schema::{Field, Kind, Label, Shape};
use evtrace_synth::{Builder, Value::Int, field, samples::task, schema};
use std::fs;

pub(crate) const fn create_label(name: &str, value: u64) -> Label<'_> {
    Label { name, value }
}

/// Creates a trace with one event, whose only field has 64 bits, `labels` and `value`.
fn create_trace(kind: Kind, labels: &[Label<'_>], value: u64) -> Scratch {
    let fields = [Field {
        labels,
        ..field("value", kind, 8, Shape::Scalar)
    }];
    let mut trace = Builder::new(&prelude(), 1, 4096);
    trace.declare(1, schema("test:labels", &fields));
    trace.event(0, 1, task(1), 1, &[Int(value)]);
    Scratch::with(trace)
}

#[test]
fn babeltrace_shows_no_mask_that_is_only_partly_set() {
    let labels = [
        create_label("GFP_KERNEL", 0b110),
        create_label("GFP_ATOMIC", 0b011),
        create_label("HIGH", 0b001),
        create_label("KSWAPD", 0b010),
        create_label("IO", 0b100),
    ];
    for (labels, expected) in [
        (&labels[..], r#"{ value = 0x3 { "HIGH", "KSWAPD" } }"#),
        (&labels[..2], "{ value = 0x3 }"),
    ] {
        let scratch = create_trace(Kind::Flags, labels, 0b011);
        let (output, _) = scratch.babeltrace("t");
        assert!(output.contains(expected), "{expected} in {output}");
        let (report, _) = scratch.run("report t");
        assert!(report.ends_with(" value=GFP_ATOMIC\n"), "{report}");
    }
}

#[test]
fn ctf_1_8_has_no_literal_beyond_a_java_long() {
    let labels = [
        create_label("HALF", 1 << 63),
        create_label("MAX", i64::MAX as u64),
    ];
    let objectid = [create_label("TREE_LOG", -6_i64 as u64)];
    for (kind, labels, expected) in [
        (Kind::Enum, &labels[..], r#"( "MAX" : "#),
        (Kind::SignedEnum, &labels[..], r#"( "MAX" : "#),
        (Kind::Enum, &objectid[..], "value = 18446744073709551610 }"),
    ] {
        let scratch = create_trace(kind, labels, labels.last().unwrap().value);
        scratch.run("export t --format ctf1.8 -o old");
        let metadata = fs::read_to_string(scratch.path("old/metadata")).unwrap();
        let literals = metadata.split(|c: char| !c.is_ascii_digit());
        for literal in literals.filter(|literal| !literal.is_empty()) {
            assert!(literal.parse::<i64>().is_ok(), "{literal} in {metadata}");
        }
        let (output, _) = scratch.babeltrace("old");
        assert!(output.contains(expected), "{expected} in {output}");
    }
}
