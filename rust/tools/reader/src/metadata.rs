// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Parses the metadata. This is no general CTF reader: it takes what `evtrace_format` writes.

mod event;
mod prelude;

pub use prelude::{Kernel, Prelude};

use crate::Class;
use evtrace_format::{VERSION, metadata::SEPARATOR};
use serde::Deserialize;
use std::sync::Arc;

/// Why metadata is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MetadataError {
    /// Another program wrote it.
    #[error("this is not an evtrace trace; babeltrace2 reads the CTF of other tracers")]
    Foreign,
    /// It has this version of the format.
    #[error("it has format version {0}, and this evtrace reads version {VERSION}; upgrade evtrace")]
    Version(u64),
    /// It ends before the description of the packets does.
    #[error("it is cut off before it describes anything; copy it again, or from the same channel")]
    Incomplete,
    /// It is larger than [`Metadata::MAX_SIZE`].
    #[error("it is larger than the limit of {} MiB", Metadata::MAX_SIZE >> 20)]
    TooLarge,
    /// A fragment breaks a rule.
    #[error("it is damaged: {}", .0.escape_debug())]
    Malformed(String),
}

fn malformed(reason: impl ToString) -> MetadataError {
    MetadataError::Malformed(reason.to_string())
}

/// Parses a fragment, separator included.
fn parse_fragment<'a, T: Deserialize<'a>>(fragment: &'a [u8]) -> Result<T, MetadataError> {
    match fragment {
        [SEPARATOR, json @ ..] => serde_json::from_slice(json).map_err(malformed),
        _ => Err(malformed("a fragment lacks its separator")),
    }
}

/// The `evtrace` namespace of a fragment's or field's attributes.
#[derive(Deserialize)]
struct Attributes<T> {
    evtrace: Option<T>,
}

/// Returns the whole fragments in `bytes`, each with its separator and newline.
pub fn fragments(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', bytes).map(move |newline| {
        let fragment = &bytes[start..=newline];
        start = newline + 1;
        fragment
    })
}

/// The description of a trace and its events. Clones share the classes.
#[derive(Clone, Debug)]
pub struct Metadata {
    /// All that is not about events.
    pub prelude: Prelude,
    by_id: Vec<Option<Arc<Class>>>,
    size: usize,
}

impl Metadata {
    /// The most bytes of metadata that are read.
    pub const MAX_SIZE: usize = 64 << 20;

    /// Parses the whole fragments in `bytes`; see [`Metadata::size`] for how far that went.
    pub fn parse(bytes: &[u8]) -> Result<Self, MetadataError> {
        let (prelude, size) = Prelude::parse(bytes)?;
        let mut metadata = Self {
            prelude,
            by_id: Vec::new(),
            size,
        };
        metadata.extend(&bytes[size..])?;
        Ok(metadata)
    }

    /// Adds the whole fragments in `bytes`, which continue what was parsed before.
    pub fn extend(&mut self, bytes: &[u8]) -> Result<(), MetadataError> {
        if self.size + bytes.len() > Self::MAX_SIZE {
            return Err(MetadataError::TooLarge);
        }
        for fragment in fragments(bytes) {
            let class = Class::parse(fragment)?;
            let id = usize::from(class.id);
            if id == 0 || self.class(class.id).is_some() {
                return Err(malformed(format_args!("event id {id} is not free")));
            }
            self.by_id.resize(self.by_id.len().max(id + 1), None);
            self.by_id[id] = Some(Arc::new(class));
            self.size += fragment.len();
        }
        Ok(())
    }

    /// How many bytes were parsed.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The class with this id.
    #[inline(always)]
    pub fn class(&self, id: u16) -> Option<&Class> {
        self.by_id.get(usize::from(id))?.as_deref()
    }

    /// Every class, in the order of the ids.
    pub fn classes(&self) -> impl Iterator<Item = &Class> {
        self.by_id.iter().filter_map(Option::as_deref)
    }
}
