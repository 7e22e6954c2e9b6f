// SPDX-License-Identifier: GPL-2.0

//! Where a buffer's writer, slots and packets are kept: in relay and on the heap, or in an area.

use super::{
    area::Area,
    waker::Waker,
    writer::{Durability, KernelHost, Slots, Writer},
};
use crate::sys::{
    clock,
    irq_work::IrqWork,
    memory::{allocate_near, Memory},
    params::first_count,
    word::Word,
};
use core::ptr::NonNull;
use evtrace_format::packet::{Cause, Header, Stream};
use evtrace_ring::{Geometry, Mode, Reader, Region, Ring};
use kernel::{prelude::*, sync::Arc};

/// What all buffers of a channel have in common.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) geometry: Geometry,
    pub(super) mode: Mode,
    pub(super) context: bool,
    pub(super) durability: Durability,
}

/// Room for a writer.
#[expect(dead_code, reason = "it is used through a pointer")]
enum Room {
    /// The spare capacity of an empty vector.
    Heap(KVVec<Writer>),
    Area(Arc<Area>),
}

/// # Invariants
///
/// `writer` is initialised, lies in `_room`, and has a ring over `memory`.
pub(super) struct Storage {
    writer: NonNull<Writer>,
    memory: Memory,
    _room: Room,
}

// SAFETY: This owns a writer, which is `Send` and `Sync`.
unsafe impl Send for Storage {}
// SAFETY: Likewise.
unsafe impl Sync for Storage {}

impl Storage {
    /// Creates an empty ring, in `area` if that has a buffer for the stream's CPU.
    ///
    /// # Safety
    ///
    /// That buffer has not been used, and has the geometry of `shape`.
    pub(super) unsafe fn new(
        stream: Stream,
        shape: Shape,
        area: Option<&Arc<Area>>,
    ) -> Result<(Self, Reader)> {
        let geometry = shape.geometry;
        let host = KernelHost {
            attached: Word::default(),
            waker: KBox::pin_init(IrqWork::new(Waker::new()?), GFP_KERNEL)?,
            durability: shape.durability,
        };
        let place = area.and_then(|area| Some((area, area.buffer(stream.cpu)?)));
        let (start, slots, memory, room) = match place {
            Some((area, offset)) => {
                let (window, layout) = (area.window(), &area.layout);
                let start = window.pointer(offset, layout.buffer_size).ok_or(EINVAL)?;
                // SAFETY: The layout has room for these in a buffer that is ours, and both are
                // zeros. The room keeps the window.
                let (slots, memory) = unsafe {
                    (
                        Slots::at(start.add(layout.slots), geometry.slots()),
                        Memory::reserved(window, offset + layout.packets, geometry.memory_size())?,
                    )
                };
                (start.cast(), slots, memory, Room::Area(area.clone()))
            }
            None => {
                let memory =
                    Memory::relay(geometry.subbuffer_size(), geometry.slots(), stream.cpu)?;
                let mut room = allocate_near::<Writer>(1, stream.cpu)?;
                let start = NonNull::from(room.spare_capacity_mut()).cast();
                let slots = Slots::new(geometry.slots(), stream.cpu)?;
                (start, slots, memory, Room::Heap(room))
            }
        };
        let clocks = clock::sample();
        // Recovery takes a stream to have started from zero.
        let first = area.map_or_else(first_count, |_| 0);
        let mut origin = Header {
            stream,
            sequence: first,
            first_event: first,
            end: clocks.pair.counter,
            closed: clocks.pair,
            wall_offset: clocks.wall_offset,
            ..Header::default()
        };
        origin.lost.0[..Cause::Transport as usize].fill(first);
        // SAFETY: The memory is zeroed, has the ring's size, and is dropped after the ring. Only
        // read-only mappings share it. There are as many slots as the geometry has.
        let (ring, reader) = unsafe {
            let region = Region::new(memory.start());
            Ring::new(host, region, slots, geometry, shape.mode, &origin)
        };
        let context = shape.context;
        // SAFETY: Either room is aligned and large enough, and is not used yet.
        unsafe { NonNull::write(start, Writer { ring, context }) };
        // INVARIANT: The writer was just put there.
        let storage = Self {
            writer: start,
            memory,
            _room: room,
        };
        Ok((storage, reader))
    }

    #[inline]
    pub(super) fn writer(&self) -> &Writer {
        // SAFETY: By the type invariant.
        unsafe { self.writer.as_ref() }
    }

    pub(super) fn memory(&self) -> &Memory {
        &self.memory
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // SAFETY: By the type invariant the writer is initialised. It is not used again.
        unsafe { self.writer.drop_in_place() };
    }
}
