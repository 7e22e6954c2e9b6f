// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace repair`

use crate::{
    directory_lock::LockedDirectory,
    mend::{Mended, mend},
    output::{DAMAGED, SIDE_FOLDER, entries, is_of_trace, private, write_parts},
    say,
    trace_writer::{encode_checkpoint, open_manifest},
    units::count,
};
use anyhow::{Context, Result};
use evtrace_format::{ByteOrder, packet::Header};
use evtrace_reader::{DamageLog, Fault, Metadata, Stream, Trace, add_checksum, manifest};
use std::{
    ffi::OsString,
    fs,
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
};

/// Mend a trace that is cut off or damaged, so that other CTF readers open it
///
/// Keeps every event that `evtrace report` can read, and counts as lost those that it knows to be
/// missing. A file that is cut off or ends in zeros is shortened in place, which works on a full
/// disk. For other damage, the original is kept beside it as a hidden file.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A trace, or a folder with traces below it
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

/// Returns the header with which `packet` is written.
fn get_final_header(packet: &Mended<'_>, order: ByteOrder) -> Header {
    match packet.is_trusted {
        true => add_checksum(&packet.header, order, packet.records),
        false => Header {
            checksum: 0,
            ..packet.header
        },
    }
}

/// How a stream differs from its mended form.
#[derive(Default)]
struct Plan {
    /// The headers to write, and where, in order.
    headers: Vec<(u64, Header)>,
    /// The size of the mended stream, up to the end of the last packet that is not added.
    kept_size: u64,
    /// The size of the mended stream.
    size: u64,
    last_header: Option<Header>,
    /// Whether some packet must move.
    moves: bool,
    events: u64,
}

impl Plan {
    fn note(&mut self, packet: &Mended<'_>, order: ByteOrder) {
        if packet.origin != Some((self.size, packet.header)) && !self.moves {
            (self.headers).push((self.size, get_final_header(packet, order)));
        }
        let offset = self.size;
        self.size += u64::from(packet.header.size);
        if let Some((old_offset, _)) = packet.origin {
            self.moves |= old_offset != offset;
            self.kept_size = self.size;
        }
        self.last_header = Some(packet.header);
        self.events += u64::from(packet.header.events);
    }

    /// Should this be interrupted, the stream is no worse than before.
    fn apply(&self, metadata: &Metadata, path: &Path) -> std::io::Result<()> {
        let file = private().create(true).open(path)?;
        file.set_len(self.kept_size)?;
        for (offset, header) in &self.headers {
            let written = file.write_all_at(&header.encode(metadata.prelude.order), *offset);
            if written.is_err() && *offset >= self.kept_size {
                say(format_args!(
                    "{path:?} has no room for the count of missing events"
                ));
                return file.set_len(*offset);
            }
            written?;
        }
        file.sync_all()
    }

    /// Records the new end of the stream at `path` in its trace's manifest, if there is one.
    fn update_manifest(&self, path: &Path, order: ByteOrder) -> Result<()> {
        let directory = path.parent().unwrap_or(path);
        let has_manifest = directory.join(SIDE_FOLDER).join(manifest::FILE).exists();
        let Some(last_header) = self.last_header.filter(|_| has_manifest) else {
            return Ok(());
        };
        let line = encode_checkpoint(&last_header, order, self.size);
        open_manifest(directory)?.append_durably(line.as_bytes())
    }
}

/// Replaces a stream with its mended form, and returns the new name of the original.
fn rewrite(metadata: &Metadata, stream: &Stream) -> Result<PathBuf> {
    let (path, order) = (stream.path(), metadata.prelude.order);
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    mend(
        metadata,
        stream,
        &mut DamageLog::default(),
        |_, _| {},
        |packet| {
            let header = get_final_header(&packet, order).encode(order);
            Ok(write_parts(draft.as_file(), [&header, packet.records])?)
        },
    )?;
    let status = fs::metadata(path)?;
    draft.as_file().set_permissions(status.permissions())?;
    // Only root can give a file away, and only root needs to.
    let _ = std::os::unix::fs::fchown(draft.as_file(), Some(status.uid()), Some(status.gid()));
    draft.as_file().sync_all()?;

    let mut name = OsString::from(".");
    name.push(path.file_name().unwrap_or_default());
    name.push(DAMAGED);
    while path.with_file_name(&name).exists() {
        name.push("~");
    }
    let original = path.with_file_name(name);
    fs::rename(path, &original)?;
    draft.persist(path).map_err(|failure| failure.error)?;
    Ok(original)
}

/// Returns whether there was anything to mend.
fn repair_stream(metadata: &Metadata, stream: &Stream) -> Result<bool> {
    let (mut log, mut plan) = (DamageLog::default(), Plan::default());
    mend(
        metadata,
        stream,
        &mut log,
        |_, _| {},
        |packet| {
            plan.note(&packet, metadata.prelude.order);
            Ok(())
        },
    )?;
    if log.count() == 0 {
        return Ok(false);
    }
    log.first().iter().for_each(say);
    let kept = format!(
        "mended {:?}, which keeps {}",
        stream.path(),
        count(plan.events, "event")
    );
    let is_tail = |fault| {
        matches!(
            fault,
            Fault::Cut | Fault::Zeros | Fault::Truncated(_) | Fault::Missing
        )
    };
    if !plan.moves && log.first().iter().all(|damage| is_tail(damage.fault)) {
        plan.apply(metadata, stream.path())?;
        say(kept);
    } else {
        let original = rewrite(metadata, stream)?;
        say(format_args!("{kept}; the original is {original:?}"));
    }
    if let Err(error) = plan.update_manifest(stream.path(), metadata.prelude.order) {
        say(format_args!("warning: {error:#}"));
    }
    Ok(true)
}

fn repair_trace(folder: &Path, trace: &Trace) -> Result<bool> {
    for entry in entries(folder)? {
        let (name, path) = (entry.file_name(), entry.path());
        if path.is_file() && !is_of_trace(&name) && !name.as_encoded_bytes().starts_with(b".") {
            say(format_args!(
                "move {path:?} elsewhere, or other readers take it for a stream"
            ));
        }
    }
    let mut mended = false;
    for damage in &trace.damage {
        mended = true;
        if !damage.is_repairable() {
            say(format_args!("cannot repair this: {damage}"));
            continue;
        }
        say(damage);
        let shortened = private()
            .open(&damage.path)
            .and_then(|file| file.set_len(damage.offset));
        shortened.with_context(|| format!("cannot mend {:?}", damage.path))?;
    }
    for stream in &trace.streams {
        let result = repair_stream(&trace.metadata, stream);
        mended |= result.with_context(|| format!("cannot mend {:?}", stream.path()))?;
    }
    Ok(mended)
}

pub fn run(args: Args) -> Result<()> {
    // Without a trace, this fails before a directory or a lock file is created.
    Trace::find(&args.folder, |_, _| {})?;
    let _locked_directory = LockedDirectory::acquire(&args.folder)?;
    let mut result: Result<bool> = Ok(false);
    Trace::find(&args.folder, |folder, trace| {
        if let Ok(mended) = result {
            result = repair_trace(folder, &trace).map(|now| now || mended);
        }
    })?;
    if !result? {
        say(format_args!("{:?} needs no repair", args.folder));
    }
    Ok(())
}
