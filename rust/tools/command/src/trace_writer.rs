// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Writes one trace directory: packets with checksums, metadata with the right wall-clock offset,
//! sidecar files, and the manifest that lists them all.

mod prelude;
#[cfg(test)]
mod tests;

use crate::{
    output::{BLOCK, SIDE_FOLDER, TraceFile, create_folder, stream_name},
    say,
    wall_clock::WallClock,
};
use anyhow::{Context, Result};
use evtrace_format::{
    ByteOrder,
    packet::{Header, Losses},
    symbols,
};
use evtrace_reader::{
    Crc, METADATA, PacketChecksum, Prelude, ThreadHistory, add_checksum, fragments,
    manifest::{self, Checkpoint, Entry, Segment},
};
use std::{
    collections::{BTreeMap, BTreeSet, btree_map},
    fs::File,
    ops::Range,
    path::{Path, PathBuf},
};

/// Upper bounds on the disk space that is used in addition to the data itself: by an empty trace,
/// by each stream, by each sidecar file, and by each append to the metadata or to a sidecar file.
pub const TRACE_OVERHEAD: u64 = 4 * BLOCK + prelude::MAX_GROWTH + 2 * APPEND_OVERHEAD;
pub const STREAM_OVERHEAD: u64 = BLOCK + 2 * manifest::MAX_ENTRY_SIZE;
pub const SIDECAR_OVERHEAD: u64 = BLOCK + 2 * APPEND_OVERHEAD + NAMES_LOST_LINE.len() as u64;
pub const APPEND_OVERHEAD: u64 = manifest::MAX_DATA_ENTRY_SIZE;

/// The line that ends the sidecar file of threads when further lines are dropped. Readers treat
/// all later names as unknown.
const NAMES_LOST_LINE: &str = "lost 0 18446744073709551615\n";

/// Receives the next block of the data that is being appended.
pub type WriteBlock<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// What a trace directory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceKind {
    /// A recovered or collected trace. No other directory has packets of its channel.
    WholeChannel,
    /// A recording, or a chunk of one.
    Recording,
    /// Nothing waits for the disk before [`TraceWriter::sync`], as the ring buffer may overwrite
    /// the packets that have yet to be copied.
    Snapshot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum FileId {
    Metadata,
    Stream(u32),
    Sidecar(&'static str),
}

/// The writer of one trace directory. Every file is valid after each call, also after an error.
pub struct TraceWriter {
    directory: PathBuf,
    order: ByteOrder,
    wall_clock: WallClock,
    /// The position of the clock's offset in the metadata. The manifest's checksums exclude it.
    clock_offset_range: Range<usize>,
    prelude_size: usize,
    open_files: BTreeMap<FileId, TraceFile>,
    /// The last header and the file size of each stream that this writer has appended to.
    stream_ends: BTreeMap<u32, (Header, u64)>,
    abandoned_sidecars: BTreeSet<&'static str>,
}

fn parse_prelude(metadata: &[u8]) -> Result<(Prelude, &str)> {
    let (prelude, size) = Prelude::parse(metadata)?;
    Ok((prelude, str::from_utf8(&metadata[..size])?))
}

/// Returns the manifest entry for a stream whose first `offset` bytes end with the packet `last`.
pub fn encode_checkpoint(last: &Header, order: ByteOrder, offset: u64) -> String {
    let header = last.lead().encode(order);
    Entry::Stream(last.stream.cpu, &Checkpoint { offset, header }).encode()
}

/// Returns the lines of the sidecar file `name` without the symbol tables, if it has any.
///
/// The remaining lines give the load addresses, which `report --symbols` needs.
pub fn strip_symbol_tables(name: &str, lines: &[u8]) -> Option<Vec<u8>> {
    let is_address = |line: &&[u8]| line.starts_with(b"kernel ") || line.starts_with(b"module ");
    let has_table = name == symbols::FILE && fragments(lines).any(|l| l.starts_with(b"table "));
    has_table.then(|| Vec::from_iter(fragments(lines).filter(is_address)).concat())
}

impl TraceWriter {
    /// Creates a trace in `directory`. `metadata` has at least the prelude.
    pub fn create(directory: &Path, metadata: &[u8], kind: TraceKind) -> Result<Self> {
        let (prelude, text) = parse_prelude(metadata)?;
        let (mut text, classes) = (text.to_owned(), &metadata[text.len()..]);
        prelude::pad_clock_offset(&mut text, &prelude.clock)?;
        if kind != TraceKind::WholeChannel {
            prelude::make_namespace_unique(&mut text)?;
        }
        let metadata = [text.as_bytes(), classes].concat();
        let mut writer = Self::open(directory, &metadata)?;
        let file = TraceFile::start_trace(directory, &metadata, kind != TraceKind::Snapshot)?;
        writer.open_files.insert(FileId::Metadata, file);
        let Range { start, end } = writer.clock_offset_range;
        for range in [0..start, end..metadata.len()] {
            let segment = Segment {
                offset: range.start as u64,
                size: range.len() as u64,
                crc: Crc::compute(&metadata[range]),
            };
            writer.append_entry(&Entry::Data(METADATA, segment).encode())?;
        }
        Ok(writer)
    }

    /// Continues the trace in `directory`, whose stored metadata starts with `metadata`.
    pub fn open(directory: &Path, metadata: &[u8]) -> Result<Self> {
        let (prelude, text) = parse_prelude(metadata)?;
        let manifest = (FileId::Sidecar(manifest::FILE), open_manifest(directory)?);
        Ok(Self {
            directory: directory.into(),
            order: prelude.order,
            wall_clock: WallClock::new(prelude.clock),
            clock_offset_range: prelude::find_clock_offset(text)?,
            prelude_size: text.len(),
            open_files: BTreeMap::from([manifest]),
            stream_ends: BTreeMap::new(),
            abandoned_sidecars: BTreeSet::new(),
        })
    }

    /// Returns the size of the stored prelude.
    pub fn get_prelude_size(&self) -> usize {
        self.prelude_size
    }

    /// Whether this writer has appended a packet of `cpu`.
    pub fn has_stream(&self, cpu: u32) -> bool {
        self.stream_ends.contains_key(&cpu)
    }

    fn get_file(&mut self, id: FileId) -> Result<&mut TraceFile> {
        Ok(match self.open_files.entry(id) {
            btree_map::Entry::Occupied(entry) => entry.into_mut(),
            btree_map::Entry::Vacant(entry) => entry.insert(TraceFile::open(match id {
                FileId::Metadata => self.directory.join(METADATA),
                FileId::Stream(cpu) => self.directory.join(stream_name(cpu)),
                FileId::Sidecar(name) => self.directory.join(SIDE_FOLDER).join(name),
            })?),
        })
    }

    /// Closes the file descriptors. Later calls reopen the files that they need.
    pub fn close_files(&mut self) {
        self.open_files.clear();
    }

    fn append_entry(&mut self, line: &str) -> Result<()> {
        let file = self.get_file(FileId::Sidecar(manifest::FILE))?;
        file.append([line.as_bytes(), &[]])
    }

    /// Records that the directory `levels` levels up contains the chunk or channel `name`.
    pub fn add_sibling(&mut self, levels: usize, name: &str) -> Result<()> {
        self.append_entry(&Entry::Sibling(levels, name).encode())
    }

    /// Appends whole `fragments`, and waits for the disk so that no packet gets there before them.
    pub fn append_metadata(&mut self, fragments: &[u8]) -> Result<()> {
        if fragments.is_empty() {
            return Ok(());
        }
        let file = self.get_file(FileId::Metadata)?;
        let segment = Segment {
            offset: file.size(),
            size: fragments.len() as u64,
            crc: Crc::compute(fragments),
        };
        file.append_durably(fragments)?;
        self.append_entry(&Entry::Data(METADATA, segment).encode())
    }

    /// Appends a packet to the stream of its CPU. `records` excludes the header.
    pub fn append_packet(&mut self, header: &Header, records: &[u8]) -> Result<()> {
        let encoded = add_checksum(header, self.order, records).encode(self.order);
        self.append_to_stream(header, |file| file.append([&encoded, records]))
    }

    /// Like [`Self::append_packet`], for records that `produce` passes in blocks.
    pub fn append_packet_blocks(
        &mut self,
        header: &Header,
        produce: impl FnOnce(WriteBlock<'_>) -> Result<()>,
    ) -> Result<()> {
        let order = self.order;
        let encode = |checksum| {
            Header {
                checksum,
                ..*header
            }
            .encode(order)
        };
        self.append_to_stream(header, |file| {
            let (offset, mut checksum) = (file.size(), PacketChecksum::new(header, order));
            file.append([&encode(0), &[]])?;
            produce(&mut |block| {
                checksum.update(block);
                file.append([block, &[]])
            })?;
            file.overwrite(offset, &encode(checksum.finalize()))
        })
    }

    fn append_to_stream(
        &mut self,
        header: &Header,
        append: impl FnOnce(&mut TraceFile) -> Result<()>,
    ) -> Result<()> {
        let id = FileId::Stream(header.stream.cpu);
        let old_size = self.get_file(id)?.size();
        let result = append(self.get_file(id)?)
            .and_then(|()| self.update_clock_offset(header))
            .and_then(|()| match old_size {
                0 => self.add_start_checkpoint(header),
                _ => Ok(()),
            });
        let file = self.get_file(id)?;
        let size = file
            .roll_back_on_error(old_size, result)
            .map(|()| file.size())?;
        self.stream_ends.insert(header.stream.cpu, (*header, size));
        Ok(())
    }

    /// Records the counters that readers start from in a stream whose first packet is `first`.
    fn add_start_checkpoint(&mut self, first: &Header) -> Result<()> {
        let start = Header {
            events: 0,
            end: first.begin,
            closed: first.opened,
            lost: match first.events {
                0 => first.lost,
                _ => Losses::default(),
            },
            ..*first
        };
        self.append_entry(&encode_checkpoint(&start, self.order, 0))
    }

    fn update_clock_offset(&mut self, header: &Header) -> Result<()> {
        if !self.wall_clock.update(header) {
            return Ok(());
        }
        let range = self.clock_offset_range.clone();
        let members = prelude::format_clock_offset(&self.wall_clock.get_clock(), range.len());
        // A trace that evtrace 0.1.0 began to collect has no padding.
        if members.len() > range.len() {
            return Ok(());
        }
        (self.get_file(FileId::Metadata)?).overwrite(range.start as u64, members.as_bytes())
    }

    /// Appends the blocks that `produce` passes to the sidecar file `name`, or none of them.
    pub fn append_sidecar_blocks(
        &mut self,
        name: &'static str,
        produce: impl FnOnce(WriteBlock<'_>) -> Result<()>,
    ) -> Result<()> {
        let file = self.get_file(FileId::Sidecar(name))?;
        // A writer that was killed may have left part of a line, which must not parse.
        if file.size() > 0 && !file.holds(file.size() - 1, b"\n") {
            file.append([b"\xff\n", &[]])?;
        }
        let (offset, mut crc) = (file.size(), Crc::default());
        let result = produce(&mut |block| {
            crc.update(block);
            file.append([block, &[]])
        });
        file.roll_back_on_error(offset, result)?;
        let (size, crc) = (file.size() - offset, crc.finalize());
        self.append_entry(&Entry::Data(name, Segment { offset, size, crc }).encode())
    }

    /// Appends `lines` to the sidecar file `name`, or fails and appends nothing.
    pub fn append_sidecar(&mut self, name: &'static str, lines: &[u8]) -> Result<()> {
        self.append_sidecar_blocks(name, |write| write(lines))
    }

    /// Like [`Self::append_sidecar`], but if `lines` cannot be written, warns and omits the symbol
    /// tables or abandons the file. Fails only if that cannot be recorded in the trace.
    pub fn append_optional_sidecar(&mut self, name: &'static str, lines: &[u8]) -> Result<()> {
        if self.is_abandoned(name) {
            return Ok(());
        }
        let Err(error) = self.append_sidecar(name, lines) else {
            return Ok(());
        };
        if let Some(addresses) = strip_symbol_tables(name, lines) {
            say(format_args!(
                "warning: symbol tables are omitted: {error:#}"
            ));
            return self.append_optional_sidecar(name, &addresses);
        }
        say(format_args!("warning: {name} are omitted: {error:#}"));
        self.abandon_sidecar(name)
    }

    pub fn is_abandoned(&self, name: &str) -> bool {
        self.abandoned_sidecars.contains(name)
    }

    /// Marks the sidecar file `name` as incomplete. Nothing may be appended to it afterwards.
    pub fn abandon_sidecar(&mut self, name: &'static str) -> Result<()> {
        self.abandoned_sidecars.insert(name);
        self.append_entry(&Entry::Incomplete(name).encode())?;
        match name {
            ThreadHistory::FILE => self.append_sidecar(name, NAMES_LOST_LINE.as_bytes()),
            _ => Ok(()),
        }
    }

    /// Records where each stream ends, so that readers detect truncation. Call it once, after the
    /// last packet. The trace is valid without that, so an error is only a warning.
    pub fn finish_streams(&mut self) {
        let encode = |(last, size): &(Header, u64)| encode_checkpoint(last, self.order, *size);
        let lines = String::from_iter(self.stream_ends.values().map(encode));
        if let Err(error) = self.append_entry(&lines) {
            say(format_args!(
                "warning: readers will not detect a truncated stream: {error:#}"
            ));
        }
    }

    /// Waits until the open files and their directories are on disk.
    pub fn sync(&self) -> Result<()> {
        self.open_files.values().try_for_each(TraceFile::sync)?;
        for path in [SIDE_FOLDER, ".", ".."].map(|name| self.directory.join(name)) {
            let synced = File::open(&path).and_then(|directory| directory.sync_all());
            synced.with_context(|| format!("cannot write {path:?}"))?;
        }
        Ok(())
    }
}

/// Opens or creates the manifest of `directory`, and removes an unterminated last line.
pub fn open_manifest(directory: &Path) -> Result<TraceFile> {
    let sidecar_directory = directory.join(SIDE_FOLDER);
    create_folder(&sidecar_directory)?;
    let mut file = TraceFile::open(sidecar_directory.join(manifest::FILE))?;
    let size = (1..=file.size()).rfind(|end| file.holds(end - 1, b"\n"));
    file.truncate(size.unwrap_or(0))?;
    Ok(file)
}
