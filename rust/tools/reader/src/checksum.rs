// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! CRC-32C checksums of packets and files.

use crc_fast::{CrcAlgorithm, Digest};
use evtrace_format::{ByteOrder, packet::Header};
use std::io;

/// An incremental CRC-32C.
#[derive(Clone, Debug)]
pub struct Crc(Digest);

impl Default for Crc {
    fn default() -> Self {
        Self(Digest::new(CrcAlgorithm::Crc32Iscsi))
    }
}

impl Crc {
    /// Returns the CRC of `bytes`.
    pub fn compute(bytes: &[u8]) -> u32 {
        crc_fast::crc32_iscsi(bytes)
    }

    /// Appends `bytes` to the input.
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// Returns the CRC of the input so far.
    pub fn finalize(&self) -> u32 {
        self.0.finalize() as u32
    }
}

impl io::Write for Crc {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Computes [`Header::checksum`]: the CRC-32C of the whole packet, with that member set to 0.
#[derive(Clone, Debug)]
pub struct PacketChecksum(Crc);

impl PacketChecksum {
    /// Starts with `header`, encoded in `order`. Its `checksum` member is ignored.
    pub fn new(header: &Header, order: ByteOrder) -> Self {
        let mut crc = Crc::default();
        let checksum = 0;
        crc.update(
            &Header {
                checksum,
                ..*header
            }
            .encode(order),
        );
        Self(crc)
    }

    /// Appends the next bytes of the packet's records.
    pub fn update(&mut self, records: &[u8]) {
        self.0.update(records);
    }

    /// Returns the checksum. It has at least two bits set, as 0 means that a packet has no
    /// checksum, and one flipped bit must not disable verification.
    pub fn finalize(&self) -> u32 {
        match self.0.finalize() {
            crc if crc.count_ones() < 2 => u32::MAX,
            crc => crc,
        }
    }
}

/// Returns `header` with the checksum of the packet that consists of it and `records`.
pub fn add_checksum(header: &Header, order: ByteOrder, records: &[u8]) -> Header {
    let mut checksum = PacketChecksum::new(header, order);
    checksum.update(records);
    Header {
        checksum: checksum.finalize(),
        ..*header
    }
}
