// SPDX-License-Identifier: GPL-2.0

//! A channel's files as descriptors.

use super::{
    consumer::Consumer, files::Metadata, list, snapshot_file::SnapshotFile, Buffers, Snapshot,
};
use crate::{
    descriptor::{check_lockdown, open},
    sys::file::Operations,
    text::TextFile,
};
use kernel::{prelude::*, sync::Arc, uaccess::UserSliceWriter};

/// One of the files in a channel's folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelFile {
    /// `metadata`
    Metadata,
    /// `stats`
    Stats,
    /// `snapshot`
    Snapshot,
    /// `cpuN`
    Cpu(u32),
}

/// Opens a file of the channel `name`.
///
/// Fails with `ENOENT` if there is no such channel, with `ENODEV` if the CPU has no buffer, and
/// as [`check_lockdown`] does.
pub fn channel_file(name: &str, file: ChannelFile) -> Result<u32> {
    check_lockdown()?;
    let buffers = &list::find(name).ok_or(ENOENT)?;
    match file {
        ChannelFile::Metadata => open::<Metadata>(buffers),
        ChannelFile::Stats => open::<TextFile<Buffers>>(buffers),
        ChannelFile::Snapshot => open::<SnapshotFile>(buffers),
        ChannelFile::Cpu(cpu) => {
            let buffer = buffers.iter().find(|buffer| buffer.cpu() == cpu);
            open::<Consumer>(buffer.ok_or(ENODEV)?)
        }
    }
}

/// Opens the file that is `region` in debugfs.
///
/// Fails with `ENODEV` if no RAM is reserved, and as [`check_lockdown`] does.
pub fn region() -> Result<u32> {
    check_lockdown()?;
    crate::running::require()?;
    open::<crate::region::Image>(&Arc::new((), GFP_KERNEL)?)
}

/// A file that reads a snapshot from some time ago.
struct Kept(Arc<Snapshot>);

#[vtable]
impl Operations for Kept {
    type Subject = Snapshot;

    fn open(snapshot: &Arc<Snapshot>) -> Result<Pin<KBox<Self>>> {
        Ok(KBox::pin(Self(snapshot.clone()), GFP_KERNEL)?)
    }

    fn read(&self, to: &mut UserSliceWriter, offset: usize) -> Result<usize> {
        self.0.read_at(to, offset)
    }
}

/// Opens a file that has the bytes of `snapshot`, and can seek. Fails as [`check_lockdown`] does.
pub fn snapshot(snapshot: &Arc<Snapshot>) -> Result<u32> {
    check_lockdown()?;
    open::<Kept>(snapshot)
}
