// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The format strings of log lines.
//!
//! The compiler checks a Rust line with this parser, the kernel derives a line's fields with it,
//! and the reader prints by it, so all three agree on what a format means.

/// The operator `?`, which a `const fn` cannot use.
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(reason) => return Err(reason),
        }
    };
}

mod printk;
mod rust;

pub use printk::{Capture, Step, MAX_CAPTURE};

use crate::schema::{counted_field, is_name, Syntax};
use core::ops::Range;

/// The most arguments of a line.
pub const MAX_ARGUMENTS: usize = 16;

/// The largest width or precision.
pub const MAX_WIDTH: u16 = 4096;

/// A width or a precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// The format gives none.
    Absent,
    /// The format gives this one.
    Literal(u16),
    /// An argument gives it, before that of the value.
    Argument,
}

/// Where a value stands in a wider space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    /// At the start.
    Left,
    /// In the middle.
    Center,
    /// At the end.
    Right,
}

/// The base of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Radix {
    /// Two.
    Binary,
    /// Eight.
    Octal,
    /// Ten.
    Decimal,
    /// Sixteen, in small letters.
    LowerHex,
    /// Sixteen, in capitals.
    UpperHex,
}

/// What a conversion makes of its argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `%d`, `%u`, `%x`, `%X` or `%o`.
    Integer {
        /// The base.
        radix: Radix,
        /// Whether the integer is signed.
        signed: bool,
        /// Its size in bytes.
        size: u8,
    },
    /// `%c`.
    Character,
    /// `%s`.
    String,
    /// `%p`, `%px` or `{:p}`.
    Pointer,
    /// `%pS` or `%ps`.
    Symbol {
        /// Whether to show the offset and size after the name.
        offset: bool,
    },
    /// A conversion of `printk()` that shows what a pointer points to.
    Captured(Capture),
    /// `{}`, `{:x}`, `{:X}`, `{:o}` or `{:b}`.
    Display(Radix),
    /// `{:?}`, `{:x?}` or `{:X?}`.
    Debug(Radix),
}

/// How to print one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversion {
    /// What to make of the value.
    pub style: Style,
    /// What to pad with.
    pub fill: char,
    /// Where to put the value, unless that is the default.
    pub align: Option<Align>,
    /// The flag `+`.
    pub plus: bool,
    /// The flag ` `.
    pub space: bool,
    /// The flag `#`.
    pub alternate: bool,
    /// The flag `0`.
    pub zero: bool,
    /// The least width.
    pub width: Count,
    /// The least number of digits, or the most characters.
    pub precision: Count,
}

impl Conversion {
    const PLAIN: Self = Self {
        style: Style::Display(Radix::Decimal),
        fill: ' ',
        align: None,
        plus: false,
        space: false,
        alternate: false,
        zero: false,
        width: Count::Absent,
        precision: Count::Absent,
    };

    /// Whether it has no flag, width or precision.
    pub fn is_plain(&self) -> bool {
        let style = self.style;
        *self
            == Self {
                style,
                ..Self::PLAIN
            }
    }
}

/// A part of a format string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// These bytes of it stand for themselves.
    Literal(Range<usize>),
    /// A value goes here.
    Conversion(Conversion),
}

/// Why a format string is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The bytes of the conversion at fault, which are whole characters.
    pub at: Range<usize>,
    /// The cause and the cure.
    pub reason: &'static str,
}

/// Splits a format string into [`Piece`]s, at compile time if need be.
#[derive(Clone, Debug)]
pub struct Parser<'a> {
    syntax: Syntax,
    text: &'a [u8],
    at: usize,
}

impl<'a> Parser<'a> {
    /// Starts at the beginning of `text`.
    pub const fn new(syntax: Syntax, text: &'a str) -> Self {
        Self {
            syntax,
            text: text.as_bytes(),
            at: 0,
        }
    }

    /// Returns the next piece. Nothing follows an error.
    pub const fn piece(&mut self) -> Option<Result<Piece, Error>> {
        let start = self.at;
        while self.at < self.text.len() && !self.is_special() {
            self.at += 1;
        }
        if self.at > start {
            return Some(Ok(Piece::Literal(start..self.at)));
        }
        if self.at == self.text.len() {
            return None;
        }
        let special = self.take();
        if self.eat(special) {
            return Some(Ok(Piece::Literal(start..start + 1)));
        }
        let conversion = match special {
            b'%' => self.printk(),
            b'{' => self.rust(),
            _ => Err("a `}` that closes nothing; write `}}` to print one"),
        };
        Some(match conversion {
            Ok(conversion) => Ok(Piece::Conversion(conversion)),
            Err(reason) => {
                while self.peek() & 0xc0 == 0x80 {
                    self.at += 1;
                }
                let at = start..self.at;
                self.at = self.text.len();
                Err(Error { at, reason })
            }
        })
    }

    /// Returns the next conversion, or why the format is refused.
    pub const fn conversion(&mut self) -> Result<Option<Conversion>, &'static str> {
        loop {
            match self.piece() {
                None => return Ok(None),
                Some(Ok(Piece::Literal(_))) => {}
                Some(Ok(Piece::Conversion(conversion))) => return Ok(Some(conversion)),
                Some(Err(error)) => return Err(error.reason),
            }
        }
    }

    const fn is_special(&self) -> bool {
        matches!(
            (self.syntax, self.peek()),
            (Syntax::Printk, b'%') | (Syntax::Rust, b'{' | b'}')
        )
    }

    const fn rest(&self) -> &'a [u8] {
        self.text.split_at(self.at).1
    }

    /// The next byte, or zero at the end.
    const fn peek(&self) -> u8 {
        match self.rest() {
            [byte, ..] => *byte,
            [] => 0,
        }
    }

    const fn take(&mut self) -> u8 {
        let byte = self.peek();
        self.at += (self.at < self.text.len()) as usize;
        byte
    }

    const fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += found as usize;
        found
    }

    /// Reads a number, if there is one.
    const fn number(&mut self) -> Result<Count, &'static str> {
        let (start, mut value) = (self.at, 0);
        while self.peek().is_ascii_digit() {
            value = value * 10 + (self.take() - b'0') as u16;
            if value > MAX_WIDTH {
                return Err("a width or precision must be at most 4096");
            }
        }
        Ok(if self.at > start {
            Count::Literal(value)
        } else {
            Count::Absent
        })
    }
}

impl Iterator for Parser<'_> {
    type Item = Result<Piece, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.piece()
    }
}

/// The name that `literal` gives to the conversion after it: `name=`, `name=0x` or `name="`.
fn given_name(literal: &str) -> Option<&str> {
    let mut endings = ["=", "=0x", "=\"", "='"].into_iter();
    let before = endings.find_map(|ending| literal.strip_suffix(ending))?;
    let name = (before.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_')).next()?;
    (is_name(name, b"_") && counted_field(name).is_none()).then_some(name)
}

/// Returns the names of a line's fields, in order, and then spare ones.
///
/// A field without a name of its own, or with one that is taken, gets the next of `arg0`, `arg1`, …
pub fn field_names(syntax: Syntax, text: &str) -> [&str; MAX_ARGUMENTS] {
    const NUMBERED: [&str; MAX_ARGUMENTS] = [
        "arg0", "arg1", "arg2", "arg3", "arg4", "arg5", "arg6", "arg7", "arg8", "arg9", "arg10",
        "arg11", "arg12", "arg13", "arg14", "arg15",
    ];

    let mut given = [None; MAX_ARGUMENTS];
    let (mut count, mut name) = (0, None);
    for piece in Parser::new(syntax, text).flatten() {
        match piece {
            Piece::Literal(range) => name = given_name(&text[range]),
            Piece::Conversion(conversion) => {
                count += match syntax {
                    Syntax::Printk => conversion.steps().filter_map(Step::field).count(),
                    Syntax::Rust => 1,
                };
                let name = name.take().filter(|&name| !given.contains(&Some(name)));
                if let Some(place) = given.get_mut(count - 1) {
                    *place = name;
                }
            }
        }
    }
    let mut free = (NUMBERED.into_iter()).filter(|&name| !given.contains(&Some(name)));
    given.map(|name| name.or_else(|| free.next()).unwrap_or_default())
}
