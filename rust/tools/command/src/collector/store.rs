// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! One channel's trace at the collector, which a sender starts or continues.

use super::{Claim, Collector, lock};
use crate::{
    output::{BLOCK, SIDE_FOLDER, TraceFile, stream_cpu, stream_name},
    totals::Totals,
    trace_writer::{
        APPEND_OVERHEAD, STREAM_OVERHEAD, TRACE_OVERHEAD, TraceKind, TraceWriter, WriteBlock,
    },
};
use anyhow::{Context, Result, ensure};
use evtrace_format::{ByteOrder, packet::Header};
use evtrace_reader::{
    Class, DamageLog, Fault, METADATA, Metadata, Packet, PacketChecksum, Prelude, Records, Splicer,
    Stream, Trace, fragments, manifest::MAX_ENTRY_SIZE,
};
use std::{
    collections::BTreeMap,
    fs,
    io::{self, BufRead},
    net::TcpStream,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The context of an error in reading from the connection.
pub(super) const RECEIVE_ERROR: &str = "cannot receive from the sender";

/// Makes one harmless component of a path from a name that the sender chose.
fn file_name(name: &str) -> String {
    let keep = |(i, c): (usize, char)| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' => c,
        '.' | '-' if i > 0 => c,
        _ => '_',
    };
    match String::from_iter(name.chars().take(64).enumerate().map(keep)) {
        name if name.is_empty() || name == METADATA => format!("_{name}"),
        name => name,
    }
}

/// Passes exactly `size` bytes to `write`, straight from the buffer of `input`.
fn copy(input: &mut impl BufRead, mut size: usize, write: WriteBlock<'_>) -> Result<()> {
    while size > 0 {
        let buffer = match input.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok([]) => Err(io::ErrorKind::UnexpectedEof.into()),
            result => result,
        };
        let buffer = buffer.context(RECEIVE_ERROR)?;
        let part = buffer.len().min(size);
        write(&buffer[..part])?;
        input.consume(part);
        size -= part;
    }
    Ok(())
}

/// Passes the records of the packet with `header` to `write`, and then fails with
/// [`Fault::Checksum`] if they do not match the sender's checksum.
fn copy_records(
    input: &mut impl BufRead,
    header: &Header,
    order: ByteOrder,
    write: WriteBlock<'_>,
) -> Result<()> {
    let mut checksum = PacketChecksum::new(header, order);
    copy(input, header.size as usize - Header::SIZE, &mut |block| {
        checksum.update(block);
        write(block)
    })?;
    if header.checksum == 0 || header.checksum == checksum.finalize() {
        return Ok(());
    }
    let cpu = header.stream.cpu;
    Err(Fault::Checksum).context(format!("dropped a packet of CPU {cpu}"))
}

/// Returns the last packet of `stream` that is whole. Only the very last can have been cut off.
fn last_whole_packet(metadata: &Metadata, stream: &Stream) -> Result<Option<Packet>> {
    // Verifying every packet of a long stream is slow, so its end is tried first.
    for skips_packets in [true, false] {
        let mut packets = stream.packets(&metadata.prelude)?;
        packets.skip_while(|_| skips_packets)?;
        let (mut before, mut last) = (None, None);
        while let Some(packet) = packets.read(&mut DamageLog::default())? {
            if !packet.is_synthetic {
                before = last.replace(packet);
            }
        }
        if let Some(last) = last {
            let mut bytes = Vec::new();
            packets.load(&last, &mut bytes)?;
            if Records::new(metadata, &last, &bytes).count() == last.header.events as usize {
                return Ok(Some(last));
            }
        }
        if before.is_some() {
            return Ok(before);
        }
    }
    Ok(None)
}

/// Drops what a killed collector left unfinished in `folder`. The sender will send that again.
///
/// Returns the writer, the state of each stream, and the number of bytes that were freed.
fn resume_trace(
    folder: &Path,
    prelude: &Prelude,
) -> Result<(TraceWriter, BTreeMap<u32, Splicer>, u64)> {
    let mut found = None;
    Trace::find(folder, |_, trace| found = Some(trace))?;
    let trace = found.context("the trace has vanished")?;
    let mut stored = trace.metadata.prelude.clone();
    stored.clock.offset_seconds = prelude.clock.offset_seconds;
    stored.clock.offset_ticks = prelude.clock.offset_ticks;
    ensure!(
        stored == *prelude,
        "a different trace of the same identity was collected before"
    );

    let mut freed_size = 0;
    let mut truncate = |path: &Path, size: u64| {
        let mut file = TraceFile::open(path.into())?;
        freed_size += file.size().saturating_sub(size);
        file.truncate(size)
    };
    let path = folder.join(METADATA);
    truncate(&path, trace.metadata.size() as u64)?;
    let mut streams = BTreeMap::new();
    for stream in trace.streams.iter().filter(|stream| stream.path().exists()) {
        let last = last_whole_packet(&trace.metadata, stream)?;
        let size = last.map_or(0, |packet| packet.offset + u64::from(packet.header.size));
        truncate(stream.path(), size)?;
        let cpu = stream.path().file_name().and_then(stream_cpu);
        let last = last.map(|packet| packet.header);
        streams.extend(cpu.map(|cpu| (cpu, Splicer { last })));
    }
    let metadata = fs::read(&path).with_context(|| format!("cannot read {path:?}"))?;
    Ok((TraceWriter::open(folder, &metadata)?, streams, freed_size))
}

pub(super) struct Store<'a> {
    collector: &'a Collector,
    claim: Claim<'a>,
    machine: String,
    writer: TraceWriter,
    order: ByteOrder,
    /// The boot and channel that every packet must name.
    identity: (u64, u64),
    /// The stored size of the metadata that the sender has sent on this connection.
    metadata_size: u64,
    /// A bit for each event id in that metadata.
    ids: Vec<u64>,
    streams: BTreeMap<u32, Splicer>,
    totals: Totals,
}

impl<'a> Store<'a> {
    /// Creates the trace that `bytes` are the prelude of, or finds where it left off.
    pub(super) fn open(
        collector: &'a Collector,
        bytes: &[u8],
        socket: Option<Arc<TcpStream>>,
    ) -> Result<Self> {
        let (prelude, size) = {
            let _parser = lock(&collector.parser);
            Prelude::parse(bytes).context("cannot use the sender's metadata")?
        };
        ensure!(
            size == bytes.len(),
            "a prelude has more than four fragments"
        );
        let machine = file_name(&prelude.kernel.hostname);
        let name = format!("{}-{:016x}", file_name(&prelude.name), prelude.channel);
        let parts = [&machine, &format!("{:016x}", prelude.boot), &name];
        let folder = collector.disk.root.join(PathBuf::from_iter(parts));
        let (claim, disk) = (collector.claim(&folder, socket)?, &collector.disk);
        let (writer, streams) = if folder.join(METADATA).exists() {
            // evtrace 0.1.0 wrote no manifest.
            let cost = 2 * BLOCK * u64::from(!folder.join(SIDE_FOLDER).exists());
            let _parser = lock(&collector.parser);
            let resume = || resume_trace(&folder, &prelude);
            let (writer, streams, freed_size) = disk.spend(&machine, cost, resume)?;
            disk.refund(&machine, freed_size);
            (writer, streams)
        } else {
            let new_parents = folder.ancestors().skip(1).take(2).filter(|f| !f.exists());
            let cost = new_parents.count() as u64 * BLOCK + TRACE_OVERHEAD + size as u64;
            let _parser = lock(&collector.parser);
            let create = || TraceWriter::create(&folder, bytes, TraceKind::WholeChannel);
            (disk.spend(&machine, cost, create)?, BTreeMap::new())
        };
        Ok(Self {
            collector,
            claim,
            machine,
            metadata_size: writer.get_prelude_size() as u64,
            writer,
            order: prelude.order,
            identity: (prelude.boot, prelude.channel),
            // Id 0 is never assigned.
            ids: vec![1],
            streams,
            totals: Totals::default(),
        })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.claim.folder
    }

    pub(super) fn streams(&self) -> usize {
        self.streams.len()
    }

    /// What was stored on this connection.
    pub(super) fn totals(&self) -> Totals {
        self.totals
    }

    /// Closes the trace's files, so that a collector's descriptors are bounded by its senders.
    pub(super) fn close_files(&mut self) {
        self.writer.close_files();
    }

    /// Records where the streams end, after the last frame.
    pub(super) fn finish(&mut self) {
        self.writer.finish_streams();
        self.close_files();
    }

    /// Calls `write` if `size` more bytes are within the collector's limits.
    fn spend(
        &mut self,
        size: u64,
        write: impl FnOnce(&mut TraceWriter) -> Result<()>,
    ) -> Result<()> {
        (self.collector.disk).spend(&self.machine, size, || write(&mut self.writer))
    }

    /// Takes the next fragment of the metadata, which may be stored already.
    pub(super) fn class(&mut self, fragment: &[u8]) -> Result<()> {
        ensure!(
            fragments(fragment).eq([fragment]),
            "a frame is not one fragment"
        );
        let id = {
            let _parser = lock(&self.collector.parser);
            Class::parse(fragment)
                .context("cannot use the sender's metadata")?
                .id
        };
        let (word, bit) = (usize::from(id / 64), 1 << (id % 64));
        self.ids.resize(self.ids.len().max(word + 1), 0);
        ensure!(self.ids[word] & bit == 0, "event id {id} is not free");
        self.ids[word] |= bit;

        let (offset, size) = (self.metadata_size, fragment.len() as u64);
        self.metadata_size += size;
        ensure!(
            self.metadata_size <= Metadata::MAX_SIZE as u64,
            "the metadata is too large"
        );
        let file = TraceFile::open(self.folder().join(METADATA))?;
        if offset == file.size() {
            return self.spend(size + APPEND_OVERHEAD, |writer| {
                writer.append_metadata(fragment)
            });
        }
        ensure!(
            file.holds(offset, fragment),
            "the metadata differs from what was collected before"
        );
        Ok(())
    }

    /// Appends `size` bytes from `input` to a side file. Lines that come twice do no harm.
    pub(super) fn side_file(
        &mut self,
        name: &'static str,
        input: &mut impl BufRead,
        size: usize,
    ) -> Result<()> {
        let is_new = !self.folder().join(SIDE_FOLDER).join(name).exists();
        // The file stays, and so does its charge, if the frame is incomplete.
        self.spend(u64::from(is_new) * BLOCK, |_| Ok(()))?;
        self.spend(size as u64 + APPEND_OVERHEAD, |writer| {
            writer.append_sidecar_blocks(name, |write| copy(input, size, write))
        })
    }

    /// Takes a packet of `size` bytes from `input`, and stores it unless it is stored already.
    pub(super) fn packet(&mut self, input: &mut impl BufRead, size: usize) -> Result<()> {
        let mut head = [0; Header::SIZE];
        input.read_exact(&mut head).context(RECEIVE_ERROR)?;
        let header = Header::decode(&head, self.order)?;
        let stream = header.stream;
        ensure!(
            header.size as usize == size && (stream.boot, stream.channel) == self.identity,
            "a packet does not match its frame or its channel"
        );
        let (received, order) = (header, self.order);
        let splicer = self.streams.get(&stream.cpu).copied().unwrap_or_default();
        let Some(header) = splicer.admit(&received) else {
            return copy_records(input, &received, order, &mut |_| Ok(()));
        };
        let overhead = match self.writer.has_stream(stream.cpu) {
            true => 0,
            // The manifest gets one entry for each connection.
            false if self.folder().join(stream_name(stream.cpu)).exists() => MAX_ENTRY_SIZE,
            false => STREAM_OVERHEAD,
        };
        self.spend(overhead, |_| Ok(()))?;
        // A rejected packet leaves an empty file, which counts towards the limit on streams.
        self.streams.insert(stream.cpu, splicer);
        self.spend(size as u64, |writer| {
            writer.append_packet_blocks(&header, |write| {
                copy_records(input, &received, order, write)
            })
        })?;
        let previous = self
            .streams
            .entry(stream.cpu)
            .or_default()
            .last
            .replace(header);
        self.totals.add(&header, previous.as_ref());
        Ok(())
    }
}
