// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The layout of a persistent channel in reserved RAM. The kernel and the tools share this copy.
//!
//! A *region* has no directory. It holds *areas*, one for each channel, which are found by their
//! labels. So an area can be read from any copy of memory that has it at a multiple of [`BLOCK`].
//!
//! ```text
//! | label, status | notes | threads | buffer | buffer | ... | notes again | label again |
//!
//! buffer: | State | Slot Slot ... | packet | packet | ... |
//! ```
//!
//! All words have 64 bits and the byte order of the machine that wrote them. Whatever lies between
//! the parts is the writer's own, and means nothing to a reader.

mod crc;
mod ending;
mod label;
pub mod note;
pub mod phrases;
mod threads;

pub use crc::crc32c;
pub use ending::{Ending, Reason};
pub use label::{scan, Found, Label, Layout};
pub use note::Note;
pub use threads::{ThreadEntry, ThreadTable, WAYS as THREAD_WAYS};

/// The version of the layout that is written. All earlier ones can be read.
pub const VERSION: u64 = 2;

/// What the start and the size of an area are multiples of. A label has a block to itself.
pub const BLOCK: usize = 4096;

/// The size of a word in bytes.
pub const WORD: usize = 8;

/// An area as its writer sees it. Offsets count from its start.
///
/// A crash may cut any write short, but each is in RAM before the next begins.
pub trait Medium {
    /// Copies `bytes` to `offset`.
    fn write(&self, offset: usize, bytes: &[u8]);

    /// Loads a word.
    fn load(&self, offset: usize) -> u64;

    /// Stores a word, whole or not at all.
    fn store(&self, offset: usize, value: u64);
}

/// Reads words from `bytes`, and zeros once they run out.
pub fn words(bytes: &[u8], order: evtrace_format::ByteOrder) -> impl FnMut() -> u64 + '_ {
    let mut chunks = bytes.chunks_exact(WORD);
    move || chunks.next().map_or(0, |word| order.read(word))
}
