// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Consuming the committed part of the open packet, without any help from the writers' CPU.

use crate::{load_losses, position::Position, Cursor, Host, Memory, Packet, Reader, Ring, Word};
use core::sync::atomic::Ordering::{Acquire, Relaxed};
use evtrace_format::packet::{Header, Losses};

/// A writer changed the ring during [`Reader::split`]. Call [`Reader::take`], and try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contended;

impl<H: Host> Ring<H> {
    /// Returns a time from that of the last record before `commit` to that of the first after it.
    ///
    /// One part of a packet can end at that time, and the next decode its first record against it.
    fn read_boundary_time(&self, commit: Position) -> Result<u64, Contended> {
        // Barrier I.
        let time = self.last_time.load(Acquire);
        // Barrier H.
        let is_publishing = self.is_publishing.load(Acquire) != 0;
        let is_stable = !is_publishing && self.state.commit.load(Relaxed) == commit.0;
        is_stable.then_some(time).ok_or(Contended)
    }

    /// Copies `size` bytes at the offset `from` to the offset `to`.
    ///
    /// # Safety
    ///
    /// Both ranges are within the memory, and the one at `to` is in the caller's spare slot.
    unsafe fn copy_to_spare(&self, from: usize, to: usize, size: usize) {
        let mut buffer = [0; 256];
        // SAFETY: The range is within the memory, and no writer touches the spare slot.
        let mut cursor = unsafe { self.memory.cursor(to) };
        for offset in (0..size).step_by(buffer.len()) {
            let chunk = &mut buffer[..(size - offset).min(256)];
            // SAFETY: The chunk ends within `size` bytes of both `from` and `to`.
            unsafe {
                self.memory.read(from + offset, chunk);
                cursor.put(chunk);
            }
        }
    }
}

impl Reader {
    /// The losses that writers have counted since the last packet that was delivered.
    pub fn unreported_losses<H: Host>(&self, ring: &Ring<H>) -> Losses {
        let reported = &self.position.previous.lost;
        let mut current = *reported;
        for (count, counter) in current.0.iter_mut().zip(&ring.state.lost) {
            *count = counter.load(Relaxed);
        }
        current.since(reported)
    }

    /// Returns, as a packet of their own, the committed records and the losses that no packet has
    /// delivered, or `None` if there are none. Call it after [`Self::take`] has returned `None`.
    ///
    /// The open packet stays open, and later delivers only the rest. The result ends at the time of
    /// its last record, so a later loss is placed there. It stays valid until the next packet is
    /// taken or split off. This never waits for a writer.
    ///
    /// # Safety
    ///
    /// This reader was created with `ring`.
    pub unsafe fn split<H: Host>(&mut self, ring: &Ring<H>) -> Result<Option<Packet>, Contended> {
        // These are read before the commit, so that the packet has all that preceded them.
        let clocks = ring.host.clocks();
        let lost = load_losses(&ring.state.lost);
        let loss_time = ring.state.loss_time.load(Relaxed);
        let finished_events = ring.load_finished_events();
        let (commit, sequence) = ring.committed();
        if sequence != self.position.next {
            return Err(Contended);
        }

        let entry = ring.find_entry(sequence).filter(|_| !commit.is_closed());
        let mut header = match entry {
            Some(entry) => {
                let mut header = ring.read_header(entry.slot());
                header.size = commit.used(ring.geometry.subbuffer_size());
                header.events = commit.events_since(header.first_event);
                header.end = ring.read_boundary_time(commit)?;
                header
            }
            None if commit.is_closed() => Header {
                first_event: commit.count_events(finished_events),
                ..self.lead()
            },
            None => return Err(Contended),
        };
        let committed_size = header.size.saturating_sub(Header::SIZE as u32);
        (header.sequence, header.lost) = (sequence, lost);
        (header.closed, header.wall_offset) = (clocks.pair, clocks.wall_offset);
        header.loss_time = match entry.is_none() || ring.is_open(sequence, commit) {
            true => loss_time.min(header.end),
            // The packet may have reported its losses since, and `loss_time` be of later ones.
            false => 0,
        };
        let skipped = self.position.translate(&mut header);

        let spare = ring.geometry.slot_offset(self.spare);
        if let Some(entry) = entry {
            let records = ring.geometry.slot_offset(entry.slot()) + Header::SIZE + skipped;
            let size = (committed_size as usize).saturating_sub(skipped);
            // SAFETY: `skipped + size` is at most what `commit` covers of its slot, or `size` is 0.
            // `self.spare` is the spare of this ring, and is as large as that slot.
            unsafe { ring.copy_to_spare(records, spare + Header::SIZE, size) };
            if !ring.still_holds(sequence, entry) {
                return Err(Contended);
            }
        }
        if !self.position.is_informative(&header) {
            // The next packet then takes the rate of its clock from a short and recent span.
            self.position.previous.closed = clocks.pair;
            return Ok(None);
        }
        self.position.advance_within_packet(&header, committed_size);
        // SAFETY: This reader was created with `ring`, and a header fits at the start of a slot.
        Ok(Some(unsafe { self.deliver(ring, 0) }))
    }
}
