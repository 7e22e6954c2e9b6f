// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The fragment that describes an event.

use super::{close_fragment, integer_type, open_bits, open_fragment, open_member, OPEN_STRUCTURE};
use crate::{
    json::{list, Quoted},
    schema::{Field, Kind, Label, Schema, Shape, COUNT_SIZE},
    ByteOrder,
};
use core::fmt::{self, Write};

/// Writes the fragment that gives `schema`, which has passed [`Schema::check`], the id `id`.
pub fn event_class(
    out: &mut dyn Write,
    id: u16,
    schema: &Schema<'_>,
    order: ByteOrder,
) -> fmt::Result {
    event_class_head(out, id)?;
    event_class_body(out, schema, order)
}

/// Writes the start of an [`event_class`], which depends on the id alone.
pub fn event_class_head(out: &mut dyn Write, id: u16) -> fmt::Result {
    open_fragment(out, "event-record-class")?;
    write!(out, r#","id":{id}"#)
}

/// Writes the rest of an [`event_class`]. Two schemas are the same if their bodies are.
pub fn event_class_body(out: &mut dyn Write, schema: &Schema<'_>, order: ByteOrder) -> fmt::Result {
    write!(out, r#","name":{}"#, Quoted(schema.name))?;
    if let Some(format) = schema.format {
        write!(
            out,
            r#","attributes":{{"evtrace":{{"syntax":"{}","format":{},"file":{},"line":{}}}}}"#,
            format.syntax.name(),
            Quoted(format.text),
            Quoted(format.file),
            format.line
        )?;
    }
    write!(out, r#","payload-field-class":{OPEN_STRUCTURE}"#)?;
    list(out, schema.fields, |out, field| {
        if field.ty.shape != Shape::Slice {
            return member(out, field, order);
        }
        open_member(out, format_args!("_{}_length", field.name))?;
        open_bits(out, integer_type(false), 8 * COUNT_SIZE as u32, order)?;
        out.write_str("}}")
    })?;
    for field in schema.fields.iter().filter(|f| f.ty.shape == Shape::Slice) {
        out.write_char(',')?;
        member(out, field, order)?;
    }
    out.write_str("]}")?;
    close_fragment(out)
}

/// Finds the name in an [`event_class`], which takes far less than parsing the rest.
pub fn event_class_name(fragment: &[u8]) -> Option<&str> {
    // The keys and the type that come before it have no quotes in them, and nor has a name.
    let mut strings = fragment.split(|byte| *byte == b'"').skip(1).step_by(2);
    strings.find(|key| *key == b"name")?;
    core::str::from_utf8(strings.next()?).ok()
}

fn member(out: &mut dyn Write, field: &Field<'_>, order: ByteOrder) -> fmt::Result {
    let container = match field.ty.kind {
        Kind::Text => "string",
        Kind::Bytes => "blob",
        _ => "array",
    };
    open_member(out, field.name)?;
    match field.ty.shape {
        Shape::Scalar => {
            element(out, field, order)?;
            return out.write_char('}');
        }
        Shape::Array(count) => write!(
            out,
            r#"{{"type":"static-length-{container}","length":{count}"#
        )?,
        Shape::Slice => {
            write!(out, r#"{{"type":"dynamic-length-{container}","#)?;
            write!(
                out,
                r#""length-field-location":{{"origin":"event-record-payload","path":["_{}_length"]}}"#,
                field.name
            )?;
        }
    }
    if !field.ty.kind.is_bytewise() {
        out.write_str(r#","element-field-class":"#)?;
        element(out, field, order)?;
    }
    out.write_str("}}")
}

fn element(out: &mut dyn Write, field: &Field<'_>, order: ByteOrder) -> fmt::Result {
    const HEX: &str = r#","preferred-display-base":16"#;

    // A CTF flag is active if any of its bits is set, so a mask of several bits cannot be one.
    let is_flags = field.ty.kind == Kind::Flags;
    let is_standard = |label: &&Label<'_>| !is_flags || label.value.is_power_of_two();
    let standard_labels = || field.labels.iter().filter(is_standard);
    let kind = match field.ty.kind {
        Kind::Flags if standard_labels().next().is_none() => Kind::Hex,
        kind => kind,
    };
    let ty = match kind {
        Kind::Bool => "boolean",
        Kind::Flags => "bit-map",
        _ => integer_type(kind.is_signed()),
    };
    open_bits(out, ty, 8 * u32::from(field.ty.size), order)?;
    match kind {
        Kind::Hex => out.write_str(HEX)?,
        Kind::Pointer | Kind::Code => {
            let to = if kind == Kind::Code { "code" } else { "data" };
            write!(
                out,
                r#"{HEX},"attributes":{{"evtrace":{{"address":"{to}"}}}}"#
            )?;
        }
        Kind::Enum | Kind::SignedEnum | Kind::Flags => {
            let key = if kind == Kind::Flags {
                "flags"
            } else {
                "mappings"
            };
            write!(out, r#","{key}":{{"#)?;
            list(out, standard_labels(), |out, l| label(out, l, kind))?;
            out.write_char('}')?;
        }
        _ => {}
    }
    if standard_labels().count() < field.labels.len() {
        out.write_str(r#","attributes":{"evtrace":{"masks":{"#)?;
        list(out, field.labels, |out, label| {
            write!(out, "{}:{}", Quoted(label.name), label.value)
        })?;
        out.write_str("}}}")?;
    }
    out.write_char('}')
}

fn label(out: &mut dyn Write, label: &Label<'_>, kind: Kind) -> fmt::Result {
    write!(out, "{}:[", Quoted(label.name))?;
    match kind {
        Kind::Flags => write!(out, "[{0},{0}]", label.value.trailing_zeros())?,
        Kind::SignedEnum => write!(out, "[{0},{0}]", label.value as i64)?,
        _ => write!(out, "[{0},{0}]", label.value)?,
    }
    out.write_char(']')
}
