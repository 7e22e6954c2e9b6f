// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Prints addresses of code by name.

use super::number;
use crate::{Event, symbols::Symbol};

/// How far into a function the call of the function tracer can be. No other call returns so early.
const ENTRY: u64 = 8;

/// What follows the name.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// Nothing, as with `%ps`.
    Name,
    /// The offset and the size, as with `%pS`.
    Whole,
    /// The offset, unless the address is the function's entry.
    Field,
}

#[inline]
pub(super) fn named(
    out: &mut Vec<u8>,
    symbol: Symbol<'_>,
    form: Form,
    escape: impl Fn(&mut Vec<u8>, &[u8]),
) {
    escape(out, symbol.name.as_bytes());
    let mut add = |sign, number| {
        out.push(sign);
        number::hex(out, number);
    };
    match form {
        Form::Whole => {
            add(b'+', symbol.offset);
            add(b'/', symbol.size);
        }
        Form::Field if symbol.offset > ENTRY => add(b'+', symbol.offset),
        Form::Field | Form::Name => {}
    }
    if let Some(module) = symbol.module {
        out.extend_from_slice(b" [");
        escape(out, module.as_bytes());
        out.push(b']');
    }
}

/// Appends the name of `address`, or else the number, as the kernel does.
pub(super) fn append(
    out: &mut Vec<u8>,
    event: &Event<'_>,
    address: u64,
    form: Form,
    escape: impl Fn(&mut Vec<u8>, &[u8]),
) {
    match event.symbol(address) {
        Some(symbol) => named(out, symbol, form, escape),
        None => number::hex(out, address),
    }
}
