// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Prints log lines by their format strings.

mod capture;
mod printk;
mod rust;

use super::{Snippet, number, symbol, text::CUT};
use crate::{Class, Event, Field};
use evtrace_format::{
    line::{Align, Conversion, Parser, Piece, Radix, Step, Style},
    schema::{Kind, Syntax},
};

/// Appends traced text in a form that suits the output.
pub(super) type Escape = fn(&mut Vec<u8>, &[u8]);

#[derive(Debug)]
enum Part {
    /// Text that is escaped already.
    Literal(Snippet),
    /// The field with this index, in decimal and nothing else. Most conversions are that.
    Decimal(usize),
    /// A conversion of `printk()`, and the index of the first field that it takes.
    Printk(Conversion, usize),
    /// Likewise for `format!`.
    Rust(Conversion, usize),
}

/// The format of a class, ready to print its events.
#[derive(Debug)]
pub(super) struct Message {
    parts: Vec<Part>,
    escape: Escape,
}

impl Message {
    /// Returns `None` unless `class` has a format that fits its fields.
    ///
    /// A newline at the end is dropped, as `printk()` drops it.
    pub(super) fn new(class: &Class, escape: Escape) -> Option<Self> {
        let format = class.format.as_ref()?;
        let text = format.text.strip_suffix('\n').unwrap_or(&format.text);
        let (mut parts, mut used) = (Vec::new(), 0);
        for piece in Parser::new(format.syntax, text) {
            parts.push(match piece.ok()? {
                Piece::Literal(range) => {
                    let mut literal = Vec::new();
                    escape(&mut literal, text[range].as_bytes());
                    Part::Literal(Snippet::new(literal))
                }
                Piece::Conversion(conversion) => {
                    Part::new(format.syntax, conversion, &class.fields, &mut used)?
                }
            });
        }
        (used == class.fields.len()).then_some(Self { parts, escape })
    }

    /// Appends the message of `event`, which is of the class.
    #[inline]
    pub(super) fn append(&self, out: &mut Vec<u8>, event: &Event<'_>) {
        let fields = &event.class.fields;
        for part in &self.parts {
            match *part {
                Part::Literal(ref text) => text.append_to(out),
                Part::Decimal(index) => {
                    let field = &fields[index];
                    number::decimal(out, event.integer(field), field.ty.kind.is_signed());
                }
                Part::Printk(conversion, first) => {
                    printk::append(out, conversion, event, &fields[first..], self.escape);
                }
                Part::Rust(ref conversion, index) => {
                    rust::append(out, conversion, event, &fields[index], self.escape);
                }
            }
        }
    }
}

impl Part {
    /// Gives `conversion` the fields after those that are `used`, if they are what it takes.
    fn new(
        syntax: Syntax,
        conversion: Conversion,
        fields: &[Field],
        used: &mut usize,
    ) -> Option<Self> {
        let first = *used;
        let mut take = || {
            *used += 1;
            Some(fields.get(*used - 1)?.ty)
        };
        let part = match syntax {
            Syntax::Printk => (conversion.steps().filter_map(Step::field))
                .all(|ty| take() == Some(ty))
                .then_some(Self::Printk(conversion, first))?,
            Syntax::Rust => {
                conversion.accepts(take()?).ok()?;
                Self::Rust(conversion, first)
            }
        };
        let decimal = matches!(
            conversion.style,
            Style::Integer {
                radix: Radix::Decimal,
                ..
            } | Style::Display(Radix::Decimal)
        );
        let number = matches!(fields[first].ty.kind, Kind::Signed | Kind::Unsigned);
        Some(match decimal && number && conversion.is_plain() {
            true => Self::Decimal(first),
            false => part,
        })
    }
}

/// The digits of a number.
struct Digits {
    buffer: [u8; 64],
    start: usize,
}

impl Digits {
    #[inline]
    fn new(value: u64, radix: Radix) -> Self {
        const LOWER: &[u8; 16] = b"0123456789abcdef";

        match radix {
            Radix::Binary => Self::in_base::<2>(value, LOWER),
            Radix::Octal => Self::in_base::<8>(value, LOWER),
            Radix::Decimal => Self::in_base::<10>(value, LOWER),
            Radix::LowerHex => Self::in_base::<16>(value, LOWER),
            Radix::UpperHex => Self::in_base::<16>(value, b"0123456789ABCDEF"),
        }
    }

    #[inline(always)]
    fn in_base<const BASE: u64>(mut value: u64, digits: &[u8; 16]) -> Self {
        let (mut buffer, mut start) = ([0; 64], 64);
        loop {
            start -= 1;
            buffer[start] = digits[(value % BASE) as usize];
            value /= BASE;
            if value == 0 {
                return Self { buffer, start };
            }
        }
    }

    fn as_bytes(&self) -> &[u8] {
        &self.buffer[self.start..]
    }
}

/// The space in which a value stands.
#[derive(Clone, Copy)]
struct Room {
    width: usize,
    align: Align,
    fill: char,
    escape: Escape,
}

impl Room {
    #[inline(always)]
    fn fill(&self, out: &mut Vec<u8>, count: usize) {
        if count > 0 {
            let start = out.len();
            (self.escape)(out, self.fill.encode_utf8(&mut [0; 4]).as_bytes());
            match out[start..] {
                [byte] => out.resize(start + count, byte),
                ref fill => {
                    let end = start + fill.len();
                    (1..count).for_each(|_| out.extend_from_within(start..end));
                }
            }
        }
    }

    /// Appends a value that counts as `len` characters, however it is escaped.
    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>, len: usize, value: impl FnOnce(&mut Vec<u8>)) {
        let spare = self.width.saturating_sub(len);
        let before = match self.align {
            Align::Left => 0,
            Align::Center => spare / 2,
            Align::Right => spare,
        };
        self.fill(out, before);
        value(out);
        self.fill(out, spare - before);
    }

    /// Appends a value that has as many characters as bytes.
    #[inline(always)]
    fn put_ascii(&self, out: &mut Vec<u8>, value: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        value(out);
        if out.len() - start < self.width {
            let value = out.split_off(start);
            self.put(out, value.len(), |out| out.extend(value));
        }
    }

    /// Appends the name of an address of code.
    fn put_symbol(&self, out: &mut Vec<u8>, event: &Event<'_>, address: u64, form: symbol::Form) {
        self.put_ascii(out, |out| {
            symbol::append(out, event, address, form, self.escape)
        });
    }

    /// Appends traced text that counts as `len` characters.
    #[inline(always)]
    fn put_text(&self, out: &mut Vec<u8>, len: usize, text: &[u8], cut: bool) {
        self.put(out, len, |out| {
            (self.escape)(out, text);
            if cut {
                out.extend_from_slice(CUT);
            }
        });
    }

    /// Appends a number, with zeros before its digits up to `least` of them, or up to the whole
    /// width if `zero`.
    #[inline]
    fn put_number(&self, out: &mut Vec<u8>, number: &Number<'_>, least: usize, zero: bool) {
        let (digits, head) = (
            number.digits.as_bytes(),
            number.sign.len() + number.prefix.len(),
        );
        let len = (head + digits.len().max(least)).max(if zero { self.width } else { 0 });
        self.put(out, len, |out| {
            out.extend(number.sign.bytes().chain(number.prefix.bytes()));
            out.resize(out.len() + len - head - digits.len(), b'0');
            out.extend_from_slice(digits);
        });
    }
}

/// The parts of a number's text.
struct Number<'a> {
    sign: &'a str,
    prefix: &'a str,
    digits: Digits,
}
