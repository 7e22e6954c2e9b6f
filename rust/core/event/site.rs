// SPDX-License-Identifier: GPL-2.0

//! What the entry point knows of an event.

use super::EventType;
use crate::{
    channel::{Buffers, RAW},
    mux::Route,
    sys::{static_key::StaticKey, word::Published},
};
use core::cell::UnsafeCell;
use evtrace_format::schema::COUNT_SIZE;

/// What does not change while an event has routes.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Identity {
    pub(crate) ty: *const EventType,
    pub(crate) fixed_size: u16,
    pub(crate) id: u16,
    /// How many slices the type has, or [`RAW`].
    pub(crate) slices: u8,
    /// The element size of the first slice, and where its count lies, if there is one.
    pub(super) first_size: u8,
    pub(super) first_offset: u16,
}

impl Identity {
    /// Copies what writers need from `ty`, whose sizes the schema's limits bound.
    pub(crate) fn new(ty: &EventType, id: u16) -> Self {
        let first = ty.slices().first();
        let is_raw = ty.fixed_size() == COUNT_SIZE && first.is_some_and(|s| s.element_size == 1);
        Self {
            ty,
            fixed_size: ty.fixed_size() as u16,
            id,
            slices: if is_raw { RAW } else { ty.slices().len() as u8 },
            first_size: first.map_or(0, |slice| slice.element_size as u8),
            first_offset: first.map_or(0, |slice| slice.count_offset as u16),
        }
    }
}

/// The state of one declared event, which [`evtrace_log`](crate::evtrace_log) is given.
///
/// It starts as all zeros, which is an event that nobody wants.
///
/// # Invariants
///
/// - Only the registry writes a site, under its lock.
/// - What a field points to lasts for a grace period after it ceases to.
/// - `identity` is set before any other pointer, and does not change afterwards.
/// - At most one short cut is set, and only for an event with a short id whose one route has no
///   `after` and at most one channel. `direct` is only for events without slices.
#[repr(C)]
pub struct Site {
    /// Guards the calls of a declaration.
    pub(crate) key: StaticKey,
    /// Short cut: the one channel that gets every event.
    pub(crate) direct: Published<Buffers>,
    /// Short cut: the one route, which [is a question](Route::is_question).
    pub(crate) sole_route: Published<Route>,
    /// Short cut: the one channel that gets every event.
    pub(crate) direct_with_slices: Published<Buffers>,
    /// A list with one route for each mux that wants the event.
    pub(crate) routes: Published<Route>,
    pub(crate) identity: UnsafeCell<Identity>,
}

// SAFETY: By the type invariants `identity` is not written while anybody reads it, and an
// `EventType` is `Sync`. The other fields are `Sync`.
unsafe impl Sync for Site {}
// SAFETY: Likewise.
unsafe impl Send for Site {}

impl Site {
    /// Sends writers down the list of routes.
    pub(crate) fn clear_short_cuts(&self) {
        self.direct.store(core::ptr::null());
        self.sole_route.store(core::ptr::null());
        self.direct_with_slices.store(core::ptr::null());
    }

    /// Returns the site of an event that is not registered.
    pub(crate) const fn new() -> Self {
        Self {
            key: StaticKey::new(),
            direct: Published::null(),
            sole_route: Published::null(),
            direct_with_slices: Published::null(),
            routes: Published::null(),
            identity: UnsafeCell::new(Identity {
                ty: core::ptr::null(),
                fixed_size: 0,
                id: 0,
                slices: 0,
                first_size: 0,
                first_offset: 0,
            }),
        }
    }
}
