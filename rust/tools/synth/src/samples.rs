// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Ready-made traces.

use crate::{Builder, Value, field, schema};
use evtrace_format::{
    metadata::Prelude,
    packet::Cause,
    record::{Context, LONG_GAP, LONG_ID, Level},
    schema::{Field, Format, Kind, Label, Schema, Shape, Syntax},
};

/// Numbers that look random and are the same on every run.
#[derive(Debug, Default)]
pub struct Random(u64);

impl Random {
    /// Any number.
    pub fn bits(&mut self) -> u64 {
        // Knuth's multiplier for MMIX; the low bits of such a sequence are poor.
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        self.0 ^ (self.0 >> 32)
    }

    /// A number below `limit`.
    pub fn below(&mut self, limit: u64) -> u64 {
        self.bits() % limit
    }
}

/// The context of an ordinary thread.
pub fn task(tid: u32) -> Context {
    Context::new(tid, Level::Task, false, false, 0)
}

pub(crate) const fn label(name: &str, value: u64) -> Label<'_> {
    Label { name, value }
}

/// `test:number`, with a `u32` named `n`.
pub const NUMBER: Schema<'_> = schema(
    "test:number",
    &[field("n", Kind::Unsigned, 4, Shape::Scalar)],
);

/// A trace in which event `n` of `count` has that number, and time `1000 * (n + 1)`, and is
/// logged by thread `100 + n % 3` on CPU `n % cpus`. A packet holds about twenty.
pub fn numbered(prelude: &Prelude<'_>, cpus: u32, count: u64) -> Builder<'static> {
    let mut trace = Builder::new(prelude, cpus, 448);
    trace.declare(1, NUMBER);
    for n in 0..count {
        let (cpu, context) = ((n % u64::from(cpus)) as usize, task(100 + (n % 3) as u32));
        trace.event(cpu, 1000 * (n + 1), context, 1, &[Value::Int(n)]);
    }
    trace.flush();
    trace
}

/// Fields of `kind` in every size and shape that it can have.
fn fields_of(kind: Kind) -> &'static [Field<'static>] {
    const VALUES: &[Label<'_>] = &[label("ZERO", 0), label("one \"é\"", 1), label("TOP", 255)];
    const SIGNED: &[Label<'_>] = &[label("MINUS", -1i64 as u64), label("PLUS", 1)];
    const MASKS: &[Label<'_>] = &[label("BOTH", 3), label("A", 1), label("HIGH", 0x80)];

    let labels = match kind {
        Kind::Enum => VALUES,
        Kind::SignedEnum => SIGNED,
        Kind::Flags => MASKS,
        _ => &[],
    };
    let shapes = [
        ("slice", Shape::Slice),
        ("one", Shape::Scalar),
        ("array", Shape::Array(3)),
    ];
    let mut fields = Vec::new();
    for size in [1, 2, 4, 8] {
        for (name, shape) in shapes {
            if !kind.is_bytewise() || (size == 1 && shape != Shape::Scalar) {
                let field = field(format!("{name}{size}").leak(), kind, size, shape);
                fields.push(Field { labels, ..field });
            }
        }
    }
    fields.leak()
}

/// An event for each kind of field, and some that are odd in other ways.
pub fn every_schema() -> Vec<Schema<'static>> {
    use Kind::*;
    const KEYWORDS: &[Field<'_>] = &[
        field("struct", Unsigned, 1, Shape::Scalar),
        field("_private", Text, 1, Shape::Slice),
        field("2nd", Signed, 2, Shape::Scalar),
    ];

    let kinds = [
        Unsigned, Signed, Hex, Bool, Pointer, Code, Enum, SignedEnum, Flags, Text, Bytes,
    ];
    let of_kind = |kind| schema(format!("kind:{kind:?}").leak(), fields_of(kind));
    let line = Schema {
        format: Some(Format {
            syntax: Syntax::Printk,
            text: "n=%u \"é\"\t\u{1f980}\n",
            file: "drivers/a b.c",
            line: 7,
        }),
        name: "odd:line",
        ..NUMBER
    };
    let odd = [
        line,
        schema("odd:empty", &[]),
        schema("odd:names", KEYWORDS),
    ];
    kinds.map(of_kind).into_iter().chain(odd).collect()
}

/// A trace with every kind, size and shape of field, both record headers, and losses.
pub fn every_kind(prelude: &Prelude<'_>) -> Builder<'static> {
    const EDGES: [u64; 6] = [0, 1, 3, 0x80, u64::MAX, 1 << 63];
    const GAPS: [u64; 5] = [1, 1000, LONG_GAP - 1, LONG_GAP, 5 * LONG_GAP];
    const TEXTS: [&[u8]; 5] = [b"", b"ab", b"abc", b"a\0b", "é, and more".as_bytes()];

    let mut random = Random::default();
    let mut trace = Builder::new(prelude, 3, 2048);
    let ids = [LONG_ID - 1, LONG_ID, u16::MAX].into_iter().chain(1..);
    let schemas: Vec<_> = ids.zip(every_schema()).collect();
    schemas
        .iter()
        .for_each(|&(id, schema)| trace.declare(id, schema));
    let mut time = 1 << 40;
    for (n, (id, schema)) in schemas.iter().cycle().take(300).enumerate() {
        let numbers: Vec<_> = (0..64)
            .map(|_| {
                *EDGES
                    .get(random.below(12) as usize)
                    .unwrap_or(&random.bits())
            })
            .collect();
        let value = |(i, field): (usize, &Field<'_>)| match field.ty.shape {
            Shape::Scalar => Value::Int(numbers[i]),
            _ if field.ty.kind.is_bytewise() => Value::Bytes(TEXTS[(n + i) % TEXTS.len()]),
            _ => Value::Ints(&numbers[3 * i..][..(n + i) % 4]),
        };
        let values: Vec<_> = schema.fields.iter().enumerate().map(value).collect();
        // Runs on one CPU put the gaps on both sides of the short header's reach.
        let cpu = n / 7 % 3;
        time += GAPS[n % GAPS.len()];
        trace.event(cpu, time, Context(random.bits() as u32), *id, &values);
        if n % 97 == 50 {
            trace.cpus[cpu].lose(time, Cause::Full, n as u64);
        }
    }
    trace.flush();
    trace
}
