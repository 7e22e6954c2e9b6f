// SPDX-License-Identifier: GPL-2.0-only OR MIT

use crate::order;
use evtrace_format::{
    metadata::{event_class, event_class_name, Clock, Kernel, Prelude},
    schema::*,
    ByteOrder,
};
use proptest::prelude::*;
use serde_json::Value;

const BYTE: Field<'_> = field("a", Kind::Unsigned, 1, Shape::Scalar, &[]);

const fn field<'a>(
    name: &'a str,
    kind: Kind,
    size: u8,
    shape: Shape,
    labels: &'a [Label<'a>],
) -> Field<'a> {
    let ty = Type { kind, size, shape };
    Field { name, ty, labels }
}

fn schema<'a>(fields: &'a [Field<'a>]) -> Schema<'a> {
    Schema {
        name: "a:b",
        fields,
        format: None,
    }
}

/// Parses metadata, in which each fragment must be a separator, JSON and a newline.
fn parse(text: &str) -> Vec<Value> {
    let json = |line: &str| serde_json::from_str(line.strip_prefix('\x1e').unwrap()).unwrap();
    text.strip_suffix('\n')
        .unwrap()
        .split('\n')
        .map(json)
        .collect()
}

fn describe(schema: &Schema<'_>, order: ByteOrder) -> Value {
    let mut text = String::new();
    event_class(&mut text, 7, schema, order).unwrap();
    assert_eq!(event_class_name(text.as_bytes()), Some(schema.name));
    let [fragment] = parse(&text).try_into().unwrap();
    fragment
}

#[test]
fn each_rule_refuses_a_field_that_breaks_it() {
    let label = |name, value| [Label { name, value }];
    let (big, zero, control) = (label("x", 256), label("x", 0), label("\n", 1));
    let twice = [zero[0]; 2];
    let other = |name| Field { name, ..BYTE };
    let labelled = |kind, labels| field("b", kind, 1, Shape::Scalar, labels);
    for (bad, reason) in [
        (other(""), "letters, digits"),
        (other("é"), "letters, digits"),
        (other("_x_length"), "reserved"),
        (other("a"), "same name"),
        (field("b", Kind::Hex, 3, Shape::Scalar, &[]), "1, 2, 4 or 8"),
        (
            field("b", Kind::Text, 1, Shape::Scalar, &[]),
            "arrays or slices",
        ),
        (
            field("b", Kind::Bytes, 2, Shape::Slice, &[]),
            "arrays or slices",
        ),
        (
            field("b", Kind::Hex, 1, Shape::Array(0), &[]),
            "not be empty",
        ),
        (labelled(Kind::Enum, &[]), "must have labels"),
        (labelled(Kind::Hex, &zero), "must have labels"),
        (labelled(Kind::Enum, &big), "does not fit"),
        (labelled(Kind::Enum, &control), "control characters"),
        (labelled(Kind::Enum, &twice), "same name"),
        (labelled(Kind::Flags, &zero), "a bit set"),
    ] {
        let error = schema(&[BYTE, bad]).check().unwrap_err();
        assert!(
            error.field == Some(1) && error.reason.contains(reason),
            "{bad:?}: {error}"
        );
    }
}

#[test]
fn limits_are_exact() {
    let array = |count| [field("a", Kind::Bytes, 1, Shape::Array(count), &[])];
    assert!(schema(&array(MAX_FIXED as u32)).check().is_ok());
    assert!(schema(&array(MAX_FIXED as u32 + 1)).check().is_err());

    let names: Vec<_> = (0..=MAX_FIELDS).map(|i| format!("f{i}")).collect();
    let fields: Vec<_> = names.iter().map(|name| Field { name, ..BYTE }).collect();
    assert!(schema(&fields[1..]).check().is_ok());
    assert!(schema(&fields).check().is_err());

    assert!(is_event_name(&"a".repeat(MAX_NAME)));
    assert!(!is_event_name(&"a".repeat(MAX_NAME + 1)));
}

proptest! {
    #[test]
    fn a_prelude_is_json_whatever_the_kernel_is_called(
        text in "(?s).*", order in order(), context: bool, cycles: bool, offset_seconds: i64,
    ) {
        let clock = Clock { cycles, frequency: 1000, offset_seconds, offset_ticks: 999 };
        let kernel = Kernel { hostname: &text, version: &text, ..Kernel::default() };
        let mut out = String::new();
        let prelude = Prelude { name: "c", boot: 1, channel: 2, order, context, clock, kernel };
        prelude.write(&mut out).unwrap();
        let [_, trace, clock, stream] = parse(&out).try_into().unwrap();
        prop_assert_eq!(&trace["environment"]["hostname"], &text);
        prop_assert_eq!(&clock["offset-from-origin"]["seconds"], offset_seconds);
        prop_assert_eq!(stream.get("event-record-common-context-field-class").is_some(), context);
    }

    #[test]
    fn format_strings_and_labels_stay_text(text in "[^\0]{0,200}", name in "\\PC{1,30}", value: i64) {
        let labels = [Label { name: &name, value: value as u64 }];
        let fields = [field("a", Kind::SignedEnum, 8, Shape::Scalar, &labels)];
        let format = Some(Format { syntax: Syntax::Rust, text: &text, file: &text, line: 1 });
        let schema = Schema { format, ..schema(&fields) };
        prop_assert_eq!(schema.check(), Ok(()));
        let class = describe(&schema, ByteOrder::Little);
        prop_assert_eq!(&class["attributes"]["evtrace"]["format"], &text);
        let member = &class["payload-field-class"]["member-classes"][0]["field-class"];
        prop_assert_eq!(&member["mappings"][&name], &serde_json::json!([[value, value]]));
    }

    #[test]
    fn slices_leave_their_counts_in_place_and_come_last(slices: [bool; 6], order in order()) {
        let names = ["a", "b", "c", "d", "e", "f"].into_iter().zip(slices);
        let shape = |is_slice| if is_slice { Shape::Slice } else { Shape::Array(3) };
        let fields: Vec<_> = names.clone().map(|(n, s)| field(n, Kind::Hex, 2, shape(s), &[])).collect();
        let fixed = names.clone().map(|(n, s)| if s { format!("_{n}_length") } else { n.into() });
        let expected: Vec<_> = fixed.chain(names.filter(|n| n.1).map(|n| n.0.into())).collect();
        let class = describe(&schema(&fields), order);
        let members = class["payload-field-class"]["member-classes"].as_array().unwrap();
        prop_assert_eq!(members.iter().map(|m| m["name"].clone()).collect::<Vec<_>>(), expected);
        prop_assert_eq!(schema(&fields).fixed_size(), 36 - 2 * (members.len() - 6));
    }
}
