// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Keeps two processes from writing to the same directory tree.
//!
//! A writer holds an exclusive `flock` on a private file in its output directory. It takes that
//! lock first and then tests those above and below it, so of two racing writers at least one fails.

use crate::output::{create_folder, private};
use anyhow::{Context, Result, anyhow};
use rustix::fs::OFlags;
use std::{
    fs::{self, File, TryLockError},
    io::{Read, Write},
    ops::Deref,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

/// The name of the lock file. It contains the subcommand that holds the lock.
pub const LOCK_FILE: &str = ".evtrace.lock";

/// A directory in, above and below which no other `evtrace` process writes.
#[derive(Debug)]
pub struct LockedDirectory {
    path: PathBuf,
    lock_file: File,
}

fn make_conflict_error(directory: &Path, lock_file: &File) -> anyhow::Error {
    let mut subcommand = String::new();
    // It is empty if the holder's disk is full.
    let _ = lock_file.take(16).read_to_string(&mut subcommand);
    let command = format!("evtrace {}", subcommand.escape_debug());
    anyhow!(
        "another `{}` is writing to {directory:?}; wait until it exits, or choose a directory \
         that is neither inside nor above that one",
        command.trim_end()
    )
}

/// Fails if a process holds the lock of `directory`.
fn check_unlocked(directory: &Path) -> Result<()> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    let path = directory.join(LOCK_FILE);
    let Ok(file) = File::options().read(true).custom_flags(flags).open(path) else {
        return Ok(());
    };
    // In a directory such as /tmp, another user must not be able to block every writer.
    let trusted_users = [
        0,
        rustix::process::geteuid().as_raw(),
        directory.metadata()?.uid(),
    ];
    match file.try_lock_shared() {
        Err(TryLockError::WouldBlock) if trusted_users.contains(&file.metadata()?.uid()) => {
            Err(make_conflict_error(directory, &file))
        }
        _ => Ok(()),
    }
}

/// Fails if a directory above `path`, which need not exist, is locked.
pub fn check_ancestors_unlocked(path: &Path) -> Result<()> {
    let absolute = std::path::absolute(path).with_context(|| format!("cannot use {path:?}"))?;
    let resolve = |(level, ancestor): (usize, &Path)| Some((level, ancestor.canonicalize().ok()?));
    let Some((level, existing)) = absolute.ancestors().enumerate().find_map(resolve) else {
        return Ok(());
    };
    (existing.ancestors().skip(usize::from(level == 0))).try_for_each(check_unlocked)
}

fn check_descendants_unlocked(directory: &Path) -> Result<()> {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            check_unlocked(&entry.path())?;
            check_descendants_unlocked(&entry.path())?;
        }
    }
    Ok(())
}

fn lock_directory(directory: &Path) -> Result<File> {
    let path = directory.join(LOCK_FILE);
    loop {
        let file = private().read(true).create(true).open(&path);
        let file = file.with_context(|| format!("cannot write to {directory:?}"))?;
        match file.try_lock() {
            // The previous holder has unlinked this file after it was opened.
            Ok(()) if file.metadata()?.nlink() == 0 => {}
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => return Err(make_conflict_error(directory, &file)),
            Err(TryLockError::Error(error)) => {
                return Err(error).with_context(|| format!("cannot lock {path:?}"));
            }
        }
    }
}

impl LockedDirectory {
    /// Creates the directory `path` if it does not exist, and locks it.
    pub fn acquire(path: &Path) -> Result<Self> {
        // This first check keeps a refused writer from creating directories in a live trace.
        check_ancestors_unlocked(path)?;
        create_folder(path)?;
        let mut locked = Self {
            path: path.into(),
            lock_file: lock_directory(path)?,
        };
        let subcommand = std::env::args_os().nth(1).unwrap_or_default();
        // The contents only improve an error message, and `repair` must work on a full disk.
        let _ = (locked.lock_file.set_len(0))
            .and_then(|()| locked.lock_file.write_all(subcommand.as_encoded_bytes()));
        check_ancestors_unlocked(path)?;
        check_descendants_unlocked(path)?;
        Ok(locked)
    }

    /// Whether the directory was deleted after it was locked.
    pub fn is_deleted(&self) -> bool {
        (self.lock_file.metadata()).is_ok_and(|status| status.nlink() == 0)
    }
}

impl Deref for LockedDirectory {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl Drop for LockedDirectory {
    fn drop(&mut self) {
        // If the directory was moved or deleted, the path may be that of another writer's lock.
        let path = self.path.join(LOCK_FILE);
        let get_id = |status: fs::Metadata| (status.dev(), status.ino());
        if path.metadata().map(get_id).ok() == self.lock_file.metadata().map(get_id).ok() {
            // A stale lock file blocks nobody.
            let _ = fs::remove_file(path);
        }
    }
}
