// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Queues packets for a collector, and drops those for which there is no room.

use crate::{
    Frame, Kind, MAX_CHANNELS, MAX_TEXT, SIDE_FILES,
    backlog::{Backlog, State, Waiting},
    connection,
};
use evtrace_format::{
    ByteOrder,
    packet::{self, Header},
};
use evtrace_reader::{Prelude, add_checksum, fragments};
use std::{
    collections::{BTreeMap, btree_map::Entry},
    io::{self, Write},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

/// A collector that acknowledges nothing for this long is not waited for.
const STALL: Duration = Duration::from_secs(1);

/// How long one that keeps going is waited for, in all, between calls to [`Sender::caught_up`].
/// That gets a burst through, such as what a channel holds when recording starts.
const PATIENCE: Duration = Duration::from_secs(2);

/// What became of the events that a sender was given and that did not arrive.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// How many found no room in the backlog.
    pub dropped: u64,
    /// How many were still in the backlog at the end.
    pub undelivered: u64,
    /// How many names of threads found no room in the backlog.
    pub dropped_names: u64,
    /// Why the backlog was not empty at the end, if it was not.
    pub failure: Option<String>,
}

/// Sends channels to a collector from a thread of its own.
pub struct Sender {
    backlog: Arc<Backlog>,
    limit: usize,
    is_pipe: bool,
    orders: BTreeMap<usize, ByteOrder>,
    /// For each channel and CPU that has had a packet: the last, if that was dropped.
    streams: BTreeMap<(usize, u32), Option<Header>>,
    patience: Duration,
    dropped: u64,
    /// For each channel: the number of dropped names that it has yet to report, and the latest
    /// time that they cover.
    name_gaps: BTreeMap<usize, (u64, u64)>,
    dropped_names: u64,
}

impl Sender {
    fn start(limit: usize, is_pipe: bool, serve: impl FnOnce(&Backlog) + Send + 'static) -> Self {
        let backlog = Backlog::new();
        let shared = backlog.clone();
        thread::spawn(move || serve(&shared));
        Self {
            backlog,
            limit,
            is_pipe,
            orders: BTreeMap::new(),
            streams: BTreeMap::new(),
            patience: PATIENCE,
            dropped: 0,
            name_gaps: BTreeMap::new(),
            dropped_names: 0,
        }
    }

    /// Sends to `address` over TCP, connecting again whenever that fails.
    ///
    /// Up to `limit` bytes, or else one packet, wait in memory. `notify` is told of trouble.
    pub fn connect(address: String, limit: usize, notify: impl Fn(&str) + Send + 'static) -> Self {
        Self::start(limit, false, move |backlog| {
            connection::serve_address(backlog, &address, notify)
        })
    }

    /// Sends through `pipe`, which gives no replies and no second chance.
    pub fn pipe(pipe: impl Write + Send + 'static, limit: usize) -> Self {
        Self::start(limit, true, move |backlog| {
            connection::serve_pipe(backlog, pipe)
        })
    }

    /// Queues whole fragments of a channel's metadata. The first call must bring the prelude.
    pub fn metadata(&mut self, channel: usize, mut bytes: &[u8]) -> io::Result<()> {
        let mut parts = Vec::new();
        if let Entry::Vacant(order) = self.orders.entry(channel) {
            let (prelude, size) = Prelude::parse(bytes).map_err(io::Error::other)?;
            order.insert(prelude.order);
            parts.push((Kind::Prelude, &bytes[..size]));
            bytes = &bytes[size..];
        }
        parts.extend(fragments(bytes).map(|fragment| (Kind::Class, fragment)));
        if channel >= MAX_CHANNELS || parts.iter().any(|(_, part)| part.len() > MAX_TEXT) {
            let limits = "a collector takes at most 64 channels, and 1 MiB to describe an event";
            return Err(io::Error::other(limits));
        }
        let frame = |(kind, part)| Arc::new(Frame::encode(kind, channel, &[part]));
        (self.backlog).update(|state| state.metadata.extend(parts.into_iter().map(frame)));
        Ok(())
    }

    /// Queues a packet, or drops it. Fails only if there is no point in going on.
    pub fn packet(&mut self, channel: usize, header: &Header, records: &[u8]) -> io::Result<()> {
        self.check()?;
        let start = Instant::now();
        let room = self.backlog.wait(
            |state| Some((start + self.patience).min(state.progress + STALL)),
            |state| self.has_room(state, header.size as usize).then_some(()),
        );
        self.patience = self.patience.saturating_sub(start.elapsed());
        // The collector counts from a stream's first packet, so that must get through.
        let stream = (channel, header.stream.cpu);
        if room.is_some() || !self.streams.contains_key(&stream) {
            return self.queue(channel, header, records);
        }
        self.dropped += u64::from(header.events);
        self.streams.insert(stream, Some(*header));
        Ok(())
    }

    /// Queues more lines of a channel's side file `name`, after its prelude.
    ///
    /// Names of threads are dropped if there is no room, and a `lost` line marks the gap. Symbols
    /// never are, since addresses would then get the names of modules that have gone.
    pub fn side_file(&mut self, channel: usize, name: &str, lines: &[u8]) -> io::Result<()> {
        let kind = SIDE_FILES.iter().find(|(_, known)| *known == name);
        let (kind, _) = *(kind.filter(|_| lines.len() <= packet::MAX_SIZE))
            .ok_or_else(|| io::Error::other(format!("a collector cannot take these {name}")))?;
        if kind == Kind::Symbols || self.has_room(&self.backlog.lock(), lines.len()) {
            self.report_name_gaps();
            self.queue_lines(kind, channel, lines);
            return Ok(());
        }
        for line in fragments(lines) {
            let (count, until) = self.name_gaps.entry(channel).or_default();
            // `UNTIL` is the third word of every kind of line.
            let parse_until = |line: &str| line.split_whitespace().nth(2)?.parse().ok();
            let line_until = str::from_utf8(line).ok().and_then(parse_until);
            (*count, *until) = (*count + 1, line_until.unwrap_or(u64::MAX).max(*until));
            self.dropped_names += 1;
        }
        Ok(())
    }

    fn queue_lines(&self, kind: Kind, channel: usize, lines: &[u8]) {
        if !lines.is_empty() {
            let frame = Frame::encode(kind, channel, &[lines]).into();
            (self.backlog).update(|state| state.push(Waiting { frame, events: 0 }));
        }
    }

    fn report_name_gaps(&mut self) {
        for (channel, (count, until)) in std::mem::take(&mut self.name_gaps) {
            let line = format!("lost {count} {until}\n");
            self.queue_lines(Kind::Threads, channel, line.as_bytes());
        }
    }

    /// Reports dropped packets that no later one has reported, if there is room by now.
    pub fn caught_up(&mut self) -> io::Result<()> {
        self.patience = PATIENCE;
        self.check()?;
        let is_idle = self.backlog.lock().packets.is_empty();
        if is_idle {
            self.report_drops()?;
        }
        Ok(())
    }

    /// Delivers the backlog. Over TCP, it gives up after `patience` without progress.
    pub fn finish(mut self, patience: Duration) -> io::Result<Outcome> {
        self.report_drops()?;
        self.report_name_gaps();
        let start = Instant::now();
        self.backlog.wait(
            |state| (!self.is_pipe).then(|| state.progress.max(start) + patience),
            |state| {
                (is_delivered(state) || (self.is_pipe && state.failure.is_some())).then_some(())
            },
        );
        let state = self.backlog.lock();
        let reason = || state.failure.clone().filter(|reason| !reason.is_empty());
        Ok(Outcome {
            dropped: self.dropped,
            undelivered: state.packets.iter().map(|packet| packet.events).sum(),
            dropped_names: self.dropped_names,
            failure: (!is_delivered(&state))
                .then(|| reason().unwrap_or_else(|| "the collector does not answer".into())),
        })
    }

    fn has_room(&self, state: &State, size: usize) -> bool {
        state.packets.is_empty() || state.bytes + size <= self.limit
    }

    fn check(&self) -> io::Result<()> {
        match &self.backlog.lock().failure {
            Some(reason) if self.is_pipe => Err(io::Error::other(reason.clone())),
            _ => Ok(()),
        }
    }

    fn queue(&mut self, channel: usize, header: &Header, records: &[u8]) -> io::Result<()> {
        let order = self.orders.get(&channel);
        let order = order.ok_or_else(|| io::Error::other("a packet precedes its metadata"))?;
        let header = add_checksum(header, *order, records);
        let packet = Waiting {
            frame: Frame::encode(Kind::Packet, channel, &[&header.encode(*order), records]).into(),
            events: header.events.into(),
        };
        self.backlog.update(|state| state.push(packet));
        self.streams.insert((channel, header.stream.cpu), None);
        Ok(())
    }

    /// An empty packet in place of the last one that was dropped tells how many events came before.
    fn report_drops(&mut self) -> io::Result<()> {
        let dropped =
            |(&(channel, _), last): (&(usize, u32), &Option<Header>)| Some((channel, (*last)?));
        let pending: Vec<_> = self.streams.iter().filter_map(dropped).collect();
        (pending.iter()).try_for_each(|(channel, last)| self.queue(*channel, &last.lead(), &[]))
    }
}

fn is_delivered(state: &State) -> bool {
    state.packets.is_empty() && state.metadata_written == state.metadata.len()
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.backlog.update(|state| state.is_abandoned = true);
    }
}
