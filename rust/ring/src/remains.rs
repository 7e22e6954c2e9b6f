// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Finds the records in a ring whose writers stopped at any instruction.
//!
//! The words may be damaged too. Nothing here trusts them for more than the result's truth, so all
//! arithmetic wraps, and every loop and offset is bounded by the geometry.

use crate::{
    area::crc32c,
    position::{precedes, Position},
    state::{checksum_word, Run},
    Geometry, Slot, State,
};
use core::ops::Range;
use evtrace_format::{
    packet::{Header, Losses},
    ByteOrder,
};

/// Whole records, one after the other, in a packet that was never finished.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// Where the packet starts in the ring's memory.
    pub packet: usize,
    /// Where the records lie in that memory, which is within the packet's slot.
    pub records: Range<usize>,
    /// How many events came before them.
    pub first_event: u64,
    /// How many they are.
    pub events: u32,
    /// The time against which the first record's is decoded, unless that has the whole time.
    pub begin: Option<u64>,
    /// Whether the commit covers them, so that the packet has a header for its start.
    pub is_committed: bool,
}

/// What a slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No finished packet that is still to be read.
    Nothing,
    /// A finished packet that matches its checksum or, if it had none yet, the words of its slot.
    Intact(Header),
    /// The finished packet with this sequence number, which is not as it was written.
    Damaged(u64),
}

/// The words of a ring. `S` returns those of a slot.
pub struct Remains<S> {
    geometry: Geometry,
    state: State<u64>,
    slot: S,
    /// The sequence number of the first packet whose header is not complete.
    unfinished: u64,
}

/// A position, and the sequence number of the packet that it lies in.
type Place = (u64, Position);

impl<S: Fn(usize) -> Slot<u64>> Remains<S> {
    /// Takes a ring's words. `slot` is asked only for slots that `geometry` has.
    pub fn new(geometry: Geometry, state: State<u64>, slot: S) -> Self {
        let mut remains = Self {
            geometry,
            state,
            slot,
            unfinished: state.finished,
        };
        // The commit closes a packet just before `finished` counts it.
        let commit = Position(state.commit);
        let slot = remains.slot_of(commit).filter(|_| commit.is_closed());
        let closing = slot.is_some_and(|(_, slot)| slot.sequence == state.finished);
        remains.unfinished = state.finished.wrapping_add(closing.into());
        remains
    }

    fn slot_of(&self, position: Position) -> Option<(usize, Slot<u64>)> {
        let index = self.geometry.slot_of(position);
        (index < self.geometry.slots()).then(|| (index, (self.slot)(index)))
    }

    fn find(&self, sequence: u64) -> Option<(usize, Slot<u64>)> {
        let mut slots = (0..self.geometry.slots()).map(|index| (index, (self.slot)(index)));
        slots.find(|(_, slot)| slot.sequence == sequence)
    }

    /// How many events lie before `position`.
    fn count(&self, position: Position) -> u64 {
        position.count_events(self.state.events)
    }

    /// How many events were accepted, whether or not they were written in the end.
    pub fn accepted(&self) -> u64 {
        self.count(Position(self.state.head))
    }

    /// How many events a consumer had taken, or were cleared.
    pub fn read_events(&self) -> u64 {
        self.state.read_events
    }

    /// The events that writers refused, and when the first was lost that no packet reports.
    pub fn losses(&self) -> (Losses, u64) {
        let mut losses = Losses::default();
        losses.0[..self.state.lost.len()].copy_from_slice(&self.state.lost);
        (losses, self.state.loss_time)
    }

    /// Whether the words agree with each other. If not, the newest events may be missing.
    pub fn is_sound(&self) -> bool {
        let (head, commit) = (Position(self.state.head), Position(self.state.commit));
        let most = self.geometry.memory_size() as u64;
        let is_near =
            |position: Position| u64::from(position.events_since(self.state.events)) < most;
        let lap = self.geometry.count.get();
        let in_lap = |(_, slot): (usize, Slot<u64>)| {
            slot.sequence.wrapping_sub(self.unfinished).wrapping_add(1) <= lap
        };
        let is_open = |(_, slot): (usize, Slot<u64>)| slot.sequence == self.unfinished;
        self.state.checked_unread().is_some()
            && is_near(head)
            && is_near(commit)
            && !precedes(self.accepted(), self.count(commit))
            && self.slot_of(head).is_some_and(in_lap)
            && (commit.is_closed() || self.slot_of(commit).is_some_and(is_open))
    }

    fn is_unread(&self, sequence: u64) -> bool {
        let unread = self.state.checked_unread();
        unread.is_none_or(|unread| !precedes(sequence, unread))
    }

    /// Judges the slot `index`, given its bytes.
    pub fn judge(&self, index: usize, bytes: &[u8], order: ByteOrder) -> Verdict {
        let slot = (self.slot)(index.min(self.geometry.subbuffers()));
        let header = bytes.first_chunk().map(|head| Header::decode(head, order));
        if let Some(Ok(header)) = header {
            let sequence = header.sequence;
            let has_checksum = slot.checksum >> 32 == u64::from(sequence as u32);
            let packet = bytes.get(..header.size as usize);
            let matches = |packet| checksum_word(sequence, crc32c(!0, packet)) == slot.checksum;
            let tail = Position(slot.tail);
            let agrees = |_| {
                precedes(sequence, self.unfinished)
                    && (slot.sequence, slot.begin, slot.end) == (sequence, header.begin, header.end)
                    && tail.used(self.geometry.subbuffer_size()) == header.size
                    && tail.events_since(header.first_event) == header.events
            };
            let is_intact = match has_checksum {
                true => packet.is_some_and(matches),
                false => packet.is_some_and(agrees),
            };
            if is_intact && self.is_unread(sequence) {
                return Verdict::Intact(header);
            }
        }
        match self.is_unread(slot.sequence) && precedes(slot.sequence, self.unfinished) {
            true => Verdict::Damaged(slot.sequence),
            false => Verdict::Nothing,
        }
    }

    /// Returns the records from `from` to `to` in `slot`, if those are positions in it.
    fn piece(&self, slot: (usize, Slot<u64>), from: Position, to: Position) -> Option<Piece> {
        let packet = self.geometry.slot_offset(slot.0);
        let first = packet.wrapping_add(Header::SIZE);
        let is_inside = |at| self.geometry.slot_of(at) == slot.0 && at.next_byte() >= first;
        let (first_event, records) = (self.count(from), from.next_byte()..to.next_byte());
        let events = u32::try_from(self.count(to).wrapping_sub(first_event)).ok()?;
        (is_inside(from) && is_inside(to) && events > 0 && !records.is_empty()).then(|| Piece {
            packet,
            begin: (records.start == first).then_some(slot.1.begin),
            records,
            first_event,
            events,
            is_committed: false,
        })
    }

    /// Calls `visit` with the records of `run` that come after `done`, and moves that to their end.
    fn follow(&self, run: &Run<u64>, done: &mut Place, visit: &mut impl FnMut(Piece)) {
        let (start, end) = (Position(run.start), Position(run.end));
        let is_after = |a: Position, b: Position| precedes(self.count(b), self.count(a));
        if !is_after(end, done.1) || is_after(end, Position(self.state.head)) {
            return;
        }
        // A run that began before `events` has a count that seems to lie far beyond the head.
        let is_old = precedes(run.sequence, self.unfinished);
        let (mut sequence, mut from) = match is_old || is_after(done.1, start) {
            true => *done,
            false => (run.sequence, start),
        };
        if !is_after(end, from) {
            return;
        }
        for _ in 0..self.geometry.slots() {
            let is_closed = from.is_closed();
            sequence = sequence.wrapping_add(is_closed.into());
            let Some(slot) = self.find(sequence) else {
                return;
            };
            if is_closed {
                from = from.reopen(self.geometry.slot_offset(slot.0)).settled();
            }
            let is_last = self.geometry.slot_of(end) == slot.0;
            let to = match is_last && !end.is_closed() {
                true => end,
                false => Position(slot.1.tail).settled(),
            };
            if is_after(from, to) || is_after(to, end) {
                return;
            }
            if let Some(piece) = self.piece(slot, from, to) {
                visit(piece);
            }
            if is_last {
                *done = (sequence, end);
                return;
            }
            from = to.close(self.geometry.subbuffer_size());
        }
    }

    /// Calls `visit`, in order, with all whole records that are in no finished packet.
    ///
    /// Those are the committed ones, and those of writers that interrupted one which never went on.
    pub fn pieces(&self, mut visit: impl FnMut(Piece)) {
        let commit = Position(self.state.commit);
        let mut done = (self.unfinished.wrapping_sub(1), commit);
        if let Some(slot) = self.slot_of(commit).filter(|_| !commit.is_closed()) {
            let start = Position::open(self.state.events, self.geometry.slot_offset(slot.0));
            if let Some(piece) = self.piece(slot, start, commit) {
                visit(Piece {
                    is_committed: true,
                    ..piece
                });
            }
            done.0 = self.unfinished;
        }
        // A deeper level's run starts later, unless it is left over from an earlier writer.
        let mut runs = self.state.runs.map(Some);
        let start = |run: &Run<u64>| match precedes(run.sequence, self.unfinished) {
            true => 0,
            false => Position(run.start).events_since(self.state.events),
        };
        while let Some(run) = (runs.iter_mut().filter(|run| run.is_some()))
            .min_by_key(|run| run.as_ref().map(start))
            .and_then(Option::take)
        {
            self.follow(&run, &mut done, &mut visit);
        }
    }
}
