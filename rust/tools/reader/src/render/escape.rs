// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Keeps traced strings from acting on a terminal or on a parser.

use super::number::hex_bytes;

/// Whether `c` controls a terminal, breaks a line, or reorders the text around it.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Sets the top bit of the first byte of `word` that is not printable ASCII, or is `\` or `quote`.
///
/// Bytes before that one stay clear, as carries and borrows only go upwards.
#[inline(always)]
fn special_bytes(word: [u8; 8], quote: u8) -> u64 {
    let (word, each) = (u64::from_le_bytes(word), |byte| {
        u64::from_le_bytes([byte; 8])
    });
    let equals = |byte| (word ^ each(byte)).wrapping_sub(each(1));
    let outside = word | word.wrapping_add(each(1)) | word.wrapping_sub(each(b' '));
    (outside | equals(b'\\') | equals(quote)) & each(0x80)
}

/// How many of `bytes` come before the first that is [special](special_bytes).
#[inline(always)]
fn plain_len(bytes: &[u8], quote: u8) -> usize {
    let Some(&last) = bytes.last_chunk() else {
        let is_plain = |&&byte: &&u8| special_bytes([byte; 8], quote) == 0;
        return bytes.iter().take_while(is_plain).count();
    };
    let first = |word| special_bytes(word, quote).trailing_zeros() as usize / 8;
    for (i, &word) in bytes.as_chunks().0.iter().enumerate() {
        if special_bytes(word, quote) != 0 {
            return 8 * i + first(word);
        }
    }
    bytes.len() - 8 + first(last)
}

/// Appends `bytes`: plain stretches as they are, and whole characters between them by `escape`.
#[inline(always)]
fn append(out: &mut Vec<u8>, mut bytes: &[u8], quote: u8, escape: fn(&mut Vec<u8>, &[u8])) {
    loop {
        let (plain, rest) = bytes.split_at(plain_len(bytes, quote));
        out.extend_from_slice(plain);
        let Some(after) = rest.get(1..) else {
            return;
        };
        let special;
        (special, bytes) = rest.split_at(1 + after.iter().take_while(|b| !b.is_ascii()).count());
        escape(out, special);
    }
}

/// Appends `c` if it is safe or has an escape that text and JSON share.
fn append_char(out: &mut Vec<u8>, c: char) -> bool {
    match c {
        '\\' => out.extend_from_slice(br"\\"),
        '\n' => out.extend_from_slice(br"\n"),
        '\r' => out.extend_from_slice(br"\r"),
        '\t' => out.extend_from_slice(br"\t"),
        _ if is_unsafe(c) => return false,
        _ if c.is_ascii() => out.push(c as u8),
        _ => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
    }
    true
}

fn append_escaped_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    for &byte in bytes {
        out.extend_from_slice(br"\x");
        hex_bytes(out, &[byte]);
    }
}

/// Appends `bytes` for a terminal: control characters, backslashes and what is not UTF-8 become
/// escapes as in C.
#[inline]
pub fn escape_text(out: &mut Vec<u8>, bytes: &[u8]) {
    append(out, bytes, b'\\', special_text);
}

fn special_text(out: &mut Vec<u8>, bytes: &[u8]) {
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if !append_char(out, c) {
                append_escaped_bytes(out, c.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
        append_escaped_bytes(out, chunk.invalid());
    }
}

/// Returns `bytes` as [`escape_text`] appends them.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    let mut out = Vec::new();
    escape_text(&mut out, bytes.as_ref());
    String::from_utf8_lossy(&out).into_owned()
}

/// Appends `bytes` as a JSON string. What is not UTF-8 becomes U+FFFD.
#[inline]
pub(super) fn json_string(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    escape_json(out, bytes);
    out.push(b'"');
}

/// Does the same, without the quotes.
#[inline]
pub(super) fn escape_json(out: &mut Vec<u8>, bytes: &[u8]) {
    append(out, bytes, b'"', special_json);
}

fn special_json(out: &mut Vec<u8>, bytes: &[u8]) {
    for c in String::from_utf8_lossy(bytes).chars() {
        if c == '"' {
            out.extend_from_slice(br#"\""#);
        } else if !append_char(out, c) {
            out.extend_from_slice(br"\u");
            hex_bytes(out, &(c as u16).to_be_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn text_shows_what_would_act_on_a_terminal() {
        let hostile = b"a\x1b[2J\n\\\xff\xc2\x9b\xe2\x80\xae\xc3\xa9";
        assert_eq!(printable(hostile), r"a\x1b[2J\n\\\xff\xc2\x9b\xe2\x80\xaeé");
    }

    #[test]
    fn every_byte_is_judged_in_every_place() {
        for (byte, len) in (0..=u8::MAX).flat_map(|byte| (1..20).map(move |len| (byte, len))) {
            let is_plain = (b' '..=b'~').contains(&byte) && !br#"\""#.contains(&byte);
            for place in 0..len {
                let mut bytes = vec![b' '; len];
                bytes[place] = byte;
                assert_eq!(plain_len(&bytes, b'"'), if is_plain { len } else { place });
            }
        }
    }

    proptest! {
        #[test]
        fn output_is_safe_and_json_round_trips(
            bytes in prop_oneof![any::<Vec<u8>>(), "(?s).*".prop_map(String::into_bytes)],
        ) {
            prop_assert!(!printable(&bytes).contains(is_unsafe));
            let mut out = Vec::new();
            json_string(&mut out, &bytes);
            let json = String::from_utf8(out).unwrap();
            prop_assert!(!json.contains(is_unsafe));
            let parsed: String = serde_json::from_str(&json).unwrap();
            prop_assert_eq!(parsed, String::from_utf8_lossy(&bytes));
        }
    }
}
