// SPDX-License-Identifier: GPL-2.0

//! Putting an event into a ring.

use crate::Event;
use evtrace_format::record::{Context, LONG_ID};
use evtrace_ring::{Cursor, Host, Region, RegionCursor, Ring};

/// A number of slices that is not known when compiling.
pub(crate) const ANY: u8 = u8::MAX;

/// Stands for one slice, of bytes, that is the only field: a raw event, or a lone string.
pub(crate) const RAW: u8 = u8::MAX - 1;

/// An event and its context word, measured.
///
/// All of it is inlined, so that it lives in registers.
///
/// # Invariants
///
/// `size` is that of `context`, `fixed` and the slices of `event`. If `SLICES` is 1 or [`RAW`], the
/// slice is `slice`.
#[derive(Clone, Copy)]
pub(super) struct Record<'a, const SLICES: u8> {
    id: u16,
    size: usize,
    context: Option<Context>,
    fixed: &'a [u8],
    slice: &'a [u8],
    event: Event<'a>,
}

impl<'a, const SLICES: u8> Record<'a, SLICES> {
    /// Measures `event`.
    ///
    /// # Safety
    ///
    /// It has `SLICES` slices, unless that is [`ANY`].
    #[inline(always)]
    pub(super) unsafe fn new(context: Option<Context>, event: &Event<'a>) -> Self {
        // SAFETY: The caller vouches that there is such a slice.
        let (fixed, slice) = unsafe {
            match SLICES {
                RAW => event.raw_parts(),
                1 => (event.fixed(), event.first_slice()),
                _ => (event.fixed(), &[][..]),
            }
        };
        let payload = match SLICES {
            0 | 1 | RAW => fixed.len().wrapping_add(slice.len()),
            _ => event.size(),
        };
        // INVARIANT: By the event's invariants the sizes of its parts do not change.
        Self {
            id: event.identity().id,
            size: payload.wrapping_add(context.map_or(0, |_| Context::SIZE)),
            context,
            fixed,
            slice,
            event: *event,
        }
    }

    /// Lets the compiler leave out the long header.
    ///
    /// # Safety
    ///
    /// The event has a short id.
    #[inline(always)]
    pub(super) unsafe fn short(self) -> Self {
        // SAFETY: The caller vouches for it.
        unsafe { core::hint::assert_unchecked(self.id < LONG_ID) };
        self
    }

    /// How many bytes follow the record's header.
    #[inline(always)]
    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// # Safety
    ///
    /// There is room for `size` bytes.
    #[inline(always)]
    pub(super) unsafe fn put(self, to: &mut RegionCursor) {
        // SAFETY: By the type invariants these parts have that size.
        unsafe {
            if let Some(context) = self.context {
                to.put_small(&context.0.to_ne_bytes());
            }
            match SLICES {
                RAW => to.put_small(&(self.slice.len() as u32).to_ne_bytes()),
                _ => to.put_small(self.fixed),
            }
            if SLICES == 1 || SLICES == RAW {
                to.put(self.slice);
            } else if SLICES != 0 {
                for slice in self.event.slices() {
                    to.put(slice);
                }
            }
        }
    }

    /// [`Ring::try_write`]
    ///
    /// # Safety
    ///
    /// The caller is a writer of `ring`.
    #[inline(always)]
    pub(super) unsafe fn try_write(
        self,
        ring: &Ring<impl Host<Memory = Region>>,
        now: u64,
    ) -> bool {
        // SAFETY: The caller is a writer, and the size goes with the body.
        unsafe {
            ring.try_write(
                self.id,
                now,
                self.size,
                #[inline(always)]
                move |to| self.put(to),
                || ring.publish(),
            )
        }
    }

    /// [`Ring::write`]
    ///
    /// # Safety
    ///
    /// The caller is a writer of `ring`.
    #[inline(always)]
    pub(super) unsafe fn write(self, ring: &Ring<impl Host<Memory = Region>>, now: u64) {
        // SAFETY: The caller is a writer, and the size goes with the body.
        unsafe { ring.write(self.id, now, self.size, move |to| self.put(to)) };
    }
}
