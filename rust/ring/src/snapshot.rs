// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Copying what a ring holds while its writers go on.

use crate::{
    load_losses,
    position::{precedes, Entry, Position},
    stream::StreamPosition,
    Geometry, Host, Memory, Reader, Ring, Word,
};
use core::sync::atomic::Ordering::{Acquire, Relaxed};
use evtrace_format::{packet::Header, ByteOrder};

/// How often [`Reader::snapshot`] starts anew because writers have overwritten the newest packet.
const MAX_RESTARTS: usize = 3;

impl Geometry {
    /// How many bytes [`Reader::snapshot`] needs.
    pub fn snapshot_size(&self) -> usize {
        self.subbuffers() * self.subbuffer_size() + 2 * Header::SIZE
    }

    /// How many bytes [`SnapshotCursor::copy_next`] needs.
    pub fn snapshot_step_size(&self) -> usize {
        self.subbuffer_size() + Header::SIZE
    }
}

impl<H: Host> Ring<H> {
    /// Returns the entry of the packet `sequence`, unless that was overwritten or taken.
    pub(crate) fn find_entry(&self, sequence: u64) -> Option<Entry> {
        let entry = Entry(self.entry(sequence).load(Relaxed));
        (entry.ahead_of(sequence) == 0 && !entry.is_taken()).then_some(entry)
    }

    /// Whether what was just read from the slot of `entry` belongs to the packet `sequence`.
    pub(crate) fn still_holds(&self, sequence: u64, entry: Entry) -> bool {
        // Barrier D.
        H::Word::fence(Acquire);
        self.entry(sequence).load(Relaxed) == entry.0
    }

    /// Copies the packet `sequence` to the start of `out` and returns its header, unless it has
    /// left the ring. `commit` is given for a packet that is open.
    fn copy_packet(
        &self,
        sequence: u64,
        commit: Option<Position>,
        out: &mut [u8],
    ) -> Option<Header> {
        let entry = self.find_entry(sequence)?;
        let limit = self.geometry.subbuffer_size();
        let mut header = self.read_header(entry.slot());
        if let Some(commit) = commit {
            header.size = commit.used(limit);
            header.events = commit.events_since(header.first_event);
        }
        let out = &mut out[..(header.size as usize).clamp(Header::SIZE, limit)];
        // SAFETY: By the type invariants the slot is within the memory, and `out` is no larger.
        unsafe {
            self.memory
                .read(self.geometry.slot_offset(entry.slot()), out)
        };
        self.still_holds(sequence, entry).then_some(header)
    }

    /// Returns the commit, and the sequence number of the first packet that it has not closed.
    pub(crate) fn committed(&self) -> (Position, u64) {
        loop {
            // Barrier B.
            let finished = self.state.finished.load(Acquire);
            // Barrier A.
            let commit = Position(self.state.commit.load(Acquire));
            // Barrier F.
            let entry = Entry(self.entry(finished).load(Acquire));
            if self.state.finished.load(Relaxed) == finished {
                // The commit closes a packet just before `finished` counts it.
                let closing = commit.is_closed()
                    && entry.ahead_of(finished) == 0
                    && entry.slot() == self.geometry.slot_of(commit);
                return (commit, finished.wrapping_add(closing.into()));
            }
        }
    }

    /// Whether the head is still in the open packet `sequence`, which `commit` lay in.
    pub(crate) fn is_open(&self, sequence: u64, commit: Position) -> bool {
        let head = Position(self.state.head.load(Relaxed));
        !head.is_closed()
            && self.geometry.slot_of(head) == self.geometry.slot_of(commit)
            && self.state.finished.load(Relaxed) == sequence
    }
}

/// A snapshot whose end is fixed, and whose packets are copied one at a time, oldest first.
///
/// Packets that leave the ring before they are copied count as overwritten in the copy. Its methods
/// take the ring that it was created with.
pub struct SnapshotCursor {
    position: StreamPosition,
    /// The commit when the snapshot began.
    commit: Position,
    /// An empty packet in the place of the first that `commit` had not closed. It has the number
    /// of events, the losses and the time when the snapshot began.
    trailer: Header,
    has_lead: bool,
    is_done: bool,
}

impl SnapshotCursor {
    /// The ring's sequence number of the first packet after the snapshot.
    fn end_sequence(&self) -> u64 {
        let is_open = !self.commit.is_closed();
        self.trailer.sequence.wrapping_add(is_open.into())
    }

    /// An upper bound on the bytes that are still to be copied.
    pub fn max_size<H: Host>(&self, ring: &Ring<H>) -> usize {
        let size = ring.geometry.subbuffer_size();
        let finished = match precedes(self.position.next, self.trailer.sequence) {
            true => self.trailer.sequence.wrapping_sub(self.position.next) as usize,
            false => 0,
        };
        let open = match self.commit.is_closed() {
            true => 0,
            false => self.commit.used(size) as usize,
        };
        finished * size + open + 2 * Header::SIZE
    }

    /// Whether the snapshot's newest packet has left the ring, and so all the others too.
    pub fn is_overtaken<H: Host>(&self, ring: &Ring<H>) -> bool {
        let end = self.end_sequence();
        precedes(self.position.next, end) && ring.find_entry(end.wrapping_sub(1)).is_none()
    }

    /// Copies the oldest packet that is left to `out`, and returns its header in the ring.
    fn copy_oldest<H: Host>(&mut self, ring: &Ring<H>, out: &mut [u8]) -> Header {
        let trailer = self.trailer;
        while precedes(self.position.next, self.end_sequence()) {
            let sequence = self.position.next;
            self.position.next = sequence.wrapping_add(1);
            let commit = (sequence == trailer.sequence).then_some(self.commit);
            match ring.copy_packet(sequence, commit, out) {
                Some(header) if commit.is_none() => return header,
                Some(header) => {
                    self.is_done = true;
                    return Header {
                        lost: trailer.lost,
                        loss_time: trailer.loss_time,
                        end: trailer.end.max(header.begin),
                        closed: trailer.closed,
                        wall_offset: trailer.wall_offset,
                        ..header
                    };
                }
                None => {}
            }
        }
        self.is_done = true;
        let previous = &self.position.previous;
        Header {
            sequence: self.end_sequence(),
            begin: previous.end,
            end: trailer.end.max(previous.end),
            opened: previous.closed,
            ..trailer
        }
    }

    /// Copies the next packet to the start of `out`, and returns its size, or 0 after the last.
    /// The first call puts a lead before it.
    ///
    /// # Panics
    ///
    /// If `out` is too short, which [`Geometry::snapshot_step_size`] bytes never are.
    pub fn copy_next<H: Host>(&mut self, ring: &Ring<H>, out: &mut [u8]) -> usize {
        if self.is_done {
            return 0;
        }
        let (lead, out) = out.split_at_mut(usize::from(!self.has_lead) * Header::SIZE);
        let mut header = self.copy_oldest(ring, out);
        let skipped = self.position.translate(&mut header);
        if self.is_done && !self.position.is_informative(&header) {
            return 0;
        }
        if !core::mem::replace(&mut self.has_lead, true) {
            lead.copy_from_slice(&self.position.previous.lead().encode(ByteOrder::NATIVE));
        }
        let size = header.size as usize;
        if skipped > 0 {
            out.copy_within(skipped..skipped + size, 0);
        }
        out[..Header::SIZE].copy_from_slice(&header.encode(ByteOrder::NATIVE));
        self.position.previous = header;
        lead.len() + size
    }
}

impl Reader {
    /// Begins a copy of what a new consumer would get now. It consumes nothing.
    pub fn begin_snapshot<H: Host>(&self, ring: &Ring<H>) -> SnapshotCursor {
        let finished_events = ring.load_finished_events();
        let (commit, sequence) = ring.committed();
        let clocks = ring.host.clocks();
        let lost = load_losses(&ring.state.lost);
        let loss_time = ring.state.loss_time.load(Relaxed);
        // The packet may have reported its losses since, and `loss_time` be of later ones.
        let is_stale = !commit.is_closed() && !ring.is_open(sequence, commit);
        let trailer = Header {
            stream: ring.stream,
            sequence,
            size: Header::SIZE as u32,
            first_event: commit.count_events(finished_events),
            end: (ring.last_time.load(Relaxed).max(clocks.pair.counter)).max(loss_time),
            lost,
            loss_time: if is_stale { 0 } else { loss_time },
            wall_offset: clocks.wall_offset,
            closed: clocks.pair,
            ..Header::default()
        };
        let mut cursor = SnapshotCursor {
            position: self.position,
            commit,
            trailer,
            has_lead: false,
            is_done: false,
        };
        let oldest = cursor
            .end_sequence()
            .wrapping_sub(ring.geometry.count.get());
        if precedes(cursor.position.next, oldest) {
            cursor.position.next = oldest;
        }
        cursor
    }

    /// Copies all of [`Self::begin_snapshot`] to `out`: a lead and whole packets.
    ///
    /// Returns the size of the copy, which is 0 if the ring has nothing to report.
    ///
    /// # Panics
    ///
    /// If `out` has fewer than [`Geometry::snapshot_size`] bytes.
    pub fn snapshot<H: Host>(&self, ring: &Ring<H>, out: &mut [u8]) -> usize {
        assert!(out.len() >= ring.geometry.snapshot_size());
        let mut size = 0;
        for _ in 0..=MAX_RESTARTS {
            let mut cursor = self.begin_snapshot(ring);
            let mut is_overtaken = false;
            size = 0;
            while !cursor.is_done {
                is_overtaken |= cursor.is_overtaken(ring);
                size += cursor.copy_next(ring, &mut out[size..]);
            }
            if !is_overtaken {
                break;
            }
        }
        size
    }
}
