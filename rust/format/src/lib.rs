// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The evtrace trace format, a profile of CTF 2.
//!
//! The kernel and the tools share this one copy, so it neither allocates nor depends on anything.
//! `Documentation/format.md` describes the format for those who write their own reader.

#![no_std]
#![forbid(unsafe_code)]

pub mod glob;
mod json;
pub mod line;
pub mod metadata;
pub mod nul;
pub mod packet;
pub mod record;
pub mod schema;
pub mod size;
pub mod symbols;
pub mod uapi;

/// The version of the format, which the metadata and every packet carry.
pub const VERSION: u32 = 1;

/// The byte order of the machine that wrote a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
}

impl ByteOrder {
    /// The byte order of this machine.
    pub const NATIVE: Self = if cfg!(target_endian = "little") {
        Self::Little
    } else {
        Self::Big
    };

    /// Reads `bytes`, of which there are at most eight, as an unsigned integer.
    #[inline(always)]
    pub fn read(self, bytes: &[u8]) -> u64 {
        let push = |value: u64, byte: &u8| (value << 8) | u64::from(*byte);
        let (value, unused) = match (bytes.try_into(), bytes.try_into()) {
            (Ok(word), _) => (u64::from(u32::from_le_bytes(word)), 32),
            (_, Ok(word)) => (u64::from_le_bytes(word), 0),
            _ if self == Self::Little => return bytes.iter().rev().fold(0, push),
            _ => return bytes.iter().fold(0, push),
        };
        match self {
            Self::Little => value,
            Self::Big => value.swap_bytes() >> unused,
        }
    }

    /// Reads `bytes`, of which there are one to eight, as a two's complement integer.
    #[inline(always)]
    pub fn read_signed(self, bytes: &[u8]) -> i64 {
        let unused = 64u32.wrapping_sub((bytes.len() as u32).wrapping_mul(8));
        (self.read(bytes).wrapping_shl(unused) as i64).wrapping_shr(unused)
    }

    /// Fills `bytes`, of which there are at most eight, with the low bytes of `value`.
    #[inline(always)]
    pub fn write(self, value: u64, bytes: &mut [u8]) {
        let put = |(to, from): (&mut u8, u8)| *to = from;
        match self {
            Self::Little => bytes.iter_mut().zip(value.to_le_bytes()).for_each(put),
            Self::Big => bytes
                .iter_mut()
                .rev()
                .zip(value.to_le_bytes())
                .for_each(put),
        }
    }
}
