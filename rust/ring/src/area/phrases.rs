// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Shortens metadata, most of which is a few phrases over and over.
//!
//! JSON has no raw control characters, so the bytes from 0 stand for these phrases. The newline and
//! the separator of fragments stand for themselves.

const PHRASES: [&str; 30] = [
    r#"{"type":"event-record-class","id":"#,
    r#","payload-field-class":{"type":"structure","member-classes":["#,
    r#"","field-class":{"type":"fixed-length-unsigned-integer","length":"#,
    r#"","field-class":{"type":"fixed-length-signed-integer","length":"#,
    r#"","field-class":{"type":"fixed-length-"#,
    r#"","field-class":{"type":"static-length-"#,
    r#"","field-class":{"type":"dynamic-length-"#,
    r#"32,"byte-order":"little-endian","alignment":8"#,
    r#"64,"byte-order":"little-endian","alignment":8"#,
    r#","byte-order":"little-endian","alignment":8"#,
    "\n",
    r#","byte-order":"big-endian","alignment":8"#,
    r#"}},{"name":""#,
    r#"{"name":""#,
    r#","name":""#,
    r#"","length-field-location":{"origin":"event-record-payload","path":["_"#,
    r#"","length":"#,
    r#"_length"#,
    r#"string"#,
    r#","preferred-display-base":16"#,
    r#","attributes":{"evtrace":{"#,
    r#""address":"data"}}"#,
    r#""address":"code"}}"#,
    r#","element-field-class":{"type":"fixed-length-"#,
    r#"unsigned-integer"#,
    r#","mappings":{""#,
    r#"":[["#,
    r#"]],""#,
    r#"}}]}}"#,
    r#"syscalls:sys_e"#,
];

/// Yields the short form of metadata, which is never longer.
pub fn shorten(text: &str) -> impl Iterator<Item = u8> + '_ {
    let mut rest = text.as_bytes();
    core::iter::from_fn(move || {
        let byte = *rest.first()?;
        let starts = |phrase: &[u8]| phrase.first() == Some(&byte) && rest.starts_with(phrase);
        let phrase = PHRASES.iter().position(|phrase| starts(phrase.as_bytes()));
        rest = &rest[phrase.map_or(1, |index| PHRASES[index].len())..];
        Some(phrase.map_or(byte, |index| index as u8))
    })
}

/// Yields the pieces of the metadata that has this short form.
pub fn expand(short: &[u8]) -> impl Iterator<Item = &[u8]> {
    short.iter().map(|byte| {
        let phrase = PHRASES.get(usize::from(*byte));
        phrase.map_or(core::slice::from_ref(byte), |phrase| phrase.as_bytes())
    })
}
