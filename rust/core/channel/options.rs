// SPDX-License-Identifier: GPL-2.0

//! What a channel is to be like.

use super::{dump::MAX_EVENTS, writer::Durability};
use crate::sys::reserved::can_write_back;
use evtrace_ring::{Geometry, Mode};
use kernel::{
    page::PAGE_SIZE,
    sizes::{SZ_256K, SZ_2M},
};

/// The options of a [`Channel`](super::Channel).
///
/// # Examples
///
/// ```ignore
/// let options = Options::new(Mode::Discard).size(SZ_16M).cpus(&[0, 2]);
/// ```
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub(super) mode: Mode,
    pub(super) size: Option<usize>,
    pub(super) subbuffer_size: usize,
    pub(super) context: bool,
    pub(super) cpus: Option<&'a [u32]>,
    pub(super) persistent: bool,
    flush: bool,
    pub(super) dump: u32,
}

impl<'a> Options<'a> {
    /// Returns the options for 8 sub-buffers of 256 KiB on every CPU, with context.
    pub const fn new(mode: Mode) -> Self {
        Self {
            mode,
            size: None,
            subbuffer_size: 0,
            context: true,
            cpus: None,
            persistent: false,
            flush: false,
            dump: 0,
        }
    }

    /// Sets the bytes per CPU, which are rounded up to whole sub-buffers: from two pages to 2 GiB.
    ///
    /// Each CPU takes one sub-buffer more than this, for the consumer.
    pub const fn size(self, size: usize) -> Self {
        Self {
            size: Some(size),
            ..self
        }
    }

    /// Sets the size of a sub-buffer, which bounds that of an event: a power of two from a page to
    /// 64 MiB. Zero, the default, means 256 KiB or about a quarter of a smaller buffer.
    pub const fn subbuffer_size(self, subbuffer_size: usize) -> Self {
        Self {
            subbuffer_size,
            ..self
        }
    }

    /// Sets whether each event gets 4 bytes that give its thread and the state of its CPU.
    pub const fn context(self, context: bool) -> Self {
        Self { context, ..self }
    }

    /// Limits the channel to these CPUs. It ignores the events of others.
    pub const fn cpus(self, cpus: &'a [u32]) -> Self {
        Self {
            cpus: Some(cpus),
            ..self
        }
    }

    /// Sets whether the channel lies in reserved RAM, where the next boot finds it after a crash.
    ///
    /// It must overwrite. It may take up to half of the region, and without a [size](Self::size)
    /// takes as much as it can. Creating it fails with `ENODEV` if there is no region, with `E2BIG`
    /// if half is too little, and with `ENOSPC` if channels or crash traces are in the way.
    pub const fn persistent(self, persistent: bool) -> Self {
        Self { persistent, ..self }
    }

    /// Sets whether each event of a persistent channel is flushed from the caches as it is logged.
    ///
    /// That is slow, and is for machines that lose their caches at a reset.
    pub const fn flush(self, flush: bool) -> Self {
        Self { flush, ..self }
    }

    /// Has an overwriting channel print its last `count` events, up to 10,000, at an oops or panic.
    pub const fn dump(self, count: u32) -> Self {
        Self {
            dump: count,
            ..self
        }
    }

    /// Checks what the options say of crashes, or returns the rule that they break.
    pub fn check(&self) -> Result<(), &'static str> {
        self.durability().map(drop)
    }

    pub(super) fn durability(&self) -> Result<Durability, &'static str> {
        match (self.persistent, self.flush, self.dump) {
            (false, false, 0) => Ok(Durability::None),
            (false, true, _) => Err("only a persistent channel can flush each event"),
            _ if self.mode != Mode::Overwrite => {
                Err("only a channel that overwrites can be persistent or be dumped at a crash")
            }
            _ if self.dump > MAX_EVENTS => Err("at most 10000 events can be dumped at a crash"),
            (false, false, _) => Ok(Durability::Dumped),
            (true, false, _) => Ok(Durability::Persistent),
            (true, true, _) if can_write_back() => Ok(Durability::Flushed),
            (true, true, _) => Err("a module cannot flush the caches of this architecture"),
        }
    }

    /// The dimensions of each CPU's buffer, or the rule that the sizes break.
    ///
    /// Those of a persistent channel without a size are known only once it is created.
    pub fn geometry(&self) -> Result<Geometry, &'static str> {
        let least = usize::from(self.persistent) * self.subbuffer_size.saturating_mul(2);
        let size = self.size.unwrap_or(SZ_2M.max(least));
        let subbuffer_size = match self.subbuffer_size {
            0 => 1 << (size / 4).clamp(PAGE_SIZE, SZ_256K).ilog2(),
            size if size < PAGE_SIZE => return Err("a sub-buffer must have at least a page"),
            size => size,
        };
        Geometry::new(subbuffer_size, size.div_ceil(subbuffer_size))
    }
}
