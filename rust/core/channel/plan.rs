// SPDX-License-Identifier: GPL-2.0

//! How a persistent channel divides its part of the region.

use super::{writer::Writer, Options};
use evtrace_ring::{
    area::{Layout, Note, ThreadEntry, THREAD_WAYS, WORD},
    Geometry, Slot,
};
use kernel::{
    page::PAGE_SIZE,
    sizes::{SZ_16K, SZ_256K, SZ_2K, SZ_32K, SZ_4M},
};

const SLOTS: usize = size_of::<Writer>().next_multiple_of(64);
const SLOT_SIZE: usize = size_of::<Slot<u64>>();

/// What is known of an area before its buffers have a size.
pub(super) struct Plan {
    buffers: usize,
    notes: [usize; Note::MAX],
    thread_slots: usize,
}

impl Plan {
    /// Plans `buffers` buffers in a region of which `half` is half the size.
    ///
    /// `thread_count` is the number of threads that exist now.
    pub(super) fn new(buffers: usize, half: usize, thread_count: usize) -> Self {
        let mut notes = [0; Note::MAX];
        for note in Note::ALL {
            let room = match note {
                Note::Cpus => WORD + buffers * size_of::<u32>(),
                Note::Metadata => (half / 16).clamp(SZ_32K, SZ_4M),
                Note::Images => (half / 64).clamp(SZ_32K, SZ_256K),
                Note::Endings => SZ_2K,
                Note::Report => SZ_16K,
            };
            notes[note as usize] = room.next_multiple_of(WORD);
        }
        // A load of a quarter leaves slots for more threads, and for those that have exited.
        let table_size = (4 * thread_count * ThreadEntry::SIZE).clamp(half / 64, half / 8);
        let thread_slots = (table_size / ThreadEntry::SIZE + 1).next_multiple_of(THREAD_WAYS);
        Self {
            buffers,
            notes,
            thread_slots,
        }
    }

    fn get_first_buffer_offset(&self) -> usize {
        self.end_size() + (self.thread_slots * ThreadEntry::SIZE).next_multiple_of(PAGE_SIZE)
    }

    fn end_size(&self) -> usize {
        Layout::end_size(&self.notes).next_multiple_of(PAGE_SIZE)
    }

    /// The largest buffers that fit in `size` bytes.
    pub(super) fn fill(&self, size: usize, options: &Options<'_>) -> Option<Geometry> {
        let overhead = self.get_first_buffer_offset() + self.end_size();
        let each = (size.checked_sub(overhead)?).checked_div(self.buffers)?;
        let subbuffer_size = match options.subbuffer_size {
            0 => 1 << (each / 16).clamp(PAGE_SIZE, SZ_256K).ilog2(),
            size => size,
        };
        let slots =
            (each.checked_sub(SLOTS + PAGE_SIZE)?).checked_div(subbuffer_size + SLOT_SIZE)?;
        let most = (Geometry::MAX_SIZE as usize).checked_div(subbuffer_size)?;
        let count = (slots.checked_sub(1)?).min(most.min(Geometry::MAX_SUBBUFFERS));
        Geometry::new(subbuffer_size, count).ok()
    }

    pub(super) fn layout(&self, boot: u64, geometry: Geometry) -> Layout {
        let packets = (SLOTS + geometry.slots() * SLOT_SIZE).next_multiple_of(PAGE_SIZE);
        Layout {
            boot,
            geometry,
            buffers: self.buffers,
            first_buffer: self.get_first_buffer_offset(),
            buffer_size: packets + geometry.memory_size(),
            state: Writer::STATE_OFFSET,
            slots: SLOTS,
            packets,
            notes: self.notes,
            thread_table: self.end_size(),
            thread_slots: self.thread_slots,
        }
    }

    /// The bytes that an area with such buffers takes.
    pub(super) fn size(&self, geometry: Geometry) -> usize {
        self.layout(0, geometry).buffer(self.buffers) + self.end_size()
    }
}
