// SPDX-License-Identifier: GPL-2.0

//! Multiplexers, which decide what becomes of each event.

mod c;
mod route;

pub(crate) use route::{OwnedRoute, Route};

use crate::{channel::Buffers, registry, source::Failure, Channel, Cpu, Event, EventType};
use core::ops::{BitOr, BitOrAssign, Deref};
use kernel::{prelude::*, sync::Arc};

/// Some of a mux's channels, by their index in its [`Registration`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct ChannelSet(pub u64);

impl ChannelSet {
    /// The most channels that a mux can have.
    pub const CAPACITY: usize = 64;

    /// No channel.
    pub const NONE: Self = Self(0);

    /// All of the mux's channels.
    pub const ALL: Self = Self(u64::MAX);

    /// The channel with this index. An index that the mux does not have means none.
    #[inline]
    pub const fn only(index: usize) -> Self {
        Self(if index < Self::CAPACITY {
            1 << index
        } else {
            0
        })
    }
}

impl BitOr for ChannelSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for ChannelSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// What a mux wants of one type of event.
pub enum Subscription<R> {
    /// Nothing. If no other mux wants the event, it is switched off.
    Never,
    /// Every one goes to these channels, without a call of [`Mux::route`].
    Always(ChannelSet),
    /// [`Mux::route`] decides each time, and is given this rule.
    Ask(R),
}

/// A policy for events.
///
/// [`route`](Self::route) and [`after`](Self::after) run wherever an event is logged, which may be
/// an NMI or the scheduler, with preemption off. An interrupt may enter them again. **They must not
/// sleep, lock, allocate or panic**, and the compiler cannot check that. They may log; events that
/// nest more than four deep are counted as lost in all of the mux's channels.
///
/// # Examples
///
/// ```ignore
/// struct Errors;
///
/// #[vtable]
/// impl Mux for Errors {
///     type Rule = Option<Field>;
///
///     fn subscribe(&self, ty: &EventType) -> Result<Subscription<Option<Field>>> {
///         Ok(Subscription::Ask(ty.field("status")))
///     }
///
///     fn route(&self, _cpu: &Cpu, event: &Event<'_>, status: &Option<Field>) -> ChannelSet {
///         match status.and_then(|field| event.integer(field)) {
///             Some(..0) => ChannelSet::ALL,
///             _ => ChannelSet::NONE,
///         }
///     }
/// }
/// ```
#[vtable]
pub trait Mux: Send + Sync + Sized + 'static {
    /// What the mux keeps for each type of event, such as the fields that it looks at.
    ///
    /// It is dropped in a context that may sleep, under the same lock as [`Self::subscribe`].
    type Rule: Default + Send + Sync + 'static;

    /// Whether to be offered dormant events too, such as all of the kernel's tracepoints.
    const WANTS_DORMANT: bool = false;

    /// Says whether `ty` is an event of one of the mux's own [`Probe`](crate::probe::Probe)s.
    ///
    /// The events of probes are offered only to a mux that says so.
    fn owns(&self, _ty: &EventType) -> bool {
        false
    }

    /// Says what the mux wants of a type of event. By default it is asked about every event.
    ///
    /// This is called for each type when the mux registers or resubscribes, and for each type that
    /// is declared later. An error fails whichever of these it is. It may sleep, but not declare
    /// events or use a [`Registration`].
    fn subscribe(&self, _ty: &EventType) -> Result<Subscription<Self::Rule>> {
        Ok(Subscription::Ask(Self::Rule::default()))
    }

    /// Learns that events to which the mux subscribes are missing, as a probe has failed.
    ///
    /// A lasting failure is repeated at each [`resubscribe`](Registration::resubscribe). This has
    /// the context of [`Self::subscribe`], and may log.
    fn handle_failure(&self, _failure: &Failure<'_>) {}

    /// Returns the channels that get `event`.
    fn route(&self, cpu: &Cpu, event: &Event<'_>, rule: &Self::Rule) -> ChannelSet;

    /// Runs once `event` is in the channels of all muxes, whatever [`Self::route`] said.
    ///
    /// The rule of a [`Subscription::Always`] is the default one. During a
    /// [`resubscribe`](Registration::resubscribe), this may get the new rule for an event that
    /// went by the old.
    fn after(&self, _cpu: &Cpu, _event: &Event<'_>, _rule: &Self::Rule) {}

    /// Says whether the events with this rule need [`Self::after`], which saves the others a call.
    fn needs_after(&self, _rule: &Self::Rule) -> bool {
        Self::HAS_AFTER
    }
}

/// A mux and its channels.
///
/// # Invariants
///
/// `buffers` has those of each of `channels`, of which there are at most 64.
#[pin_data]
struct Registered<T> {
    #[pin]
    mux: T,
    buffers: KVec<Arc<Buffers>>,
    channels: KVec<Channel>,
}

/// A mux as the registry sees it.
pub(crate) trait Subscriber: Send + Sync {
    /// Returns the route that the mux wants for `ty`, which is valid for as long as the mux.
    fn subscribe(&self, ty: &EventType) -> Result<Option<OwnedRoute>>;

    fn handle_failure(&self, failure: &Failure<'_>);
}

impl<T: Mux> Subscriber for Registered<T> {
    fn subscribe(&self, ty: &EventType) -> Result<Option<OwnedRoute>> {
        let is_for_another = ty.audience.is_some() && !self.mux.owns(ty);
        if is_for_another || (ty.is_dormant() && !T::WANTS_DORMANT) {
            return Ok(None);
        }
        let subscription = self.mux.subscribe(ty)?;
        // SAFETY: The registry keeps a subscriber until no writer follows its routes, and
        // registration has checked the number of channels.
        unsafe { OwnedRoute::new(&self.mux, &self.buffers, subscription) }
    }

    fn handle_failure(&self, failure: &Failure<'_>) {
        self.mux.handle_failure(failure);
    }
}

/// A registered mux. Dropping it waits for the calls in flight.
///
/// All of it needs a context that may sleep.
pub struct Registration<T: Mux>(Arc<Registered<T>>);

impl<T: Mux> Registration<T> {
    /// Registers `mux`, whose [`ChannelSet`]s index `channels`.
    pub fn new<E>(mux: impl PinInit<T, E>, channels: &[Channel]) -> Result<Self>
    where
        Error: From<E>,
    {
        crate::version::require();
        if channels.len() > ChannelSet::CAPACITY {
            return Err(too_many_channels());
        }
        let (mut buffers, mut handles) = (KVec::new(), KVec::new());
        for channel in channels {
            buffers.push(channel.buffers().clone(), GFP_KERNEL)?;
            handles.push(channel.clone(), GFP_KERNEL)?;
        }
        // INVARIANT: Checked and filled above.
        let registered = try_pin_init!(Registered {
            mux <- mux,
            buffers,
            channels: handles,
        }? Error);
        let registered = Arc::pin_init::<Error>(registered, GFP_KERNEL)?;
        registry::register(registered.clone())?;
        Ok(Self(registered))
    }

    /// Calls [`Mux::subscribe`] again for every type of event.
    ///
    /// Each event goes by either the old answer or the new one, and once this returns, by the new.
    /// After an error all the old answers hold.
    pub fn resubscribe(&self) -> Result {
        registry::resubscribe(&*self.0)
    }

    /// The mux's channels.
    pub fn channels(&self) -> &[Channel] {
        &self.0.channels
    }
}

fn too_many_channels() -> Error {
    pr_err!("a mux can have at most {} channels\n", ChannelSet::CAPACITY);
    E2BIG
}

impl<T: Mux> Deref for Registration<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.mux
    }
}

impl<T: Mux> Drop for Registration<T> {
    fn drop(&mut self) {
        registry::unregister(&*self.0);
    }
}
