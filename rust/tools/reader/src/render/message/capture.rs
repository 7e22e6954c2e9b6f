// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Prints the bytes that a line has captured: addresses, UUIDs and dumps.

use super::Digits;
use crate::render::number::{hex_bytes, padded};
use evtrace_format::{
    ByteOrder,
    line::{Capture, Radix},
};

/// Appends `bytes`, which a machine of byte order `native` has logged.
pub(super) fn append(out: &mut Vec<u8>, how: Capture, bytes: &[u8], native: ByteOrder) {
    let start = out.len();
    match (how, bytes.len()) {
        (Capture::Ipv4 { order, padded }, 4) => {
            let address = order.unwrap_or(native).read(bytes) as u32;
            ipv4(out, &address.to_be_bytes(), if padded { 3 } else { 1 });
        }
        (Capture::Ipv6 { colons }, 16) => groups(out, bytes.chunks(2), colons.then_some(b':')),
        (Capture::ShortIpv6, 16) => short_ipv6(out, bytes),
        (
            Capture::Mac {
                separator,
                reversed: true,
                ..
            },
            6,
        ) => groups(out, bytes.rchunks(1), separator),
        (Capture::Mac { separator, .. }, 6) | (Capture::Dump { separator }, _) => {
            groups(out, bytes.chunks(1), separator);
        }
        (Capture::Uuid { little, .. }, 16) => {
            let mut id: [u8; 16] = std::array::from_fn(|i| bytes[i]);
            let parts = [0..4, 4..6, 6..8, 8..10, 10..16];
            if little {
                parts[..3]
                    .iter()
                    .for_each(|part| id[part.clone()].reverse());
            }
            groups(out, parts.into_iter().map(|part| &id[part]), Some(b'-'));
        }
        // No kernel writes this.
        _ => out.extend_from_slice(b"(einval)"),
    }
    if let Capture::Mac { upper: true, .. } | Capture::Uuid { upper: true, .. } = how {
        out[start..].make_ascii_uppercase();
    }
}

fn join<T>(
    out: &mut Vec<u8>,
    items: impl Iterator<Item = T>,
    separator: Option<u8>,
    append: impl Fn(&mut Vec<u8>, T),
) {
    for (index, item) in items.enumerate() {
        out.extend(separator.filter(|_| index > 0));
        append(out, item);
    }
}

fn groups<'a>(out: &mut Vec<u8>, groups: impl Iterator<Item = &'a [u8]>, separator: Option<u8>) {
    join(out, groups, separator, hex_bytes);
}

fn ipv4(out: &mut Vec<u8>, bytes: &[u8], digits: u32) {
    join(out, bytes.iter(), Some(b'.'), |out, &byte| {
        padded(out, byte.into(), digits)
    });
}

/// As RFC 5952 says. Unlike Rust's library, the kernel ends ISATAP addresses in IPv4 too.
fn short_ipv6(out: &mut Vec<u8>, bytes: &[u8]) {
    let words: [u64; 8] = std::array::from_fn(|i| ByteOrder::Big.read(&bytes[2 * i..][..2]));
    let has_ipv4 = matches!(
        words,
        [0, 0, 0, 0, 0, 0xffff, ..] | [.., 0 | 0x200, 0x5efe, _, _]
    );
    let words = &words[..if has_ipv4 { 6 } else { 8 }];
    let run = |start| start..start + words[start..].iter().take_while(|&&word| word == 0).count();
    let longest = (0..words.len()).rev().map(run).max_by_key(|run| run.len());

    let append = |out: &mut Vec<u8>, words: &[u64]| {
        join(out, words.iter(), Some(b':'), |out, &word| {
            out.extend_from_slice(Digits::new(word, Radix::LowerHex).as_bytes());
        });
    };
    match longest.filter(|run| run.len() > 1) {
        Some(zeros) => {
            append(out, &words[..zeros.start]);
            out.extend_from_slice(b"::");
            append(out, &words[zeros.end..]);
        }
        None => append(out, words),
    }
    if has_ipv4 {
        out.push(b':');
        ipv4(out, &bytes[12..], 1);
    }
}
