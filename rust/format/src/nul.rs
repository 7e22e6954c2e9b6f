// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Finding the end of a C string a word at a time.

/// The bytes in a word.
pub const WORD: usize = size_of::<u64>();

/// Returns the index of the least significant byte of `word` that is zero.
#[inline(always)]
pub fn first_nul(word: u64) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; WORD]);

    // A borrow may set further bits, but the lowest is right.
    let zeros = word.wrapping_sub(ONES) & !word & (ONES << 7);
    (zeros != 0).then(|| zeros.trailing_zeros() as usize / 8)
}

/// Returns what comes before the first NUL, or all of `text`.
#[inline(always)]
pub fn until_nul(text: &[u8]) -> &[u8] {
    let (mut rest, mut length) = (text, 0usize);
    let last = loop {
        let Some((word, tail)) = rest.split_first_chunk() else {
            // `position()` checks its index for overflow, and so has a call of a panic.
            let is_nul = |index: &usize| rest.get(*index) == Some(&0);
            break (0..rest.len()).find(is_nul).unwrap_or(rest.len());
        };
        match first_nul(u64::from_le_bytes(*word)) {
            Some(index) => break index,
            None => (rest, length) = (tail, length.wrapping_add(WORD)),
        }
    };
    text.get(..length.wrapping_add(last)).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::until_nul;

    #[test]
    fn finds_the_first_nul_wherever_it_is() {
        for filler in [1, 0x7f, 0x80, 0x81, 0xff] {
            for size in 0..=24 {
                assert_eq!(until_nul(&[filler; 24][..size]).len(), size);
                for at in 0..size {
                    let mut text = [filler; 24];
                    (text[at], text[size - 1]) = (0, 0);
                    assert_eq!(until_nul(&text[..size]).len(), at);
                }
            }
        }
    }
}
