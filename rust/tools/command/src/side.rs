// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Files that go with a trace, in its hidden folder.

use anyhow::Result;

/// When a side file is asked for its news.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// A trace or a piece begins, with an empty file.
    Start,
    /// A packet is about to be stored.
    Packet,
    /// The buffers have been emptied.
    Tick,
    /// A trace or a piece ends.
    End,
    /// A snapshot has been taken. There is no other call.
    Whole,
}

/// A file that grows while a trace is recorded.
pub trait SideFile {
    /// The file's name.
    fn name(&self) -> &'static str;

    /// Is told of more whole fragments of the trace's metadata.
    fn metadata(&mut self, _fragments: &[u8]) {}

    /// Returns what to append.
    fn news(&mut self, moment: Moment) -> Result<Vec<u8>>;
}
