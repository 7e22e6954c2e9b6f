// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! CRC-32C, the checksum of all parts of an area.

static TABLE: [u32; 256] = {
    const POLYNOMIAL: u32 = 0x82f6_3b78;

    let mut table = [0; 256];
    let mut byte = 0;
    while byte < table.len() {
        let (mut crc, mut bit) = (byte as u32, 0);
        while bit < 8 {
            crc = (crc >> 1) ^ ((crc & 1) * POLYNOMIAL);
            bit += 1;
        }
        table[byte] = crc;
        byte += 1;
    }
    table
};

/// Continues `crc` over `bytes`. A checksum starts as `!0`, and is not inverted at the end.
///
/// The kernel's `crc32c()` gives the same result.
pub fn crc32c(crc: u32, bytes: &[u8]) -> u32 {
    let step = |crc: u32, byte: &u8| TABLE[usize::from(crc as u8 ^ byte)] ^ (crc >> 8);
    bytes.iter().fold(crc, step)
}
