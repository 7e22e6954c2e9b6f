// SPDX-License-Identifier: GPL-2.0

//! Events: their types, their declarations, and what a mux sees of one.

mod c;
pub mod declaration;
pub mod line;
mod macros;
mod printk;
mod site;
mod ty;
pub mod value;

pub(crate) use site::Identity;
pub use site::Site;
pub use ty::{EventType, Field};
pub use value::{Code, Hex};

use crate::Cpu;
use core::slice;
use evtrace_format::{
    nul::until_nul,
    record::Context,
    schema::{Kind, Shape, COUNT_SIZE},
    ByteOrder,
};
use ty::SliceLayout;

/// An event that is being logged. Nothing of it has been copied yet.
///
/// Its methods may be called in any context. Given a field of another type of event, they return
/// `None` or a meaningless value.
///
/// # Invariants
///
/// `site` has its identity. `fixed` points to a fixed part as its type describes it, and `slices` to
/// one pointer for each of its slices, to as many elements as the fixed part says. All stay for
/// `'a`, for which preemption is off, and the fixed part does not change. C may log a slice that
/// another CPU is writing, such as a thread's name, so no bound may rest on what a slice holds.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    site: &'a Site,
    fixed: *const u8,
    slices: *const *const u8,
}

impl<'a> Event<'a> {
    /// # Safety
    ///
    /// The caller has seen a route of `site`, and has had preemption off since before. The
    /// arguments are as for [`evtrace_log`](crate::evtrace_log).
    #[inline(always)]
    pub(crate) unsafe fn new(site: &'a Site, fixed: *const u8, slices: *const *const u8) -> Self {
        // INVARIANT: A site with a route has its identity, and the caller vouches for the rest.
        Self {
            site,
            fixed,
            slices,
        }
    }

    /// The arguments of [`Self::new`].
    #[inline(always)]
    pub(crate) fn parts(&self) -> (&'a Site, *const u8, *const *const u8) {
        (self.site, self.fixed, self.slices)
    }

    #[inline(always)]
    pub(crate) fn identity(&self) -> &'a Identity {
        // SAFETY: By the invariants of both types it is set, and no longer changes.
        unsafe { &*self.site.identity.get() }
    }

    /// The event's type.
    #[inline(always)]
    pub fn ty(&self) -> &'a EventType {
        // SAFETY: By the site's invariants the type lasts while preemption is off.
        unsafe { &*self.identity().ty }
    }

    /// The id that the event has in a trace.
    #[inline]
    pub fn id(&self) -> u16 {
        self.identity().id
    }

    /// The event's name.
    #[inline]
    pub fn name(&self) -> &'a str {
        self.ty().name()
    }

    /// The thread that logs the event, and the state of its CPU.
    #[inline]
    pub fn context(&self) -> Context {
        // SAFETY: An event exists only within the entry point, and cannot leave its thread.
        unsafe { Cpu::assume_pinned() }.context()
    }

    /// The fixed part of the payload.
    #[inline(always)]
    pub fn fixed(&self) -> &'a [u8] {
        // SAFETY: By the type invariants.
        unsafe { slice::from_raw_parts(self.fixed, self.identity().fixed_size.into()) }
    }

    /// The bytes of each slice, in the order of the fields.
    #[inline(always)]
    pub fn slices(&self) -> impl Iterator<Item = &'a [u8]> + use<'a, '_> {
        let layouts = self.ty().slices().iter().enumerate();
        // SAFETY: The index is that of the layout.
        layouts.map(|(index, layout)| unsafe { self.slice(index, layout) })
    }

    /// The bytes of the first slice.
    ///
    /// # Safety
    ///
    /// There is one.
    #[inline(always)]
    pub(crate) unsafe fn first_slice(&self) -> &'a [u8] {
        let layout = SliceLayout {
            count_offset: self.identity().first_offset.into(),
            element_size: self.identity().first_size.into(),
        };
        // SAFETY: The identity has a copy of the first slice's layout.
        unsafe { self.slice(0, &layout) }
    }

    /// The fixed part and the slice, in a layout that the compiler knows.
    ///
    /// # Safety
    ///
    /// The only field is a slice of bytes.
    #[inline(always)]
    pub(crate) unsafe fn raw_parts(&self) -> (&'a [u8], &'a [u8]) {
        let layout = SliceLayout {
            count_offset: 0,
            element_size: 1,
        };
        // SAFETY: The fixed part is then the count of that slice.
        unsafe {
            let fixed = slice::from_raw_parts(self.fixed, COUNT_SIZE);
            (fixed, self.slice(0, &layout))
        }
    }

    /// # Safety
    ///
    /// `layout` is that of the type's slice number `index`.
    #[inline(always)]
    unsafe fn slice(&self, index: usize, layout: &SliceLayout) -> &'a [u8] {
        // SAFETY: By the type invariants the count lies in the fixed part, and there is a pointer
        // to that many elements.
        unsafe {
            let count = self
                .fixed
                .add(layout.count_offset)
                .cast::<u32>()
                .read_unaligned();
            let size = (count as usize).wrapping_mul(layout.element_size);
            slice::from_raw_parts(*self.slices.add(index), size)
        }
    }

    /// The size of the payload in bytes.
    #[inline(always)]
    pub fn size(&self) -> usize {
        let sizes = self.slices().map(<[u8]>::len);
        sizes.fold(self.fixed().len(), usize::wrapping_add)
    }

    /// The bytes of a field's value, of whatever type.
    #[inline]
    pub fn bytes(&self, field: Field) -> Option<&'a [u8]> {
        if field.ty().shape == Shape::Slice {
            let layout = self.ty().slices().get(field.slice_index())?;
            // SAFETY: The index is that of the layout.
            Some(unsafe { self.slice(field.slice_index(), layout) })
        } else {
            self.fixed()
                .get(field.offset()..)?
                .get(..field.ty().fixed_size())
        }
    }

    /// The value of a text field, without any NUL.
    #[inline]
    pub fn text(&self, field: Field) -> Option<&'a [u8]> {
        let bytes = self
            .bytes(field)
            .filter(|_| field.ty().kind == Kind::Text)?;
        Some(until_nul(bytes))
    }

    /// The value of a field that is a single number. A `u64` past `i64::MAX` comes out negative.
    #[inline]
    pub fn integer(&self, field: Field) -> Option<i64> {
        self.element(field, 0)
            .filter(|_| field.ty().shape == Shape::Scalar)
    }

    /// One element of an array or a slice, as for [`Self::integer`].
    #[inline]
    pub fn element(&self, field: Field, index: usize) -> Option<i64> {
        let size = usize::from(field.ty().size);
        let bytes = self
            .bytes(field)?
            .get(index.checked_mul(size)?..)?
            .get(..size)?;
        Some(if field.ty().kind.is_signed() {
            ByteOrder::NATIVE.read_signed(bytes)
        } else {
            ByteOrder::NATIVE.read(bytes) as i64
        })
    }
}
