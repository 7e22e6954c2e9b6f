// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Writes a snapshot to a trace directory.

use crate::{
    say,
    totals::Totals,
    trace_writer::{
        APPEND_OVERHEAD, SIDECAR_OVERHEAD, STREAM_OVERHEAD, TRACE_OVERHEAD, TraceKind, TraceWriter,
    },
};
use anyhow::Result;
use evtrace_format::packet::Header;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

/// The name and the contents of a sidecar file.
pub type Sidecar = (&'static str, Vec<u8>);

/// Writes one snapshot, packet by packet, in constant memory.
pub struct SnapshotWriter {
    writer: TraceWriter,
    last_headers: BTreeMap<u32, Header>,
    totals: Totals,
}

impl SnapshotWriter {
    /// Starts a trace in the empty `directory`. `metadata` has at least the prelude.
    pub fn create(directory: &Path, metadata: &[u8]) -> Result<Self> {
        Ok(Self {
            writer: TraceWriter::create(directory, metadata, TraceKind::Snapshot)?,
            last_headers: BTreeMap::new(),
            totals: Totals::default(),
        })
    }

    /// Appends whole metadata `fragments`.
    pub fn append_metadata(&mut self, fragments: &[u8]) -> Result<()> {
        self.writer.append_metadata(fragments)
    }

    /// Appends a packet to the stream of its CPU. `records` excludes the header.
    pub fn append_packet(&mut self, header: &Header, records: &[u8]) -> Result<()> {
        let previous = self.last_headers.insert(header.stream.cpu, *header);
        self.totals.add(header, previous.as_ref());
        self.writer.append_packet(header, records)
    }

    /// Writes the `sidecars` that fit, warns of the others, and waits until the trace is on disk.
    pub fn finish(mut self, sidecars: &[Sidecar]) -> Result<Totals> {
        self.writer.finish_streams();
        let mut sidecars = Vec::from_iter(sidecars);
        sidecars.sort_by_key(|(_, lines)| lines.len());
        for (name, lines) in sidecars {
            // The file is empty after an error, so it gives no event a wrong name.
            if let Err(error) = self.writer.append_optional_sidecar(name, lines) {
                say(format_args!("warning: {error:#}"));
            }
        }
        self.writer.sync()?;
        Ok(self.totals)
    }
}

/// Computes an upper bound on the disk space of a trace that is written in one pass.
#[derive(Default)]
pub struct SnapshotSize {
    cpus: BTreeSet<u32>,
    packet_bytes: u64,
}

impl SnapshotSize {
    pub fn add_packet(&mut self, header: &Header) {
        self.cpus.insert(header.stream.cpu);
        self.packet_bytes += u64::from(header.size);
    }

    /// Returns the bound in bytes, including the directories.
    pub fn compute_total(&self, metadata: &[u8], sidecars: &[Sidecar]) -> u64 {
        let get_size = |(_, lines): &Sidecar| lines.len() as u64 + SIDECAR_OVERHEAD;
        (TRACE_OVERHEAD + APPEND_OVERHEAD + metadata.len() as u64)
            + (self.cpus.len() as u64 * STREAM_OVERHEAD + self.packet_bytes)
            + sidecars.iter().map(get_size).sum::<u64>()
    }
}
