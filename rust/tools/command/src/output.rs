// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Creates what we write: private to its owner, and never over a trace unless told to.

use crate::{
    directory_lock::{LOCK_FILE, LockedDirectory},
    stdout,
};
use anyhow::{Context, Result, bail, ensure};
use evtrace_reader::METADATA;
use std::{
    ffi::OsStr,
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, IoSlice, Seek, SeekFrom, Write},
    os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

pub use evtrace_reader::{SIDE_FOLDER, stream_cpu, stream_name};

/// The name of the metadata until its prelude is on disk.
const DRAFT: &str = ".metadata";

/// Ends the name of the hidden original of a stream that has been repaired.
pub const DAMAGED: &str = ".damaged";

/// What a file or folder may take on disk beyond its contents.
pub const BLOCK: u64 = 4096;

/// Creates `folder` and its parents.
pub fn create_folder(folder: &Path) -> Result<()> {
    let result = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    result.with_context(|| format!("cannot create {folder:?}"))
}

/// Options that open a file for writing, keep a new one private, and follow no link.
pub fn private() -> OpenOptions {
    let mut options = File::options();
    let no_links = rustix::fs::OFlags::NOFOLLOW.bits() as i32;
    options.write(true).mode(0o600).custom_flags(no_links);
    options
}

/// The entries of `folder`.
pub fn entries(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.collect());
    entries.with_context(|| format!("cannot read {folder:?}"))
}

/// Whether we make files of this name in a trace.
pub fn is_of_trace(name: &OsStr) -> bool {
    let original = name.to_str().and_then(|name| {
        let name = name.strip_prefix('.')?.trim_end_matches('~');
        name.strip_suffix(DAMAGED)
    });
    [METADATA, DRAFT, LOCK_FILE]
        .iter()
        .any(|known| name == *known)
        || stream_cpu(original.map_or(name, OsStr::new)).is_some()
}

/// Returns something below `folder` that is no part of a trace, if there is any.
fn find_foreign(folder: &Path) -> Result<Option<PathBuf>> {
    for entry in entries(folder)? {
        let (name, path, kind) = (entry.file_name(), entry.path(), entry.file_type()?);
        let foreign = match kind.is_dir() {
            true if name == SIDE_FOLDER => None,
            true => find_foreign(&path)?,
            false if is_of_trace(&name) => None,
            false => Some(path),
        };
        if foreign.is_some() {
            return Ok(foreign);
        }
    }
    Ok(None)
}

/// The entries of `directory`, except its lock file.
fn list_contents(directory: &Path) -> Result<Vec<fs::DirEntry>> {
    let mut contents = entries(directory)?;
    contents.retain(|entry| entry.file_name() != LOCK_FILE);
    Ok(contents)
}

/// A locked folder that a new trace can be written to. Unless it is taken, it is left as it was
/// found.
#[derive(Debug)]
pub struct Destination {
    directory: Option<LockedDirectory>,
    is_ours: bool,
}

impl Destination {
    /// Checks that `folder` is missing or empty or, with `force`, holds nothing but traces, and
    /// that no other process writes to it.
    pub fn check(folder: &Path, force: bool) -> Result<Self> {
        let is_ours = !folder.exists();
        if !is_ours && let Some(path) = find_foreign(folder)? {
            bail!("{folder:?} holds {path:?}, which is no part of a trace; choose another folder");
        }
        let directory = Some(LockedDirectory::acquire(folder)?);
        ensure!(
            force || list_contents(folder)?.is_empty(),
            "{folder:?} already holds a trace; choose another folder, or add --force"
        );
        Ok(Self { directory, is_ours })
    }

    /// Empties the folder. It stays locked until the result is dropped.
    pub fn take(mut self) -> Result<LockedDirectory> {
        let directory = self.directory.take().context("no directory")?;
        for entry in list_contents(&directory)? {
            let path = entry.path();
            let removed = match entry.file_type()?.is_dir() {
                true => fs::remove_dir_all(&path),
                false => fs::remove_file(&path),
            };
            removed.with_context(|| format!("cannot remove {path:?}"))?;
        }
        Ok(directory)
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        // Dropping the lock removes its file.
        let path = self.directory.take().map(|locked| locked.to_path_buf());
        if let Some(path) = path.filter(|_| self.is_ours) {
            // At worst an empty folder stays.
            let _ = fs::remove_dir(path);
        }
    }
}

/// Whether `error` is about the trace that is read, and not about the output.
fn is_read_error(error: &anyhow::Error) -> bool {
    error.is::<evtrace_reader::Error>()
}

/// Has `write` fill the file `path`, or standard output if that is `-`.
///
/// The file appears only once it is complete, and replaces another only with `force`.
pub fn write_file(
    path: &Path,
    force: bool,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let fill = |file: &File| -> Result<()> {
        let mut out = io::BufWriter::with_capacity(64 << 10, file);
        write(&mut out)?;
        Ok(out.flush()?)
    };
    if path == Path::new("-") {
        return match fill(&stdout::raw_stdout()?) {
            Err(error) if !is_read_error(&error) => Err(stdout::explain(error)),
            result => result,
        };
    }
    let result = if path.exists() && !path.is_file() {
        // A device or a pipe must not be replaced. A folder fails here.
        (File::options().write(true).open(path).map_err(Into::into)).and_then(|file| fill(&file))
    } else {
        ensure!(
            force || !path.exists(),
            "{path:?} exists; choose another name, or add --force"
        );
        // A link, such as /dev/stdout, stays, and what it leads to is replaced.
        let path = &path.canonicalize().unwrap_or(path.into());
        ensure!(
            !(path.file_name().is_some_and(is_of_trace) && path.with_file_name(METADATA).exists()),
            "{path:?} is part of a trace; choose another name"
        );
        let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path));
        draft.map_err(Into::into).and_then(|draft| {
            fill(draft.as_file())?;
            Ok(draft
                .persist(path)
                .map(drop)
                .map_err(|failure| failure.error)?)
        })
    };
    match result {
        Err(error) if is_read_error(&error) => Err(error),
        result => result.with_context(|| format!("cannot write {path:?}")),
    }
}

/// Writes all of `parts`, in one system call if possible.
pub fn write_parts(mut out: impl Write, parts: [&[u8]; 2]) -> io::Result<()> {
    let mut slices = parts.map(IoSlice::new);
    let mut rest = &mut slices[..];
    IoSlice::advance_slices(&mut rest, 0);
    while !rest.is_empty() {
        match out.write_vectored(rest) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut rest, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// A file of a trace, which grows by whole packets or fragments or not at all.
#[derive(Debug)]
pub struct TraceFile {
    file: File,
    path: PathBuf,
    size: u64,
}

impl TraceFile {
    /// Creates the file, which must not exist.
    pub fn create(path: PathBuf) -> Result<Self> {
        Self::with(private().create_new(true), path)
    }

    /// Creates `folder` and its metadata, which begins with `bytes`.
    ///
    /// That appears whole or not at all, as half a prelude would keep readers from other traces.
    /// With `syncs`, that also holds after a power cut.
    pub fn start_trace(folder: &Path, bytes: &[u8], syncs: bool) -> Result<Self> {
        create_folder(folder)?;
        let (draft, path) = (folder.join(DRAFT), folder.join(METADATA));
        let mut file = Self::open(draft.clone())?;
        file.truncate(0)?;
        file.append([bytes, &[]])?;
        if syncs {
            file.sync()?;
        }
        fs::rename(draft, &path).with_context(|| format!("cannot write {path:?}"))?;
        Ok(Self { path, ..file })
    }

    /// Opens the file to continue it, or creates it.
    pub fn open(path: PathBuf) -> Result<Self> {
        Self::with(private().create(true), path)
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Drops all but the first `size` bytes.
    pub fn truncate(&mut self, size: u64) -> Result<()> {
        self.size = self.size.min(size);
        let result = (self.file.set_len(self.size)).and_then(|()| self.seek_to_end());
        result.with_context(|| format!("cannot shorten {:?}", self.path))
    }

    /// Whether the file has `bytes` at `offset`.
    pub fn holds(&self, offset: u64, bytes: &[u8]) -> bool {
        let mut stored = vec![0; bytes.len()];
        self.file.read_exact_at(&mut stored, offset).is_ok() && stored == bytes
    }

    fn with(options: &mut OpenOptions, path: PathBuf) -> Result<Self> {
        // With `O_APPEND`, Linux would ignore the offset in `overwrite`.
        let opened = (options.read(true).open(&path))
            .and_then(|mut file| Ok((file.seek(SeekFrom::End(0))?, file)));
        let (size, file) = opened.with_context(|| format!("cannot write {path:?}"))?;
        Ok(Self { file, path, size })
    }

    fn seek_to_end(&self) -> io::Result<()> {
        (&self.file).seek(SeekFrom::Start(self.size)).map(drop)
    }

    fn add_context(&self, result: io::Result<()>) -> Result<()> {
        result.with_context(|| format!("cannot write {:?}", self.path))
    }

    /// Truncates the file to `size` if `result` is an error, and returns `result`.
    pub fn roll_back_on_error(&mut self, size: u64, result: Result<()>) -> Result<()> {
        result.map_err(|error| match self.truncate(size) {
            Ok(()) => error,
            Err(_) => anyhow::anyhow!("{error:#}; run `evtrace repair`"),
        })
    }

    /// Appends both `parts`, or neither.
    pub fn append(&mut self, parts: [&[u8]; 2]) -> Result<()> {
        let result = self.add_context(write_parts(&self.file, parts));
        self.roll_back_on_error(self.size, result)?;
        self.size += (parts[0].len() + parts[1].len()) as u64;
        Ok(())
    }

    /// Appends metadata, and waits for the disk, so that no packet can get there before it.
    pub fn append_durably(&mut self, bytes: &[u8]) -> Result<()> {
        let old_size = self.size;
        let result = self.append([bytes, &[]]).and_then(|()| self.sync());
        self.roll_back_on_error(old_size, result)
    }

    /// Replaces the existing bytes at `offset` with `bytes`.
    pub fn overwrite(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.add_context(self.file.write_all_at(bytes, offset))
    }

    /// Waits until the file's contents are on disk.
    pub fn sync(&self) -> Result<()> {
        self.add_context(self.file.sync_data())
    }
}
