// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Finds and opens the traces in a tree of folders.

use crate::{
    Damage, DamageLog, Error, Fault, Metadata, Stream, Trace,
    manifest::{self, Manifest},
};
use evtrace_format::symbols;
use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

/// The name of the file that makes a folder a trace.
pub const METADATA: &str = "metadata";

/// The hidden folder of a trace in which side files, such as symbols, are kept.
pub const SIDE_FOLDER: &str = ".evtrace";

/// The name of a CPU's file in a trace.
pub fn stream_name(cpu: u32) -> String {
    format!("cpu{cpu}")
}

/// The CPU whose file has this name, in a trace or in debugfs.
pub fn stream_cpu(name: &OsStr) -> Option<u32> {
    name.to_str()?.strip_prefix("cpu")?.parse().ok()
}

/// How far below the given folder traces are looked for.
const MAX_DEPTH: usize = 6;

/// Returns the entries of `folder` that are not hidden, with `cpu2` before `cpu10`.
fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(Error::io(folder))? {
        let entry = entry.map_err(Error::io(folder))?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort_by(|a, b| (a.as_os_str().len(), a).cmp(&(b.as_os_str().len(), b)));
    Ok(paths)
}

/// Opens a side file. These are an aid, so one that cannot be read is as good as none.
pub(crate) fn side_file(folder: &Path, name: &str) -> Option<File> {
    let path = folder.join(SIDE_FOLDER).join(name);
    path.is_file().then(|| File::open(path).ok())?
}

fn get_stream_cpu(path: &Path) -> Option<u32> {
    path.file_name().and_then(stream_cpu)
}

fn load_metadata(
    folder: &Path,
    manifest: &Manifest,
    damage: &mut Vec<Damage>,
) -> Result<Metadata, Error> {
    let path = folder.join(METADATA);
    let mut bytes = Vec::new();
    let limit = Metadata::MAX_SIZE as u64 + 1;
    File::open(&path)
        .and_then(|file| file.take(limit).read_to_end(&mut bytes))
        .map_err(Error::io(&path))?;
    match manifest.verify_contents(METADATA, &bytes[..]) {
        Ok(()) => {}
        Err(case) if case.fault == Fault::FileChecksum => {
            return Err(Error::MetadataChecksum(case));
        }
        Err(case) => damage.push(case),
    }
    let metadata = match Metadata::parse(&bytes) {
        Ok(metadata) => metadata,
        Err(source) => return Err(Error::Metadata { path, source }),
    };
    if metadata.size() < bytes.len() {
        damage.push(Damage::new(&path, metadata.size() as u64, Fault::Cut));
    }
    Ok(metadata)
}

/// Returns the streams in `folder`, and those that are missing according to `manifest`.
fn list_streams(folder: &Path, manifest: &Manifest) -> Result<Vec<Stream>, Error> {
    let is_stream = |path: &PathBuf| get_stream_cpu(path).is_some() && path.is_file();
    let paths = BTreeSet::from_iter(entries(folder)?.into_iter().filter(is_stream));
    let mut listed = manifest.streams.clone();
    let mut streams = Vec::new();
    for path in paths {
        let bounds = get_stream_cpu(&path).and_then(|cpu| listed.remove(&cpu));
        let mut stream = Stream::from_file(path);
        stream.bounds = bounds.map(Box::new);
        streams.push(stream);
    }
    for (cpu, bounds) in listed {
        let mut stream = Stream::from_file(folder.join(stream_name(cpu)));
        (stream.bounds, stream.is_missing) = (Some(Box::new(bounds)), true);
        streams.push(stream);
    }
    streams.sort_by_key(|stream| get_stream_cpu(stream.path()));
    Ok(streams)
}

/// Whether `path` is a trace, or the directory of a channel that has a chunk.
fn contains_trace(path: &Path) -> bool {
    let is_trace = |path: &Path| path.join(METADATA).is_file();
    is_trace(path) || entries(path).is_ok_and(|paths| paths.iter().any(|path| is_trace(path)))
}

/// Opens the trace in `folder`, which is `depth` levels below the directory that the user gave.
fn open_trace(folder: &Path, depth: usize) -> Result<Trace, Error> {
    let mut damage = Vec::new();
    let manifest = Manifest::load(folder, &mut damage);
    let metadata = load_metadata(folder, &manifest, &mut damage)?;
    let mut trace = Trace::new(metadata, list_streams(folder, &manifest)?);

    // Every writer that adds checksums also writes a manifest.
    if let Some(stream) = trace.streams.first().filter(|_| !manifest.exists) {
        let mut packets = stream.packets(&trace.metadata.prelude)?;
        let first = packets.read(&mut DamageLog::default())?;
        if first.is_some_and(|packet| packet.is_verified) {
            let path = manifest.get_path(manifest::FILE);
            damage.push(Damage::new(&path, 0, Fault::MissingManifest));
        }
    }
    for name in manifest.files.keys().filter(|name| *name != METADATA) {
        let result = match name.as_str() {
            // It has megabytes, so its contents are verified only if they are needed.
            symbols::FILE => manifest.open_sidecar(name).map(drop),
            _ => manifest.verify_sidecar(name),
        };
        if let Err(case) = result {
            damage.push(case);
            trace.damaged_sidecars.insert(name.clone());
        }
    }
    for name in &manifest.incomplete_files {
        damage.push(Damage::new(&manifest.get_path(name), 0, Fault::Incomplete));
        // Unlike `threads`, this file has no line that marks a gap.
        if name == symbols::FILE {
            trace.damaged_sidecars.insert(name.clone());
        }
    }
    // A chunk or channel that the user has named is complete without its siblings.
    for (levels, name) in manifest
        .siblings
        .iter()
        .filter(|(levels, _)| *levels <= depth)
    {
        let path = folder.ancestors().nth(*levels).unwrap_or(folder).join(name);
        if !contains_trace(&path) {
            damage.push(Damage::new(&path, 0, Fault::Missing));
        }
    }
    trace.damage = damage;
    trace.folders.push(folder.into());
    trace.manifests.push(manifest.into());
    Ok(trace)
}

/// The result of searching a directory tree.
#[derive(Default)]
struct Search {
    /// The directories that have metadata, each with its depth.
    traces: Vec<(PathBuf, usize)>,
    /// The missing metadata of directories that have streams.
    damage: Vec<Damage>,
}

impl Search {
    fn visit_directory(&mut self, folder: &Path, depth: usize) -> Result<(), Error> {
        let entries = entries(folder)?;
        let metadata_path = folder.join(METADATA);
        if metadata_path.is_file() {
            self.traces.push((folder.into(), depth));
            return Ok(());
        }
        if (entries.iter()).any(|path| get_stream_cpu(path).is_some() && path.is_file()) {
            (self.damage).push(Damage::new(&metadata_path, 0, Fault::Missing));
        }
        // Links could form a cycle, or name a trace twice.
        let is_searched =
            |path: &&PathBuf| depth < MAX_DEPTH && path.is_dir() && !path.is_symlink();
        (entries.iter().filter(is_searched))
            .try_for_each(|path| self.visit_directory(path, depth + 1))
    }
}

impl Trace {
    /// Calls `found` with each folder in or below `root` that is a trace, and that trace alone.
    pub fn find(root: &Path, mut found: impl FnMut(&Path, Trace)) -> Result<(), Error> {
        let mut search = Search::default();
        if !root.is_file() {
            search.visit_directory(root, 0)?;
        }
        if search.traces.is_empty() {
            return Err(Error::NoTrace(root.into()));
        }
        let mut missing_paths = BTreeSet::new();
        for (folder, depth) in &search.traces {
            let mut trace = open_trace(folder, *depth)?;
            trace.damage.append(&mut search.damage);
            // Every chunk lists the other channels.
            (trace.damage).retain(|case| {
                case.fault != Fault::Missing || missing_paths.insert(case.path.clone())
            });
            found(folder, trace);
        }
        Ok(())
    }
}
