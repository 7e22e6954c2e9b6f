// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Lists of attributes, in which requests are written.
//!
//! An attribute is a `struct evtrace_attribute`, its value, and zeros up to a multiple of 8 bytes.
//! Unknown keys are refused, so a new feature is a new [`Key`], and an old kernel says that it
//! lacks it.

use crate::{abi::Key, Refusal};

const HEADER: usize = 8;
const ALIGNMENT: usize = 8;

/// Appends an attribute to `out`.
pub fn write(out: &mut impl Extend<u8>, key: Key, value: &[u8]) {
    out.extend((key as u32).to_ne_bytes());
    out.extend(u32::try_from(value.len()).unwrap_or(u32::MAX).to_ne_bytes());
    out.extend(value.iter().copied());
    out.extend((value.len()..value.len().next_multiple_of(ALIGNMENT)).map(|_| 0));
}

/// Splits off the first attribute.
fn split(bytes: &[u8]) -> Result<(Key, &[u8], &[u8]), Refusal> {
    const CUT: Refusal = "an attribute is cut off";

    let (&[a, b, c, d, e, f, g, h], rest) = bytes.split_first_chunk::<HEADER>().ok_or(CUT)?;
    let key = Key::new(u32::from_ne_bytes([a, b, c, d]).into());
    let key = key.ok_or("an attribute is unknown; the module is older than this program")?;
    let size = u32::from_ne_bytes([e, f, g, h]) as usize;
    let (value, rest) = rest.split_at_checked(size).ok_or(CUT)?;
    let padding = size.next_multiple_of(ALIGNMENT) - size;
    let (padding, rest) = rest.split_at_checked(padding).ok_or(CUT)?;
    if padding.iter().any(|byte| *byte != 0) {
        return Err("an attribute's padding is not zero");
    }
    Ok((key, value, rest))
}

/// Reads a number's value.
pub fn number(value: &[u8]) -> Result<u64, Refusal> {
    let bytes = value.try_into().map_err(|_| "a number must have 8 bytes")?;
    Ok(u64::from_ne_bytes(bytes))
}

/// Reads a text's value.
pub fn text(value: &[u8]) -> Result<&str, Refusal> {
    let text = core::str::from_utf8(value).ok();
    text.filter(|text| !text.contains(char::is_control))
        .ok_or("text must be UTF-8 without control characters")
}

/// A list that is well formed.
#[derive(Clone, Copy, Debug)]
pub struct Attributes<'a>(&'a [u8]);

impl<'a> Attributes<'a> {
    /// Checks that `bytes` is a list with no keys but those `allowed`.
    pub fn new(bytes: &'a [u8], allowed: &[Key]) -> Result<Self, Refusal> {
        let mut rest = bytes;
        while !rest.is_empty() {
            let (key, _, tail) = split(rest)?;
            if !allowed.contains(&key) {
                return Err("an attribute does not belong in this request");
            }
            rest = tail;
        }
        Ok(Self(bytes))
    }

    /// The values of a key that may be repeated.
    pub fn all(self, wanted: Key) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = self.0;
        core::iter::from_fn(move || loop {
            let (key, value, tail) = split(rest).ok()?;
            rest = tail;
            if key == wanted {
                return Some(value);
            }
        })
    }

    /// The value of a key that may not be repeated.
    pub fn bytes(self, key: Key) -> Result<Option<&'a [u8]>, Refusal> {
        let mut values = self.all(key);
        match (values.next(), values.next()) {
            (_, Some(_)) => Err("an attribute is given twice"),
            (value, None) => Ok(value),
        }
    }

    /// Whether a flag is set.
    pub fn flag(self, key: Key) -> Result<bool, Refusal> {
        match self.bytes(key)? {
            Some([_, ..]) => Err("a flag must have no value"),
            value => Ok(value.is_some()),
        }
    }

    /// The value of a number.
    pub fn number(self, key: Key) -> Result<Option<u64>, Refusal> {
        self.bytes(key)?.map(number).transpose()
    }

    /// The value of a text.
    pub fn text(self, key: Key) -> Result<Option<&'a str>, Refusal> {
        self.bytes(key)?.map(text).transpose()
    }
}
