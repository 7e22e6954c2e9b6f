// SPDX-License-Identifier: GPL-2.0

//! What an event's print format, a format string and its arguments in C, says of its fields.

use super::constant::{skip_cast, split_word};
use core::iter;
use kernel::prelude::*;

/// One way in which a field is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style<'a> {
    Hex,
    Pointer,
    Code,
    Text,
    /// As binary data, or through something that reads it as such.
    Data,
    /// By a list of `{ value, "name" }`.
    Symbols(&'a str),
    /// By a list of `{ mask, "name" }`.
    Flags(&'a str),
}

/// Splits `text` at its first comma or closing bracket outside brackets and literals.
fn split_item(text: &str) -> (&str, &str) {
    let (mut depth, mut quote, mut escaped) = (0usize, None, false);
    let end = text.bytes().position(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            _ if quote == Some(byte) => quote = None,
            _ if quote.is_some() => {}
            b'"' | b'\'' => quote = Some(byte),
            b'(' | b'{' => depth += 1,
            b',' | b')' | b'}' if depth == 0 => return true,
            b')' | b'}' => depth -= 1,
            _ => {}
        }
        false
    });
    text.split_at(end.unwrap_or(text.len()))
}

/// The items of a list with commas, up to the bracket that closes it.
pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(list);
    iter::from_fn(move || {
        let (item, after) = split_item(rest?);
        rest = after.strip_prefix(',');
        Some(item.trim_ascii())
    })
}

/// Returns the field that `expression` starts with, and the operator and operands after it.
fn leading_field(mut expression: &str) -> Option<(&str, &str)> {
    while let Some(rest) = skip_cast(expression).or(expression.strip_prefix('(')) {
        expression = rest.trim_ascii_start();
    }
    let accessors = [
        "REC->",
        "(REC)->",
        "__get_str(",
        "__get_rel_str(",
        "__get_dynamic_array(",
        "__get_rel_dynamic_array(",
    ];
    let mut named = accessors.iter().filter_map(|a| expression.strip_prefix(a));
    let (name, rest) = split_word(named.next()?.trim_ascii_start());
    Some((name, rest.trim_start_matches([')', ' '])))
}

/// For each argument that a format string takes, its conversion and all that follows.
fn conversions(format: &str) -> impl Iterator<Item = &str> {
    let (mut rest, mut in_conversion) = (format, false);
    iter::from_fn(move || loop {
        if !in_conversion {
            rest = rest.split_once('%')?.1;
        }
        let conversion = rest.trim_start_matches(|c| "-+ #.0123456789hlLzt\"".contains(c));
        rest = conversion.get(1..)?;
        in_conversion = conversion.starts_with('*');
        if !conversion.starts_with('%') {
            return Some(conversion);
        }
    })
}

fn style_of(conversion: &str) -> Option<Style<'static>> {
    match conversion.as_bytes() {
        [b'x' | b'X', ..] => Some(Style::Hex),
        [b's', ..] => Some(Style::Text),
        [b'p', b's' | b'S' | b'B', ..] => Some(Style::Code),
        [b'p', b'x' | b'K', ..] => Some(Style::Pointer),
        [b'p', extension, ..] if extension.is_ascii_alphabetic() => Some(Style::Data),
        [b'p', ..] => Some(Style::Pointer),
        _ => None,
    }
}

/// Understands a call of one of the `__print_` macros, given all that follows that prefix.
fn helper(call: &str) -> Option<(&str, Style<'_>)> {
    let (helper, rest) = split_word(call);
    let (first, rest) = split_item(rest.trim_ascii_start().strip_prefix('(')?);
    let (name, operation) = leading_field(first.trim_ascii())?;
    let rest = rest.strip_prefix(',')?;
    let is_masked = operation.starts_with('&') && !operation.contains(">>");
    let style = match helper.trim_end_matches("_u64") {
        "symbolic" if operation.is_empty() => Style::Symbols(rest),
        "flags" if operation.is_empty() || is_masked => {
            Style::Flags(split_item(rest).1.strip_prefix(',')?)
        }
        "hex" | "hex_str" | "array" => Style::Data,
        _ => return None,
    };
    Some((name, style))
}

/// Whether `expression` reads any field of the record other than `field_name`.
fn reads_other_field(expression: &str, field_name: &str) -> bool {
    let mut operands = expression.split("REC").skip(1);
    expression.contains("__get_")
        || operands.any(|rest| {
            let member = rest.trim_start_matches([')', ' ']).strip_prefix("->");
            member.is_some_and(|member| split_word(member.trim_ascii_start()).0 != field_name)
        })
}

/// The calls of `__print_` macros in the arguments of `print_format`.
///
/// Each has its argument, the name of its field and its style.
fn find_helpers(print_format: &str) -> impl Iterator<Item = (&str, &str, Style<'_>)> {
    items(print_format).skip(1).flat_map(|argument| {
        argument
            .match_indices("__print_")
            .filter_map(move |(index, prefix)| {
                let (name, style) = helper(&argument[index + prefix.len()..])?;
                Some((argument, name, style))
            })
    })
}

impl<'a> Style<'a> {
    /// The text from the start of the list of labels, if the style has one.
    fn get_list(self) -> Option<&'a str> {
        match self {
            Self::Symbols(list) | Self::Flags(list) => Some(list),
            _ => None,
        }
    }
}

/// Whether `list`, which is in `argument`, applies to every value of the field `field_name`.
///
/// That is not so if another field takes part in the argument, as `isa` does for the exit reason of
/// `kvm:kvm_exit`, or if a condition chooses between `list` and a different list.
fn is_list_certain(print_format: &str, argument: &str, field_name: &str, list: &str) -> bool {
    let has_other_list = || {
        let helpers = find_helpers(print_format).filter(|(_, name, _)| *name == field_name);
        let mut lists = helpers.filter_map(|(_, _, style)| style.get_list());
        lists.any(|other| items(other).ne(items(list)))
    };
    !(reads_other_field(argument, field_name) || (argument.contains('?') && has_other_list()))
}

/// The styles in which one event's fields are printed.
pub(super) struct Styles<'a>(KVec<(&'a str, Style<'a>)>);

impl<'a> Styles<'a> {
    /// Reads a print format. What it does not understand, it passes over.
    pub(super) fn new(print_format: &'a str) -> Result<Self> {
        let mut styles = KVec::new();
        for (argument, name, style) in find_helpers(print_format) {
            let is_certain = |list| is_list_certain(print_format, argument, name, list);
            match style {
                _ if style.get_list().is_none_or(is_certain) => {
                    styles.push((name, style), GFP_KERNEL)?
                }
                Style::Flags(_) => styles.push((name, Style::Hex), GFP_KERNEL)?,
                _ => {}
            }
        }
        let mut arguments = items(print_format);
        let format = arguments.next().unwrap_or("");
        for (conversion, argument) in conversions(format).zip(arguments) {
            let style = match leading_field(argument) {
                Some((name, "")) => style_of(conversion).map(|style| (name, style)),
                Some((name, rest))
                    if rest.starts_with('[') && !conversion.starts_with(['s', 'c']) =>
                {
                    Some((name, Style::Data))
                }
                _ => None,
            };
            if let Some(style) = style {
                styles.push(style, GFP_KERNEL)?;
            }
        }
        Ok(Self(styles))
    }

    /// The most telling style of a field.
    pub(super) fn of(&self, field: &str) -> Option<Style<'a>> {
        let mut styles = self.0.iter().filter(|(name, _)| *name == field);
        styles.next().map(|(_, style)| *style)
    }
}
