// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Labels, which say that an area is there and where its parts lie. They never change.
//!
//! | Word | In every version | Word | In versions 1 and 2 |
//! |---|---|---|---|
//! | 0 | The magic number | 5 | The `boot` of the packets |
//! | 1 | The version | 6, 7 | The size and the number of a buffer's sub-buffers |
//! | 2 | The area's size | 8, 9, 10 | The number of buffers, the first's offset, and their size |
//! | 3 | This copy's offset in it | 11, 12, 13 | The offsets in a buffer of its three parts |
//! | 4 | The area's id | 14 to 21 | The room for each [`Note`] |
//! | 31 | The checksum of the others | 22, 23 | The offset and slot count of the thread table; 0 in version 1 |
//!
//! The *status* is the word after the first copy.

use super::{crc32c, words, Medium, Note, ThreadEntry, BLOCK, VERSION, WORD};
use crate::{Geometry, Slot, State};
use evtrace_format::ByteOrder;

const MAGIC: u64 = u64::from_le_bytes(*b"evtrace\xa7");

/// The size of an encoded label.
const SIZE: usize = 32 * WORD;

/// The status of an area whose machine was shut down, mixed with the area's id.
///
/// Any other value stands for a crash, so damage never makes a trace free to reuse.
const SHUT_DOWN: u64 = u64::from_le_bytes(*b"shutdown");

/// What the state of a buffer starts with until its CPU first comes online.
///
/// Without it, such a buffer would look like one that something has wiped.
const UNUSED: &[u8] = b"not used";

/// Where the parts of an area lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// As in each packet's [`Stream`](evtrace_format::packet::Stream).
    pub boot: u64,
    /// The dimensions of each buffer's ring.
    pub geometry: Geometry,
    /// How many buffers there are. [`Note::Cpus`] says whose they are.
    pub buffers: usize,
    /// The offset of the first buffer.
    pub first_buffer: usize,
    /// The distance from one buffer to the next.
    pub buffer_size: usize,
    /// The offset in a buffer of its [`State`].
    pub state: usize,
    /// The offset in a buffer of its [`Slot`]s.
    pub slots: usize,
    /// The offset in a buffer of its packets.
    pub packets: usize,
    /// The bytes of one copy of each note, its head included. Readers ignore notes that they do not
    /// know.
    pub notes: [usize; Note::MAX],
    /// The offset of the [thread table](super::ThreadTable), which precedes the first buffer.
    pub thread_table: usize,
    /// The number of its slots.
    pub thread_slots: usize,
}

impl Layout {
    /// The bytes at either end of an area with these notes: a label and one copy of each.
    pub fn end_size(notes: &[usize]) -> usize {
        notes.iter().fold(BLOCK, |sum, n| sum.saturating_add(*n))
    }

    /// The offset of a buffer, of which there are more than `index`.
    pub fn buffer(&self, index: usize) -> usize {
        self.first_buffer + index * self.buffer_size
    }

    /// Marks each buffer, all of which are zeros, as not used yet.
    pub fn mark_unused(&self, medium: &impl Medium) {
        (0..self.buffers).for_each(|index| medium.write(self.buffer(index) + self.state, UNUSED));
    }

    /// Whether a buffer with these bytes as its [`State`] has never been used.
    pub fn is_unused(state: &[u8]) -> bool {
        (state.strip_prefix(UNUSED)).is_some_and(|rest| rest.iter().all(|byte| *byte == 0))
    }

    fn decode(word: &mut impl FnMut() -> u64) -> Option<Self> {
        let boot = word();
        let mut size = || usize::try_from(word()).unwrap_or(usize::MAX);
        Some(Self {
            boot,
            geometry: Geometry::new(size(), size()).ok()?,
            buffers: size(),
            first_buffer: size(),
            buffer_size: size(),
            state: size(),
            slots: size(),
            packets: size(),
            notes: core::array::from_fn(|_| size()),
            thread_table: size(),
            thread_slots: size(),
        })
    }

    fn encode(&self) -> impl Iterator<Item = u64> {
        let sizes = [
            self.geometry.subbuffer_size(),
            self.geometry.subbuffers(),
            self.buffers,
            self.first_buffer,
            self.buffer_size,
            self.state,
            self.slots,
            self.packets,
        ];
        let sizes = sizes.into_iter().chain(self.notes);
        let sizes = sizes.chain([self.thread_table, self.thread_slots]);
        [self.boot].into_iter().chain(sizes.map(|size| size as u64))
    }

    /// Whether every part lies in its place within `size` bytes.
    pub fn fits(&self, size: usize) -> bool {
        let within = |offset: usize, size, limit| offset.saturating_add(size) <= limit;
        let end = Self::end_size(&self.notes);
        let buffers = self.buffers.saturating_mul(self.buffer_size);
        let slots = self.geometry.slots() * size_of::<Slot<u64>>();
        let threads = self.thread_slots.saturating_mul(ThreadEntry::SIZE);
        self.notes.iter().all(|room| room % WORD == 0)
            && self.first_buffer >= end
            && within(self.thread_table, threads, self.first_buffer)
            && within(self.first_buffer, buffers, size.saturating_sub(end))
            && within(self.state, size_of::<State<u64>>(), self.buffer_size)
            && within(self.slots, slots, self.buffer_size)
            && within(self.packets, self.geometry.memory_size(), self.buffer_size)
    }
}

/// What a label says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    /// The byte order of the area.
    pub order: ByteOrder,
    /// The version of its layout.
    pub version: u64,
    /// Its size in bytes.
    pub size: usize,
    /// The `channel` of its packets, which tells it from every other area.
    pub id: u64,
    /// Its parts, which [fit](Layout::fits) in it. They are missing if the version is not ours.
    pub layout: Option<Layout>,
}

impl Label {
    /// The offsets of the two copies.
    pub fn places(&self) -> [usize; 2] {
        [0, self.size - BLOCK]
    }

    /// Marks the area as being there. All else in it must be ready.
    pub fn write(&self, medium: &impl Medium) {
        for place in self.places() {
            let common = [MAGIC, self.version, self.size as u64, place as u64, self.id];
            let values = common.into_iter();
            let values = values.chain(self.layout.iter().flat_map(Layout::encode));
            let mut bytes = [0; SIZE];
            for (value, word) in values.zip(bytes.chunks_exact_mut(WORD)) {
                self.order.write(value, word);
            }
            let (rest, sum) = bytes.split_at_mut(SIZE - WORD);
            self.order.write(crc32c(!0, rest).into(), sum);
            medium.write(place, &bytes);
        }
    }

    /// Returns the label at the start of `bytes`, and its offset in its area.
    fn decode(bytes: &[u8]) -> Option<(Self, usize)> {
        let (bytes, sum) = bytes.get(..SIZE)?.split_at(SIZE - WORD);
        let mut orders = [ByteOrder::Little, ByteOrder::Big].into_iter();
        let order = orders.find(|order| order.read(&bytes[..WORD]) == MAGIC)?;
        if order.read(sum) != u64::from(crc32c(!0, bytes)) {
            return None;
        }
        let mut word = words(&bytes[WORD..], order);
        let (version, size) = (word(), usize::try_from(word()).ok()?);
        let (place, id) = (usize::try_from(word()).ok()?, word());
        let layout = match version {
            1..=VERSION => Some(Layout::decode(&mut word).filter(|layout| layout.fits(size))?),
            _ => None,
        };
        let label = Self {
            order,
            version,
            size,
            id,
            layout,
        };
        let is_sound = size % BLOCK == 0 && size >= 2 * BLOCK && label.places().contains(&place);
        is_sound.then_some((label, place))
    }

    /// Says whether the machine is being shut down, which lets a later boot reuse the area.
    pub fn set_shut_down(&self, medium: &impl Medium, is_shut_down: bool) {
        medium.store(SIZE, if is_shut_down { SHUT_DOWN ^ self.id } else { 0 });
    }
}

/// An area in a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    /// Where it starts. It may end beyond the region.
    pub offset: usize,
    /// Its label.
    pub label: Label,
    /// Whether both copies of that are intact.
    pub has_both_labels: bool,
    /// Whether it holds the trace of a machine that was shut down, rather than of a crash.
    pub is_shut_down: bool,
}

/// Finds the areas in a region, whatever bytes that holds. They do not overlap.
pub fn scan(region: &[u8]) -> impl Iterator<Item = Found> + '_ {
    // Where the last area ended, and where the next label may be.
    let (mut free, mut next) = (0, 0usize);
    let label_at = |at: usize| Label::decode(region.get(at..)?);
    core::iter::from_fn(move || {
        while next < region.len() {
            let at = next;
            next = at.saturating_add(BLOCK);
            let Some((label, place)) = label_at(at).filter(|(_, place)| *place <= at - free) else {
                continue;
            };
            let offset = at - place;
            free = offset.saturating_add(label.size);
            next = free;
            let is_intact = |place| label_at(offset.saturating_add(place)) == Some((label, place));
            let status = words(&region[offset + SIZE..], label.order)();
            return Some(Found {
                offset,
                label,
                has_both_labels: label.places().into_iter().all(is_intact),
                is_shut_down: status == SHUT_DOWN ^ label.id,
            });
        }
        None
    })
}
