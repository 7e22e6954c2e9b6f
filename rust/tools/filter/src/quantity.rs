// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Numbers and durations as people write them.

/// Each unit, with the power of ten that makes nanoseconds of it.
const UNITS: [(&str, usize); 5] = [("ns", 0), ("us", 3), ("µs", 3), ("ms", 6), ("s", 9)];

/// Parses a number and a unit, such as `5ms` or `1.5 s`, exactly, as nanoseconds.
pub fn parse_duration(text: &str) -> Result<u64, &'static str> {
    const MALFORMED: &str = "a duration is a number and one of ns, us, ms and s, such as 1.5ms";

    let text = text.trim();
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = &text[..text.len() - unit.len()];
    let known = UNITS
        .iter()
        .find(|(name, _)| unit.trim_start().eq_ignore_ascii_case(name));
    let &(_, decimals) = known.ok_or(MALFORMED)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || whole.len() + fraction.len() == 0 {
        return Err(MALFORMED);
    }
    let fraction = fraction.trim_end_matches('0');
    if fraction.len() > decimals {
        return Err("times are whole nanoseconds");
    }
    let digits = format!("0{whole}{fraction:0<decimals$}");
    digits.parse().map_err(|_| "the duration is too long")
}

/// Parses an integer in the notation of C, or a duration.
pub(crate) fn parse_number(text: &str) -> Result<i128, &'static str> {
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let (digits, radix) = match magnitude.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&magnitude[2..], 16),
        [.., b's' | b'S'] => (magnitude, 0),
        [b'0', ..] => (magnitude, 8),
        _ => (magnitude, 10),
    };
    let value = match radix {
        0 => parse_duration(digits)?,
        _ if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) => {
            return Err(
                "write a number as 42, 0x2a or 052, a duration as 5ms, or a string in quotes",
            );
        }
        _ => u64::from_str_radix(digits, radix).map_err(|_| "the number exceeds 64 bits")?,
    };
    let sign = if magnitude.len() < text.len() { -1 } else { 1 };
    Ok(sign * i128::from(value))
}
