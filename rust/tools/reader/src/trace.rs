// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Traces, and sets of them on one timeline.

use crate::{
    Class, Damage, DamageLog, Error, Events, Metadata, Stream,
    clock::Scale,
    cursor::Cursor,
    folder::side_file,
    manifest::Manifest,
    symbols::{Symbols, Tables},
};
use evtrace_format::{packet::Header, symbols};
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    io::Read,
    ops::{Bound, RangeBounds},
    path::{Path, PathBuf},
    sync::Arc,
};

/// Some headers of a stream.
#[derive(Clone, Copy, Debug)]
struct Heads {
    first: Header,
    /// The first that has events, if there is one and the set has several chunks or boots.
    filled: Header,
    /// The last, if the set has several chunks or boots.
    last: Option<Header>,
}

/// What one channel recorded.
#[derive(Clone, Debug)]
pub struct Trace {
    /// The description of the trace and its events.
    pub metadata: Metadata,
    /// The streams. A CPU has several if the trace is in pieces.
    pub streams: Vec<Stream>,
    /// Missing directories, damage to the metadata and to sidecar files and, once the trace is in
    /// a set, to streams that have no packet.
    pub damage: Vec<Damage>,
    /// The names of threads, from the side file.
    pub threads: Arc<crate::ThreadHistory>,
    /// What names addresses. [`TraceSet::load_symbols`] fills it from the side files.
    pub symbols: Arc<Symbols>,
    /// The folder of each piece.
    pub(crate) folders: Vec<PathBuf>,
    /// The manifest of each of `folders`.
    pub(crate) manifests: Vec<Arc<Manifest>>,
    /// The sidecar files that are damaged or missing in any chunk. They are ignored in all chunks,
    /// as a gap in their entries would give events the names of other threads or modules.
    pub(crate) damaged_sidecars: BTreeSet<String>,
    /// The side file of symbols, for a trace in memory.
    symbol_lines: Vec<u8>,
    /// For each stream, unless it has no packet.
    heads: Vec<Option<Heads>>,
    index: usize,
    boot_index: usize,
    offset: u64,
}

impl Trace {
    pub(crate) fn new(metadata: Metadata, streams: Vec<Stream>) -> Self {
        Self {
            metadata,
            streams,
            damage: Vec::new(),
            threads: Arc::default(),
            symbols: Arc::default(),
            folders: Vec::new(),
            manifests: Vec::new(),
            damaged_sidecars: BTreeSet::new(),
            symbol_lines: Vec::new(),
            heads: Vec::new(),
            index: 0,
            boot_index: 0,
            offset: 0,
        }
    }

    /// Makes a trace of packets in memory, where each CPU's lie together and in order, as in a
    /// snapshot. Messages about damage call them `origin`.
    pub fn from_packets(metadata: Metadata, bytes: Vec<u8>, origin: &Path) -> Self {
        let header_at = |offset: usize| {
            let header = bytes.get(offset..)?.first_chunk()?;
            Header::decode(header, metadata.prelude.order).ok()
        };
        let mut bounds = vec![0];
        let (mut offset, mut cpu) = (0, None);
        while let Some(header) = header_at(offset) {
            if cpu
                .replace(header.stream.cpu)
                .is_some_and(|c| c != header.stream.cpu)
            {
                bounds.push(offset);
            }
            offset += header.size as usize;
        }
        bounds.push(bytes.len());
        let bytes = Arc::new(bytes);
        let stream = |b: &[usize]| Stream::from_memory(origin.into(), bytes.clone(), b[0]..b[1]);
        Self::new(metadata, bounds.windows(2).map(stream).collect())
    }

    /// Makes a trace of the files at `paths`, each of which has one CPU's packets.
    pub fn from_stream_files(metadata: Metadata, paths: Vec<PathBuf>) -> Self {
        Self::new(metadata, paths.into_iter().map(Stream::from_file).collect())
    }

    /// Gives a trace in memory what its side file `name` would hold.
    pub fn set_side_file(&mut self, name: &str, bytes: Vec<u8>) {
        match name {
            crate::ThreadHistory::FILE => self.threads = crate::ThreadHistory::parse(&bytes).into(),
            symbols::FILE => self.symbol_lines = bytes,
            _ => {}
        }
    }

    /// The trace's place in its set.
    #[inline(always)]
    pub fn index(&self) -> usize {
        self.index
    }

    /// A number from 0 that the traces of one boot share. Thread ids and CPUs are a boot's own.
    #[inline(always)]
    pub fn boot_index(&self) -> usize {
        self.boot_index
    }

    /// Turns the time of one of this trace's events into its machine's `CLOCK_MONOTONIC`.
    #[inline]
    pub fn monotonic(&self, time: u64) -> u64 {
        time.saturating_sub(self.offset)
    }

    pub(crate) fn scale(&self, header: &Header) -> Scale {
        Scale::new(&self.metadata.prelude.clock, header, self.offset)
    }

    fn lane(&self, header: &Header) -> Lane {
        Lane {
            boot_index: self.boot_index,
            cpu: header.stream.cpu,
        }
    }

    fn read_heads(&mut self, spans_boots: bool) -> Result<(), Error> {
        let mut heads = Vec::new();
        let needs_filled = spans_boots || self.folders.len() > 1;
        for stream in &self.streams {
            let mut packets = stream.packets(&self.metadata.prelude)?;
            let mut log = DamageLog::default();
            let first = packets.read(&mut log)?.map(|packet| packet.header);
            if first.is_none() {
                self.damage.extend_from_slice(log.first());
            }
            let mut filled = first;
            while needs_filled && filled.is_some_and(|header| header.events == 0) {
                filled = packets.read(&mut log)?.map(|packet| packet.header);
            }
            let mut last = None;
            if needs_filled {
                packets = stream.packets(&self.metadata.prelude)?;
                packets.skip_while(|_| true)?;
                while let Some(packet) = packets.read(&mut log)? {
                    last = Some(packet.header);
                }
            }
            heads.push(first.map(|first| Heads {
                first,
                filled: filled.unwrap_or(first),
                last,
            }));
        }
        self.heads = heads;
        Ok(())
    }

    /// Takes in another piece of the same trace. Metadata only grows, so the longer serves both.
    fn absorb(&mut self, piece: Self) {
        if piece.metadata.size() > self.metadata.size() {
            self.metadata = piece.metadata;
        }
        self.streams.extend(piece.streams);
        self.damage.extend(piece.damage);
        self.folders.extend(piece.folders);
        self.manifests.extend(piece.manifests);
        self.damaged_sidecars.extend(piece.damaged_sidecars);
    }
}

/// One CPU of one boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane {
    /// As [`Trace::boot_index`] gives it.
    pub boot_index: usize,
    /// The CPU.
    pub cpu: u32,
}

/// Traces that are read together.
#[derive(Debug)]
pub struct TraceSet {
    traces: Vec<Trace>,
    boots: usize,
    has_all_names: bool,
    lanes: Vec<Lane>,
}

impl TraceSet {
    /// Opens every trace in or below the given folders, and joins those that are pieces of one.
    pub fn open(folders: &[impl AsRef<Path>]) -> Result<Self, Error> {
        let mut traces: Vec<Trace> = Vec::new();
        let mut places = BTreeMap::new();
        let mut seen = HashSet::new();
        for folder in folders {
            Trace::find(folder.as_ref(), |folder, trace| {
                if !seen.insert(folder.canonicalize().unwrap_or_else(|_| folder.into())) {
                    return;
                }
                let prelude = &trace.metadata.prelude;
                let uid = (
                    prelude.boot,
                    prelude.channel,
                    prelude.order as u8,
                    prelude.context,
                );
                let place = *places.entry(uid).or_insert(traces.len());
                match traces.get_mut(place) {
                    Some(whole) => whole.absorb(trace),
                    None => traces.push(trace),
                }
            })?;
        }
        let mut room = crate::ThreadHistory::MAX_NAMES;
        let has_names = |t: &&mut Trace| !t.damaged_sidecars.contains(crate::ThreadHistory::FILE);
        for trace in traces.iter_mut().filter(has_names) {
            trace.threads = crate::ThreadHistory::open(&trace.folders, &mut room).into();
        }
        Ok(Self {
            has_all_names: room > 0,
            ..Self::new(traces)?
        })
    }

    /// Puts `traces` on one timeline.
    pub fn new(mut traces: Vec<Trace>) -> Result<Self, Error> {
        // For each boot, its index and the latest word on its wall clock, with the time of that.
        let mut boots = BTreeMap::new();
        let get_boot = |trace: &Trace| trace.metadata.prelude.boot;
        let spans_boots = (traces.iter()).any(|trace| get_boot(trace) != get_boot(&traces[0]));
        for (index, trace) in traces.iter_mut().enumerate() {
            trace.read_heads(spans_boots)?;
            let fresh = (boots.len(), (0, 0));
            let (boot_index, wall) = boots.entry(trace.metadata.prelude.boot).or_insert(fresh);
            (trace.index, trace.boot_index, trace.offset) = (index, *boot_index, 0);
            for header in trace.heads.iter().flatten().filter_map(|heads| heads.last) {
                *wall = (header.end, header.wall_offset).max(*wall);
            }
        }
        if boots.len() > 1 {
            for trace in &mut traces {
                let (_, (_, offset)) = boots[&trace.metadata.prelude.boot];
                trace.offset = offset.max(0).unsigned_abs();
            }
        }
        let lanes = traces.iter().flat_map(|trace| {
            let firsts = trace.heads.iter().flatten();
            firsts.map(|heads| trace.lane(&heads.first))
        });
        Ok(Self {
            lanes: BTreeSet::from_iter(lanes).into_iter().collect(),
            boots: boots.len(),
            has_all_names: true,
            traces,
        })
    }

    /// Reads the side files that name addresses, of the traces that may hold any.
    ///
    /// Their tables go to `tables`, where every trace finds those of the builds that it needs.
    pub fn load_symbols(&mut self, tables: &mut Tables) {
        let has_code = |trace: &&mut Trace| trace.metadata.classes().any(Class::has_code);
        for trace in self.traces.iter_mut().filter(has_code) {
            if trace.damaged_sidecars.contains(symbols::FILE) {
                continue;
            }
            let verified =
                (trace.manifests.iter()).try_for_each(|m| m.verify_sidecar(symbols::FILE));
            if let Err(damage) = verified {
                trace.damage.push(damage);
                continue;
            }
            let read = |folder: &PathBuf| {
                let mut bytes = Vec::new();
                side_file(folder, symbols::FILE)
                    .and_then(|file| file.take(Symbols::MAX_SIZE).read_to_end(&mut bytes).ok());
                bytes
            };
            let in_memory = std::mem::take(&mut trace.symbol_lines);
            for bytes in trace.folders.iter().map(read).chain([in_memory]) {
                Arc::make_mut(&mut trace.symbols).extend(&bytes, tables);
            }
        }
        self.bind_symbols(tables);
    }

    /// Looks again for the tables that the traces need, after `tables` has grown.
    pub fn bind_symbols(&mut self, tables: &Tables) {
        (self.traces.iter_mut()).for_each(|trace| Arc::make_mut(&mut trace.symbols).bind(tables));
    }

    /// Whether the side files had no more than [`ThreadHistory::MAX_NAMES`](crate::ThreadHistory).
    pub fn has_all_names(&self) -> bool {
        self.has_all_names
    }

    /// The traces.
    pub fn traces(&self) -> &[Trace] {
        &self.traces
    }

    /// Every CPU that has a packet, in order. State for each CPU can be kept by its place here.
    pub fn lanes(&self) -> &[Lane] {
        &self.lanes
    }

    /// The name of the machine that a boot was of. It is untrusted text.
    pub fn host(&self, boot_index: usize) -> &str {
        let trace = self
            .traces
            .iter()
            .find(|trace| trace.boot_index == boot_index);
        trace.map_or("", |trace| &trace.metadata.prelude.kernel.hostname)
    }

    /// Whether the traces come from several machines or boots, and so are merged by wall time.
    pub fn spans_boots(&self) -> bool {
        self.boots > 1
    }

    /// Starts to read what happened within `times`. Packets before that are not decoded.
    pub fn events(&self, times: impl RangeBounds<u64>) -> Events<'_> {
        let since = match times.start_bound() {
            Bound::Included(&time) => time,
            Bound::Excluded(&time) => time.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let (since, until) = match times.end_bound() {
            Bound::Included(&time) => (since, time),
            Bound::Excluded(0) => (1, 0),
            Bound::Excluded(&time) => (since, time - 1),
            Bound::Unbounded => (since, u64::MAX),
        };
        let mut damage = DamageLog::default();
        let mut cursors = Vec::new();
        for trace in &self.traces {
            trace.damage.iter().for_each(|d| damage.push(d.clone()));
            let streams = trace.streams.iter().zip(&trace.heads);
            let mut streams: Vec<_> = streams
                .filter_map(|(s, heads)| Some((s, (*heads)?)))
                .collect();
            streams.sort_by_key(|(_, heads)| (heads.first.stream.cpu, heads.filled.begin));
            let mut earlier: Option<Header> = None;
            for (stream, Heads { first, last, .. }) in streams {
                earlier = earlier.filter(|earlier| earlier.stream.cpu == first.stream.cpu);
                let lane = self
                    .lanes
                    .partition_point(|&lane| lane < trace.lane(&first));
                let begin = earlier.map_or(first.begin, |earlier| earlier.end.min(first.begin));
                cursors.push(Cursor::new(
                    trace,
                    stream,
                    lane,
                    trace.scale(&first).time(begin),
                    earlier,
                ));
                earlier = earlier
                    .into_iter()
                    .chain(last)
                    .max_by_key(|header| header.end);
            }
        }
        Events::new(cursors, self.traces.len(), since..=until, damage)
    }

    /// A time that nothing comes after, found from the packets' headers.
    pub fn end(&self) -> Result<u64, Error> {
        let mut end = 0;
        for trace in &self.traces {
            for stream in &trace.streams {
                let mut packets = stream.packets(&trace.metadata.prelude)?;
                packets.skip_while(|_| true)?;
                while let Some(packet) = packets.read(&mut DamageLog::default())? {
                    end = trace.scale(&packet.header).time(packet.header.end).max(end);
                }
            }
        }
        Ok(end)
    }
}
