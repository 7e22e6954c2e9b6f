// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Turns what a persistent channel left in reserved RAM into a trace. No byte of it is trusted.

mod stream;
#[cfg(test)]
mod tests;
mod threads;

use crate::{
    say,
    snapshot_writer::SnapshotSize,
    symbols,
    totals::Totals,
    trace_writer::{TraceKind, TraceWriter},
};
use anyhow::{Context, Result, bail, ensure};
use evtrace_format::{packet::Stream as StreamId, symbols::FILE as SYMBOLS_FILE};
use evtrace_reader::{
    Metadata, ThreadHistory,
    render::{Seconds, printable},
};
use evtrace_ring::area::{Ending, Found, Note, ThreadEntry, VERSION, phrases};
use std::{collections::BTreeMap, path::Path};
use stream::Stream;

/// The side file that says how the trace ended, in the kernel's own words if it had any.
const CRASH_FILE: &str = "crash";

/// The trace in one area.
pub struct Recovered {
    pub found: Found,
    pub metadata: Metadata,
    metadata_bytes: Vec<u8>,
    images: Vec<u8>,
    /// The content of the sidecar file of thread names.
    thread_names: Vec<u8>,
    /// How the trace ended, a line for each crash.
    pub endings: Vec<String>,
    report: Vec<u8>,
    streams: BTreeMap<u32, Stream>,
    /// What was damaged, and what that cost.
    pub damage: Vec<String>,
}

fn describe(ending: &Ending<'_>) -> String {
    let (reason, time) = (ending.reason.name(), Seconds(ending.clocks.pair.monotonic));
    let (cpu, message) = (ending.cpu, printable(ending.message));
    format!("{reason} on CPU {cpu} at {time}: {message}")
}

impl Recovered {
    /// Reads the area `found` in `region`.
    pub fn new(region: &[u8], found: Found) -> Result<Self> {
        let (label, order) = (&found.label, found.label.order);
        let Some(layout) = &label.layout else {
            let version = label.version;
            bail!("it has layout version {version}, and this evtrace reads {VERSION}; upgrade it");
        };
        let area = region[found.offset..].get(..label.size);
        let area = area.context("it is cut off; copy all of the region")?;

        let mut damage = Vec::new();
        if !found.has_both_labels {
            damage.push("one copy of the label is damaged; the other was used".into());
        }
        let [cpus, short, images, endings, report] = Note::ALL.map(|note| {
            let (content, name) = (note.read(label, area), note.name());
            damage.extend(match content.bytes {
                None => Some(format!("both copies of {name} are damaged")),
                Some(_) => (content.lacks_a_copy)
                    .then(|| format!("one copy of {name} is damaged; the other was used")),
            });
            content.bytes
        });
        let (cpus, short) =
            (cpus.zip(short)).context("both copies of its description are damaged")?;
        let bytes = phrases::expand(short).flatten().copied();
        let metadata_bytes = Vec::from_iter(bytes.take(Metadata::MAX_SIZE + 1));
        let metadata = Metadata::parse(&metadata_bytes).context("cannot use its metadata")?;
        let prelude = &metadata.prelude;
        ensure!(
            (prelude.boot, prelude.channel, prelude.order) == (layout.boot, label.id, order)
                && metadata.size() == metadata_bytes.len(),
            "its description does not go with its label"
        );

        let id = |cpu| StreamId {
            boot: layout.boot,
            channel: label.id,
            cpu,
        };
        let mut streams = BTreeMap::new();
        for (index, cpu) in cpus
            .as_chunks::<4>()
            .0
            .iter()
            .take(layout.buffers)
            .enumerate()
        {
            let cpu = order.read(cpu) as u32;
            let buffer = &area[layout.buffer(index)..][..layout.buffer_size];
            let mut note = |fault| damage.push(format!("CPU {cpu}: {fault}"));
            let layout = (label.version, layout);
            let stream = Stream::recover(&metadata, id(cpu), layout, buffer, &mut note)?;
            streams.insert(cpu, stream);
        }

        // Only the first crash is logged, and even that may not have been committed.
        let endings = Vec::from_iter(Ending::all(endings.unwrap_or_default(), order));
        let is_logged = |first: &&Ending<'_>| streams.values().any(|stream| stream.tells_of(first));
        for ending in &endings[endings.first().filter(is_logged).iter().len()..] {
            let stream = streams.entry(ending.cpu).or_default();
            stream.add_ending(&metadata, id(ending.cpu), ending);
        }
        Ok(Self {
            found,
            metadata,
            metadata_bytes,
            images: images.unwrap_or_default().into(),
            thread_names: threads::format_names(ThreadEntry::read_all(label, area))?,
            endings: match &endings[..] {
                [] if found.is_shut_down => vec!["a clean shutdown".into()],
                [] => vec!["a reset or a hang, of which the kernel said nothing".into()],
                endings => endings.iter().map(describe).collect(),
            },
            report: report.unwrap_or_default().into(),
            streams,
            damage,
        })
    }

    /// When its last packet was opened, in nanoseconds from the Unix epoch.
    pub fn wall_time(&self) -> i64 {
        let headers = self.streams.values().filter_map(Stream::last);
        let times = headers.map(|h| h.wall_offset.saturating_add_unsigned(h.opened.monotonic));
        times.max().unwrap_or(0)
    }

    pub fn totals(&self) -> Totals {
        self.streams.values().map(Stream::totals).sum()
    }

    /// Returns the symbol tables that this machine has for the trace, and reports missing ones.
    pub fn find_symbol_tables(&self) -> Vec<u8> {
        let release = &self.metadata.prelude.kernel.release;
        let (tables, shortfall) = symbols::find_tables(&self.images, release);
        shortfall.iter().for_each(say);
        tables
    }

    /// The name and content of each sidecar file, without symbol tables.
    fn make_sidecar_files(&self) -> [(&'static str, Vec<u8>); 3] {
        let report = self.report.split_inclusive(|byte| *byte == b'\n');
        let report = report.map(|line| printable(line.trim_ascii_end()));
        let lines = self.endings.iter().cloned().chain(report);
        let text = String::from_iter(lines.map(|line| line + "\n"));
        [
            (CRASH_FILE, text.into()),
            (ThreadHistory::FILE, self.thread_names.clone()),
            (SYMBOLS_FILE, [&self.images[..], b"\n"].concat()),
        ]
    }

    /// An upper bound on the disk that [`Self::save`] takes, without symbol tables.
    pub fn size(&self) -> u64 {
        let mut size = SnapshotSize::default();
        for (header, _) in self.streams.values().flat_map(Stream::packets) {
            size.add_packet(header);
        }
        size.compute_total(&self.metadata_bytes, &self.make_sidecar_files())
    }

    /// Writes the trace to the empty `folder`, and waits for the disk.
    ///
    /// A failure to write `symbol_tables` is only a warning, as readers can find those again.
    pub fn save(&self, folder: &Path, symbol_tables: &[u8]) -> Result<()> {
        let mut writer =
            TraceWriter::create(folder, &self.metadata_bytes, TraceKind::WholeChannel)?;
        for (header, records) in self.streams.values().flat_map(Stream::packets) {
            writer.append_packet(header, records)?;
        }
        writer.finish_streams();
        for (name, lines) in self.make_sidecar_files() {
            writer.append_sidecar(name, &lines)?;
        }
        if let Err(error) = writer.append_sidecar(SYMBOLS_FILE, symbol_tables) {
            say(format_args!(
                "warning: the trace is saved without symbol tables: {error:#}"
            ));
        }
        writer.sync()
    }
}
