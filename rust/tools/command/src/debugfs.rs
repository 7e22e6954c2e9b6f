// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! A channel's folder in debugfs.

use crate::{
    daemon::Source,
    kernel::{MINIMAL, open_error, root},
    output::{entries, stream_cpu},
    select::alternatives,
    side::SideFile,
    symbols::Follower,
};
use anyhow::{Result, bail};
use evtrace_reader::METADATA;
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    os::{fd::OwnedFd, unix::fs::MetadataExt},
    path::PathBuf,
};

/// A channel in debugfs.
#[derive(Debug)]
pub struct Channel {
    folder: PathBuf,
    /// Tells the folder from that of a later channel with the same name.
    inode: u64,
    opened: BTreeSet<u32>,
}

impl Channel {
    /// Finds the channel `name`, after loading the core if need be.
    pub fn find(name: &str) -> Result<Self> {
        let folders = entries(root()?)?.into_iter().map(|entry| entry.path());
        let folders: Vec<_> = folders
            .filter(|path| path.join(METADATA).exists())
            .collect();
        if let Some(folder) = folders
            .iter()
            .find(|f| f.file_name() == Some(name.as_ref()))
        {
            return Ok(Self {
                folder: folder.clone(),
                inode: fs::metadata(folder)?.ino(),
                opened: BTreeSet::new(),
            });
        }
        let names: Vec<_> = folders
            .iter()
            .filter_map(|f| f.file_name()?.to_str())
            .collect();
        let hint = match name {
            MINIMAL => "; load evtrace without minimal=0, or name one with --channel".into(),
            _ => alternatives(name, &names),
        };
        bail!("there is no channel `{name}`{hint}")
    }

    fn open(&self, name: &str) -> Result<File> {
        let path = self.folder.join(name);
        File::open(&path).map_err(|error| open_error(&path, error))
    }
}

impl Source for Channel {
    fn open_metadata(&self) -> Result<OwnedFd> {
        Ok(self.open(METADATA)?.into())
    }

    fn open_snapshot(&self) -> Result<File> {
        self.open("snapshot")
    }

    fn side_files(&self) -> Vec<Box<dyn SideFile>> {
        vec![Box::new(Follower::default())]
    }

    fn open_new_buffers(&mut self) -> Result<Vec<OwnedFd>> {
        let mut buffers = Vec::new();
        // The folder goes when the channel closes, which the open buffers will tell.
        if !fs::metadata(&self.folder).is_ok_and(|folder| folder.ino() == self.inode) {
            return Ok(buffers);
        }
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if stream_cpu(&entry.file_name()).is_some_and(|cpu| self.opened.insert(cpu)) {
                match File::open(entry.path()) {
                    Ok(file) => buffers.push(file.into()),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    Err(error) => return Err(open_error(&entry.path(), error)),
                }
            }
        }
        Ok(buffers)
    }
}
