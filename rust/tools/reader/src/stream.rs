// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! One CPU's packets, in a file or in memory.

use crate::{Error, Packets, Prelude, manifest::Bounds, packets::Source};
use evtrace_format::packet::Header;
use std::{
    fs::File,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

/// One CPU's packets in one file.
#[derive(Clone, Debug)]
pub struct Stream {
    path: PathBuf,
    memory: Option<(Arc<Vec<u8>>, Range<usize>)>,
    /// The checkpoints from the manifest.
    pub(crate) bounds: Option<Box<Bounds>>,
    /// Whether the manifest lists the file, but it does not exist.
    pub(crate) is_missing: bool,
}

impl Stream {
    /// The stream in the file at `path`, which is not opened yet.
    pub(crate) fn from_file(path: PathBuf) -> Self {
        Self {
            path,
            memory: None,
            bounds: None,
            is_missing: false,
        }
    }

    pub(crate) fn from_memory(path: PathBuf, bytes: Arc<Vec<u8>>, range: Range<usize>) -> Self {
        let memory = Some((bytes, range));
        Self {
            memory,
            ..Self::from_file(path)
        }
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Starts a walk over the packets that the stream has now.
    pub fn packets(&self, prelude: &Prelude) -> Result<Packets<'_>, Error> {
        let open = || {
            let file = File::open(&self.path)?;
            Ok((file.metadata()?.len(), Source::File(file)))
        };
        let (size, source) = match &self.memory {
            Some((bytes, range)) => (range.len() as u64, Source::Memory(&bytes[range.clone()])),
            None if self.is_missing => (0, Source::Memory(&[])),
            None => open().map_err(Error::io(&self.path))?,
        };
        Packets::new(self, source, size, prelude)
    }
}

/// A packet in a stream.
#[derive(Clone, Copy, Debug, Default)]
pub struct Packet {
    /// Where it starts.
    pub offset: u64,
    /// Its header.
    pub header: Header,
    /// How many of its bytes the file has.
    pub(crate) present: usize,
    /// How many of those come before the zeros at the file's end. The others are real only if the
    /// packet ends as it should, because a power cut leaves zeros in place of unwritten data.
    pub(crate) certain: usize,
    /// Whether it has a checksum, and matches it.
    pub is_verified: bool,
    /// Whether it is an empty packet that is not in the file, and gives the counters at the start
    /// or the end of a stream whose first or last packets are damaged or missing.
    pub is_synthetic: bool,
    /// Whether damage was skipped between the previous packet and this one.
    pub(crate) follows_damage: bool,
    /// Whether its records are in the buffer that was passed to `Packets::read_into`.
    pub(crate) is_buffered: bool,
}
