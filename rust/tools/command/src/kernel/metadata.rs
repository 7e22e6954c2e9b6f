// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! A channel's metadata file.

use anyhow::{Context, Result};
use std::{fs::File, io::Read, os::fd::OwnedFd};

/// A channel's metadata, which grows while it is open.
#[derive(Debug)]
pub struct MetadataFile {
    file: File,
    /// What was read and not yet handed out.
    pending: Vec<u8>,
}

impl MetadataFile {
    pub fn new(descriptor: OwnedFd) -> Self {
        Self {
            file: descriptor.into(),
            pending: Vec::new(),
        }
    }

    /// Returns the whole fragments that are new since the last call.
    pub fn read_new(&mut self) -> Result<Vec<u8>> {
        // Through `take`, the library does not ask for the file's size and position first.
        let result = (&self.file).take(u64::MAX).read_to_end(&mut self.pending);
        result.context("cannot read the channel's metadata")?;
        let whole = self.pending.iter().rposition(|&byte| byte == b'\n');
        Ok(self.pending.drain(..whole.map_or(0, |at| at + 1)).collect())
    }
}
