// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The kernel's command line.

use crate::units::parse_size;
use std::ops::Range;

/// The kernel's arguments as `(name, value)`, in order.
#[derive(Clone, Debug, Default)]
pub struct Cmdline(Vec<(String, String)>);

/// Parses a size or an address: decimal or hexadecimal, with an optional binary unit.
pub fn parse_number(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let Some(rest) = text.strip_prefix("0x") else {
        return parse_size(&text).ok();
    };
    let digits = rest.trim_end_matches(['k', 'm', 'g', 't']);
    let number = u64::from_str_radix(digits, 16).ok()?;
    parse_size(&format!("{number}{}", &rest[digits.len()..])).ok()
}

/// Parses the two halves of `SIZE@ADDRESS`.
pub fn parse_range(size: &str, address: &str) -> Option<Range<u64>> {
    let start = parse_number(address)?;
    Some(start..start.checked_add(parse_number(size)?)?)
}

/// Formats `size`, a multiple of 1024, with the largest unit that divides it.
pub fn format_size(size: u64) -> String {
    match size.trailing_zeros() {
        30.. => format!("{}G", size >> 30),
        20.. => format!("{}M", size >> 20),
        _ => format!("{}K", size >> 10),
    }
}

impl Cmdline {
    /// Splits `text` as the kernel does. The arguments after `--` belong to init.
    pub fn parse(text: &str) -> Self {
        let mut is_quoted = false;
        let words = text.split(|character: char| {
            is_quoted ^= character == '"';
            character.is_ascii_whitespace() && !is_quoted
        });
        let words = words.filter(|word| !word.is_empty());
        let arguments = words.take_while(|word| *word != "--").map(|word| {
            let word = word.replace('"', "");
            let (name, value) = word.split_once('=').unwrap_or((&word, ""));
            (name.replace('-', "_"), value.to_owned())
        });
        Self(arguments.collect())
    }

    /// Yields the value of each argument called `name`.
    pub fn get_values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let arguments = self.0.iter().filter(move |(other, _)| other == name);
        arguments.map(|(_, value)| value.as_str())
    }

    /// Whether each argument in `text` is present.
    pub fn contains_all(&self, text: &str) -> bool {
        (Self::parse(text).0.iter()).all(|argument| self.0.contains(argument))
    }

    /// The ranges that `memmap=` removes from RAM.
    pub fn get_memmap_ranges(&self) -> Vec<Range<u64>> {
        let entries = self.get_values("memmap").flat_map(|list| list.split(','));
        let entries = entries.filter_map(|entry| entry.split_once(['$', '#', '!']));
        Vec::from_iter(entries.filter_map(|(size, address)| parse_range(size, address)))
    }
}
