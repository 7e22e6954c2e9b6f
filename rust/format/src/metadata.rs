// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Writes the metadata: a sequence of CTF 2 JSON fragments that only grows.
//!
//! A trace's [`Prelude`] comes first, then one [`event_class`] for each id. Each fragment starts
//! with [`SEPARATOR`] and ends with its only newline. What CTF has no word for is in the
//! `evtrace` namespace of the `attributes`.

mod event;
mod prelude;

pub use event::{event_class, event_class_body, event_class_head, event_class_name};
pub use prelude::{Clock, Kernel, Prelude};

use crate::ByteOrder;
use core::fmt::{self, Write};

/// The byte that starts each fragment.
pub const SEPARATOR: u8 = 0x1e;

/// Opens a fragment. [`close_fragment`] ends it.
fn open_fragment(out: &mut dyn Write, ty: &str) -> fmt::Result {
    write!(out, r#"{}{{"type":"{ty}""#, char::from(SEPARATOR))
}

fn close_fragment(out: &mut dyn Write) -> fmt::Result {
    out.write_str("}\n")
}

/// Opens a structure's member, up to where its field class goes. A brace ends it.
fn open_member(out: &mut dyn Write, name: impl fmt::Display) -> fmt::Result {
    write!(out, r#"{{"name":"{name}","field-class":"#)
}

/// Opens a structure, up to where its members go. `]}` ends it.
const OPEN_STRUCTURE: &str = r#"{"type":"structure","member-classes":["#;

/// Opens the class of a `fixed-length-<ty>` field. A brace ends it.
fn open_bits(out: &mut dyn Write, ty: &str, bits: u32, order: ByteOrder) -> fmt::Result {
    let order = match order {
        ByteOrder::Little => "little-endian",
        ByteOrder::Big => "big-endian",
    };
    let alignment = if bits % 8 == 0 { 8 } else { 1 };
    write!(
        out,
        r#"{{"type":"fixed-length-{ty}","length":{bits},"byte-order":"{order}","alignment":{alignment}"#
    )
}

fn integer_type(signed: bool) -> &'static str {
    if signed {
        "signed-integer"
    } else {
        "unsigned-integer"
    }
}
