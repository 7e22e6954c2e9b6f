// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Lines of text in the manner of ftrace, for people.

use super::{
    Origins, Render, Snippet, calls::Calls, escape_text, list, message::Message, number, symbol,
};
use crate::{Class, Event, Field, Loss, PerClass, ThreadNames, Trace};
use evtrace_format::{
    packet::Losses,
    record::{Context, Level},
    schema::Kind,
};

const NAME_WIDTH: usize = 16;
const TID_WIDTH: usize = 8;
const SECONDS_WIDTH: usize = 6;

/// What follows a string that was cut. No traced string can look like this in a line of text, as
/// its backslashes are doubled.
pub(super) const CUT: &[u8] = br"\[cut]";

/// A part of what follows the time in a class's lines.
#[derive(Debug)]
enum Piece {
    /// Text that is fit for a terminal.
    Literal(Snippet),
    /// The field with this index, as [`text_field`] shows it.
    Field(usize),
    /// All fields of a log line, by its format.
    Message(Message),
    /// All fields of an event of a call graph, or of a stack.
    Calls(Box<Calls>),
}

/// Decides, once for each class, how its events are printed.
fn template(class: &Class) -> Vec<Piece> {
    if let Some(message) = Message::new(class, escape_text) {
        let name = Snippet::new(format!(": {}: ", class.name));
        return vec![Piece::Literal(name), Piece::Message(message)];
    }
    if let Some(calls) = Calls::new(class) {
        let name = Snippet::new(format!(": {}:", class.name));
        return vec![Piece::Literal(name), Piece::Calls(calls.into())];
    }
    let mut pieces = Vec::new();
    let mut literal = format!(": {}:", class.name);
    for (index, field) in class.fields.iter().enumerate() {
        pieces.push(Piece::Literal(Snippet::new(format!(
            "{literal} {}=",
            field.name
        ))));
        pieces.push(Piece::Field(index));
        literal.clear();
    }
    if pieces.is_empty() {
        pieces.push(Piece::Literal(Snippet::new(literal)));
    }
    pieces
}

/// Prints lines of text, as `Documentation/command.md` describes.
#[derive(Debug)]
pub struct Text {
    origins: Origins,
    templates: PerClass<Vec<Piece>>,
    /// The whole seconds of the last line, and their column.
    seconds: (u64, Snippet),
}

fn seconds_column(seconds: u64) -> (u64, Snippet) {
    (seconds, Snippet::new(format!(" {seconds:SECONDS_WIDTH$}.")))
}

/// Appends `count` spaces, where that is at most 32.
#[inline(always)]
fn spaces(out: &mut Vec<u8>, count: usize) {
    super::append_part(out, &[b' '; 32], count);
}

#[inline(always)]
fn thread_column(out: &mut Vec<u8>, name: &[u8], tid: u32) {
    spaces(out, NAME_WIDTH.saturating_sub(name.len()));
    escape_text(out, name);
    out.push(b'-');
    let end = out.len() + TID_WIDTH;
    number::unsigned(out, tid.into());
    spaces(out, end.saturating_sub(out.len()));
}

#[inline(always)]
fn cpu_column(out: &mut Vec<u8>, cpu: u32) {
    out.push(b'[');
    number::padded(out, cpu.into(), 3);
    out.push(b']');
}

#[inline(always)]
fn state_column(context: Context) -> [u8; 4] {
    let masked = b".dbD"[usize::from(context.irqs_off()) + 2 * usize::from(context.softirqs_off())];
    let level = match context.level() {
        Level::Task => b'.',
        Level::Softirq => b's',
        Level::Hardirq => b'h',
        Level::Nmi => b'z',
    };
    let depth = b".123456789abcde+"[context.preempt_depth().min(15) as usize];
    [b' ', masked, level, depth]
}

impl Text {
    /// Returns a printer that begins each line with the columns for `origins`.
    pub fn new(origins: Origins) -> Self {
        Self {
            origins,
            templates: PerClass::default(),
            seconds: seconds_column(0),
        }
    }

    /// Describes losses, as in `3 full, 1 oversize`.
    pub fn causes(lost: &Losses) -> String {
        let counts = lost.causes().map(|(name, count)| format!("{count} {name}"));
        counts.collect::<Vec<_>>().join(", ")
    }

    #[inline(always)]
    fn origin_columns(&self, out: &mut Vec<u8>, trace: &Trace) {
        let mut column = |name: &str| {
            escape_text(out, name.as_bytes());
            out.push(b':');
            spaces(out, 1 + 11usize.saturating_sub(name.len()));
        };
        if self.origins.host {
            column(&trace.metadata.prelude.kernel.hostname);
        }
        if self.origins.channel {
            column(&trace.metadata.prelude.name);
        }
    }

    #[inline(always)]
    fn time_column(&mut self, out: &mut Vec<u8>, time: u64) {
        let (seconds, fraction) = number::split_time(time);
        if seconds != self.seconds.0 {
            self.seconds = seconds_column(seconds);
        }
        self.seconds.1.append_to(out);
        out.extend_from_slice(&fraction);
    }
}

/// Appends the names of the masks that are wholly set in `value`, then the bits that remain.
fn flags(out: &mut Vec<u8>, field: &Field, mut value: u64) {
    if value == 0 {
        return out.push(b'0');
    }
    for label in &field.labels {
        if value & label.value == label.value {
            value &= !label.value;
            escape_text(out, label.name.as_bytes());
            if value == 0 {
                return;
            }
            out.push(b'|');
        }
    }
    number::hex(out, value);
}

#[inline(always)]
pub(super) fn element(out: &mut Vec<u8>, event: &Event<'_>, field: &Field, value: u64) {
    let kind = field.ty.kind;
    match kind {
        Kind::Hex | Kind::Pointer => number::hex(out, value),
        Kind::Code => symbol::append(out, event, value, symbol::Form::Field, escape_text),
        Kind::Bool => out.extend_from_slice(if value == 0 { b"false" } else { b"true" }),
        Kind::Flags => flags(out, field, value),
        Kind::Enum | Kind::SignedEnum => match field.label(value) {
            Some(name) => escape_text(out, name.as_bytes()),
            None => number::decimal(out, value, kind.is_signed()),
        },
        _ => number::decimal(out, value, kind.is_signed()),
    }
}

/// Appends the value of `field` as lines of text show it.
#[inline(always)]
pub fn text_field(out: &mut Vec<u8>, event: &Event<'_>, field: &Field) {
    match field.ty.kind {
        _ if field.is_integer() => element(out, event, field, event.integer(field)),
        Kind::Text => {
            let text = event.text(field);
            escape_text(out, text.bytes);
            if text.cut {
                out.extend_from_slice(CUT);
            }
        }
        Kind::Bytes => number::hex_bytes(out, event.bytes(field)),
        _ => list(out, event.integers(field), |out, v| {
            element(out, event, field, v)
        }),
    }
}

impl Render for Text {
    fn event(&mut self, out: &mut Vec<u8>, event: &Event<'_>, names: &ThreadNames) {
        self.origin_columns(out, event.trace);
        if let Some(context) = event.context() {
            let name = names.get(event.trace, context.tid(), event.time);
            thread_column(out, name.unwrap_or(b"<...>"), context.tid());
            cpu_column(out, event.cpu);
            out.extend_from_slice(&state_column(context));
        } else {
            cpu_column(out, event.cpu);
        }
        self.time_column(out, event.time);
        for piece in self.templates.get(event, || template(event.class)) {
            match piece {
                Piece::Literal(text) => text.append_to(out),
                Piece::Field(index) => text_field(out, event, &event.class.fields[*index]),
                Piece::Message(message) => message.append(out, event),
                Piece::Calls(calls) => calls.append(out, event),
            }
        }
        out.push(b'\n');
    }

    fn loss(&mut self, out: &mut Vec<u8>, loss: &Loss<'_>) {
        self.origin_columns(out, loss.trace);
        let context = usize::from(loss.trace.metadata.prelude.context);
        spaces(out, context * (NAME_WIDTH + 1 + TID_WIDTH));
        cpu_column(out, loss.cpu);
        spaces(out, context * 4);
        self.time_column(out, loss.time);
        let (total, causes) = (loss.lost.total(), Self::causes(loss.lost));
        let plural = if total == 1 { "" } else { "S" };
        out.extend_from_slice(format!(": LOST {total} EVENT{plural} ({causes})\n").as_bytes());
    }
}
