// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! babeltrace2 2.1 shares no code with us. It must find the same events in the same bytes.

use crate::{collect, lines};
use evtrace_format::{
    ByteOrder,
    metadata::Prelude,
    schema::{Kind, Shape},
};
use evtrace_reader::{Event, Field, Item, TraceSet, Value, render::Json};
use evtrace_synth::{prelude, samples::every_kind};
use std::{path::Path, process::Command};

/// Writes `items` between brackets as babeltrace2 does.
fn enclose(open: char, items: Vec<String>, separator: &str, close: char) -> String {
    match items.is_empty() {
        true => format!("{open} {close}"),
        false => format!("{open} {} {close}", items.join(separator)),
    }
}

fn integer(field: &Field, value: i128) -> String {
    let names = |is_active: &dyn Fn(u64) -> bool| {
        let labels = field.labels.iter().filter(|label| is_active(label.value));
        let mut names: Vec<_> = labels.map(|label| format!("{:?}", label.name)).collect();
        names.sort();
        names.join(", ")
    };
    match field.ty.kind {
        Kind::Bool => (value != 0).to_string(),
        Kind::Hex | Kind::Pointer | Kind::Code => format!("{value:#X}"),
        // A mask of several bits must not be shown, as any one of them would activate it.
        Kind::Flags => match names(&|mask| mask.is_power_of_two() && mask & value as u64 != 0) {
            names if names.is_empty() => format!("{value:#X}"),
            names => format!("{value:#X} {{ {names} }}"),
        },
        Kind::Enum | Kind::SignedEnum => match names(&|label| label == value as u64) {
            names if names.is_empty() => format!("( <unknown> : container = {value} )"),
            names => format!("( {names} : container = {value} )"),
        },
        _ => value.to_string(),
    }
}

fn member(event: &Event<'_>, field: &Field) -> String {
    let element = |(i, value)| format!("[{i}] = {}", integer(field, value));
    let value = match event.value(field) {
        Value::Integer(value) => integer(field, value),
        Value::Integers(all) => enclose(
            '[',
            all.into_iter().enumerate().map(element).collect(),
            ", ",
            ']',
        ),
        Value::Text(text) => format!("{:?}", String::from_utf8_lossy(text.bytes)),
        Value::Bytes(bytes) => enclose(
            '{',
            bytes.iter().map(|b| format!("{b:02x}")).collect(),
            " ",
            '}',
        ),
    };
    format!("{} = {value}", field.name)
}

/// The line that babeltrace2 should print for `event`.
fn line(event: &Event<'_>) -> String {
    let prelude = &event.trace.metadata.prelude;
    let mut scopes = vec![vec![format!("cpu_id = {}", event.cpu)]];
    scopes.extend(event.context().map(|context| {
        let level = context.level();
        let mut parts = vec![
            format!("preempt_depth = {}", context.preempt_depth()),
            format!("softirqs_off = {}", u8::from(context.softirqs_off())),
            format!(
                "level = ( {:?} : container = {} )",
                level.name(),
                level as u8
            ),
            format!("irqs_off = {}", u8::from(context.irqs_off())),
            format!("tid = {}", context.tid()),
        ];
        if prelude.order == ByteOrder::Big {
            parts.reverse();
        }
        parts
    }));
    let fields = || event.class.fields.iter();
    let fixed = fields().map(|field| match field.ty.shape {
        Shape::Slice => format!("_{}_length = {}", field.name, event.integers(field).len()),
        _ => member(event, field),
    });
    let slices = fields().filter(|field| field.ty.shape == Shape::Slice);
    scopes.push(
        fixed
            .chain(slices.map(|field| member(event, field)))
            .collect(),
    );
    let scopes: Vec<_> = scopes
        .into_iter()
        .map(|scope| enclose('{', scope, ", ", '}'))
        .collect();
    let (host, name) = (&prelude.kernel.hostname, &event.class.name);
    format!("[{:020}] {host} {name}: {}", event.time, scopes.join(", "))
}

/// Returns how many events there are.
fn assert_agree(folder: &Path) -> usize {
    let mut command = Command::new("babeltrace2");
    let output = command
        .args(["--clock-cycles", "--no-delta"])
        .arg(folder)
        .output();
    let output = output.expect("babeltrace2 2.1 is on the path, as under scripts/toolchain");
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{warnings}");

    let set = TraceSet::open(&[folder]).unwrap();
    let mut lost = 0;
    let (ours, damage) = collect(&set, .., |item| match item {
        Item::Event(event) => Some(line(&event)),
        Item::Loss(loss) => {
            lost += loss.lost.total();
            None
        }
    });
    assert_eq!(damage.first(), []);
    let theirs = String::from_utf8(output.stdout).unwrap();
    assert_eq!(ours.len(), theirs.lines().count());
    ours.iter()
        .zip(theirs.lines())
        .for_each(|(ours, theirs)| assert_eq!(ours, theirs));
    let discarded = |line: &str| line.split(' ').nth(3).unwrap().parse::<u64>().unwrap();
    assert_eq!(lost, warnings.lines().map(discarded).sum::<u64>());
    ours.len()
}

#[test]
fn every_kind_of_field_in_both_byte_orders_with_and_without_context() {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        for context in [true, false] {
            let folder = tempfile::tempdir().unwrap();
            every_kind(&Prelude {
                context,
                ..prelude(order)
            })
            .save(folder.path());
            assert_eq!(assert_agree(folder.path()), 300);
        }
    }
}

/// A kernel wrote this trace. It must stay readable, and so is never made anew.
#[test]
fn a_real_trace_of_version_1() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version1");
    assert!(assert_agree(&folder) > 50);
    let expected = std::fs::read_to_string(folder.with_extension("jsonl")).unwrap();
    let ours = lines(&TraceSet::open(&[folder]).unwrap(), Json::new);
    assert_eq!(ours.len(), expected.lines().count());
    for (ours, expected) in ours.iter().zip(expected.lines()) {
        let [ours, expected]: [serde_json::Value; 2] = [ours, expected].map(|l| l.parse().unwrap());
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&ours[key], value, "{key} of {ours}");
        }
    }
}
