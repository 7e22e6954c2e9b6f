// SPDX-License-Identifier: GPL-2.0

//! One mux's answer for one type of event, in the form that the entry point follows.

use super::{c, ChannelSet, Mux, Subscription};
use crate::{channel::Buffers, event::Site, sys::word::Published, Cpu, Event};
use core::{any::TypeId, ptr};
use kernel::{prelude::*, sync::Arc};

/// Takes an event in [its parts](Event::parts), and the route that the callback is from.
type Callback<R> = unsafe fn(&Site, *const u8, *const *const u8, &Route) -> R;

/// An element of a site's list.
///
/// # Invariants
///
/// - The route starts a `Node<T::Rule>`, `mux` points to a `T`, and the callbacks are for that `T`.
///   If `asks_c`, that is [`c::Adapter`].
/// - `channels` points to an element for each bit of `set`, and `first` to that of the lowest.
/// - The mux and its channels outlive the route.
#[repr(C)]
pub(crate) struct Route {
    pub(crate) next: Published<Route>,
    ask: Option<Callback<ChannelSet>>,
    /// Whether `ask` is that of a mux in C, whose own `route` can then be the only indirect call.
    asks_c: bool,
    /// The channels that get the event, or that `ask` chooses among.
    set: u64,
    channels: *const Arc<Buffers>,
    /// The first of those channels, or null.
    first: *const Buffers,
    after: Option<Callback<()>>,
    mux: *const (),
}

// SAFETY: The pointers give shared access to a mux and to buffers, which are `Sync`.
unsafe impl Send for Route {}
// SAFETY: Likewise.
unsafe impl Sync for Route {}

#[repr(C)]
struct Node<R: ?Sized> {
    route: Route,
    rule: R,
}

impl Route {
    /// # Safety
    ///
    /// The route was made for a `T`, and the reference comes from [`OwnedRoute::as_ptr`].
    #[inline(always)]
    unsafe fn parts<T: Mux>(&self) -> (&T, &T::Rule) {
        let node = ptr::with_exposed_provenance::<Node<T::Rule>>(ptr::from_ref(self).addr());
        // SAFETY: By the type invariants.
        unsafe { (&*self.mux.cast(), &(*node).rule) }
    }

    /// # Safety
    ///
    /// As for [`Self::parts`], and the other arguments are the parts of a live event.
    #[inline(never)]
    unsafe fn call_route<T: Mux>(
        site: &Site,
        fixed: *const u8,
        slices: *const *const u8,
        this: &Self,
    ) -> ChannelSet {
        // SAFETY: The caller vouches for it, and an event lives only while preemption is off.
        unsafe {
            let (mux, rule) = this.parts::<T>();
            mux.route(
                &Cpu::assume_pinned(),
                &Event::new(site, fixed, slices),
                rule,
            )
        }
    }

    /// # Safety
    ///
    /// As for [`Self::call_route`].
    unsafe fn call_after<T: Mux>(
        site: &Site,
        fixed: *const u8,
        slices: *const *const u8,
        this: &Self,
    ) {
        // SAFETY: The caller vouches for it, and an event lives only while preemption is off.
        unsafe {
            let (mux, rule) = this.parts::<T>();
            mux.after(
                &Cpu::assume_pinned(),
                &Event::new(site, fixed, slices),
                rule,
            );
        }
    }

    #[inline(always)]
    fn call<R>(&self, callback: Callback<R>, event: &Event<'_>) -> R {
        let (site, fixed, slices) = event.parts();
        // SAFETY: By the type invariants the callbacks are for this route's mux.
        unsafe { callback(site, fixed, slices, self) }
    }

    /// The route after this one in its site's list.
    #[inline(always)]
    pub(crate) fn next<'a>(&'a self, _cpu: &'a Cpu) -> Option<&'a Self> {
        // SAFETY: A route lasts for a grace period after it is unlinked, which `_cpu` holds up.
        unsafe { self.next.load().as_ref() }
    }

    /// The bits of the channels that the mux chooses for `event`, given this route's `ask`.
    #[inline(always)]
    fn choose(&self, ask: Callback<ChannelSet>, event: &Event<'_>) -> u64 {
        let chosen = match self.asks_c {
            true => self.call(Self::call_route::<c::Adapter>, event),
            false => self.call(ask, event),
        };
        self.set & chosen.0
    }

    /// The channels that get `event`.
    #[inline(always)]
    pub(crate) fn decide(&self, event: &Event<'_>) -> Targets<'_> {
        match self.ask {
            None => self.candidates(),
            Some(ask) => Targets(self, self.choose(ask, event)),
        }
    }

    /// The channel that gets `event`.
    ///
    /// # Safety
    ///
    /// The route [is a question](Self::is_question).
    #[inline(always)]
    pub(crate) unsafe fn decide_one(&self, event: &Event<'_>) -> Option<&Buffers> {
        // SAFETY: The caller vouches that the route asks.
        if self.choose(unsafe { self.ask.unwrap_unchecked() }, event) == 0 {
            return None;
        }
        // SAFETY: By the type invariants a set that is not empty has a first channel.
        unsafe {
            core::hint::assert_unchecked(!self.first.is_null());
            Some(&*self.first)
        }
    }

    /// The channels that an event may go to.
    #[inline(always)]
    pub(crate) fn candidates(&self) -> Targets<'_> {
        Targets(self, self.set)
    }

    #[inline(always)]
    pub(crate) fn has_after(&self) -> bool {
        self.after.is_some()
    }

    #[inline(always)]
    pub(crate) fn after(&self, event: &Event<'_>) {
        if let Some(after) = self.after {
            self.call(after, event);
        }
    }

    /// Whether the route asks, has at most one channel, and does nothing else.
    pub(crate) fn is_question(&self) -> bool {
        self.ask.is_some() && self.after.is_none() && self.set.count_ones() <= 1
    }

    /// The channel that gets every event, if the route says no more than that.
    pub(crate) fn only_channel(&self) -> Option<&Buffers> {
        let plain = self.ask.is_none() && self.after.is_none() && self.set.is_power_of_two();
        self.candidates().next().filter(|_| plain)
    }
}

/// Some of a route's channels.
///
/// # Invariants
///
/// The bits are among those of the route's `set`.
pub(crate) struct Targets<'a>(&'a Route, u64);

impl<'a> Iterator for Targets<'a> {
    type Item = &'a Buffers;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a Buffers> {
        let index = core::num::NonZeroU64::new(self.1)?.trailing_zeros();
        self.1 &= self.1.wrapping_sub(1);
        // SAFETY: By the invariants of both types there is such a channel.
        Some(unsafe { &*self.0.channels.add(index as usize) })
    }
}

/// A route and its rule.
pub(crate) struct OwnedRoute(KBox<Node<dyn Send + Sync>>);

impl OwnedRoute {
    /// Returns the route for a subscription, if it needs one.
    ///
    /// # Safety
    ///
    /// `mux` and `channels`, of which there are at most 64, stay for as long as the route is used.
    pub(super) unsafe fn new<T: Mux>(
        mux: &T,
        channels: &[Arc<Buffers>],
        subscription: Subscription<T::Rule>,
    ) -> Result<Option<Self>> {
        let (ask, set, rule) = match subscription {
            Subscription::Never => return Ok(None),
            Subscription::Always(set) => (false, set, T::Rule::default()),
            Subscription::Ask(rule) => (true, ChannelSet::ALL, rule),
        };
        let set = set.0 & ChannelSet::only(channels.len()).0.wrapping_sub(1);
        let after = mux.needs_after(&rule);
        if !ask && !after && set == 0 {
            return Ok(None);
        }
        let is_c = TypeId::of::<T>() == TypeId::of::<c::Adapter>();
        // INVARIANT: The route goes into a node, and `set` was cut down to the channels.
        let route = Route {
            next: Published::null(),
            ask: ask.then_some(Route::call_route::<T>),
            asks_c: ask && is_c,
            set,
            channels: channels.as_ptr(),
            first: (channels.get(set.trailing_zeros() as usize))
                .map_or(ptr::null(), |first| &raw const **first),
            after: after.then_some(Route::call_after::<T>),
            mux: ptr::from_ref(mux).cast(),
        };
        Ok(Some(Self(KBox::new(Node { route, rule }, GFP_KERNEL)?)))
    }

    /// The pointer to put into a list.
    pub(crate) fn as_ptr(&self) -> *const Route {
        let node = ptr::from_ref::<Node<_>>(&self.0);
        // `Route::parts` gets from the route back to the whole node.
        let _ = node.expose_provenance();
        node.cast()
    }
}

impl core::ops::Deref for OwnedRoute {
    type Target = Route;

    fn deref(&self) -> &Route {
        &self.0.route
    }
}
