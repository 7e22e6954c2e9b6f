// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! A lock-free ring of CTF packets over plain memory.
//!
//! All writers of a [`Ring`] run on one CPU, where they may interrupt each other at any
//! instruction but never interleave otherwise. One [`Reader`] runs anywhere.
//!
//! # Terms
//!
//! - *Slot*: one sub-buffer of the memory. A ring of `n` sub-buffers has `n + 1` slots, of which
//!   the reader always has one, the *spare*.
//! - *Packet*: what a slot holds for a while. It is *open* while it takes records, *closed* once it
//!   takes no more, and *finished* when its records and header are all written and published.
//! - *Table*: `n` entries that say which slot holds which packet. The reader takes a packet by
//!   swapping the spare into its entry, so what it holds cannot be overwritten.
//! - *Head*: the end of what is reserved. *Commit*: the end of what is published.
//! - *Owner*: the writer that moved the head away from the commit. It alone publishes, both its own
//!   record and those of the writers that interrupt it.
//!
//! ```text
//!           finished              open
//!   | header r r r r    | header r r R R n n        |
//!                                    ^       ^
//!                               commit       head      R: the owner's record
//!                                                      n: a nested writer's
//! ```
//!
//! # Barriers
//!
//! Writers order their steps against each other by program order alone, which [`Word`] keeps.
//! Between the writers and the reader:
//!
//! | Pair | Writer | Reader | Guarantee |
//! |---|---|---|---|
//! | A | release of `commit` | acquire of it | A snapshot sees the committed records. |
//! | B | release of `finished` | acquire of it | A finished packet is seen whole. |
//! | C | exchange of an entry | exchange of it | The reader is done with the slot it gives. |
//! | D | fence after that exchange | fence before rereading it | A copy is intact or known bad. |
//! | E | release of `events` | acquire of it | `commit` is not behind the count. |
//! | F | exchange of an entry | acquire of it | An overwritten packet is seen as finished. |
//! | G | the fence of D | acquire of `loss_time` | Losses in an unfinished packet need a flush. |
//! | H | fence before settling `head` | acquire of it | With no flush needed, all is finished. |
//! | I | release of `last_time` | acquire of it | A time from beyond the commit is noticed. |
//!
//! The fence of H also orders `commit` before the reset of `is_publishing`.
//!
//! `tests/loom.rs` weakens each of these accesses in turn, and checks that a model then fails.

#![no_std]

pub mod area;
mod host;
mod lasting;
mod position;
mod publish;
mod reader;
mod region;
mod remains;
mod snapshot;
mod split;
mod state;
mod stream;
mod writer;

pub use host::{Clocks, Cursor, Host, Memory, Word};
pub use reader::{Packet, Reader, Stats};
pub use region::{Region, RegionCursor};
pub use remains::{Piece, Remains, Verdict};
pub use snapshot::SnapshotCursor;
pub use split::Contended;
pub use state::{Slot, State};

use core::{num::NonZeroU64, sync::atomic::Ordering::Relaxed};
use evtrace_format::{
    packet::{self, Header, Losses},
    record::LONG_SIZE,
};
use position::{Entry, Position};
use state::{checksum_word, unread_check, Run, WRITER_CAUSES};

/// What a full ring does with a new event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It counts the event as lost.
    Discard,
    /// It gives up its oldest packet.
    Overwrite,
}

/// The dimensions of a ring.
///
/// # Invariants
///
/// `1 << shift` is within [`Self::MIN_SUBBUFFER`] and [`packet::MAX_SIZE`], `count` is within 2 and
/// [`Self::MAX_SUBBUFFERS`], and their product is at most [`Self::MAX_SIZE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    shift: u32,
    count: NonZeroU64,
}

impl Geometry {
    /// The size of the smallest sub-buffer in bytes.
    pub const MIN_SUBBUFFER: usize = 256;

    /// The most sub-buffers in a ring.
    pub const MAX_SUBBUFFERS: usize = 1 << 15;

    /// The most bytes in a ring, without the spare.
    pub const MAX_SIZE: u64 = 2 << 30;

    /// Describes `count` sub-buffers of `size` bytes, or says which limit they break.
    pub fn new(size: usize, count: usize) -> Result<Self, &'static str> {
        if !size.is_power_of_two() || !(Self::MIN_SUBBUFFER..=packet::MAX_SIZE).contains(&size) {
            return Err("a sub-buffer's size must be a power of two, at most 64M");
        }
        if (size as u64).saturating_mul(count as u64) > Self::MAX_SIZE {
            return Err("a buffer can hold at most 2G");
        }
        match NonZeroU64::new(count as u64) {
            // INVARIANT: Checked here and above.
            Some(n) if (2..=Self::MAX_SUBBUFFERS).contains(&count) => Ok(Self {
                shift: size.trailing_zeros(),
                count: n,
            }),
            _ => Err("a buffer must hold 2 to 32768 sub-buffers"),
        }
    }

    /// The size of a sub-buffer in bytes.
    #[inline]
    pub fn subbuffer_size(&self) -> usize {
        1usize.wrapping_shl(self.shift)
    }

    /// The number of sub-buffers, without the spare.
    #[inline]
    pub fn subbuffers(&self) -> usize {
        self.count.get() as usize
    }

    /// The number of slots, and so of [`Slot`]s that a ring needs.
    pub fn slots(&self) -> usize {
        self.subbuffers() + 1
    }

    /// How many bytes of [`Memory`] a ring needs.
    pub fn memory_size(&self) -> usize {
        self.slots() << self.shift
    }

    /// The most bytes that can follow a record's header.
    #[inline]
    pub fn max_body(&self) -> usize {
        self.subbuffer_size().wrapping_sub(Header::SIZE + LONG_SIZE)
    }

    #[inline]
    fn slot_offset(&self, slot: usize) -> usize {
        slot.wrapping_shl(self.shift)
    }

    #[inline]
    fn slot_of(&self, position: Position) -> usize {
        position.last_byte().wrapping_shr(self.shift)
    }
}

/// One CPU's buffer.
///
/// # Invariants
///
/// - `memory` has `geometry.memory_size()` bytes, and `slots` has `geometry.slots()` elements.
/// - `head`, `commit` and each `tail` lie within `memory`, and each entry names a slot.
/// - The entries and the reader's spare name each slot once.
/// - `head` differs from `commit` exactly while there is an owner.
#[repr(C)]
pub struct Ring<H: Host> {
    // An ordinary event touches only these four fields, and the head and commit after them.
    /// The time of the newest published record, or of the newest packet's end.
    last_time: H::Word,
    /// The time that the owner gave its record. It is stored before the owner reserves, and
    /// `last_time` only after, so a nested writer finds that time in one of them.
    owner_time: H::Word,
    subbuffer_size: u64,
    memory: H::Memory,
    state: State<H::Word>,

    /// The latest time that the slow path has used. It only grows.
    slow_time: H::Word,
    /// Set while `last_time` may be that of any record that the owner is about to commit. At other
    /// times it is at most that of the first record beyond the commit.
    is_publishing: H::Word,
    /// The values of `lost` in the newest finished packet.
    reported: [H::Word; WRITER_CAUSES],
    /// How many writers of a lasting ring are on the slow path.
    level: H::Word,
    /// The sequence number of the first packet that may lack a checksum.
    summed: H::Word,

    stream: packet::Stream,
    /// The sequence number of the packet that uses the first entry of the table first.
    first_sequence: u64,
    geometry: Geometry,
    mode: Mode,
    slots: H::Slots,
    host: H,
}

impl<H: Host> Ring<H> {
    /// Creates an empty ring, and its reader, that continue the stream after the packet `origin`.
    ///
    /// For a new stream, `origin` gives the stream's identity and the time, and is otherwise zero.
    ///
    /// # Safety
    ///
    /// `memory` has `geometry.memory_size()` bytes that nothing else writes, and `slots` has
    /// `geometry.slots()` elements.
    pub unsafe fn new(
        host: H,
        memory: H::Memory,
        slots: H::Slots,
        geometry: Geometry,
        mode: Mode,
        origin: &Header,
    ) -> (Self, Reader) {
        let first_sequence = origin.sequence.wrapping_add(1);
        let spare = geometry.subbuffers();
        for (i, slot) in slots.iter().enumerate() {
            let lap_before = first_sequence
                .wrapping_add(i as u64)
                .wrapping_sub(spare as u64);
            slot.entry.store(Entry::taken(lap_before, i).0, Relaxed);
            slot.sequence.store(origin.sequence, Relaxed);
            (slot.checksum).store(checksum_word(origin.sequence, 0), Relaxed);
        }
        let start = Position::open(origin.next_event(), geometry.slot_offset(spare));
        let start = start.close(geometry.subbuffer_size());
        let lost = || core::array::from_fn(|i| H::Word::new(origin.lost.0[i]));
        // INVARIANT: The caller vouches for the sizes. Entry `i` names slot `i`, which leaves the
        // last one as the spare, and `start` lies in that.
        let ring = Self {
            last_time: H::Word::new(origin.end),
            owner_time: H::Word::default(),
            subbuffer_size: geometry.subbuffer_size() as u64,
            memory,
            state: State {
                head: H::Word::new(start.0),
                commit: H::Word::new(start.0),
                finished: H::Word::new(first_sequence),
                events: H::Word::new(origin.next_event()),
                lost: lost(),
                unread: H::Word::new(first_sequence),
                unread_check: H::Word::new(unread_check(first_sequence, first_sequence)),
                read_events: H::Word::new(origin.next_event()),
                loss_time: H::Word::default(),
                runs: core::array::from_fn(|_| Run {
                    sequence: H::Word::new(origin.sequence),
                    start: H::Word::new(start.0),
                    end: H::Word::new(start.0),
                }),
            },
            slow_time: H::Word::default(),
            is_publishing: H::Word::default(),
            reported: lost(),
            level: H::Word::default(),
            summed: H::Word::new(first_sequence),
            stream: origin.stream,
            first_sequence,
            geometry,
            mode,
            slots,
            host,
        };
        (ring, Reader::new(origin, spare))
    }

    /// The ring's dimensions.
    pub fn geometry(&self) -> Geometry {
        self.geometry
    }

    /// The host that the ring was created with.
    pub fn host(&self) -> &H {
        &self.host
    }

    /// The memory that the ring was created with.
    pub fn memory(&self) -> &H::Memory {
        &self.memory
    }

    /// Returns the state of a slot that a position or an entry of this ring names.
    #[inline]
    fn slot(&self, slot: usize) -> &Slot<H::Word> {
        let slots: &[_] = &self.slots;
        // SAFETY: By the type invariants `slots` is not empty, so the index is in range.
        unsafe { slots.get_unchecked(slot.min(slots.len().wrapping_sub(1))) }
    }

    /// Returns the table's entry for the packet `sequence`.
    #[inline]
    fn entry(&self, sequence: u64) -> &H::Word {
        let index = sequence.wrapping_sub(self.first_sequence) % self.geometry.count;
        &self.slot(index as usize).entry
    }

    /// Reads the header in `slot`, which is torn if a writer has the slot.
    fn read_header(&self, slot: usize) -> Header {
        let slot = slot.min(self.geometry.subbuffers());
        let mut bytes = [0; Header::SIZE];
        // SAFETY: By the type invariants the slot lies in the memory, and it exceeds a header.
        unsafe {
            self.memory
                .read(self.geometry.slot_offset(slot), &mut bytes)
        };
        Header::decode_trusted(&bytes, evtrace_format::ByteOrder::NATIVE)
    }

    /// Writes the header in `slot`.
    ///
    /// # Safety
    ///
    /// The caller is the owner, and the slot's packet is not finished.
    unsafe fn write_header(&self, slot: usize, header: &Header) {
        let bytes = header.encode(evtrace_format::ByteOrder::NATIVE);
        let offset = self.geometry.slot_offset(slot);
        // SAFETY: By the type invariants the slot lies in the memory. No record overlaps a header,
        // and the caller is the only one to write this one.
        unsafe { self.memory.cursor(offset).put(&bytes) };
        self.host
            .header_written(&self.memory, offset, self.slot(slot));
    }
}

fn load_losses<W: Word>(counters: &[W; WRITER_CAUSES]) -> Losses {
    let mut losses = Losses::default();
    for (count, counter) in losses.0.iter_mut().zip(counters) {
        *count = counter.load(Relaxed);
    }
    losses
}
