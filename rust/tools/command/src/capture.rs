// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Makes a trace of a snapshot, in memory that does not grow with the snapshot.

use crate::{
    daemon::Source,
    kernel::{MetadataFile, decode_header},
    output::write_parts,
    side::{Moment, SideFile},
    snapshot_writer::{Sidecar, SnapshotSize, SnapshotWriter},
    totals::Totals,
};
use anyhow::{Context, Result};
use evtrace_format::{ByteOrder, packet::Header};
use evtrace_reader::{Metadata, Trace};
use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::File,
    io::{BufRead, BufReader, Read, Seek},
    os::fd::IntoRawFd,
    path::{Path, PathBuf},
};

/// The most bytes of packets that [`Capture::load`] keeps in memory.
const MAX_LOADED_SIZE: u64 = 32 << 20;

/// A snapshot that is open in the kernel, with all that is needed to read it.
pub struct Capture {
    packets: File,
    metadata_file: MetadataFile,
    metadata: Vec<u8>,
    /// The sidecar files that have yet to be read into `sidecars`.
    sidecar_sources: Vec<Box<dyn SideFile>>,
    sidecars: Vec<Sidecar>,
}

/// Calls `visit` with the header and the records of each packet in `input`.
fn visit_packets(
    input: impl Read,
    mut visit: impl FnMut(&Header, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut reader = BufReader::new(input);
    let (mut head, mut records) = ([0; Header::SIZE], Vec::new());
    while !reader.fill_buf()?.is_empty() {
        reader.read_exact(&mut head)?;
        let header = decode_header(&head)?;
        records.resize(header.size as usize - Header::SIZE, 0);
        reader.read_exact(&mut records)?;
        visit(&header, &records)?;
    }
    Ok(())
}

/// Writes each CPU's packets to a temporary file without a name, and returns paths to those.
///
/// The files stay open until the process exits, which frees them however it ends.
fn spool_packets(input: impl Read) -> Result<Vec<PathBuf>> {
    // /tmp is often in memory.
    let directory = std::env::var_os("TMPDIR").map_or("/var/tmp".into(), PathBuf::from);
    let describe_error =
        || format!("cannot write to {directory:?}; set TMPDIR to another directory");
    let mut files = BTreeMap::new();
    visit_packets(input, |header, records| {
        let file = match files.entry(header.stream.cpu) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(tempfile::tempfile_in(&directory).with_context(describe_error)?)
            }
        };
        write_parts(file, [&header.encode(ByteOrder::NATIVE), records]).with_context(describe_error)
    })?;
    let make_path = |file: File| format!("/proc/self/fd/{}", file.into_raw_fd()).into();
    Ok(files.into_values().map(make_path).collect())
}

impl Capture {
    /// Takes a snapshot now.
    pub fn new(source: &impl Source) -> Result<Self> {
        Self::with(source, Source::open_snapshot)
    }

    /// Takes the snapshot of `source` that `open` opens.
    pub fn with<S: Source>(source: &S, open: impl FnOnce(&S) -> Result<File>) -> Result<Self> {
        let mut metadata_file = MetadataFile::new(source.open_metadata()?);
        // The kernel may overwrite packets from `open` on, so nothing slow comes before their copy.
        let metadata = metadata_file.read_new()?;
        Ok(Self {
            packets: open(source)?,
            metadata_file,
            metadata,
            sidecar_sources: source.side_files(),
            sidecars: Vec::new(),
        })
    }

    /// Reads the rest of the metadata and the sidecar files, which cover the packets read so far.
    fn read_descriptions(&mut self) -> Result<()> {
        if self.sidecar_sources.is_empty() {
            return Ok(());
        }
        self.metadata.extend(self.metadata_file.read_new()?);
        for mut file in self.sidecar_sources.drain(..) {
            file.metadata(&self.metadata);
            self.sidecars.push((file.name(), file.news(Moment::Whole)?));
        }
        self.sidecars.retain(|(_, bytes)| !bytes.is_empty());
        Ok(())
    }

    /// An upper bound on the disk space that [`Self::save`] takes, its two directories included.
    ///
    /// It reads the packets and rewinds, which only the snapshot of a trigger allows.
    pub fn compute_size(&mut self) -> Result<u64> {
        let mut size = SnapshotSize::default();
        visit_packets(&self.packets, |header, _| {
            size.add_packet(header);
            Ok(())
        })?;
        self.packets.rewind()?;
        self.read_descriptions()?;
        Ok(size.compute_total(&self.metadata, &self.sidecars))
    }

    /// Writes the trace to the empty `directory`, and waits for the disk.
    pub fn save(mut self, directory: &Path) -> Result<Totals> {
        let mut writer = SnapshotWriter::create(directory, &self.metadata)?;
        visit_packets(&self.packets, |header, records| {
            writer.append_packet(header, records)
        })?;
        let written_size = self.metadata.len();
        self.read_descriptions()?;
        writer.append_metadata(&self.metadata[written_size..])?;
        writer.finish(&self.sidecars)
    }

    /// Opens the snapshot as a trace, which messages call `origin`.
    pub fn load(mut self, origin: &Path) -> Result<Trace> {
        let mut packets = Vec::new();
        (&self.packets)
            .take(MAX_LOADED_SIZE)
            .read_to_end(&mut packets)?;
        let is_large = packets.len() as u64 == MAX_LOADED_SIZE;
        let paths = is_large.then(|| spool_packets(packets.as_slice().chain(&self.packets)));
        let paths = paths.transpose()?;

        self.read_descriptions()?;
        let metadata = Metadata::parse(&self.metadata);
        let metadata = metadata.with_context(|| format!("cannot use {origin:?}"))?;
        let mut trace = match paths {
            Some(paths) => Trace::from_stream_files(metadata, paths),
            None => Trace::from_packets(metadata, packets, origin),
        };
        for (name, bytes) in self.sidecars {
            trace.set_side_file(name, bytes);
        }
        Ok(trace)
    }
}
