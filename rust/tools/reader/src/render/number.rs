// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Appends numbers. Lines consist mostly of these, and `write!` would take most of the time.

use super::append_part;
use std::fmt;

const NANOS_PER_SECOND: u64 = 1_000_000_000;
const HEX: &[u8; 16] = b"0123456789abcdef";
const EIGHT_DIGITS: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// Returns the eight digits of `value`, one in each byte, the first in the lowest.
///
/// Each step halves the digits in every lane at once, dividing by multiplication.
#[inline(always)]
fn digits(value: u64) -> u64 {
    let fours = (value / 10_000) | ((value % 10_000) << 32);
    let high = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = high | ((fours - high * 100) << 16);
    let high = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    high | ((twos - high * 10) << 8)
}

/// Appends `value`, which has at most eight digits, with zeros in front up to `width`.
#[inline(always)]
fn short(out: &mut Vec<u8>, value: u64, width: u32) {
    let digits = digits(value);
    let unused = (digits.trailing_zeros() / 8).min(8 - width);
    let text = (digits | ZEROS) >> (8 * unused);
    append_part(out, &text.to_le_bytes(), 8 - unused as usize);
}

/// Appends `value` with zeros in front up to `width`, which is from 1 to 8.
#[inline(always)]
pub(super) fn padded(out: &mut Vec<u8>, value: u64, width: u32) {
    if value < EIGHT_DIGITS {
        short(out, value, width);
    } else {
        long(out, value);
    }
}

fn long(out: &mut Vec<u8>, value: u64) {
    unsigned(out, value / EIGHT_DIGITS);
    short(out, value % EIGHT_DIGITS, 8);
}

#[inline(always)]
pub(super) fn unsigned(out: &mut Vec<u8>, value: u64) {
    padded(out, value, 1);
}

/// Appends `value` as a two's complement number if it is `signed`.
#[inline(always)]
pub(super) fn decimal(out: &mut Vec<u8>, mut value: u64, signed: bool) {
    if signed && (value as i64) < 0 {
        out.push(b'-');
        value = value.wrapping_neg();
    }
    unsigned(out, value);
}

pub(super) fn hex(out: &mut Vec<u8>, value: u64) {
    let unused = (value | 1).leading_zeros() / 4;
    let value = value << (4 * unused);
    let text: [u8; 16] = std::array::from_fn(|i| HEX[(value >> (60 - 4 * i)) as usize & 15]);
    out.extend_from_slice(b"0x");
    append_part(out, &text, 16 - unused as usize);
}

/// Appends two hexadecimal digits for each byte.
pub(super) fn hex_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    let pair = |&byte: &u8| [HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]];
    out.extend(bytes.iter().flat_map(pair));
}

/// Splits a time into whole seconds and the nine digits after the point.
#[inline(always)]
pub(super) fn split_time(time: u64) -> (u64, [u8; 9]) {
    let nanos = time % NANOS_PER_SECOND;
    let mut fraction = [b'0' + (nanos / EIGHT_DIGITS) as u8; 9];
    fraction[1..].copy_from_slice(&(digits(nanos % EIGHT_DIGITS) | ZEROS).to_le_bytes());
    (time / NANOS_PER_SECOND, fraction)
}

/// Shows a time in nanoseconds as seconds with nine decimals, as lines of text do.
#[derive(Clone, Copy, Debug)]
pub struct Seconds(pub u64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (whole, nanos) = (self.0 / NANOS_PER_SECOND, self.0 % NANOS_PER_SECOND);
        f.pad(&format!("{whole}.{nanos:09}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn text(append: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        append(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn every_value_of_a_lane_has_the_right_digits() {
        for value in (0..10_000).map(|lane| lane * 10_001) {
            assert_eq!(text(|out| padded(out, value, 8)), format!("{value:08}"));
        }
    }

    proptest! {
        #[test]
        fn numbers_match_the_standard_library(bits: u64, shift in 0..64u32) {
            let value = bits >> shift;
            let negative = bits as i64 >> shift;
            prop_assert_eq!(text(|out| unsigned(out, value)), value.to_string());
            prop_assert_eq!(text(|out| padded(out, value, 3)), format!("{value:03}"));
            prop_assert_eq!(text(|out| decimal(out, negative as u64, true)), negative.to_string());
            prop_assert_eq!(text(|out| hex(out, value)), format!("{value:#x}"));
            let (whole, fraction) = split_time(value);
            let fraction = String::from_utf8_lossy(&fraction);
            prop_assert_eq!(format!("{whole}.{fraction}"), Seconds(value).to_string());
        }
    }
}
