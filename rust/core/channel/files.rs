// SPDX-License-Identifier: GPL-2.0

//! A channel's folder in debugfs.

use super::{buffer::Buffer, consumer::Consumer, mode_name, snapshot_file::SnapshotFile, Buffers};
use crate::{
    metadata,
    sys::{debugfs::Entry, file::Operations},
    text::{Show, TextFile},
};
use core::fmt;
use evtrace_format::packet::Cause;
use kernel::{prelude::*, str::CString, sync::Arc, uaccess::UserSliceWriter};

/// The folder and what it holds.
pub(super) struct Files {
    folder: Arc<Entry>,
    files: KVVec<Entry>,
}

impl Files {
    /// Creates the folder, with the files that are not a CPU's.
    pub(super) fn new(root: &Arc<Entry>, buffers: &Arc<Buffers>) -> Result<Self> {
        let name = CString::try_from_fmt(fmt!("{}", buffers.name()))?;
        let mut files = Self {
            folder: Entry::folder(Some(root), &name)?,
            files: KVVec::new(),
        };
        files.create::<Metadata>(c"metadata", buffers)?;
        files.create::<TextFile<Buffers>>(c"stats", buffers)?;
        files.create::<SnapshotFile>(c"snapshot", buffers)?;
        Ok(files)
    }

    /// Adds a CPU's file.
    pub(super) fn add(&mut self, buffer: &Arc<Buffer>) -> Result {
        self.create::<Consumer>(&CString::try_from_fmt(fmt!("cpu{}", buffer.cpu()))?, buffer)
    }

    fn create<T: Operations>(&mut self, name: &CStr, subject: &Arc<T::Subject>) -> Result {
        self.files.reserve(1, GFP_KERNEL)?;
        let file = Entry::file::<T>(&self.folder, name, subject.clone())?;
        Ok(self.files.push(file, GFP_KERNEL)?)
    }
}

/// The file `metadata`, which grows by whole fragments.
pub(super) struct Metadata(Arc<Buffers>);

#[vtable]
impl Operations for Metadata {
    type Subject = Buffers;

    fn open(buffers: &Arc<Buffers>) -> Result<Pin<KBox<Self>>> {
        Ok(KBox::pin(Self(buffers.clone()), GFP_KERNEL)?)
    }

    fn read(&self, to: &mut UserSliceWriter, offset: usize) -> Result<usize> {
        let prelude = self.0.prelude().as_bytes();
        // Copying to user space may wait for long, so it is done without the lock.
        let events = metadata::copy_fragments(offset.saturating_sub(prelude.len()), to.len())?;
        let count = to.write_slice_partial(prelude, offset)?;
        Ok(count + to.write_slice_partial(&events, 0)?)
    }
}

/// The file `stats`.
impl Show for Buffers {
    fn show(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        writeln!(
            out,
            "mode={} subbuffers={} subbuffer_size={} context={} stopped={}{}{}",
            mode_name(self.mode()),
            self.shape.geometry.subbuffers(),
            self.shape.geometry.subbuffer_size(),
            u8::from(self.shape.context),
            u8::from(self.is_stopped()),
            self.area.as_ref().map_or("", |_| " persistent=1"),
            if self.holds_crash() { " crashed=1" } else { "" },
        )?;
        for buffer in self.iter() {
            let stats = buffer.stats();
            write!(
                out,
                "cpu={} written={} read={}",
                buffer.cpu(),
                stats.written,
                stats.read
            )?;
            for cause in Cause::ALL
                .into_iter()
                .filter(|cause| *cause != Cause::Transport)
            {
                write!(out, " {}={}", cause.name(), stats.lost[cause])?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
