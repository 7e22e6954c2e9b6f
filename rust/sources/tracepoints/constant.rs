// SPDX-License-Identifier: GPL-2.0

//! The constant expressions of C that stand in print formats, once macros are expanded.

/// Gives the value of a name, if it is known.
pub(super) type Names<'a> = &'a dyn Fn(&str) -> Option<u64>;

/// Bounds the use of the kernel's stack.
const MAX_DEPTH: u32 = 40;

type Operation = fn(i64, i64) -> Option<i64>;

/// Each binary operator, longer ones first, and how tightly it binds.
const OPERATORS: [(&str, u8, Operation); 9] = [
    ("<<", 4, |a, b| a.checked_shl(b.try_into().ok()?)),
    (">>", 4, |a, b| {
        Some((a as u64).checked_shr(b.try_into().ok()?)? as i64)
    }),
    ("|", 1, |a, b| Some(a | b)),
    ("^", 2, |a, b| Some(a ^ b)),
    ("&", 3, |a, b| Some(a & b)),
    ("+", 5, |a, b| Some(a.wrapping_add(b))),
    ("-", 5, |a, b| Some(a.wrapping_sub(b))),
    ("*", 6, |a, b| Some(a.wrapping_mul(b))),
    ("/", 6, i64::checked_div),
];

/// Returns the value of `text` in 64 bits, unless it holds anything unknown.
pub(super) fn evaluate(text: &str, names: Names<'_>) -> Option<u64> {
    let mut parser = Parser { rest: text, names };
    let value = parser.expression(0, 0)?;
    parser.rest.trim_ascii().is_empty().then_some(value as u64)
}

/// Splits `text` after the name or number that it starts with, which may be empty.
pub(super) fn split_word(text: &str) -> (&str, &str) {
    let is_other = |byte: u8| !byte.is_ascii_alphanumeric() && byte != b'_';
    text.split_at(text.bytes().position(is_other).unwrap_or(text.len()))
}

/// Returns what follows if `text` starts with a cast.
pub(super) fn skip_cast(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('(')?.trim_ascii_start();
    let (first, _) = split_word(inside);
    if !first.starts_with(|c: char| c.is_ascii_lowercase() || c == '_') {
        return None;
    }
    let (ty, rest) = inside.split_once(')')?;
    let rest = rest.trim_ascii_start();
    let in_type = |byte: u8| byte.is_ascii_alphanumeric() || b"_ *".contains(&byte);
    // Before a sign, a name in brackets could as well be a value.
    let is_operand = rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "(~_".contains(c))
        || (rest.starts_with('-')
            && (ty.ends_with("_t") || ty.ends_with("long") || ty.ends_with("int")));
    (ty.bytes().all(in_type) && is_operand).then_some(rest)
}

fn number(word: &str) -> Option<u64> {
    let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}

struct Parser<'a> {
    rest: &'a str,
    names: Names<'a>,
}

impl Parser<'_> {
    fn eat(&mut self, token: char) -> bool {
        let rest = self.rest.trim_ascii_start().strip_prefix(token);
        rest.inspect(|rest| self.rest = rest).is_some()
    }

    /// Parses operands that are joined by operators which bind more tightly than `above`.
    fn expression(&mut self, above: u8, depth: u32) -> Option<i64> {
        let mut value = self.operand(depth)?;
        loop {
            let rest = self.rest.trim_ascii_start();
            if rest.starts_with(')') {
                return Some(value);
            }
            match OPERATORS.iter().find(|(token, ..)| rest.starts_with(token)) {
                Some((token, binding, operation)) if *binding > above => {
                    self.rest = &rest[token.len()..];
                    value = operation(value, self.expression(*binding, depth + 1)?)?;
                }
                _ => return Some(value),
            }
        }
    }

    fn operand(&mut self, depth: u32) -> Option<i64> {
        if depth > MAX_DEPTH {
            return None;
        }
        self.rest = self.rest.trim_ascii_start();
        while let Some(rest) = skip_cast(self.rest) {
            self.rest = rest;
        }
        if self.eat('(') {
            let value = self.expression(0, depth + 1)?;
            self.eat(')').then_some(value)
        } else if self.eat('-') {
            self.operand(depth + 1).map(i64::wrapping_neg)
        } else if self.eat('~') {
            self.operand(depth + 1).map(|value| !value)
        } else {
            let word;
            (word, self.rest) = split_word(self.rest);
            let value = match word {
                "false" => Some(0),
                "true" => Some(1),
                _ => number(word).or_else(|| (self.names)(word)),
            };
            value.map(|value| value as i64)
        }
    }
}
