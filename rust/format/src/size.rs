// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Sizes as people write them, for module parameters and command lines alike.

/// Parses a number of bytes with an optional `K`, `M` or `G`, which are powers of 1024.
///
/// Case and spaces do not matter, and `B` or `iB` may follow the letter.
pub fn parse(text: &str) -> Result<u64, &'static str> {
    const MALFORMED: &str = "a size is a whole number with an optional K, M or G, such as 4M";

    let text = text.trim();
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &text[..text.len() - unit.len()];
    let shift = match unit.trim_start().as_bytes() {
        _ if digits.is_empty() => return Err(MALFORMED),
        [] | [b'b' | b'B'] => 0,
        [letter] | [letter, b'b' | b'B'] | [letter, b'i' | b'I', b'b' | b'B'] => {
            match letter.to_ascii_uppercase() {
                b'K' => 10,
                b'M' => 20,
                b'G' => 30,
                _ => return Err(MALFORMED),
            }
        }
        _ => return Err(MALFORMED),
    };
    let number = digits.parse::<u64>().ok();
    number
        .and_then(|n| n.checked_mul(1 << shift))
        .ok_or("the size is too large")
}
