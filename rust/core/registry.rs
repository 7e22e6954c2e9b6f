// SPDX-License-Identifier: GPL-2.0

//! Which events and muxes there are, and who wants what.
//!
//! Each change first does all that can fail, and then links routes, which cannot. What it unlinks
//! is freed after a grace period.

mod declared;

use crate::{
    event::Site,
    metadata,
    mux::{OwnedRoute, Subscriber},
    sys::cpu::{cond_resched, synchronize_rcu},
    text::Show,
    EventType,
};
use core::{fmt, ptr};
use declared::{Declared, MuxId};
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
};

/// The most muxes that can be registered at once.
const MAX_MUXES: usize = 256;

/// An event as the registry sees it.
pub(crate) trait Switch: Sync {
    fn site(&self) -> &Site;

    /// Starts or stops the calls of the entry point. Only starting can fail.
    fn switch(&self, on: bool) -> Result;

    /// See [`Source::get_error`](crate::source::Source::get_error).
    fn get_error(&self) -> Option<Error> {
        None
    }
}

/// Who has declared an event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Owner(usize);

impl Owner {
    /// The owner that is known by the address of `object`.
    pub(crate) fn of<T>(object: &T) -> Self {
        Self(ptr::from_ref(object).addr())
    }

    /// A new owner. Its number is too small for an address in the kernel.
    pub(crate) fn unique() -> Self {
        static NEXT: Atomic<usize> = Atomic::new(1);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

#[derive(Default)]
struct Registry {
    events: KVVec<Declared>,
    muxes: KVec<Arc<dyn Subscriber>>,
}

kernel::sync::global_lock! {
    // SAFETY: `Support::new` initialises it before anything else runs.
    unsafe(uninit) static REGISTRY: Mutex<Registry> =
        Registry { events: KVVec::new(), muxes: KVec::new() };
}

/// Keeps the registry's own memory.
pub(crate) struct Support(());

impl Support {
    /// # Safety
    ///
    /// This is called once, before anything else in this module.
    pub(crate) unsafe fn new() -> Self {
        // SAFETY: The caller vouches that this is the first use.
        unsafe { REGISTRY.init() };
        Self(())
    }
}

impl Drop for Support {
    fn drop(&mut self) {
        *REGISTRY.lock() = Registry::default();
    }
}

/// Adds an event, and offers it to every mux.
///
/// # Safety
///
/// `event` lasts until [`withdraw`] of `owner` has returned, is not declared already, and logs
/// what `ty` describes.
pub(crate) unsafe fn declare(
    owner: Owner,
    event: &(dyn Switch + 'static),
    ty: EventType,
) -> Result {
    crate::running::require()?;
    let registry = &mut *REGISTRY.lock();
    // SAFETY: The caller vouches for `event`.
    let mut declared = unsafe { Declared::new(owner, event, ty) }?;
    registry.events.reserve(1, GFP_KERNEL)?;
    let mut routes = KVec::new();
    for mux in &registry.muxes {
        if let Some(route) = mux.subscribe(declared.ty())? {
            routes.push((&**mux, route), GFP_KERNEL)?;
        }
    }
    if !routes.is_empty() {
        declared.prepare(routes.len()).inspect_err(|error| {
            for (mux, _) in &routes {
                declared.report_failure(*mux, format_args!("cannot enable the event"), *error);
            }
        })?;
    }
    for (mux, route) in routes {
        // A persistent channel that is too small must not keep a driver from loading.
        if let Err(error) = declared.introduce(&route) {
            pr_err!("a mux will not get {}: {error:?}\n", declared.ty().name());
            let reason = format_args!("cannot add the event to the channel's metadata");
            declared.report_failure(mux, reason, error);
        } else {
            declared.link(MuxId::of(mux), Some(route));
            declared.report_source_error(mux);
        }
    }
    declared.settle();
    registry
        .events
        .push_within_capacity(declared)
        .map_err(|_| ENOMEM)
}

/// Removes the events of `owner`, and waits for those that are being logged.
///
/// They are switched off if `switch_off`, which a module that is going has no use for.
pub(crate) fn withdraw(owner: Owner, switch_off: bool) {
    if crate::running::require().is_err() {
        return;
    }
    let mut registry = REGISTRY.lock();
    for event in registry
        .events
        .iter_mut()
        .filter(|event| event.owner() == owner)
    {
        event.unlink_all(switch_off);
    }
    synchronize_rcu();
    registry.events.retain(|event| event.owner() != owner);
}

/// See [`crate::source::report_failure`].
pub(crate) fn report_failure(site: *const Site, reason: fmt::Arguments<'_>, error: Error) {
    let registry = REGISTRY.lock();
    let Some(event) = registry.events.iter().find(|e| ptr::eq(e.site(), site)) else {
        return;
    };
    for mux in registry.muxes.iter().filter(|mux| event.has_route(&***mux)) {
        event.report_failure(&**mux, reason, error);
    }
}

/// Adds a mux, and offers it every event.
pub(crate) fn register(mux: Arc<dyn Subscriber>) -> Result {
    crate::running::require()?;
    let mut registry = REGISTRY.lock();
    if registry.muxes.len() == MAX_MUXES {
        pr_err!("at most {MAX_MUXES} muxes can be registered\n");
        return Err(ENOSPC);
    }
    registry.muxes.reserve(1, GFP_KERNEL)?;
    registry.subscribe(&*mux)?;
    registry.muxes.push_within_capacity(mux).map_err(|_| ENOMEM)
}

/// Offers a registered mux every event again.
pub(crate) fn resubscribe(mux: &dyn Subscriber) -> Result {
    REGISTRY.lock().subscribe(mux)
}

/// Removes a mux, and waits for the calls of it.
pub(crate) fn unregister(mux: &dyn Subscriber) {
    let mut registry = REGISTRY.lock();
    registry.relink(MuxId::of(mux), || None);
    registry
        .muxes
        .retain(|other| MuxId::of(&**other) != MuxId::of(mux));
}

impl Registry {
    /// Replaces all routes of `mux` by those that it wants now, or none of them.
    fn subscribe(&mut self, mux: &dyn Subscriber) -> Result {
        let mut routes = KVVec::with_capacity(self.events.len(), GFP_KERNEL)?;
        let prepared = self.events.iter_mut().try_for_each(|event| {
            let route = mux.subscribe(event.ty())?;
            if let Some(route) = &route {
                event.prepare(1)?;
                event.introduce(route)?;
            }
            cond_resched();
            Ok(routes.push(route, GFP_KERNEL)?)
        });
        match prepared {
            Ok(()) => {
                let mut routes = routes.into_iter();
                self.relink(MuxId::of(mux), || routes.next().flatten());
                // Only now can the mux record an event that it logs for a failure.
                for event in self.events.iter().filter(|event| event.has_route(mux)) {
                    event.report_source_error(mux);
                }
            }
            Err(_) => self.events.iter_mut().for_each(Declared::settle),
        }
        prepared
    }

    /// Gives each event in turn the route that `next` returns, for which it is prepared.
    fn relink(&mut self, mux: MuxId, mut next: impl FnMut() -> Option<OwnedRoute>) {
        let mut replaced = false;
        for event in &mut self.events {
            replaced |= event.link(mux, next());
        }
        if replaced {
            synchronize_rcu();
        }
        for event in &mut self.events {
            event.settle();
            cond_resched();
        }
    }
}

/// The file `events`: a class for each event on offer, with id 0 if it has none yet.
pub(crate) struct Catalogue;

impl Show for Catalogue {
    fn show(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        let registry = REGISTRY.lock();
        let mut public = registry.events.iter().filter(|e| e.ty().audience.is_none());
        public.try_for_each(|event| {
            let class = event.ty().class();
            class.write(out, metadata::find_id(class))
        })
    }
}
