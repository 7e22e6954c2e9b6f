// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! JSON Lines, for programs.

use super::{
    Origins, Render, Snippet,
    escape::{escape_json, json_string},
    list,
    message::Message,
    number, symbol,
};
use crate::{Class, Event, Field, Loss, PerClass, ThreadNames, Trace};
use evtrace_format::{
    record::{Context, Level},
    schema::Kind,
};

/// The constant parts of a class's lines. Names need no escapes.
#[derive(Debug)]
struct Template {
    /// From the event's name to the opening of its fields.
    head: Snippet,
    /// What precedes each field's value.
    keys: Vec<Snippet>,
    /// The format of a log line, which leaves the escapes to [`json_string`].
    message: Option<Message>,
}

impl Template {
    fn new(class: &Class) -> Self {
        let key = |(i, field): (usize, &Field)| {
            let comma = if i == 0 { "" } else { "," };
            Snippet::new(format!(r#"{comma}"{}":"#, field.name))
        };
        Self {
            head: Snippet::new(format!(r#","event":"{}","fields":{{"#, class.name)),
            keys: class.fields.iter().enumerate().map(key).collect(),
            message: Message::new(class, Vec::extend_from_slice),
        }
    }
}

/// Prints one JSON object on each line, as `Documentation/command.md` describes.
#[derive(Debug)]
pub struct Json {
    origins: Origins,
    templates: PerClass<Template>,
    levels: [Snippet; Level::ALL.len()],
    /// Room for a message before it is escaped.
    scratch: Vec<u8>,
}

impl Json {
    /// Returns a printer that adds the keys for `origins`.
    pub fn new(origins: Origins) -> Self {
        let level = |level: Level| Snippet::new(format!(r#","level":"{}""#, level.name()));
        Self {
            origins,
            templates: PerClass::default(),
            levels: Level::ALL.map(level),
            scratch: Vec::new(),
        }
    }

    #[inline(always)]
    fn open(out: &mut Vec<u8>, time: u64, cpu: u32) {
        out.extend_from_slice(br#"{"time_ns":"#);
        number::unsigned(out, time);
        out.extend_from_slice(br#","cpu":"#);
        number::unsigned(out, cpu.into());
    }

    #[inline(always)]
    fn context(&self, out: &mut Vec<u8>, context: Context) {
        self.levels[context.level() as usize].append_to(out);
        out.extend_from_slice(br#","irqs_off":"#);
        boolean(out, context.irqs_off());
        out.extend_from_slice(br#","softirqs_off":"#);
        boolean(out, context.softirqs_off());
        out.extend_from_slice(br#","preempt_depth":"#);
        number::unsigned(out, context.preempt_depth().into());
    }

    #[inline(always)]
    fn close(&self, out: &mut Vec<u8>, time: u64, trace: &Trace) {
        let prelude = &trace.metadata.prelude;
        if self.origins.host {
            out.extend_from_slice(br#","host":"#);
            json_string(out, prelude.kernel.hostname.as_bytes());
            out.extend_from_slice(br#","monotonic_ns":"#);
            number::unsigned(out, trace.monotonic(time));
        }
        if self.origins.channel {
            out.extend_from_slice(br#","channel":"#);
            json_string(out, prelude.name.as_bytes());
        }
        out.extend_from_slice(b"}\n");
    }
}

#[inline(always)]
fn boolean(out: &mut Vec<u8>, value: bool) {
    let text = if value { b"true " } else { b"false" };
    super::append_part(out, text, 5 - usize::from(value));
}

/// Appends the name of `address` as a string, or else the number.
fn code(out: &mut Vec<u8>, event: &Event<'_>, address: u64) {
    let Some(found) = event.symbol(address) else {
        return number::unsigned(out, address);
    };
    out.push(b'"');
    symbol::named(out, found, symbol::Form::Field, escape_json);
    out.push(b'"');
}

#[inline(always)]
fn element(out: &mut Vec<u8>, event: &Event<'_>, kind: Kind, value: u64) {
    match kind {
        Kind::Code => code(out, event, value),
        Kind::Bool => boolean(out, value != 0),
        _ => number::decimal(out, value, kind.is_signed()),
    }
}

/// Appends the value of `field`, and returns whether it was cut.
#[inline(always)]
fn value(out: &mut Vec<u8>, event: &Event<'_>, field: &Field) -> bool {
    match field.ty.kind {
        kind if field.is_integer() => element(out, event, kind, event.integer(field)),
        Kind::Text => {
            let text = event.text(field);
            json_string(out, text.bytes);
            return text.cut;
        }
        Kind::Bytes => {
            out.push(b'"');
            number::hex_bytes(out, event.bytes(field));
            out.push(b'"');
        }
        kind => list(out, event.integers(field), |out, v| {
            element(out, event, kind, v)
        }),
    }
    false
}

#[cold]
fn cut_fields(out: &mut Vec<u8>, event: &Event<'_>) {
    let fields = event.class.fields.iter();
    let cut = fields.filter(|field| field.is_text() && event.text(field).cut);
    let names: Vec<_> = cut.map(|field| field.name.as_str()).collect();
    out.extend_from_slice(format!(r#","cut":["{}"]"#, names.join(r#"",""#)).as_bytes());
}

impl Render for Json {
    fn event(&mut self, out: &mut Vec<u8>, event: &Event<'_>, names: &ThreadNames) {
        Self::open(out, event.time, event.cpu);
        out.extend_from_slice(br#","tid":"#);
        match event.context() {
            Some(context) => number::unsigned(out, context.tid().into()),
            None => out.extend_from_slice(b"null"),
        }
        let template = self.templates.get(event, || Template::new(event.class));
        template.head.append_to(out);
        let mut cut = false;
        for (field, key) in event.class.fields.iter().zip(&template.keys) {
            key.append_to(out);
            cut |= value(out, event, field);
        }
        out.push(b'}');
        if let Some(message) = &template.message {
            self.scratch.clear();
            message.append(&mut self.scratch, event);
            out.extend_from_slice(br#","message":"#);
            json_string(out, &self.scratch);
        }
        if cut {
            cut_fields(out, event);
        }
        if let Some(context) = event.context() {
            if let Some(name) = names.get(event.trace, context.tid(), event.time) {
                out.extend_from_slice(br#","comm":"#);
                json_string(out, name);
            }
            self.context(out, context);
        }
        self.close(out, event.time, event.trace);
    }

    fn loss(&mut self, out: &mut Vec<u8>, loss: &Loss<'_>) {
        Self::open(out, loss.time, loss.cpu);
        let counts = loss
            .lost
            .causes()
            .map(|(name, count)| format!(r#""{name}":{count}"#));
        let (total, counts) = (loss.lost.total(), counts.collect::<Vec<_>>().join(","));
        out.extend_from_slice(format!(r#","lost":{total},"causes":{{{counts}}}"#).as_bytes());
        self.close(out, loss.time, loss.trace);
    }
}
