// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Makes a sound stream of what one CPU's ring has left.

use crate::{mend::mend, totals::Totals};
use anyhow::Result;
use evtrace_format::{
    packet::{Cause, Header, Losses, Stream as StreamId},
    record::long_header,
};
use evtrace_reader::{DamageLog, Metadata, Record, Splicer, Trace};
use evtrace_ring::{
    Piece, Remains, Slot, State, Verdict,
    area::{Ending, Layout, words},
};
use std::path::Path;

/// More ticks than any packet stays open for. It keeps a damaged time within what readers take.
const LONGEST: u64 = 1 << 60;

type Packet = (Header, Vec<u8>);

/// Is told of damage.
type Note<'a> = &'a mut dyn FnMut(String);

/// Returns `packets` with those records that can be read, after showing each to `look`.
fn mended(
    metadata: &Metadata,
    packets: &[Packet],
    note: Note<'_>,
    mut look: impl FnMut(&Record<'_>),
) -> Result<Vec<Packet>> {
    let mut bytes = Vec::new();
    for (header, records) in packets {
        bytes.extend(header.encode(metadata.prelude.order));
        bytes.extend(records);
    }
    let (mut log, mut sound) = (DamageLog::default(), Vec::new());
    for stream in &Trace::from_packets(metadata.clone(), bytes, Path::new("")).streams {
        let look = |record: &Record<'_>, _: &mut [u8]| look(record);
        mend(metadata, stream, &mut log, look, |packet| {
            sound.push((packet.header, packet.records.into()));
            Ok(())
        })?;
    }
    for damage in log.first() {
        let fault = damage.fault;
        note(format!("the rest of a packet is left out: {fault}"));
    }
    Ok(sound)
}

/// Puts packets one after the other, and counts the events that are missing between them.
struct Builder<'a> {
    id: StreamId,
    /// How many events had left the ring without being lost.
    read_events: u64,
    splicer: Splicer,
    packets: Vec<Packet>,
    note: Note<'a>,
}

impl Builder<'_> {
    fn push(&mut self, mut header: Header, records: &[u8]) {
        if let Some(last) = self.splicer.last {
            header.lost[Cause::Overwritten] = last.lost[Cause::Overwritten];
        } else {
            let overwritten = header.first_event.saturating_sub(self.read_events);
            let lead = Header {
                sequence: header.sequence.wrapping_sub(1),
                first_event: header.first_event - overwritten,
                events: 0,
                end: header.begin,
                closed: header.opened,
                lost: Losses::default(),
                ..header
            };
            self.splicer.last = Some(lead.lead());
            self.packets.push((lead.lead(), Vec::new()));
            header.lost[Cause::Overwritten] = overwritten;
            if overwritten > 0 {
                header.loss_time = header.begin;
            }
        }
        match self.splicer.admit(&header) {
            Some(header) => {
                self.splicer.last = Some(header);
                self.packets.push((header, records.into()));
            }
            None if header.events == 0 => {}
            None => (self.note)(format!("packet {} is out of order", header.sequence)),
        }
    }

    /// The header of an empty packet after the last.
    fn next(&self) -> Header {
        let last = self.splicer.last.unwrap_or_default().lead();
        Header {
            stream: self.id,
            sequence: last.sequence.wrapping_add(1),
            ..last
        }
    }

    /// Makes a packet of `piece`, which reports `losses` if it ends after the first.
    fn push_piece(
        &mut self,
        metadata: &Metadata,
        piece: &Piece,
        memory: &[u8],
        losses: (Losses, u64),
    ) -> Result<()> {
        let (mut header, records) = (self.next(), &memory[piece.records.clone()]);
        header.first_event = piece.first_event;
        header.begin = header.begin.max(piece.begin.unwrap_or(0));
        let stored = memory[piece.packet..].first_chunk();
        if let Some(stored) = stored.filter(|_| piece.is_committed) {
            // The writer may have been completing this header, but leaves these members alone.
            let stored = Header::decode_trusted(stored, metadata.prelude.order);
            let start = |h: &Header| (h.stream, h.first_event, h.begin);
            if start(&stored) != start(&header) {
                (self.note)("the unfinished packet is damaged".into());
                return Ok(());
            }
            (header.opened, header.closed) = (stored.opened, stored.opened);
            header.wall_offset = stored.wall_offset;
        }
        header.size += records.len() as u32;
        header.events = piece.events;
        header.end = header.begin.saturating_add(LONGEST);

        let (packet, mut end) = ([(header, records.into())], header.begin);
        let sound = mended(metadata, &packet, self.note, |record| end = record.ticks)?;
        if let Some((mut header, records)) = sound.into_iter().next() {
            header.end = end;
            if (1..end).contains(&losses.1) {
                report(&mut header, losses);
            }
            self.push(header, &records);
        }
        Ok(())
    }
}

/// Has `header` report the losses that the ring has counted since the packet before it.
fn report(header: &mut Header, (losses, time): (Losses, u64)) {
    for (reported, lost) in header.lost.0.iter_mut().zip(losses.0) {
        *reported = lost.max(*reported);
    }
    header.loss_time = time.min(header.end);
}

/// One CPU's packets.
#[derive(Default)]
pub struct Stream {
    packets: Vec<Packet>,
    /// The time of the last event that tells of a crash.
    crash: Option<u64>,
}

impl Stream {
    /// Reads `buffer`, which has the size that `layout` gives it, of an area of `version`.
    pub fn recover(
        metadata: &Metadata,
        id: StreamId,
        (version, layout): (u64, &Layout),
        buffer: &[u8],
        note: Note<'_>,
    ) -> Result<Self> {
        let (order, geometry) = (metadata.prelude.order, layout.geometry);
        let state = &buffer[layout.state..][..size_of::<State<u64>>()];
        let memory = &buffer[layout.packets..][..geometry.memory_size()];
        if Layout::is_unused(state) {
            return Ok(Self::default());
        }
        if state.iter().chain(memory).all(|byte| *byte == 0) {
            note("the buffer has been wiped, and all its events are missing".into());
            return Ok(Self::default());
        }
        let slot = |index: usize| {
            let mut word = words(
                &buffer[layout.slots + index * size_of::<Slot<u64>>()..],
                order,
            );
            Slot::default().map(|()| word())
        };
        let remains = Remains::new(geometry, State::decode(version, words(state, order)), slot);
        if !remains.is_sound() {
            note("the state of the buffer is damaged, so its last events may be missing".into());
        }

        let mut finished = Vec::new();
        for (index, bytes) in memory.chunks(geometry.subbuffer_size()).enumerate() {
            match remains.judge(index, bytes, order) {
                Verdict::Nothing => {}
                Verdict::Intact(header) if header.stream == id => finished.push((header, bytes)),
                Verdict::Intact(Header { sequence, .. }) | Verdict::Damaged(sequence) => {
                    note(format!("packet {sequence} is damaged, and is left out"));
                }
            }
        }
        finished.sort_by_key(|(header, _)| header.sequence);
        let mut builder = Builder {
            id,
            read_events: remains.read_events(),
            splicer: Splicer::default(),
            packets: Vec::new(),
            note,
        };
        for (header, bytes) in finished {
            builder.push(header, &bytes[Header::SIZE..header.size as usize]);
        }

        let (mut pieces, losses) = (Vec::new(), remains.losses());
        remains.pieces(|piece| pieces.push(piece));
        for piece in &pieces {
            builder.push_piece(metadata, piece, memory, losses)?;
        }
        let mut trailer = builder.next();
        if remains.is_sound() {
            trailer.first_event = remains.accepted();
        }
        trailer.end = (trailer.end).max(losses.1.min(trailer.begin.saturating_add(LONGEST)));
        report(&mut trailer, losses);
        builder.push(trailer, &[]);

        let mut crash = None;
        let packets = mended(metadata, &builder.packets, builder.note, |record| {
            if record.class.name == Ending::SCHEMA.name {
                crash = Some(record.ticks);
            }
        })?;
        Ok(Self { packets, crash })
    }

    /// Whether the stream has the event for `ending`.
    pub fn tells_of(&self, ending: &Ending<'_>) -> bool {
        (self.crash).is_some_and(|time| time >= ending.clocks.pair.counter)
    }

    /// Appends the event for `ending`.
    pub fn add_ending(&mut self, metadata: &Metadata, id: StreamId, ending: &Ending<'_>) {
        let order = metadata.prelude.order;
        let last = self.last().copied().unwrap_or_default().lead();
        let time = last.end.max(ending.clocks.pair.counter);
        let mut context = [0; 4];
        order.write(ending.context.0.into(), &mut context);
        let parts: [&[u8]; 4] = [
            &long_header(ending.id, time, order),
            if metadata.prelude.context {
                &context
            } else {
                &[]
            },
            &ending.fixed(order),
            ending.message,
        ];
        let (record, clocks) = (parts.concat(), ending.clocks.pair);
        let header = Header {
            stream: id,
            sequence: last.sequence.wrapping_add(1),
            size: (Header::SIZE + record.len()) as u32,
            events: 1,
            begin: time,
            end: time,
            wall_offset: ending.clocks.wall_offset,
            opened: clocks,
            closed: clocks,
            ..last
        };
        if (metadata.class(ending.id)).is_some_and(|class| class.name == Ending::SCHEMA.name) {
            self.packets.push((header, record));
        }
    }

    pub fn last(&self) -> Option<&Header> {
        self.packets.last().map(|(header, _)| header)
    }

    pub fn packets(&self) -> &[Packet] {
        &self.packets
    }

    pub fn totals(&self) -> Totals {
        let (mut totals, mut previous) = (Totals::default(), None);
        for (header, _) in &self.packets {
            totals.add(header, previous.replace(header));
        }
        totals
    }
}
