// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What can be wrong with a trace: an [`Error`] ends the reading, and [`Damage`] does not.

use crate::MetadataError;
use evtrace_format::packet;
use std::{
    fmt, io,
    path::{Path, PathBuf},
};

/// Why a trace cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder cannot be read.
    #[error("cannot read {path:?}")]
    Io {
        /// Which one.
        path: PathBuf,
        /// Why not.
        source: io::Error,
    },
    /// There is no trace at this path.
    #[error("{0:?} is not a trace: give a folder that has a file named `metadata` in or below it")]
    NoTrace(PathBuf),
    /// The metadata does not match the checksum in the manifest.
    #[error(
        "{0}, so event names and values may be wrong; to read the trace without verifying its \
         metadata, delete .evtrace/manifest"
    )]
    MetadataChecksum(Damage),
    /// The metadata is foreign, too new or malformed.
    #[error("cannot use {path:?}")]
    Metadata {
        /// The metadata file.
        path: PathBuf,
        /// What is wrong with it.
        source: MetadataError,
    },
}

impl Error {
    pub(crate) fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io {
            path: path.into(),
            source,
        }
    }
}

/// How part of a file is damaged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The file ends, or turns into zeros, inside a packet or fragment.
    #[error("the file is cut off")]
    Cut,
    /// Only zeros follow the last packet.
    #[error("the rest of the file is zeros")]
    Zeros,
    /// There is no sound header where a packet should start.
    #[error("{0}")]
    Header(packet::Error),
    /// The packet is not of the stream or boot that the file belongs to.
    #[error("the packet belongs to another stream")]
    Foreign,
    /// The packet does not come after the one before it.
    #[error("the packet is repeated or out of order")]
    Order,
    /// A record has an id that the metadata lacks.
    #[error("the metadata does not describe event id {0}")]
    UnknownEvent(u16),
    /// A record's time lies before the previous record's or after the packet's end.
    #[error("an event's time is out of order")]
    Time,
    /// The records do not fill their packet exactly.
    #[error("the events do not match the size of their packet")]
    Size,
    /// The packet does not match its checksum.
    #[error("the packet does not match its checksum")]
    Checksum,
    /// The metadata or a sidecar file does not match the checksum in the manifest.
    #[error("the file does not match its checksum")]
    FileChecksum,
    /// A line of the manifest does not match its checksum.
    #[error("the entry does not match its checksum, and is ignored")]
    ManifestEntry,
    /// The file is shorter than this size, which the manifest gives.
    #[error("the file is truncated; {0} bytes were written")]
    Truncated(u64),
    /// A file or directory that was written with the trace does not exist.
    #[error("is missing")]
    Missing,
    /// The packets were written together with a manifest, which does not exist.
    #[error(
        "is missing, so thread names, symbols and other parts of the trace may be missing too; \
         copy the whole directory, including .evtrace"
    )]
    MissingManifest,
    /// The writer had no space for all of a sidecar file.
    #[error("is incomplete: there was no space for all of it when the trace was written")]
    Incomplete,
    /// A sidecar file cannot be read.
    #[error("cannot be read: {0}")]
    Unreadable(io::ErrorKind),
}

impl Fault {
    pub(crate) fn from_io(error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            kind => Self::Unreadable(kind),
        }
    }

    /// Whether the fault applies to a whole file or directory, and has no offset.
    fn is_about_whole_file(&self) -> bool {
        matches!(
            self,
            Self::Missing | Self::MissingManifest | Self::Incomplete | Self::Unreadable(_)
        )
    }
}

/// A part of a trace that is missing or was skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// The file.
    pub path: PathBuf,
    /// Where the part begins.
    pub offset: u64,
    /// What is wrong there.
    pub fault: Fault,
}

impl Damage {
    /// Whether it is in a stream, or is an unfinished fragment at the end of the metadata.
    /// `evtrace repair` removes such damage.
    pub fn is_repairable(&self) -> bool {
        self.fault == Fault::Cut || self.path.file_name().and_then(crate::stream_cpu).is_some()
    }

    pub(crate) fn new(path: &Path, offset: u64, fault: Fault) -> Self {
        Self {
            path: path.into(),
            offset,
            fault,
        }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, offset, fault) = (&self.path, self.offset, self.fault);
        match fault.is_about_whole_file() {
            true => write!(f, "{path:?} {fault}"),
            false => write!(f, "{path:?} is damaged at byte {offset}: {fault}"),
        }
    }
}

impl std::error::Error for Damage {}

/// The damage that a reader has met. It keeps the first few cases and counts all.
#[derive(Clone, Debug, Default)]
pub struct DamageLog {
    first: Vec<Damage>,
    count: u64,
}

impl DamageLog {
    const KEPT: usize = 16;

    /// Notes one more case.
    pub fn push(&mut self, damage: Damage) {
        self.count += 1;
        if self.first.len() < Self::KEPT {
            self.first.push(damage);
        }
    }

    /// The first few cases.
    pub fn first(&self) -> &[Damage] {
        &self.first
    }

    /// How many cases there were.
    pub fn count(&self) -> u64 {
        self.count
    }
}
