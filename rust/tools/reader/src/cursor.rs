// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Reads one stream's events and losses through a small window, a batch at a time.

use crate::{
    Error, Fault, Item, Loss, Packet, Packets, Record, Stream, Trace,
    batch::{Entry, Place, Run, View},
    clock::Scale,
    event::SLACK,
    merge::{MAX_BUFFERED_SIZE, Shared},
    records::{Missing, decode_with},
    splice::{news_after, unaccounted},
};
use evtrace_format::{
    ByteOrder,
    packet::{Cause, Header, Losses},
    record::SHORT_SIZE,
};
use std::{mem, ops::Range};

/// A place in a stream.
///
/// The file is opened only once the merge reaches its time, so that a trace in thousands of pieces
/// needs few descriptors and windows.
#[derive(Debug)]
pub(crate) struct Cursor<'a> {
    /// Room for a batch, if it holds any, and the part of it that has yet to be taken.
    entries: Vec<Entry<'a>>,
    pending: Range<usize>,
    /// The time at which the batch ends, before which nothing else can come. `None` at the end.
    floor: Option<u64>,
    pub(crate) trace: &'a Trace,
    pub(crate) lane: usize,
    /// Part of the packet, and then [`SLACK`] or more other bytes. While more than one record is
    /// left, that part ends before the packet does.
    window: Vec<u8>,
    part: Range<usize>,
    /// The size of `window` after the last packet was read.
    buffered_size: usize,
    place: Place,
    /// How many records of the packet remain after `place`.
    left: u32,
    scale: Scale,
    packet: Packet,
    /// The packet's loss; when it happened, unless it was in a batch; and when the stream goes on.
    lost: Losses,
    loss_ticks: Option<u64>,
    resumes: u64,
    previous: Option<Header>,
    /// The last packet of the CPU's earlier pieces, until this stream has got past it, and how many
    /// records of the present packet those hold too.
    earlier: Option<Header>,
    repeated: u32,
    earlier_scale: Scale,
    stream: &'a Stream,
    packets: Option<Box<Packets<'a>>>,
}

impl<'a> Cursor<'a> {
    /// Returns a cursor for a stream that has nothing before `time`, and goes on from `earlier`.
    pub(crate) fn new(
        trace: &'a Trace,
        stream: &'a Stream,
        lane: usize,
        time: u64,
        earlier: Option<Header>,
    ) -> Self {
        Self {
            entries: Vec::new(),
            pending: 0..0,
            floor: Some(time),
            trace,
            lane,
            window: Vec::new(),
            part: 0..0,
            buffered_size: 0,
            place: Place::default(),
            left: 0,
            scale: Scale::default(),
            packet: Packet::default(),
            lost: Losses::default(),
            loss_ticks: None,
            resumes: 0,
            previous: None,
            earlier,
            repeated: 0,
            earlier_scale: earlier.map_or_else(Scale::default, |earlier| trace.scale(&earlier)),
            stream,
            packets: None,
        }
    }

    /// A time that the next item does not precede, and its very time while the batch lasts.
    #[inline(always)]
    pub(crate) fn time(&self) -> Option<u64> {
        match self.pending.is_empty() {
            true => self.floor,
            false => Some(self.entries[self.pending.start].time),
        }
    }

    /// Takes the next entry, unless the batch is used up.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Option<Entry<'a>> {
        self.pending.next().map(|index| self.entries[index])
    }

    /// Takes all that is left of the batch, with what it takes to see its events.
    #[inline(always)]
    pub(crate) fn take_all(&mut self) -> (&[Entry<'a>], View<'_>) {
        let pending = mem::take(&mut self.pending);
        (&self.entries[pending], self.view())
    }

    /// Takes the next entry if it is a loss, which only the first of a batch can be.
    pub(crate) fn take_loss(&mut self) -> Option<Loss<'_>> {
        let entry = self.entries[self.pending.clone()].first()?;
        let time = entry.class.is_none().then_some(entry.time)?;
        self.pending.next();
        Some(self.loss(time))
    }

    #[inline(always)]
    fn view(&self) -> View<'_> {
        View {
            order: self.trace.metadata.prelude.order,
            cpu: self.packet.header.stream.cpu,
            lane: self.lane,
            trace: self.trace,
            window: &self.window,
        }
    }

    #[inline(always)]
    fn loss(&self, time: u64) -> Loss<'_> {
        Loss {
            time,
            until: self.resumes.max(time),
            cpu: self.packet.header.stream.cpu,
            lane: self.lane,
            lost: &self.lost,
            trace: self.trace,
        }
    }

    /// What `entry`, which is of the present batch, stands for.
    #[inline(always)]
    pub(crate) fn item(&self, entry: Entry<'a>) -> Item<'_> {
        match self.view().event(entry) {
            Some(event) => Item::Event(event),
            None => Item::Loss(self.loss(entry.time)),
        }
    }

    /// Hands the room for a batch, which must be used up, to the next cursor that needs some.
    pub(crate) fn give_room(&mut self, shared: &mut Shared<'a>) {
        shared.rooms.push(mem::take(&mut self.entries));
    }

    /// Whether the batch has entries left.
    pub(crate) fn is_filled(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Replaces the batch with the next, which is empty if none of it is wanted.
    #[inline(never)]
    pub(crate) fn refill(&mut self, shared: &mut Shared<'a>) -> Result<(), Error> {
        let (since, until) = shared.times.clone().into_inner();
        let floor = self.floor.filter(|&floor| floor <= until);
        let first = floor
            .map(|_| self.next_entry(shared))
            .transpose()?
            .flatten();
        let Some((first, mut floor)) = first.zip(self.floor) else {
            (self.entries, self.window) = (Vec::new(), Vec::new());
            (self.pending, self.floor, self.packets) = (0..0, None, None);
            shared.buffered_size -= mem::take(&mut self.buffered_size);
            return Ok(());
        };
        if self.entries.is_empty() {
            self.entries = shared
                .rooms
                .pop()
                .unwrap_or_else(|| vec![first; shared.batch]);
        }
        self.entries[0] = first;
        let header = &self.packet.header;
        let is_within = |ticks| shared.times.contains(&self.scale.time(ticks).max(floor));
        let (kinds, counts) = shared.kinds.of(self.trace, self.lane);
        let run = Run {
            // The packet's last record needs the checks that the first of a batch gets.
            most: shared.batch.min(self.left as usize).saturating_sub(1),
            barrier: self.loss_ticks.unwrap_or(header.end),
            may_drop: is_within(header.begin) && is_within(header.end),
            kinds,
            bytes: &self.window[..self.part.len()],
        };
        let decode = match self.trace.metadata.prelude.order {
            ByteOrder::Little => Run::decode::<false>,
            ByteOrder::Big => Run::decode::<true>,
        };
        let (count, len) = decode(&run, &mut self.place, counts, &mut self.entries);
        self.left -= count as u32;
        self.pending = 0..len;

        let entries = &mut self.entries[..len];
        if !self.scale.is_identity() || first.time < floor {
            for entry in &mut *entries {
                floor = self.scale.time(entry.time).max(floor);
                entry.time = floor;
            }
        }
        if first.class.is_none() && self.resumes > since {
            entries[0].time = entries[0].time.max(since);
        }
        self.floor = Some(entries[len - 1].time);
        if entries[0].time < since || entries[len - 1].time > until {
            let start = entries.partition_point(|entry| entry.time < since);
            let end = entries
                .partition_point(|entry| entry.time <= until)
                .max(start);
            let outside = entries[..start].iter().chain(&entries[end..]);
            for class in outside.filter_map(|entry| entry.class) {
                *shared.kinds.count(self.trace, self.lane, class) -= 1;
            }
            self.pending = start..end;
        }
        Ok(())
    }

    /// Moves over the next event or loss, through whatever lies before it. Its time is in ticks.
    fn next_entry(&mut self, shared: &mut Shared<'a>) -> Result<Option<Entry<'a>>, Error> {
        let mut packets = match self.packets.take() {
            Some(packets) => packets,
            None => Box::new(self.open_stream(*shared.times.start())?),
        };
        let entry = loop {
            let record = self.next_record(&packets, shared)?;
            let (begin, end) = (self.packet.header.begin, self.packet.header.end);
            let is_next =
                |loss: &mut u64| *loss <= begin || record.as_ref().is_none_or(|r| *loss < r.ticks);
            if let Some(time) = self
                .loss_ticks
                .take_if(|loss| self.repeated == 0 && is_next(loss))
            {
                self.resumes = self.scale.time(record.map_or(end, |record| record.ticks));
                break Entry {
                    time,
                    ..Entry::default()
                };
            }
            if let Some(record) = record {
                self.left -= 1;
                (self.place.index, self.place.ticks) = (record.payload.end, record.ticks);
                if self.repeated > 0 {
                    self.repeated -= 1;
                    // Each piece has its own rate for cycles. What follows must not seem earlier.
                    let time = self
                        .earlier_scale
                        .time(record.ticks)
                        .min(self.scale.time(end));
                    self.floor = self.floor.max(Some(time));
                    continue;
                }
                *shared.kinds.count(self.trace, self.lane, record.class) += 1;
                let kind = shared.kinds.meet(self.trace, record.class).number;
                break Entry::new(&record, kind);
            }
            shared.buffered_size -= mem::take(&mut self.buffered_size);
            let max_size = MAX_BUFFERED_SIZE.saturating_sub(shared.buffered_size);
            let packet = packets.read_into(&mut shared.damage, &mut self.window, max_size)?;
            self.buffered_size = self.window.len();
            shared.buffered_size += self.buffered_size;
            let Some(packet) = packet else {
                return Ok(None);
            };
            if let Err(fault) = packet.check_empty() {
                shared.damage.push(packets.damage(packet.offset, fault));
            }
            self.enter(packet, *shared.times.start());
        };
        self.packets = Some(packets);
        Ok(Some(entry))
    }

    /// Opens the stream, and skips the packets that end before `since`.
    fn open_stream(&self, since: u64) -> Result<Packets<'a>, Error> {
        let mut packets = self.stream.packets(&self.trace.metadata.prelude)?;
        if self.floor < Some(since) {
            packets.skip_while(|header| self.trace.scale(header).time(header.end) < since)?;
        }
        Ok(packets)
    }

    fn enter(&mut self, packet: Packet, since: u64) {
        let header = packet.header;
        let previous = self.previous.replace(header);
        let mut earliest = previous.map_or(header.begin, |previous| previous.end);
        (self.lost, self.left, self.repeated) =
            (header.lost_since(previous.as_ref()), header.events, 0);
        let is_own = self.earlier.is_none();
        if let Some(earlier) = self.earlier {
            // A file's first packet, if empty, only gives counts to start from.
            let is_lead = previous.is_none() && header.events == 0;
            match news_after(&header, &earlier).filter(|_| !is_lead) {
                Some(news) => ((self.repeated, self.lost), self.earlier) = (news, None),
                None => (self.left, self.lost) = Default::default(),
            }
            earliest = earlier.end.min(header.end);
        }
        self.loss_ticks =
            (self.lost.total() != 0).then(|| header.loss_time.clamp(earliest, header.end));
        // Packets in between were damaged, or were removed from a file that evtrace wrote.
        let has_gap = packet.follows_damage || packet.is_verified;
        if let Some(previous) = previous.filter(|_| has_gap && is_own) {
            self.lose(unaccounted(&header, &previous), previous.end);
        }
        self.scale = self.trace.scale(&header);
        if Some(self.scale.time(header.end)).max(self.floor) < Some(since) {
            (self.left, self.loss_ticks) = (0, None);
        }
        self.packet = packet;
        self.part = match packet.is_buffered {
            true => Header::SIZE..(header.size as usize - 1).max(Header::SIZE),
            false => Header::SIZE..Header::SIZE,
        };
        (self.place.index, self.place.ticks) = (0, header.begin);
    }

    /// Returns the packet's next record without moving on, unless there is no intact one.
    fn next_record(
        &mut self,
        packets: &Packets<'_>,
        shared: &mut Shared<'a>,
    ) -> Result<Option<Record<'a>>, Error> {
        while self.left > 0 {
            let Place { index, ticks } = self.place;
            let position = self.part.start + index;
            let bytes = &self.window[..self.part.len()];
            let fault = match decode_with(&self.trace.metadata, bytes, index, ticks) {
                Ok(record) => {
                    let end = self.part.start + record.payload.end;
                    match self.packet.check(ticks..record.ticks, end, self.left) {
                        Ok(()) => return Ok(Some(record)),
                        Err(fault) => fault,
                    }
                }
                Err(Missing::Class(id)) => {
                    (self.packet).blame(position + SHORT_SIZE, Fault::UnknownEvent(id))
                }
                Err(Missing::Bytes(end)) => match self.part.start as u64 + end {
                    end if end > self.packet.readable(self.left) as u64 => self.packet.overrun(end),
                    end => {
                        self.fill(packets, position..end as usize, shared.window)?;
                        continue;
                    }
                },
            };
            let offset = self.packet.offset + position as u64;
            shared.damage.push(packets.damage(offset, fault));
            self.lose(self.left.saturating_sub(self.repeated).into(), ticks);
            (self.left, self.repeated) = (0, 0);
        }
        Ok(None)
    }

    /// Counts events that damage has cost, from `ticks` on, as `evtrace repair` would.
    fn lose(&mut self, events: u64, ticks: u64) {
        if events == 0 {
            return;
        }
        if self.loss_ticks.is_none() {
            self.lost = Losses::default();
        }
        self.lost[Cause::Transport] = self.lost[Cause::Transport].wrapping_add(events);
        self.loss_ticks = Some(self.loss_ticks.map_or(ticks, |due| due.min(ticks)));
    }

    /// Moves the window so that it starts with the part `needed` of the packet.
    fn fill(
        &mut self,
        packets: &Packets<'_>,
        needed: Range<usize>,
        window: usize,
    ) -> Result<(), Error> {
        if self.packet.is_buffered {
            self.part.end = needed.end;
            return Ok(());
        }
        // Without the packet's last byte, a batch cannot have a record that ends it too early.
        let limit = (self.packet.readable(self.left)).min(self.packet.header.size as usize - 1);
        self.part = needed.start..(needed.start + window).min(limit).max(needed.end);
        self.place.index = 0;
        let size = self.part.len().max(window) + SLACK;
        if self.window.len() != size {
            self.window = vec![0; size];
        }
        let offset = self.packet.offset + needed.start as u64;
        packets.read_at(&mut self.window[..self.part.len()], offset)
    }
}
