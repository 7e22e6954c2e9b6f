// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! A folder of numbered traces, which stays within a size.

use crate::{
    directory_lock::LockedDirectory,
    output::{create_folder, entries},
    quota::{DELETED, measure, remove, remove_trace},
    say,
    units::Bytes,
};
use anyhow::{Context, Result};
use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
};

/// Where a trace is until it is whole. Readers pass over hidden folders.
const PARTIAL: &str = ".partial";

pub struct Archive {
    path: LockedDirectory,
    max_size: u64,
    /// Whether the oldest traces give way.
    rotate: bool,
}

impl Archive {
    /// Creates the folder if need be, and keeps other programs from adding to it.
    pub fn open(path: &Path, max_size: u64, rotate: bool) -> Result<Self> {
        Ok(Self {
            path: LockedDirectory::acquire(path)?,
            max_size,
            rotate,
        })
    }

    /// The traces that are there, by number.
    fn traces(&self) -> Result<BTreeMap<u32, PathBuf>> {
        let number = |entry: fs::DirEntry| {
            let number = entry.file_name().to_str()?.parse().ok()?;
            Some((number, entry.path()))
        };
        let all = entries(&self.path)?.into_iter();
        Ok(all.filter_map(number).collect())
    }

    /// Returns whether `size` more bytes fit, after deleting what it may if that is enough.
    pub fn make_room(&self, size: u64) -> Result<bool> {
        let mut excess = (measure(&self.path)? + size).saturating_sub(self.max_size);
        let mut doomed = Vec::new();
        for folder in self.traces()?.into_values().filter(|_| self.rotate) {
            if excess > 0 && folder.join(evtrace_reader::METADATA).is_file() {
                excess = excess.saturating_sub(measure(&folder)?);
                doomed.push(folder);
            }
        }
        for folder in doomed.iter().filter(|_| excess == 0) {
            remove_trace(folder)?;
            let limit = Bytes(self.max_size);
            say(format_args!("deleted {folder:?}, to stay within {limit}"));
        }
        Ok(excess == 0)
    }

    /// Has `write` fill an empty folder, and gives that the next number. Older traces may be deleted
    /// first, so `size` must be all that the folder will be charged.
    ///
    /// Returns its path and what `write` did, unless it does not fit.
    pub fn add<T>(
        &self,
        size: u64,
        write: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<Option<(PathBuf, T)>> {
        let partial = self.path.join(PARTIAL);
        remove(&partial)?;
        remove(&self.path.join(DELETED))?;
        let last = self.traces()?.into_keys().next_back().unwrap_or(0);
        if !self.make_room(size)? {
            return Ok(None);
        }
        create_folder(&partial)?;
        let written = write(&partial)?;
        if !self.make_room(0)? {
            return remove(&partial).map(|()| None);
        }
        let folder = self.path.join(format!("{:06}", u64::from(last) + 1));
        File::open(&partial)
            .and_then(|partial| partial.sync_all())
            .and_then(|()| fs::rename(&partial, &folder))
            .and_then(|()| File::open(&*self.path)?.sync_all())
            .with_context(|| format!("cannot create {folder:?}"))?;
        Ok(Some((folder, written)))
    }
}
