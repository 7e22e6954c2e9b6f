// SPDX-License-Identifier: GPL-2.0

//! Channels: a buffer for each CPU, and the files that they are read through.

mod area;
mod buffer;
mod buffers;
mod consumer;
pub(crate) mod descriptors;
mod dump;
mod files;
mod freeze;
mod list;
mod options;
mod plan;
mod record;
mod snapshot;
mod snapshot_file;
mod storage;
mod waker;
mod writer;

pub use evtrace_ring::Mode;
pub use list::evtrace_freeze;
pub use options::Options;
pub use snapshot::Snapshot;

pub(crate) use buffers::Buffers;
pub(crate) use list::{each_open, each_overwriting, Support};
pub(crate) use record::{ANY, RAW};

use crate::sys::hotplug;
use evtrace_format::schema::is_name;
use kernel::{prelude::*, sync::Arc};

/// The name of a mode, as users write it.
pub fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Discard => "discard",
        Mode::Overwrite => "overwrite",
    }
}

/// Closes a channel when it is dropped.
struct Handle(Arc<Buffers>);

impl Drop for Handle {
    fn drop(&mut self) {
        list::close(&self.0);
    }
}

/// A channel, which shows in debugfs as `evtrace/<name>/`.
///
/// Clones stand for the same channel. It closes when the last is dropped, which needs a context
/// that may sleep. A consumer that is attached then still gets the rest of its events.
#[derive(Clone)]
pub struct Channel(Arc<Handle>);

impl Channel {
    /// Says what is wrong with `name` as that of a channel, if anything. Any context may call this.
    pub fn check_name(name: &str) -> Result<(), &'static str> {
        let rule = "a name must be 1 to 127 ASCII letters, digits and characters of \"_.-\", \
                    and not start with a dot";
        (is_name(name, b"_.-") && !name.starts_with('.'))
            .then_some(())
            .ok_or(rule)
    }

    /// Creates a channel. It may sleep. If it is refused, the kernel log says why.
    ///
    /// The name has up to 127 ASCII letters, digits and characters of `_.-`, does not start with a
    /// dot, and is not another channel's.
    pub fn new(name: &str, options: &Options<'_>) -> Result<Self> {
        crate::running::require()?;
        let handle = kernel::sync::UniqueArc::new_uninit(GFP_KERNEL)?;
        let buffers = Buffers::new(name, options)?;
        list::open(&buffers)?;
        Ok(Self(handle.write(Handle(buffers)).into()))
    }

    #[inline]
    pub(crate) fn buffers(&self) -> &Arc<Buffers> {
        &self.0 .0
    }

    /// The channel's name.
    #[inline]
    pub fn name(&self) -> &str {
        self.buffers().name()
    }

    /// The bytes of each CPU's buffer.
    pub fn size(&self) -> usize {
        let geometry = self.buffers().shape.geometry;
        geometry.subbuffers() * geometry.subbuffer_size()
    }

    /// The most bytes that an event's payload can have. Larger events are counted as lost.
    pub fn max_payload(&self) -> usize {
        self.buffers().max_payload()
    }

    /// Keeps the channel as it is, and counts new events as lost. Any context may call this.
    #[inline]
    pub fn stop(&self) {
        self.buffers().set_stopped(true);
    }

    /// Undoes [`Self::stop`] and [`evtrace_freeze`]. Any context may call this.
    ///
    /// A channel that a crash has frozen stays so.
    #[inline]
    pub fn start(&self) {
        self.buffers().start();
    }

    /// [`Self::start`], even if a crash has frozen the channel. It may sleep.
    ///
    /// New events then overwrite those before the crash, so this is for when a user asks. Fails as
    /// [`Self::forget_crash`] does.
    pub fn thaw(&self) -> Result {
        self.forget_crash().map(|()| self.start())
    }

    /// Gives up what led to a crash, but leaves the channel stopped. It may sleep.
    ///
    /// Fails with `EIO` if the crash has killed a writer, as that CPU can never log here again.
    pub fn forget_crash(&self) -> Result {
        self.buffers().forget_crash()
    }

    /// Whether the channel is persistent, and a crash has frozen it. Any context may call this.
    pub fn holds_crash(&self) -> bool {
        self.buffers().holds_crash()
    }

    /// Whether the channel is stopped. Any context may call this.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.buffers().is_stopped()
    }

    /// Copies what the channel holds, without consuming it or holding writers up. It may sleep.
    pub fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::new(self.buffers())
    }

    /// Empties the buffer of one CPU, or those of all. It may sleep.
    ///
    /// A consumer that is attached sees the events as lost. Fails with `ENODEV` if `cpu` has no
    /// buffer, with `EBUSY` if the channel [holds a crash](Self::holds_crash), and with
    /// `ETIMEDOUT` if a CPU is locked up. That CPU then keeps its newest packet.
    pub fn clear(&self, cpu: Option<u32>) -> Result {
        if self.holds_crash() {
            return Err(EBUSY);
        }
        let cpus = hotplug::Guard::new();
        let chosen = self
            .buffers()
            .iter()
            .filter(|b| cpu.is_none_or(|cpu| cpu == b.cpu()));
        let results = chosen.map(|buffer| buffer.clear(&cpus));
        match results.reduce(Result::and) {
            None if cpu.is_some() => Err(ENODEV),
            result => result.unwrap_or(Ok(())),
        }
    }
}
