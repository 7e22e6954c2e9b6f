// SPDX-License-Identifier: GPL-2.0

//! Copies in memory of what a channel holds.

use super::{Buffers, Channel};
use crate::sys::{cpu::cond_resched, memory, reserved::is_present};
use kernel::{cpu::nr_cpu_ids, prelude::*, uaccess::UserSliceWriter};

/// One CPU's packets, which are the first `size` of `bytes`.
struct Stream {
    cpu: u32,
    bytes: KVVec<u8>,
    size: usize,
}

impl Stream {
    fn new(cpu: u32, capacity: usize) -> Result<Self> {
        let bytes = allocate_zeroed(capacity)?;
        Ok(Self {
            cpu,
            bytes,
            size: 0,
        })
    }
}

/// What a channel held at one time: for each CPU, the stream that a consumer would have got.
///
/// With the channel's metadata, the streams make a trace.
pub struct Snapshot(KVVec<Stream>);

/// Allocates `size` bytes, or fails with `ENOMEM` if that could wake the OOM killer.
pub(super) fn allocate_zeroed(size: usize) -> Result<KVVec<u8>> {
    if size > memory::available() {
        return Err(ENOMEM);
    }
    Ok(KVVec::from_elem(0, size, GFP_KERNEL | __GFP_NOWARN)?)
}

impl Snapshot {
    pub(super) fn new(buffers: &Buffers) -> Result<Self> {
        let mut scratch = allocate_zeroed(buffers.shape.geometry.snapshot_size())?;
        let mut streams = KVVec::new();
        for buffer in buffers.iter() {
            let size = buffer.snapshot(&mut scratch);
            let mut stream = Stream::new(buffer.cpu(), size)?;
            stream.bytes.copy_from_slice(&scratch[..size]);
            streams.push(Stream { size, ..stream }, GFP_KERNEL)?;
            cond_resched();
        }
        Ok(Self(streams))
    }

    /// Allocates an empty snapshot that can hold all of `channel`, for [`Self::retake`].
    ///
    /// It may sleep. It covers the CPUs that are present, those that are offline included.
    pub fn reserve(channel: &Channel) -> Result<Self> {
        let (buffers, mut streams) = (channel.buffers(), KVVec::new());
        let capacity = buffers.shape.geometry.snapshot_size();
        for cpu in (0..nr_cpu_ids()).filter(|cpu| buffers.covers(*cpu) && is_present(*cpu)) {
            streams.push(Stream::new(cpu, capacity)?, GFP_KERNEL)?;
            cond_resched();
        }
        Ok(Self(streams))
    }

    /// Replaces the contents by what `channel` holds now. It may sleep.
    ///
    /// After [`Self::reserve`] for the same channel, this allocates nothing and cannot fail,
    /// unless a CPU was hot-added in between.
    pub fn retake(&mut self, channel: &Channel) -> Result {
        let buffers = channel.buffers();
        let capacity = buffers.shape.geometry.snapshot_size();
        self.0.iter_mut().for_each(|stream| stream.size = 0);
        for buffer in buffers.iter() {
            let fits =
                |stream: &Stream| stream.cpu == buffer.cpu() && stream.bytes.len() >= capacity;
            let index = self.0.iter().position(fits).unwrap_or(self.0.len());
            if index == self.0.len() {
                self.0
                    .push(Stream::new(buffer.cpu(), capacity)?, GFP_KERNEL)?;
            }
            let stream = &mut self.0[index];
            stream.size = buffer.snapshot(&mut stream.bytes);
            cond_resched();
        }
        Ok(())
    }

    /// Each CPU's number and its packets, if any.
    pub fn streams(&self) -> impl Iterator<Item = (u32, &[u8])> {
        (self.0.iter()).map(|stream| (stream.cpu, &stream.bytes[..stream.size]))
    }

    /// Reads the streams, one after the other, from `offset`, and returns how many bytes it read.
    pub fn read_at(&self, to: &mut UserSliceWriter, mut offset: usize) -> Result<usize> {
        self.streams().try_fold(0, |count, (_, packets)| {
            let read = to.write_slice_partial(packets, offset)?;
            offset = offset.saturating_sub(packets.len());
            Ok(count + read)
        })
    }
}
