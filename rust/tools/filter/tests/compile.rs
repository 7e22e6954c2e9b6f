// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The kernel's verifier, linker and interpreter against the reference evaluator.

use evtrace_control::program::{self, Common, Facts, Place, Program, Step};
use evtrace_filter::{Filter, Thread, compile};
use evtrace_format::{
    ByteOrder,
    schema::{Field, Kind, Label, Schema, Shape},
};
use evtrace_reader::{Class, Event, Item, TraceSet};
use evtrace_synth::{
    Builder, Value, field, prelude,
    samples::{Random, task},
    schema,
};
use proptest::{prelude::*, sample::select};
use std::sync::LazyLock;

const fn scalar(name: &'static str, kind: Kind, size: u8) -> Field<'static> {
    field(name, kind, size, Shape::Scalar)
}

const fn labelled(labels: &'static [Label<'static>]) -> Field<'static> {
    Field {
        labels,
        ..scalar("state", Kind::SignedEnum, 2)
    }
}

const fn label(name: &'static str, value: i64) -> Label<'static> {
    let value = value as u64;
    Label { name, value }
}

const KNOWN: Schema<'_> = schema(
    "test:known",
    &[
        scalar("a", Kind::Unsigned, 1),
        scalar("b", Kind::Signed, 1),
        field("text", Kind::Text, 1, Shape::Slice),
        scalar("c", Kind::Unsigned, 2),
        scalar("d", Kind::Signed, 4),
        field("name", Kind::Text, 1, Shape::Array(4)),
        scalar("e", Kind::Hex, 8),
        scalar("f", Kind::Signed, 8),
        labelled(&[label("LOW", -1), label("HIGH", 127)]),
        field("array", Kind::Unsigned, 2, Shape::Array(2)),
    ],
);

/// The compiler is not shown this one. Its fields have other types, and hide common names.
const LATE: Schema<'_> = schema(
    "test:late",
    &[
        scalar("f", Kind::Unsigned, 4),
        field("a", Kind::Text, 1, Shape::Slice),
        scalar("pid", Kind::Signed, 2),
        scalar("text", Kind::Signed, 8),
        field("comm", Kind::Text, 1, Shape::Array(4)),
        scalar("d", Kind::Unsigned, 1),
    ],
);

const CLASH: Schema<'_> = schema("test:clash", &[labelled(&[label("LOW", 1)])]);

const TEXTS: [&str; 7] = ["", "a", "ab", "abab", "b*", "1", "a\0b"];

/// The numbers around which each size and signedness ends.
fn edges() -> Vec<i128> {
    let ends = [0, 7, 8, 15, 16, 31, 32, 63, 64].map(|bits| 1i128 << bits);
    let near = |end: i128| [end - 2, end - 1, end, -end, 1 - end];
    let all = ends.into_iter().flat_map(near);
    all.filter(|n| (i64::MIN.into()..=u64::MAX.into()).contains(n))
        .collect()
}

static TRACE: LazyLock<(tempfile::TempDir, TraceSet)> = LazyLock::new(|| {
    let mut trace = Builder::new(&prelude(ByteOrder::NATIVE), 3, 4096);
    let (mut random, edges) = (Random::default(), edges());
    for (id, schema) in [(1, KNOWN), (2, LATE), (3, CLASH)] {
        trace.declare(id, schema);
    }
    for n in 0..200 {
        let (id, schema) = [(1, KNOWN), (2, LATE)][n % 2];
        let value = |field: &Field<'_>| match (field.ty.kind, field.ty.shape) {
            (Kind::Text, _) => Value::Bytes(TEXTS[random.below(7) as usize].as_bytes()),
            (_, Shape::Scalar) => {
                Value::Int(edges[random.below(edges.len() as u64) as usize] as u64)
            }
            _ => Value::Ints(&[1, 2]),
        };
        let values: Vec<_> = schema.fields.iter().map(value).collect();
        trace.event(n % 3, n as u64 + 1, task(126 + n as u32 % 5), id, &values);
    }
    let folder = tempfile::tempdir().unwrap();
    trace.save(folder.path());
    let set = TraceSet::open(&[folder.path()]).unwrap();
    (folder, set)
});

fn class(id: u16) -> &'static Class {
    TRACE.1.traces()[0].metadata.class(id).unwrap()
}

struct Logged<'a>(&'a Event<'a>, Thread<'a>);

impl Facts for Logged<'_> {
    type Field = evtrace_reader::Field;

    fn fixed(&self) -> &[u8] {
        self.0.payload()
    }

    fn common(&self, which: Common) -> u32 {
        match which {
            Common::Cpu => self.0.cpu,
            Common::Pid => self.0.context().unwrap().tid(),
            Common::Priority => self.1.priority.unwrap() as u32,
            Common::Comm => panic!("a name is no number"),
        }
    }

    fn text(&self, field: Option<&Self::Field>, test: impl FnOnce(&[u8]) -> bool) -> bool {
        test(field.map_or(self.1.comm.unwrap(), |field| self.0.text(field).bytes))
    }
}

fn link(code: &[u8], class: &Class) -> Vec<Step<evtrace_reader::Field>> {
    let find = |name: &str| {
        class.field(name).map(|field| Place {
            ty: field.ty,
            offset: field.offset,
            handle: field.clone(),
        })
    };
    let steps = Program::verify(code).unwrap().link(find);
    steps.map(|(step, _)| step).collect()
}

fn comparison() -> impl Strategy<Value = String> {
    let integers = "a b c d e f state cpu pid common_pid priority";
    let others = "text name comm COMM a array missing";
    let words = |list: &'static str| select(Vec::from_iter(list.split(' ')));
    let number = || select(edges()).prop_map(|number| number.to_string());
    let text = prop_oneof![r#""!?([ab1*?]|\[!?a-b\]){0,4}""#, number()];
    prop_oneof![
        6 => (words(integers), words("== != < <= > >= &"), number()),
        1 => (words("state"), words("== != < > &"), "LOW|HIGH|NONE"),
        3 => (words(others), words("== != ~ ~ <"), text),
    ]
    .prop_map(|(name, operator, value)| format!("{name} {operator} {value}"))
}

fn filter() -> impl Strategy<Value = String> {
    comparison().prop_recursive(4, 16, 3, |inner| {
        let list =
            |glue| prop::collection::vec(inner.clone(), 2..4).prop_map(move |l| l.join(glue));
        prop_oneof![
            list(" && "),
            list(" || "),
            inner.clone().prop_map(|text| format!("({text})")),
            inner.clone().prop_map(|text| format!("!({text})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn programs_agree_with_the_reference(texts in prop::collection::vec(filter(), 1..3)) {
        let filters: Vec<_> = texts.iter().map(|text| Filter::parse(text).unwrap()).collect();
        let code = compile(&filters, &[class(1)]).unwrap();
        let linked = [1, 2].map(|id| {
            let bound: Vec<_> = filters.iter().map(|f| f.bind_loosely(class(id))).collect();
            (link(&code, class(id)), bound)
        });
        let mut events = TRACE.1.events(..);
        while let Some(Item::Event(event)) = events.read().unwrap() {
            let (steps, bound) = &linked[usize::from(event.class.id) - 1];
            let thread = Thread {
                comm: Some(TEXTS[event.time as usize % 6].as_bytes()),
                priority: Some([-1, 0, 1, 127, 128][event.time as usize % 5]),
            };
            let expected = bound.iter().all(|expr| expr.matches(&event, &thread));
            let passes = program::run(steps, &code, &Logged(&event, thread));
            prop_assert_eq!(passes, expected, "event at {}", event.time);
            prop_assert!(!expected || program::can_pass(steps));
            if steps.iter().all(Step::is_quick) {
                prop_assert_eq!(program::run_quickly(steps, &Logged(&event, thread)), expected);
            }
        }
    }
}

fn compile_one(text: &str, classes: &[&Class]) -> Result<Vec<u8>, String> {
    compile(&[Filter::parse(text).unwrap()], classes).map_err(|error| error.to_string())
}

#[test]
fn a_filter_that_needs_a_missing_field_cannot_pass() {
    let can_pass = |text| program::can_pass(&link(&compile_one(text, &[]).unwrap(), class(2)));
    assert!(!can_pass("e == 1 && d == 1"));
    assert!(can_pass("e == 1 || d == 1"));
    assert!(can_pass("!(e == 1)"));
}

#[test]
fn a_label_with_two_meanings_is_refused() {
    let error = compile_one("state == LOW", &[class(1), class(3)]).unwrap_err();
    assert!(error.contains("test:known and test:clash"), "{error}");
    assert!(error.ends_with("\n           ^^^"), "{error}");
}

#[test]
fn limits_are_refused_with_a_caret() {
    let many = |count| vec!["a==1"; count].join("||");
    Program::verify(&compile_one(&many(256), &[]).unwrap()).unwrap();
    let error = compile_one(&many(257), &[]).unwrap_err();
    assert!(error.contains("at most 256 comparisons"), "{error}");
    let error = compile_one(&format!("text == {}", "x".repeat(256)), &[]).unwrap_err();
    assert!(error.contains("at most 255 bytes"), "{error}");
}
