// SPDX-License-Identifier: GPL-2.0

//! The part of a CPU's buffer that events use.
//!
//! That of a persistent channel lies in the region, so the ring's words outlast a crash although
//! its writers do nothing more than those of any other.

use super::{
    record::{Record, ANY},
    waker::Waker,
};
use crate::{
    sys::{
        clock,
        irq_work::IrqWork,
        memory::allocate_near,
        reserved::{write_back, write_back_range},
        word::{full_fence, Word},
    },
    Cpu, Event,
};
use core::{ops::Deref, ptr::NonNull, sync::atomic::Ordering::Relaxed};
use evtrace_format::{
    packet::{Cause, Header},
    record::{LONG_ID, LONG_SIZE},
    ByteOrder,
};
use evtrace_ring::{
    area::Ending, Clocks, Cursor, Host, Region, RegionCursor, Ring, Slot, Word as _,
};
use kernel::prelude::*;

/// The words of a ring's slots.
///
/// # Invariants
///
/// `slots` is valid for as long as this is used.
pub(super) struct Slots {
    slots: NonNull<[Slot<Word>]>,
    _heap: KVVec<Slot<Word>>,
}

// SAFETY: This stands for a shared reference to words, which are `Sync`.
unsafe impl Send for Slots {}
// SAFETY: Likewise.
unsafe impl Sync for Slots {}

impl Slots {
    /// Allocates `count` slots on the NUMA node of `cpu`.
    pub(super) fn new(count: usize, cpu: u32) -> Result<Self> {
        let mut heap = allocate_near(count, cpu)?;
        for _ in 0..count {
            heap.push(Slot::default(), GFP_KERNEL)?;
        }
        // INVARIANT: The elements stay where they are until the vector is dropped.
        Ok(Self {
            slots: NonNull::from(&heap[..]),
            _heap: heap,
        })
    }

    /// # Safety
    ///
    /// `start` is aligned, and has zeros for `count` slots that are the result's alone.
    pub(super) unsafe fn at(start: NonNull<u8>, count: usize) -> Self {
        // INVARIANT: The caller vouches for it.
        Self {
            slots: NonNull::slice_from_raw_parts(start.cast(), count),
            _heap: KVVec::new(),
        }
    }
}

impl Deref for Slots {
    type Target = [Slot<Word>];

    #[inline]
    fn deref(&self) -> &Self::Target {
        // SAFETY: By the type invariant.
        unsafe { self.slots.as_ref() }
    }
}

/// How much of a buffer is to be found after a crash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Durability {
    None,
    /// The crashed kernel prints it.
    Dumped,
    /// The next kernel finds it, if the caches reach RAM.
    Persistent,
    /// The next kernel finds it.
    Flushed,
}

/// The kernel as a ring sees it.
pub(super) struct KernelHost {
    /// Whether there is a consumer. Without one, a finished packet wakes nobody.
    pub(super) attached: Word,
    pub(super) waker: Pin<KBox<IrqWork<Waker>>>,
    pub(super) durability: Durability,
}

// SAFETY: The pointer in `Slots` does not change.
unsafe impl Host for KernelHost {
    type Word = Word;
    type Memory = Region;
    type Slots = Slots;

    fn clocks(&self) -> Clocks {
        clock::sample()
    }

    fn wake(&self) {
        // Pairs with the fence in `Buffer::attach`: either the consumer sees the packet or this
        // sees the consumer.
        full_fence();
        if self.attached.load(Relaxed) != 0 {
            self.waker.queue();
        }
        if self.durability >= Durability::Persistent {
            crate::crash::schedule_chores();
        }
    }

    #[inline]
    fn is_lasting(&self) -> bool {
        self.durability != Durability::None
    }

    #[inline]
    fn header_written(&self, memory: &Region, offset: usize, slot: &Slot<Word>) {
        if self.durability == Durability::Flushed {
            // SAFETY: The ring has just written this range.
            unsafe { write_back_range(memory.start().as_ptr().add(offset), Header::SIZE) };
            write_back(slot);
        }
    }
}

/// # Invariants
///
/// The ring's writers run on the buffer's CPU with preemption off, or in the buffer's own methods
/// while that CPU is kept from running.
#[repr(C)]
pub(crate) struct Writer {
    pub(super) ring: Ring<KernelHost>,
    pub(super) context: bool,
}

impl Writer {
    /// Where the ring's state lies in a writer.
    pub(super) const STATE_OFFSET: usize = Ring::<KernelHost>::STATE_OFFSET;

    /// Writes an event if that takes nothing but the ring's fast path, and says whether it did.
    ///
    /// # Safety
    ///
    /// The buffer is that of `cpu`. The event has a short id, and `SLICES` slices unless that is
    /// [`ANY`].
    #[inline(always)]
    pub(super) unsafe fn try_write<const SLICES: u8>(
        &self,
        cpu: &Cpu,
        now: u64,
        event: &Event<'_>,
    ) -> bool {
        // Each arm gets code of its own, in which the record's layout is constant.
        // SAFETY: The caller vouches for the event, and is a writer by the type invariant.
        unsafe {
            match self.context.then(|| cpu.quick_context()) {
                Some(None) => false,
                Some(context) => Record::<SLICES>::new(context, event)
                    .short()
                    .try_write(&self.ring, now),
                None => Record::<SLICES>::new(None, event)
                    .short()
                    .try_write(&self.ring, now),
            }
        }
    }

    /// Writes an event, or counts it as lost.
    ///
    /// # Safety
    ///
    /// The buffer is that of `cpu`. The event has `SLICES` slices unless that is [`ANY`].
    #[inline(never)]
    pub(super) unsafe fn write<const SLICES: u8>(&self, cpu: &Cpu, now: u64, event: &Event<'_>) {
        let short = event.identity().id < LONG_ID;
        // SAFETY: The caller vouches for the buffer and the slices.
        unsafe {
            if !(short && self.try_write::<SLICES>(cpu, now, event)) {
                self.write_any(cpu, now, event);
            }
        }
    }

    /// # Safety
    ///
    /// The buffer is that of `cpu`.
    #[inline(never)]
    unsafe fn write_any(&self, cpu: &Cpu, now: u64, event: &Event<'_>) {
        let context = self.context.then(|| cpu.context());
        // SAFETY: The caller is a writer by the type invariant.
        unsafe { Record::<ANY>::new(context, event).write(&self.ring, now) };
    }

    /// Counts `count` events as lost.
    ///
    /// # Safety
    ///
    /// The caller runs on the buffer's CPU with preemption off.
    pub(super) unsafe fn lose(&self, cause: Cause, count: u64, now: u64) {
        // SAFETY: The caller is a writer by the type invariant.
        unsafe { self.ring.lose(cause, count, now) };
    }

    /// Writes a record, and has it in RAM on return if the buffer is flushed.
    ///
    /// # Safety
    ///
    /// As for [`Ring::write`].
    unsafe fn write_durably(
        &self,
        id: u16,
        now: u64,
        size: usize,
        put: impl Fn(&mut RegionCursor),
    ) {
        let is_flushed = self.ring.host().durability == Durability::Flushed;
        let body = |to: &mut RegionCursor| {
            let start = to.as_ptr().wrapping_sub(LONG_SIZE);
            put(to);
            if is_flushed {
                // SAFETY: The range is the record, and perhaps what precedes it in its packet.
                unsafe { write_back_range(start, size.wrapping_add(LONG_SIZE)) };
            }
        };
        // SAFETY: The caller vouches for all.
        unsafe { self.ring.write(id, now, size, body) };
        if is_flushed {
            write_back(self.ring.state());
        }
    }

    /// Writes an event to a buffer that is flushed, or counts it as lost.
    ///
    /// # Safety
    ///
    /// The buffer is that of `cpu`.
    #[inline(never)]
    pub(super) unsafe fn write_flushed(&self, cpu: &Cpu, now: u64, event: &Event<'_>) {
        // SAFETY: The caller is a writer by the type invariant, and the size goes with the body.
        unsafe {
            let record = Record::<ANY>::new(self.context.then(|| cpu.context()), event);
            self.write_durably(event.identity().id, now, record.size(), |to| record.put(to));
        }
    }

    /// Writes the event that tells of a crash, or counts it as lost.
    ///
    /// # Safety
    ///
    /// The caller runs on the buffer's CPU with preemption off.
    pub(super) unsafe fn write_ending(&self, ending: &Ending<'_>) {
        let context = ending.context.0.to_ne_bytes();
        let context = if self.context { &context[..] } else { &[] };
        let parts = [context, &ending.fixed(ByteOrder::NATIVE), ending.message];
        let size = parts.iter().map(|part| part.len()).sum();
        // SAFETY: The caller is a writer by the type invariant, and the size goes with the body.
        unsafe {
            self.write_durably(ending.id, ending.clocks.pair.counter, size, |to| {
                parts.iter().for_each(|part| to.put(part));
            });
        }
    }
}
