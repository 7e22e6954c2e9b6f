// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Where recorded packets go.

mod channel_writer;
mod folder;
mod live;
mod remote;

pub use folder::Folders;
pub use live::Live;
pub use remote::Remote;

use crate::totals::Totals;
use anyhow::Result;
use evtrace_format::packet::Header;

/// Takes the metadata and packets of channels, which are numbered from 0.
///
/// A channel's first call brings at least the four fragments of its prelude. Packets are in the
/// byte order of this machine.
pub trait Sink {
    /// Takes more whole fragments. They come before any packet that needs them.
    fn metadata(&mut self, channel: usize, fragments: &[u8]) -> Result<()>;

    /// Takes a packet. On an error the packet stays in the kernel, and recording stops.
    fn packet(&mut self, channel: usize, header: &Header, records: &[u8]) -> Result<()>;

    /// Is told, a few times a second, that it has all that was logged until a moment ago.
    fn caught_up(&mut self) -> Result<()> {
        Ok(())
    }

    /// Ends the recording, of which `totals` is the sum, and tells the user what became of it.
    fn finish(self: Box<Self>, totals: Totals) -> Result<()>;
}
