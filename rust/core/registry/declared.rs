// SPDX-License-Identifier: GPL-2.0

//! One declared event: its id, its switch, and the list of routes that its site shows.

use super::{Owner, Switch};
use crate::{
    event::{Identity, Site},
    metadata,
    mux::{OwnedRoute, Route, Subscriber},
    source::Failure,
    sys::word::Published,
    EventType,
};
use core::{fmt, ptr};
use evtrace_format::record::LONG_ID;
use kernel::{prelude::*, sync::Arc};

/// A registered mux, known by its address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct MuxId(usize);

impl MuxId {
    pub(super) fn of(mux: &dyn Subscriber) -> Self {
        Self(ptr::from_ref(mux).addr())
    }
}

/// An event in the registry.
///
/// # Invariants
///
/// - `event` is valid.
/// - The site's list is `routes`, in order, unless [`Self::unlink_all`] was called.
/// - If `id` is not zero, the site has its identity.
pub(super) struct Declared {
    owner: Owner,
    event: *const dyn Switch,
    ty: Arc<EventType>,
    id: u16,
    on: bool,
    routes: KVec<(MuxId, OwnedRoute)>,
    /// A route that is unlinked, but that writers may still follow.
    retired: Option<OwnedRoute>,
}

// SAFETY: `event` gives shared access to something that is `Sync`.
unsafe impl Send for Declared {}

impl Declared {
    /// # Safety
    ///
    /// `event` outlives the result, which is the only one for its site, and logs what `ty` says.
    pub(super) unsafe fn new(
        owner: Owner,
        event: &(dyn Switch + 'static),
        ty: EventType,
    ) -> Result<Self> {
        // INVARIANT: The caller vouches for `event`, whose site is new.
        Ok(Self {
            owner,
            event,
            ty: Arc::new(ty, GFP_KERNEL)?,
            id: 0,
            on: false,
            routes: KVec::new(),
            retired: None,
        })
    }

    pub(super) fn owner(&self) -> Owner {
        self.owner
    }

    pub(super) fn ty(&self) -> &EventType {
        &self.ty
    }

    fn event(&self) -> &dyn Switch {
        // SAFETY: By the type invariants.
        unsafe { &*self.event }
    }

    pub(super) fn site(&self) -> &Site {
        self.event().site()
    }

    pub(super) fn has_route(&self, mux: &dyn Subscriber) -> bool {
        self.routes.iter().any(|(id, _)| *id == MuxId::of(mux))
    }

    pub(super) fn report_failure(
        &self,
        mux: &dyn Subscriber,
        reason: fmt::Arguments<'_>,
        error: Error,
    ) {
        mux.handle_failure(&Failure {
            event_name: self.ty.name(),
            reason,
            error,
        });
    }

    /// Tells `mux` if the event's source, which is on, has an error.
    pub(super) fn report_source_error(&self, mux: &dyn Subscriber) {
        if let Some(error) = self.event().get_error() {
            self.report_failure(mux, format_args!("cannot register a probe"), error);
        }
    }

    /// Does all that can fail in adding `count` routes. [`Self::settle`] undoes it if none is.
    pub(super) fn prepare(&mut self, count: usize) -> Result {
        self.routes.reserve(count, GFP_KERNEL)?;
        if self.id == 0 {
            let id = metadata::assign_id(self.ty.class())?;
            // SAFETY: Writers read the identity only after they see a route, and there has been
            // none. Switching the key interrupts every CPU, which orders their loads.
            unsafe { *self.site().identity.get() = Identity::new(&self.ty, id) };
            // INVARIANT: The identity is set.
            self.id = id;
        }
        if !self.on {
            self.event().switch(true)?;
            self.on = true;
        }
        Ok(())
    }

    /// Describes the event to the channels that `route` may send it to, after [`Self::prepare`].
    pub(super) fn introduce(&self, route: &Route) -> Result {
        (route.candidates()).try_for_each(|channel| channel.describe_event(self.id, &self.ty))
    }

    /// The pointer that leads to the route at `index`.
    fn link_to(&self, index: usize) -> &Published<Route> {
        match index.checked_sub(1) {
            Some(before) => &self.routes[before].1.next,
            None => &self.site().routes,
        }
    }

    /// Sets or removes the route of `mux`, such that each event follows the old one or the new.
    ///
    /// A route needs [`Self::prepare`] first. Returns whether there was an old one, in which case
    /// a grace period and [`Self::settle`] must come before the next call.
    pub(super) fn link(&mut self, mux: MuxId, route: Option<OwnedRoute>) -> bool {
        let old = self.routes.iter().position(|(other, _)| *other == mux);
        if old.is_none() && route.is_none() {
            return false;
        }
        self.site().clear_short_cuts();
        let index = old.unwrap_or(self.routes.len());
        self.retired = old
            .and_then(|index| self.routes.remove(index).ok())
            .map(|(_, old)| old);
        let pointer_at = |routes: &[(MuxId, OwnedRoute)]| {
            routes
                .get(index)
                .map_or(ptr::null(), |(_, route)| route.as_ptr())
        };
        if let Some(route) = route {
            route.next.store(pointer_at(&self.routes));
            // `prepare` has made room.
            let _ = self.routes.insert_within_capacity(index, (mux, route));
        }
        // INVARIANT: This makes the list the same as `routes` again.
        self.link_to(index).store(pointer_at(&self.routes));
        self.set_short_cut();
        old.is_some()
    }

    fn set_short_cut(&self) {
        let ([(_, route)], ..LONG_ID) = (&*self.routes, self.id) else {
            return;
        };
        let site = self.site();
        match (route.only_channel(), self.ty.has_slices()) {
            (Some(channel), false) => site.direct.store(channel),
            (Some(channel), true) => site.direct_with_slices.store(channel),
            (None, _) if route.is_question() => site.sole_route.store(route.as_ptr()),
            (None, _) => {}
        }
    }

    /// Frees the retired route, and switches the event off if nobody wants it.
    pub(super) fn settle(&mut self) {
        self.retired = None;
        if self.routes.is_empty() {
            self.switch_off();
        }
    }

    fn switch_off(&mut self) {
        if core::mem::take(&mut self.on) {
            let _ = self.event().switch(false);
        }
    }

    /// Hides all routes from writers. After a grace period, the event can be dropped.
    pub(super) fn unlink_all(&mut self, switch_off: bool) {
        self.site().clear_short_cuts();
        self.site().routes.store(ptr::null());
        if switch_off {
            self.switch_off();
        }
    }
}
