// SPDX-License-Identifier: GPL-2.0

//! Lets safe code declare and log the events of [`records`](super::records).

use super::records::Record;
use core::{fmt, marker::PhantomData, ptr};
use evtrace::{
    event::Site,
    format::{
        packet::Cause,
        schema::{Kind, Label, Schema},
    },
    probe::Audience,
    source::{self, Provider, Source},
    SharedWord,
};
use kernel::{
    error::to_result,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        new_mutex, Arc, Mutex,
    },
    types::NotThreadSafe,
};

/// Proof that a probe has disabled preemption.
pub(crate) struct Pinned(NotThreadSafe);

impl Pinned {
    /// # Safety
    ///
    /// Preemption stays disabled while the result exists, and a tracepoint could stand here.
    pub(super) unsafe fn new() -> Self {
        Self(NotThreadSafe)
    }

    /// Nanoseconds of the monotonic clock.
    #[inline]
    pub(crate) fn now(&self) -> u64 {
        // SAFETY: This may be called in any context.
        unsafe { kernel::bindings::ktime_get_mono_fast_ns() }
    }
}

/// What an [`Outlet`] shares with its [`Tap`].
struct State {
    site: SharedWord,
    /// 0, or the negative errno with which some of the event's probes failed to start.
    errno: Atomic<i32>,
}

/// Where the events of one type go.
///
/// # Invariants
///
/// `site` is 0, or the address of a site for `R` that lasts for a grace period after it is there.
pub(crate) struct Outlet<R>(Arc<State>, PhantomData<fn(R)>);

impl<R> Clone for Outlet<R> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<R: Record> Outlet<R> {
    pub(crate) fn new() -> Result<Self> {
        let state = State {
            site: SharedWord::default(),
            errno: Atomic::new(0),
        };
        Ok(Self(Arc::new(state, GFP_KERNEL)?, PhantomData))
    }

    /// The site, or null while the event is off.
    #[inline]
    pub(super) fn site(&self) -> *const Site {
        ptr::with_exposed_provenance(self.0.site.load() as usize)
    }

    /// Where C finds [`Self::site`], for as long as there is a clone.
    pub(super) fn as_ptr(&self) -> *const c_void {
        ptr::from_ref::<SharedWord>(&self.0.site).cast()
    }

    #[inline]
    pub(crate) fn log(&self, _pinned: &Pinned, record: &R) {
        // SAFETY: `_pinned` holds up the grace period of the type invariant. A record that has a
        // value has no slices.
        unsafe {
            if let Some(site) = self.site().as_ref() {
                evtrace::evtrace_log_pinned(site, ptr::from_ref(record).cast(), ptr::null());
            }
        }
    }

    /// Counts an event as lost.
    pub(crate) fn lose(&self, _pinned: &Pinned, cause: Cause) {
        // SAFETY: `_pinned` holds up the grace period of the type invariant.
        if let Some(site) = unsafe { self.site().as_ref() } {
            evtrace::count_lost_events(site, cause, 1);
        }
    }

    /// Records, while the event is being enabled, that some of its probes have failed to start.
    pub(crate) fn set_error(&self, error: Error) {
        self.0.errno.store(error.to_errno(), Relaxed);
    }

    /// Calls [`source::report_failure`] for the event, if it is enabled.
    pub(crate) fn report_failure(&self, reason: fmt::Arguments<'_>, error: Error) {
        source::report_failure(self.site(), reason, error);
    }
}

/// Makes an event's probes run for as long as it lasts.
pub(crate) type Running = KBox<dyn Send>;

/// Starts an event's probes. It may sleep, as may dropping the result.
type Start = KBox<dyn Fn() -> Result<Running> + Send + Sync>;

/// An event, and its probes while it is on.
struct Tap {
    state: Arc<State>,
    start: Start,
    running: Pin<KBox<Mutex<Option<Running>>>>,
}

impl Source for Tap {
    fn switch(&self, site: &Site, on: bool) -> Result {
        let mut result = Ok(());
        let running = on.then(|| {
            self.state.errno.store(0, Relaxed);
            // INVARIANT: The provider keeps the site until it is off and `quiesce` has returned.
            (self.state.site).store(ptr::from_ref(site).expose_provenance() as u64);
            (self.start)().inspect_err(|error| result = Err(*error))
        });
        let running = running.and_then(Result::ok);
        let is_on = running.is_some();
        let old = core::mem::replace(&mut *self.running.lock(), running);
        drop(old);
        if !is_on {
            self.state.site.store(0);
        }
        result
    }

    fn get_error(&self) -> Option<Error> {
        to_result(self.state.errno.load(Relaxed)).err()
    }

    fn quiesce() {
        evtrace::synchronize_rcu();
    }
}

/// Some events, which are withdrawn when it is dropped.
pub(crate) struct Events(Provider<Tap>);

impl Events {
    /// Creates an empty set, for all muxes unless there is an `audience`.
    pub(crate) fn new(audience: Option<Audience>) -> Self {
        Self(audience.map_or_else(Provider::new, Provider::private))
    }

    /// Declares the event of `outlet`, whose first field has `labels` if there are any.
    ///
    /// `start` is called whenever it is switched on, and the result dropped as it is switched off.
    pub(crate) fn declare<R: Record, T: Send + 'static>(
        &mut self,
        outlet: &Outlet<R>,
        dormant: bool,
        labels: &[Label<'_>],
        start: impl Fn() -> Result<T> + Send + Sync + 'static,
    ) -> Result {
        let mut fields = KVec::new();
        fields.extend_from_slice(R::FIELDS, GFP_KERNEL)?;
        if let Some(first) = fields.first_mut().filter(|_| !labels.is_empty()) {
            (first.ty.kind, first.labels) = (Kind::SignedEnum, labels);
        }
        let schema = Schema {
            name: R::NAME,
            fields: &fields,
            format: None,
        };
        let start = move || -> Result<Running> { Ok(KBox::new(start()?, GFP_KERNEL)?) };
        let tap = Tap {
            state: outlet.0.clone(),
            start: KBox::new(start, GFP_KERNEL)?,
            running: KBox::pin_init(new_mutex!(None), GFP_KERNEL)?,
        };
        self.0.declare(&schema, dormant, tap)
    }
}
