// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What all folders that stay within a size have in common.

use crate::output::{BLOCK, entries};
use anyhow::{Context, Result};
use std::{fs, path::Path};

/// Where a trace is while it is being deleted.
pub const DELETED: &str = ".deleted";

/// An upper bound on the disk that `path` and all below it take.
pub fn measure(path: &Path) -> Result<u64> {
    let status = fs::symlink_metadata(path).with_context(|| format!("cannot read {path:?}"))?;
    match status.is_dir() {
        true => (entries(path)?.iter()).try_fold(BLOCK, |sum, e| Ok(sum + measure(&e.path())?)),
        false => Ok(status.len() + BLOCK),
    }
}

/// Removes `folder`, if it is there.
pub fn remove(folder: &Path) -> Result<()> {
    match folder.exists() {
        true => fs::remove_dir_all(folder).with_context(|| format!("cannot remove {folder:?}")),
        false => Ok(()),
    }
}

/// Removes a trace, if it is there. A reader would trip over half of one, so it is hidden first.
pub fn remove_trace(folder: &Path) -> Result<()> {
    let hidden = folder.with_file_name(DELETED);
    if folder.exists() {
        fs::rename(folder, &hidden).with_context(|| format!("cannot remove {folder:?}"))?;
    }
    remove(&hidden)
}
