// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Prints a conversion as `format!` does.

use super::{Digits, Escape, Number, Room};
use crate::{
    Event, Field, Text,
    render::{symbol::Form, text::element},
};
use evtrace_format::{
    line::{Align, Conversion, Count, Radix, Style},
    schema::Kind,
};
use std::fmt::Write;

/// Appends one conversion, which [accepts](Conversion::accepts) `field`.
pub(super) fn append(
    out: &mut Vec<u8>,
    conversion: &Conversion,
    event: &Event<'_>,
    field: &Field,
    escape: Escape,
) {
    let room = Room {
        width: match conversion.width {
            Count::Literal(width) => width.into(),
            _ => 0,
        },
        align: conversion.align.unwrap_or(Align::Left),
        fill: conversion.fill,
        escape,
    };
    if field.is_text() {
        string(out, conversion, room, event.text(field));
    } else if field.is_integer() {
        scalar(out, conversion, room, event, field, event.integer(field));
    } else {
        out.push(b'[');
        for (index, value) in event.integers(field).enumerate() {
            if index > 0 {
                out.extend_from_slice(b", ");
            }
            scalar(out, conversion, room, event, field, value);
        }
        out.push(b']');
    }
}

/// The size of each character of `bytes`. A byte that is not UTF-8 counts as one.
fn characters(bytes: &[u8]) -> impl Iterator<Item = usize> + '_ {
    bytes.utf8_chunks().flat_map(|chunk| {
        (chunk.valid().chars().map(char::len_utf8)).chain(chunk.invalid().iter().map(|_| 1))
    })
}

fn string(out: &mut Vec<u8>, conversion: &Conversion, room: Room, text: Text<'_>) {
    if let Style::Debug(_) = conversion.style {
        let mut quoted = String::from('"');
        for chunk in text.bytes.utf8_chunks() {
            let valid = format!("{:?}", chunk.valid());
            let invalid = chunk.invalid().escape_ascii();
            let _ = write!(quoted, "{}{invalid}", &valid[1..valid.len() - 1]);
        }
        quoted.push('"');
        // `Debug` for strings takes no notice of a width or a precision.
        return room.put_text(out, room.width, quoted.as_bytes(), text.cut);
    }
    let shown = match conversion.precision {
        Count::Literal(most) => &text.bytes[..characters(text.bytes).take(most.into()).sum()],
        _ => text.bytes,
    };
    let len = characters(shown).take(room.width).count();
    room.put_text(out, len, shown, text.cut && shown.len() == text.bytes.len());
}

fn scalar(
    out: &mut Vec<u8>,
    conversion: &Conversion,
    mut room: Room,
    event: &Event<'_>,
    field: &Field,
    value: u64,
) {
    let (mut prefixed, mut zero) = (conversion.alternate, conversion.zero);
    let radix = match (field.ty.kind, conversion.style) {
        (Kind::Pointer, _) | (Kind::Code, Style::Pointer) => {
            if prefixed && conversion.width == Count::Absent {
                room.width = 2 + 2 * usize::from(field.ty.size);
            }
            (zero, prefixed) = (zero || prefixed, true);
            Radix::LowerHex
        }
        // A derived `Debug` takes no notice of a width.
        (Kind::Enum | Kind::SignedEnum, Style::Debug(_)) => {
            return element(out, event, field, value);
        }
        (kind, Style::Display(radix) | Style::Debug(radix))
            if radix != Radix::Decimal
                || matches!(kind, Kind::Signed | Kind::Unsigned | Kind::Bytes) =>
        {
            radix
        }
        (Kind::Code, _) => return room.put_symbol(out, event, value, Form::Field),
        _ => return room.put_ascii(out, |out| element(out, event, field, value)),
    };
    let negative = radix == Radix::Decimal && field.ty.kind.is_signed() && (value as i64) < 0;
    let (sign, magnitude) = match negative {
        true => ("-", value.wrapping_neg()),
        false => (
            if conversion.plus { "+" } else { "" },
            value & (u64::MAX >> (64 - 8 * field.ty.size)),
        ),
    };
    let prefix = match (prefixed, radix) {
        (false, _) | (_, Radix::Decimal) => "",
        (_, Radix::Binary) => "0b",
        (_, Radix::Octal) => "0o",
        (_, Radix::LowerHex | Radix::UpperHex) => "0x",
    };
    let digits = Digits::new(magnitude, radix);
    room.align = conversion.align.unwrap_or(Align::Right);
    room.put_number(
        out,
        &Number {
            sign,
            prefix,
            digits,
        },
        0,
        zero,
    );
}
