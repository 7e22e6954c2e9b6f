// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The conversions of `printk()`, as a 64-bit kernel reads them.

use super::{Align, Conversion, Count, Parser, Radix, Style};
use crate::{
    schema::{Kind, Shape, Type, MAX_STRING},
    ByteOrder,
};

/// The most bytes that a [`Capture`] takes, which is the most that `%*ph` prints.
///
/// A field with more holds a string instead, which says why the bytes could not be read.
pub const MAX_CAPTURE: usize = 64;

/// Bytes that are copied when the line is logged, and how to print them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capture {
    /// `%pI4` and `%pi4`.
    Ipv4 {
        /// The order of the bytes, or `None` for that of the machine.
        order: Option<ByteOrder>,
        /// Whether each number has three digits.
        padded: bool,
    },
    /// `%pI6` and `%pi6`.
    Ipv6 {
        /// Whether colons stand between the groups.
        colons: bool,
    },
    /// `%pI6c`.
    ShortIpv6,
    /// `%pM` and `%pm`.
    Mac {
        /// What stands between the bytes.
        separator: Option<u8>,
        /// Whether the last byte comes first.
        reversed: bool,
        /// Whether to use capitals.
        upper: bool,
    },
    /// `%pU`.
    Uuid {
        /// Whether the first three groups are little-endian.
        little: bool,
        /// Whether to use capitals.
        upper: bool,
    },
    /// `%*ph`, whose width is the number of bytes.
    Dump {
        /// What stands between the bytes.
        separator: Option<u8>,
    },
}

/// What the writer does with one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Stores this many of its low bytes.
    Number(Kind, u8),
    /// Takes it for the most bytes of the next step.
    Limit,
    /// Takes its magnitude for the most bytes of the next step.
    Length,
    /// Stores the string that it points to, up to this many bytes.
    String(u16),
    /// Stores this many bytes that it points to.
    Bytes(u16),
}

impl Step {
    /// The type of the field that the step fills, if any.
    pub fn field(self) -> Option<Type> {
        let (kind, size, shape) = match self {
            Self::Number(Kind::Text, size) => (Kind::Text, 1, Shape::Array(size.into())),
            Self::Number(kind, size) => (kind, size, Shape::Scalar),
            Self::Limit | Self::Length => return None,
            Self::String(_) => (Kind::Text, 1, Shape::Slice),
            Self::Bytes(_) => (Kind::Bytes, 1, Shape::Slice),
        };
        Some(Type { kind, size, shape })
    }
}

impl Conversion {
    /// One step for each argument that a conversion of `printk()` takes.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        const INT: Step = Step::Number(Kind::Signed, 4);

        let (mut width, mut precision) = (INT, INT);
        let value = match self.style {
            Style::Integer {
                radix,
                signed,
                size,
            } => match (radix, signed) {
                (Radix::LowerHex | Radix::UpperHex, _) => Step::Number(Kind::Hex, size),
                (_, true) => Step::Number(Kind::Signed, size),
                (_, false) => Step::Number(Kind::Unsigned, size),
            },
            Style::Character => Step::Number(Kind::Text, 1),
            Style::Symbol { .. } => Step::Number(Kind::Code, 8),
            Style::Pointer | Style::Display(_) | Style::Debug(_) => Step::Number(Kind::Pointer, 8),
            Style::String => {
                precision = Step::Limit;
                Step::String(match self.precision {
                    Count::Literal(limit) if usize::from(limit) <= MAX_STRING => limit,
                    _ => MAX_STRING as u16 + 1,
                })
            }
            Style::Captured(Capture::Ipv4 { .. }) => Step::Bytes(4),
            Style::Captured(Capture::Mac { .. }) => Step::Bytes(6),
            Style::Captured(Capture::Dump { .. }) => {
                width = Step::Length;
                Step::Bytes(match self.width {
                    Count::Absent => 1,
                    Count::Literal(length) => length.min(MAX_CAPTURE as u16),
                    Count::Argument => MAX_CAPTURE as u16,
                })
            }
            Style::Captured(_) => Step::Bytes(16),
        };
        let width = (self.width == Count::Argument).then_some(width);
        let precision = (self.precision == Count::Argument).then_some(precision);
        [width, precision, Some(value)].into_iter().flatten()
    }
}

impl Parser<'_> {
    /// Reads what follows a `%`.
    pub(super) const fn printk(&mut self) -> Result<Conversion, &'static str> {
        let mut conversion = Conversion::PLAIN;
        loop {
            match self.peek() {
                b'-' => conversion.align = Some(Align::Left),
                b'+' => conversion.plus = true,
                b' ' => conversion.space = true,
                b'#' => conversion.alternate = true,
                b'0' => conversion.zero = true,
                _ => break,
            }
            self.take();
        }
        conversion.width = attempt!(self.count());
        if self.eat(b'.') {
            conversion.precision = attempt!(self.count());
        }

        let (size, letters) = match self.rest() {
            [b'h', b'h', ..] => (1, 2),
            [b'h', ..] => (2, 1),
            [b'l', b'l', ..] => (8, 2),
            [b'l' | b'L' | b'z' | b't', ..] => (8, 1),
            _ => (4, 0),
        };
        self.at += letters;
        const fn integer(radix: Radix, signed: bool, size: u8) -> Style {
            Style::Integer {
                radix,
                signed,
                size,
            }
        }
        conversion.style = match (self.take(), letters) {
            (b'd' | b'i', _) => integer(Radix::Decimal, true, size),
            (b'u', _) => integer(Radix::Decimal, false, size),
            (b'o', _) => integer(Radix::Octal, false, size),
            (b'x', _) => integer(Radix::LowerHex, false, size),
            (b'X', _) => integer(Radix::UpperHex, false, size),
            (b'c', 0) => Style::Character,
            (b's', 0) => Style::String,
            (b'p', 0) => attempt!(self.extension()),
            _ => return Err("the conversion is not supported; use one of d i u o x X c s p"),
        };
        match (conversion.style, conversion.precision) {
            (Style::Integer { .. } | Style::String, _) | (_, Count::Absent) => Ok(conversion),
            _ => Err("only integers and strings can have a precision"),
        }
    }

    const fn count(&mut self) -> Result<Count, &'static str> {
        if self.eat(b'*') {
            Ok(Count::Argument)
        } else {
            self.number()
        }
    }

    /// Reads what follows a `%p`, which is all letters and digits up to the next other character.
    const fn extension(&mut self) -> Result<Style, &'static str> {
        let (rest, start) = (self.rest(), self.at);
        while self.peek().is_ascii_alphanumeric() {
            self.take();
        }
        Ok(Style::Captured(match rest.split_at(self.at - start).0 {
            [] | b"x" => return Ok(Style::Pointer),
            b"S" => return Ok(Style::Symbol { offset: true }),
            b"s" => return Ok(Style::Symbol { offset: false }),
            [case @ (b'I' | b'i'), b'4', order @ ..]
                if matches!(order, [] | [b'n' | b'b' | b'l' | b'h']) =>
            {
                Capture::Ipv4 {
                    order: match order {
                        b"h" => None,
                        b"l" => Some(ByteOrder::Little),
                        _ => Some(ByteOrder::Big),
                    },
                    padded: *case == b'i',
                }
            }
            b"I6" => Capture::Ipv6 { colons: true },
            b"i6" => Capture::Ipv6 { colons: false },
            b"I6c" => Capture::ShortIpv6,
            [case @ (b'M' | b'm'), options @ ..]
                if matches!(options, [] | [b'F' | b'R' | b'U'] | [b'F' | b'R', b'U']) =>
            {
                Capture::Mac {
                    separator: match (case, options) {
                        (b'm', _) => None,
                        (_, [b'F', ..]) => Some(b'-'),
                        _ => Some(b':'),
                    },
                    reversed: matches!(options, [b'R', ..]),
                    upper: matches!(options, [.., b'U']),
                }
            }
            [b'U', option @ ..] if matches!(option, [] | [b'b' | b'B' | b'l' | b'L']) => {
                Capture::Uuid {
                    little: matches!(option, b"l" | b"L"),
                    upper: matches!(option, b"B" | b"L"),
                }
            }
            [b'h', option @ ..] if matches!(option, [] | [b'C' | b'D' | b'N']) => Capture::Dump {
                separator: match option {
                    b"C" => Some(b':'),
                    b"D" => Some(b'-'),
                    b"N" => None,
                    _ => Some(b' '),
                },
            },
            _ => {
                return Err("the extension is not supported; those that are: \
                            %px %pS %ps %pI4 %pi4 %pI6 %pi6 %pI6c %pM %pm %pU %*ph")
            }
        }))
    }
}
