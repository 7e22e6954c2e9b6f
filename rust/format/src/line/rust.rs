// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The conversions of `format!`.

use super::{Align, Conversion, Count, Parser, Radix, Style};
use crate::schema::{Kind, Shape, Type};

impl Conversion {
    /// Checks that a conversion of `format!` can print a field of type `ty`.
    pub const fn accepts(&self, ty: Type) -> Result<(), &'static str> {
        use {Kind::*, Radix::Decimal};

        if !matches!(self.precision, Count::Absent) && !matches!(ty.kind, Text) {
            return Err("only a string can have a precision");
        }
        let scalar = matches!(ty.shape, Shape::Scalar);
        match (ty.kind, self.style) {
            (Text, Style::Display(Decimal) | Style::Debug(Decimal)) => Ok(()),
            (Text, _) => Err("a string takes `{}` or `{:?}`"),
            (_, Style::Debug(_)) if !scalar && !self.alternate => Ok(()),
            _ if !scalar => Err("an array or slice takes `{:?}`, `{:x?}` or `{:X?}`, without `#`"),
            (Pointer | Code, Style::Pointer | Style::Debug(Decimal)) => Ok(()),
            (Code, Style::Display(Decimal)) => Ok(()),
            (Pointer | Code, _) => Err("an address takes `{:p}`"),
            (_, Style::Pointer) => Err("only an address takes `{:p}`"),
            (Bool | Enum | SignedEnum, Style::Display(Decimal) | Style::Debug(Decimal)) => Ok(()),
            (Bool | Enum | SignedEnum, _) => Err("a bool or an enumeration takes `{}` or `{:?}`"),
            _ => Ok(()),
        }
    }
}

impl Parser<'_> {
    /// Reads what follows a `{`.
    pub(super) const fn rust(&mut self) -> Result<Conversion, &'static str> {
        let mut conversion = Conversion::PLAIN;
        if self.eat(b':') {
            attempt!(self.specification(&mut conversion));
        } else if self.peek().is_ascii_alphanumeric() || self.peek() == b'_' {
            self.take();
            return Err("arguments cannot be named, numbered or captured; \
                        write `name={}` and pass the value after the format");
        }
        match self.take() {
            b'}' => Ok(conversion),
            b'$' | b'*' => Err("a width or precision must be a number in the format"),
            0 => Err("a `{` that is not closed; write `{{` to print one"),
            _ => Err("the conversion is not supported; the types are ? x X o b p x? X?"),
        }
    }

    /// Reads `[[fill]align][+][#][0][width][.precision][type]`.
    const fn specification(&mut self, conversion: &mut Conversion) -> Result<(), &'static str> {
        let start = self.at;
        let fill = self.character();
        conversion.align = self.align();
        if conversion.align.is_some() {
            conversion.fill = fill;
        } else {
            self.at = start;
            conversion.align = self.align();
        }
        conversion.plus = self.eat(b'+');
        conversion.alternate = self.eat(b'#');
        conversion.zero = self.eat(b'0');
        conversion.width = attempt!(self.number());
        if self.eat(b'.') {
            conversion.precision = attempt!(self.number());
        }
        let (style, letters) = match self.rest() {
            [b'?', ..] => (Style::Debug(Radix::Decimal), 1),
            [b'x', b'?', ..] => (Style::Debug(Radix::LowerHex), 2),
            [b'X', b'?', ..] => (Style::Debug(Radix::UpperHex), 2),
            [b'x', ..] => (Style::Display(Radix::LowerHex), 1),
            [b'X', ..] => (Style::Display(Radix::UpperHex), 1),
            [b'o', ..] => (Style::Display(Radix::Octal), 1),
            [b'b', ..] => (Style::Display(Radix::Binary), 1),
            [b'p', ..] => (Style::Pointer, 1),
            _ => (conversion.style, 0),
        };
        conversion.style = style;
        self.at += letters;
        Ok(())
    }

    const fn align(&mut self) -> Option<Align> {
        let align = match self.peek() {
            b'<' => Align::Left,
            b'^' => Align::Center,
            b'>' => Align::Right,
            _ => return None,
        };
        self.take();
        Some(align)
    }

    /// Reads one character, as `str::chars` cannot at compile time.
    const fn character(&mut self) -> char {
        let first = self.take();
        let mut code = (first & (0x7f >> first.leading_ones())) as u32;
        while self.peek() & 0xc0 == 0x80 {
            code = (code << 6) | (self.take() & 0x3f) as u32;
        }
        match char::from_u32(code) {
            Some(character) => character,
            None => char::REPLACEMENT_CHARACTER,
        }
    }
}
