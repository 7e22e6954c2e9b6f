// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Prints events and losses as lines of text or JSON.
//!
//! Lines are appended to a byte vector, which the caller writes out when it has grown enough.
//! They are UTF-8 and have no control character but the final newline. In text, a stack has a line
//! for each frame.

mod calls;
mod escape;
mod json;
mod message;
mod number;
mod symbol;
mod text;

pub use calls::STACK;
pub use escape::{escape_text, printable};
pub use json::Json;
pub use number::Seconds;
pub use text::{Text, text_field};

use crate::{Event, Loss, ThreadNames};

/// A way to print what a trace holds.
pub trait Render {
    /// Appends the line for `event`.
    fn event(&mut self, out: &mut Vec<u8>, event: &Event<'_>, names: &ThreadNames);

    /// Appends the line for `loss`.
    fn loss(&mut self, out: &mut Vec<u8>, loss: &Loss<'_>);
}

/// Which columns are needed to tell the traces of a set apart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origins {
    /// Whether to name each event's machine.
    pub host: bool,
    /// Whether to name each event's channel.
    pub channel: bool,
}

impl Origins {
    /// Returns the columns that `set` needs.
    pub fn of(set: &crate::TraceSet) -> Self {
        let mut names = set.traces().iter().map(|t| &t.metadata.prelude.name);
        let first = names.next();
        Self {
            host: set.spans_boots(),
            channel: names.any(|name| Some(name) != first),
        }
    }
}

/// Text that is appended often.
///
/// A copy of constant size is a few instructions, where one of variable size is a call.
#[derive(Clone, Debug)]
struct Snippet {
    padded: Vec<u8>,
    len: usize,
}

impl Snippet {
    const SHORT: usize = 32;

    fn new(text: impl Into<Vec<u8>>) -> Self {
        let mut padded = text.into();
        let len = padded.len();
        padded.resize(len.max(Self::SHORT), 0);
        Self { padded, len }
    }

    #[inline(always)]
    fn append_to(&self, out: &mut Vec<u8>) {
        match <&[u8; Self::SHORT]>::try_from(&self.padded[..]) {
            Ok(short) => append_part(out, short, self.len),
            Err(_) => out.extend_from_slice(&self.padded),
        }
    }
}

/// Appends the first `len` of `bytes`, by a copy of constant size.
#[inline(always)]
fn append_part<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], len: usize) {
    let end = out.len() + len;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// Appends `items`, each with `append`, as `[a,b]`.
#[inline]
fn list(out: &mut Vec<u8>, items: impl Iterator<Item = u64>, append: impl Fn(&mut Vec<u8>, u64)) {
    out.push(b'[');
    for (i, item) in items.enumerate() {
        if i > 0 {
            out.push(b',');
        }
        append(out, item);
    }
    out.push(b']');
}
