// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Log lines that no kernel at hand writes. The selftests compare the rest with their oracles.

use evtrace_reader::{
    Item, ThreadNames, TraceSet,
    format::{
        ByteOrder,
        schema::{Field, Format, Kind, Schema, Shape, Syntax},
    },
    render::{Origins, Render, Text},
};
use evtrace_synth::{Builder, Value, field, prelude, samples::task};

const INT: Field<'_> = field("n", Kind::Signed, 4, Shape::Scalar);
const BYTES: Field<'_> = field("b", Kind::Bytes, 1, Shape::Slice);

/// Returns what follows the event's name in the text of a line from a big-endian machine.
fn print(syntax: Syntax, text: &str, fields: &[Field<'_>], values: &[Value<'_>]) -> String {
    let (name, file, line) = ("line", "a.c", 1);
    let format = Some(Format {
        syntax,
        text,
        file,
        line,
    });
    let mut trace = Builder::new(&prelude(ByteOrder::Big), 1, 4096);
    trace.declare(
        1,
        Schema {
            name,
            fields,
            format,
        },
    );
    trace.event(0, 1, task(1), 1, values);
    let folder = tempfile::tempdir().unwrap();
    trace.save(folder.path());

    let traces = TraceSet::open(&[folder.path()]).unwrap();
    let (mut events, mut out) = (traces.events(..), Vec::new());
    let Some(Item::Event(event)) = events.read().unwrap() else {
        panic!("the trace has no event");
    };
    Text::new(Origins::default()).event(&mut out, &event, &ThreadNames::default());
    let out = String::from_utf8(out).unwrap();
    out.split_once(": line: ").unwrap().1.trim_end().to_owned()
}

#[test]
fn host_order_is_that_of_the_machine_that_logged() {
    let values = [Value::Int(0x102), Value::Bytes(&[10, 0, 0, 1])];
    let text = print(Syntax::Printk, "%4d %pI4h", &[INT, BYTES], &values);
    assert_eq!(text, " 258 10.0.0.1");
}

#[test]
fn a_format_that_does_not_fit_its_fields_is_not_used() {
    for text in ["", "%s", "%u", "%d %d", "%*d", "%pe"] {
        assert_eq!(print(Syntax::Printk, text, &[INT], &[Value::Int(7)]), "n=7");
    }
    for text in ["", "{:p}", "{} {}", "{:.1}", "{"] {
        assert_eq!(print(Syntax::Rust, text, &[INT], &[Value::Int(7)]), "n=7");
    }
}

#[test]
fn a_capture_of_the_wrong_size_is_not_printed() {
    for text in ["%pI4", "%pI6", "%pI6c", "%pM", "%pUl"] {
        let printed = print(Syntax::Printk, text, &[BYTES], &[Value::Bytes(&[1, 2, 3])]);
        assert_eq!(printed, "(einval)");
    }
}

#[test]
fn a_width_is_bounded_and_a_fill_stays_text() {
    let fields = [
        Field {
            name: "width",
            ..INT
        },
        INT,
    ];
    let values = [Value::Int(i32::MAX as u64), Value::Int(1)];
    assert_eq!(print(Syntax::Printk, "%*d", &fields, &values).len(), 4096);
    let text = print(Syntax::Rust, "\x07{:\x1b>3}", &[INT], &[Value::Int(1)]);
    assert_eq!(text, r"\x07\x1b\x1b1");
}
