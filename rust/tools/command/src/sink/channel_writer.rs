// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Writes one channel to disk, as one trace or as a bounded series of chunks.

use crate::{
    output::BLOCK,
    quota::remove_trace,
    say,
    side::{Moment, SideFile},
    trace_writer::{
        APPEND_OVERHEAD, SIDECAR_OVERHEAD, STREAM_OVERHEAD, TRACE_OVERHEAD, TraceKind, TraceWriter,
        strip_symbol_tables,
    },
    units::Bytes,
};
use anyhow::{Context, Result, ensure};
use evtrace_format::{packet::Header, symbols};
use evtrace_reader::manifest::MAX_ENTRY_SIZE;
use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    path::PathBuf,
};

/// The number of chunks within the size limit, if packets are small enough for that.
const CHUNK_COUNT: u64 = 8;

/// A directory that is a trace by itself.
struct Chunk {
    number: u64,
    /// An upper bound on its disk usage.
    size: u64,
    event_count: u64,
}

fn format_chunk_name(number: u64) -> String {
    format!("{number:06}")
}

/// The chunk that is being written.
struct OpenChunk {
    writer: TraceWriter,
    sidecar_names: BTreeSet<&'static str>,
    sidecar_size: u64,
    /// Whether its manifest lists the other channels.
    has_channel_list: bool,
}

pub(super) struct ChannelWriter {
    directory: PathBuf,
    /// The maximum disk usage, if the trace is written in chunks.
    limit: Option<u64>,
    /// The number of channels in the recording.
    channel_count: u64,
    /// Oldest first.
    chunks: VecDeque<Chunk>,
    open_chunk: Option<OpenChunk>,
    metadata: Vec<u8>,
    /// Each CPU's last packet, in any chunk.
    last_headers: BTreeMap<u32, Header>,
    pub(super) sidecars: Vec<Box<dyn SideFile>>,
    /// The sidecar files for which the user was warned of the limit.
    warned_sidecars: BTreeSet<&'static str>,
    pub(super) deleted_event_count: u64,
}

impl ChannelWriter {
    pub(super) fn new(directory: PathBuf, limit: Option<u64>, channel_count: u64) -> Self {
        Self {
            directory,
            limit,
            channel_count,
            chunks: VecDeque::new(),
            open_chunk: None,
            metadata: Vec::new(),
            last_headers: BTreeMap::new(),
            sidecars: Vec::new(),
            warned_sidecars: BTreeSet::new(),
            deleted_event_count: 0,
        }
    }

    pub(super) fn has_started(&self) -> bool {
        self.open_chunk.is_some()
    }

    fn get_open_chunk(&mut self) -> Result<&mut OpenChunk> {
        let chunk = self.open_chunk.as_mut();
        chunk.context("the channel has no metadata")
    }

    /// Deletes old chunks until `size` more bytes fit, and charges those to the newest.
    fn reserve_space(&mut self, size: u64) -> Result<&mut Chunk> {
        let limit = self.limit.unwrap_or(u64::MAX);
        while BLOCK + self.chunks.iter().map(|chunk| chunk.size).sum::<u64>() + size > limit {
            ensure!(
                self.chunks.len() > 1,
                "{} cannot hold the metadata and a packet; raise --max-size",
                Bytes(limit)
            );
            let oldest = self.chunks.pop_front().context("no chunk")?;
            remove_trace(&self.directory.join(format_chunk_name(oldest.number)))?;
            self.deleted_event_count += oldest.event_count;
        }
        let newest = self.chunks.back_mut().context("no chunk")?;
        newest.size += size;
        Ok(newest)
    }

    /// Appends `lines` to the sidecar file `name`. Returns `false` if they exceed the share of the
    /// limit that sidecar files may use.
    fn append_sidecar(&mut self, name: &'static str, lines: &[u8]) -> Result<bool> {
        let limit = self.limit.map_or(u64::MAX, |limit| limit / CHUNK_COUNT);
        if self.get_open_chunk()?.sidecar_names.insert(name) {
            self.reserve_space(SIDECAR_OVERHEAD)?;
        }
        let (size, chunk) = (lines.len() as u64 + APPEND_OVERHEAD, self.get_open_chunk()?);
        if chunk.sidecar_size + size > limit {
            if self.warned_sidecars.insert(name) {
                say(format_args!(
                    "warning: --max-size leaves no room for all of a chunk's {name}"
                ));
            }
            return match strip_symbol_tables(name, lines) {
                Some(addresses) => self.append_sidecar(name, &addresses),
                None => Ok(false),
            };
        }
        chunk.sidecar_size += size;
        self.reserve_space(size)?;
        (self.get_open_chunk()?.writer).append_optional_sidecar(name, lines)?;
        Ok(true)
    }

    /// Appends the new lines of each sidecar file to the open chunk.
    ///
    /// Returns `false` if that lacks a change of the loaded modules, and so must get no more packets.
    pub(super) fn update_sidecars(&mut self, moment: Moment) -> Result<bool> {
        let mut is_current = true;
        for index in 0..self.sidecars.len() {
            let name = self.sidecars[index].name();
            let lines = self.sidecars[index].news(moment)?;
            let is_open = |chunk: &OpenChunk| !chunk.writer.is_abandoned(name);
            if lines.is_empty()
                || !self.open_chunk.as_ref().is_some_and(is_open)
                || self.append_sidecar(name, &lines)?
            {
                continue;
            }
            match name == symbols::FILE && moment != Moment::Start {
                true => is_current = false,
                false => self.get_open_chunk()?.writer.abandon_sidecar(name)?,
            }
        }
        Ok(is_current)
    }

    /// Lists the directories of `channels` in the open chunk's manifest, unless it has the list.
    pub(super) fn list_channels(&mut self, channels: &[String]) -> Result<()> {
        let levels = 1 + usize::from(self.limit.is_some());
        if let Some(chunk) = self.open_chunk.as_mut().filter(|c| !c.has_channel_list) {
            chunk.has_channel_list = true;
            for name in channels {
                chunk.writer.add_sibling(levels, name)?;
            }
        }
        Ok(())
    }

    fn get_empty_chunk_size(&self) -> u64 {
        // A manifest may list the channels, and either the next or the oldest chunk.
        TRACE_OVERHEAD + self.metadata.len() as u64 + (self.channel_count + 1) * MAX_ENTRY_SIZE
    }

    fn start_chunk(&mut self) -> Result<()> {
        self.update_sidecars(Moment::End)?;
        let mut previous = self.open_chunk.take().map(|chunk| chunk.writer);
        previous.iter_mut().for_each(TraceWriter::finish_streams);

        let number = self.chunks.back().map_or(1, |chunk| chunk.number + 1);
        let name = format_chunk_name(number);
        let directory = match self.limit {
            Some(_) => self.directory.join(&name),
            None => self.directory.clone(),
        };
        self.chunks.push_back(Chunk {
            number,
            size: 0,
            event_count: 0,
        });
        self.reserve_space(self.get_empty_chunk_size())?;
        self.open_chunk = Some(OpenChunk {
            writer: TraceWriter::create(&directory, &self.metadata, TraceKind::Recording)?,
            sidecar_names: BTreeSet::new(),
            sidecar_size: 0,
            has_channel_list: false,
        });
        previous.map_or(Ok(()), |mut writer| writer.add_sibling(1, &name))?;
        self.update_sidecars(Moment::Start).map(drop)
    }

    pub(super) fn append_metadata(&mut self, fragments: &[u8]) -> Result<()> {
        self.metadata.extend_from_slice(fragments);
        (self.sidecars.iter_mut()).for_each(|file| file.metadata(fragments));
        if self.chunks.is_empty() {
            return self.start_chunk();
        }
        self.reserve_space(fragments.len() as u64 + APPEND_OVERHEAD)?;
        self.get_open_chunk()?.writer.append_metadata(fragments)
    }

    pub(super) fn append_packet(&mut self, header: &Header, records: &[u8]) -> Result<()> {
        let (cpu, size) = (header.stream.cpu, u64::from(header.size));
        // Chunks that were mostly metadata would waste the disk.
        let max_chunk_size = self.limit.map_or(u64::MAX, |limit| {
            (limit / CHUNK_COUNT)
                .max(2 * self.get_empty_chunk_size())
                .min(limit / 3)
        });
        let is_full = |chunk: &Chunk| chunk.event_count > 0 && chunk.size + size > max_chunk_size;
        if !self.update_sidecars(Moment::Packet)? || self.chunks.back().is_some_and(is_full) {
            self.start_chunk()?;
        }
        let is_new_stream = !self.get_open_chunk()?.writer.has_stream(cpu);
        let overhead = u64::from(is_new_stream) * (STREAM_OVERHEAD + Header::SIZE as u64);
        self.reserve_space(size + overhead)?.event_count += u64::from(header.events);
        let baseline = (self.last_headers.get(&cpu).map(Header::lead)).filter(|_| is_new_stream);
        let writer = &mut self.get_open_chunk()?.writer;
        baseline.map_or(Ok(()), |baseline| writer.append_packet(&baseline, &[]))?;
        writer.append_packet(header, records)?;
        self.last_headers.insert(cpu, *header);
        Ok(())
    }

    /// Completes the open chunk, if there is one.
    pub(super) fn finish(&mut self) -> Result<()> {
        let Some(chunk) = &mut self.open_chunk else {
            return Ok(());
        };
        chunk.writer.finish_streams();
        self.update_sidecars(Moment::End)?;
        // Rotation has ended, so readers can report the oldest chunk if it goes missing.
        if let Some(oldest) = self.chunks.front().filter(|_| self.chunks.len() > 1) {
            let name = format_chunk_name(oldest.number);
            self.get_open_chunk()?.writer.add_sibling(1, &name)?;
        }
        Ok(())
    }
}
