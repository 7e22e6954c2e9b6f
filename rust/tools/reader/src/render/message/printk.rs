// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Prints a conversion as the kernel's `vsnprintf()` does, which is not quite as C's.

use super::{Digits, Escape, Number, Room, capture};
use crate::{Event, Field, render::symbol::Form};
use evtrace_format::line::{
    Align, Capture, Conversion, Count, MAX_CAPTURE, MAX_WIDTH, Radix, Style,
};

/// Appends one conversion, whose fields are the first of `fields`.
pub(super) fn append(
    out: &mut Vec<u8>,
    mut conversion: Conversion,
    event: &Event<'_>,
    mut fields: &[Field],
    escape: Escape,
) {
    // The writer has applied a string's precision and the width of a dump.
    match conversion.style {
        Style::String => conversion.precision = Count::Absent,
        Style::Captured(Capture::Dump { .. }) => conversion.width = Count::Absent,
        _ => {}
    }
    let mut count = |count| match count {
        Count::Absent => 0,
        Count::Literal(count) => i64::from(count),
        Count::Argument => {
            let count = event.integer(&fields[0]) as i64;
            fields = &fields[1..];
            count.clamp(-i64::from(MAX_WIDTH), MAX_WIDTH.into())
        }
    };
    let (width, precision) = (count(conversion.width), count(conversion.precision));
    let (field, least) = (&fields[0], precision.max(0) as usize);
    let left = conversion.align.is_some() || width < 0;
    let mut room = Room {
        width: width.unsigned_abs() as usize,
        align: if left { Align::Left } else { Align::Right },
        fill: ' ',
        escape,
    };

    match conversion.style {
        Style::Integer { radix, signed, .. } => {
            let number = integer(&conversion, event.integer(field), radix, signed);
            room.put_number(out, &number, least, conversion.zero && !left);
        }
        Style::Character => room.put_text(out, 1, event.bytes(field), false),
        Style::String => {
            let text = event.text(field);
            room.put_text(out, text.bytes.len(), text.bytes, text.cut);
        }
        Style::Symbol { offset } => {
            let form = if offset { Form::Whole } else { Form::Name };
            room.put_symbol(out, event, event.integer(field), form);
        }
        Style::Captured(how) => match event.bytes(field) {
            bytes if bytes.len() > MAX_CAPTURE => {
                let excuse = event.text(field).bytes;
                room.put_text(out, excuse.len(), excuse, false);
            }
            bytes => room.put_ascii(out, |out| capture::append(out, how, bytes, event.order)),
        },
        Style::Pointer | Style::Display(_) | Style::Debug(_) => {
            if conversion.width == Count::Absent {
                (room.width, conversion.zero) = (16, true);
            }
            let number = integer(&conversion, event.integer(field), Radix::LowerHex, false);
            room.put_number(out, &number, 0, conversion.zero && !left);
        }
    }
}

#[inline]
fn integer(conversion: &Conversion, value: u64, radix: Radix, signed: bool) -> Number<'static> {
    let negative = signed && (value as i64) < 0;
    Number {
        sign: match signed {
            true if negative => "-",
            true if conversion.plus => "+",
            true if conversion.space => " ",
            _ => "",
        },
        prefix: match (conversion.alternate, radix) {
            (true, Radix::LowerHex) => "0x",
            (true, Radix::UpperHex) => "0X",
            (true, Radix::Octal) if value != 0 => "0",
            _ => "",
        },
        digits: Digits::new(
            if negative {
                value.wrapping_neg()
            } else {
                value
            },
            radix,
        ),
    }
}
