// SPDX-License-Identifier: GPL-2.0

//! Events that are described at run time, and that come from probes of some kind.

use crate::{
    event::Site,
    probe::Audience,
    registry::{self, Owner, Switch},
    EventType,
};
use core::fmt;
use evtrace_format::schema::Schema;
use kernel::prelude::*;

/// What makes the events of one type.
pub trait Source: Send + Sync + 'static {
    /// Starts or stops making events, as muxes come to want them or cease to.
    ///
    /// While on, the source passes `site` to [`evtrace_log`](crate::evtrace_log), and it may go on
    /// doing so until [`Self::quiesce`] returns. An error is passed on to the mux that wanted the
    /// event. Switching off cannot fail. This may sleep, but not declare events or register muxes.
    fn switch(&self, site: &Site, on: bool) -> Result;

    /// Returns the error that keeps some or all events from being logged while the source is on.
    ///
    /// Unlike an error of [`Self::switch`], it does not fail a subscription. Each mux that
    /// subscribes gets it as a [`Failure`].
    fn get_error(&self) -> Option<Error> {
        None
    }

    /// Waits until no source of this type that is off is still logging.
    fn quiesce();
}

/// Says that events to which a mux subscribes are missing, and cannot be counted.
pub struct Failure<'a> {
    /// The name of the event.
    pub event_name: &'a str,
    /// What has failed, as one line of text.
    pub reason: fmt::Arguments<'a>,
    /// The error of that operation.
    pub error: Error,
}

/// Passes a [`Failure`] to each mux that subscribes to the event at `site`.
///
/// `site` is only compared, so it may be null or dangling. This may sleep, and must not be called
/// from a method of [`Source`] or [`Mux`](crate::Mux).
pub fn report_failure(site: *const Site, reason: fmt::Arguments<'_>, error: Error) {
    registry::report_failure(site, reason, error);
}

struct Entry<S> {
    site: Site,
    source: S,
}

impl<S: Source> Switch for Entry<S> {
    fn site(&self) -> &Site {
        &self.site
    }

    fn switch(&self, on: bool) -> Result {
        self.source.switch(&self.site, on)
    }

    fn get_error(&self) -> Option<Error> {
        self.source.get_error()
    }
}

/// A set of events, which are switched off and withdrawn when it is dropped.
///
/// All of it needs a context that may sleep.
///
/// # Invariants
///
/// The entries, and nothing else, are registered under `owner`.
pub struct Provider<S: Source> {
    owner: Owner,
    audience: Option<Audience>,
    entries: KVVec<KBox<Entry<S>>>,
}

impl<S: Source> Provider<S> {
    /// Creates an empty set.
    pub fn new() -> Self {
        crate::version::require();
        Self {
            owner: Owner::unique(),
            audience: None,
            entries: KVVec::new(),
        }
    }

    /// Creates an empty set for the events of one [`Probe`](crate::probe::Probe).
    pub fn private(audience: Audience) -> Self {
        let mut provider = Self::new();
        provider.audience = Some(audience);
        provider
    }

    /// Declares an event and offers it to the muxes, so `source` may be switched on at once.
    ///
    /// A `dormant` event is offered only to muxes that [ask for those](crate::Mux::WANTS_DORMANT).
    pub fn declare(&mut self, schema: &Schema<'_>, dormant: bool, source: S) -> Result {
        let mut ty = EventType::new(schema, dormant)?;
        ty.audience = self.audience;
        let site = Site::new();
        self.entries
            .push(KBox::new(Entry { site, source }, GFP_KERNEL)?, GFP_KERNEL)?;
        let entry: &Entry<S> = &self.entries[self.entries.len() - 1];
        // SAFETY: The entry stays in its box until `drop` has withdrawn it.
        unsafe { registry::declare(self.owner, entry, ty) }.inspect_err(|_| {
            S::quiesce();
            self.entries.pop();
        })
    }

    /// The sources, in the order of their declaration.
    pub fn sources(&self) -> impl Iterator<Item = &S> {
        self.entries.iter().map(|entry| &entry.source)
    }
}

impl<S: Source> Default for Provider<S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S: Source> Drop for Provider<S> {
    fn drop(&mut self) {
        if !self.entries.is_empty() {
            registry::withdraw(self.owner, true);
            S::quiesce();
        }
    }
}
