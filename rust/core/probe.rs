// SPDX-License-Identifier: GPL-2.0

//! Events that a source makes to one mux's order: calls of chosen functions, and stacks.
//!
//! A mux creates a [`Probe`], and claims its events in [`Mux::owns`](crate::Mux::owns). No other mux
//! is offered them, so two muxes can trace different functions. The core only brings the two sides
//! together; `evtrace_sources` is the [`Maker`].

use crate::{
    registry::Owner,
    sys::{modules::Reference, word::Published},
    Cpu, Event, EventType,
};
use core::ptr;
use kernel::{prelude::*, sync::rcu};

/// Some of the kernel's functions.
#[derive(Clone, Copy)]
pub struct Functions<'a> {
    /// Globs with commas between them. Those that start with `!` exclude, and if all do, every
    /// other function is included.
    pub globs: &'a str,
    /// Whether a glob may include nothing yet. Otherwise that fails with `ENXIO`.
    pub allow_unknown: bool,
    /// A process whose own calls are left out.
    pub ignored: Option<u32>,
}

/// What a [`Probe`] is to make.
#[derive(Clone, Copy)]
pub enum Order<'a> {
    /// `ftrace:function`, for each call.
    Calls(Functions<'a>),
    /// `ftrace:funcgraph_entry` and `ftrace:funcgraph_exit`, for each call and its return.
    Graph(Functions<'a>),
    /// `ftrace:kernel_stack`, for each [`Probe::fire`].
    Stacks,
}

/// Tells the events of one [`Probe`] from all others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Audience(Owner);

/// A maker's side of a [`Probe`]. Dropping it withdraws the events.
pub trait Made: Send + Sync {
    /// See [`Probe::fire`].
    fn fire(&self, _cpu: &Cpu, _event: &Event<'_>) {}
}

/// Carries out orders.
pub struct Maker {
    /// The module that has `make`. Each probe keeps it from unloading.
    pub module: &'static ThisModule,
    /// Declares the events through [`Provider::private`](crate::source::Provider::private).
    pub make: fn(Order<'_>, Audience) -> Result<KBox<dyn Made>>,
}

static MAKER: Published<Maker> = Published::null();

/// Makes a [`Maker`] the one that gets orders, for as long as it lasts.
pub struct Offer(());

impl Offer {
    /// Publishes `maker`.
    ///
    /// # Safety
    ///
    /// There is no other offer. The init of the maker's module does not fail after this call, and
    /// its exit drops the result.
    pub unsafe fn new(maker: &'static Maker) -> Self {
        MAKER.store(maker);
        Self(())
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        MAKER.store(ptr::null());
        crate::synchronize_rcu();
    }
}

/// The maker that is on offer, and a reference that keeps it.
fn maker() -> Option<(&'static Maker, Reference)> {
    let _guard = rcu::read_lock();
    // SAFETY: A maker lasts for a grace period after its offer, and then as long as its module.
    let maker = unsafe { MAKER.load().as_ref() }?;
    Some((maker, Reference::new(maker.module)?))
}

/// Events that are made for one mux. They are on while the mux subscribes to them.
///
/// Creating and dropping it declare and withdraw events, so both need a context that may sleep, and
/// neither may happen in [`Mux::subscribe`](crate::Mux::subscribe) or with a rule.
pub struct Probe {
    made: KBox<dyn Made>,
    audience: Audience,
    _module: Reference,
}

impl Probe {
    /// Places an order. It fails with `ENODEV` unless `evtrace_sources` is loaded, and with
    /// `EOPNOTSUPP` if the kernel is not configured for it.
    pub fn new(order: Order<'_>) -> Result<Self> {
        let (maker, module) = maker().ok_or(ENODEV)?;
        let audience = Audience(Owner::unique());
        Ok(Self {
            made: (maker.make)(order, audience)?,
            audience,
            _module: module,
        })
    }

    /// Whether `ty` is one of the probe's events.
    pub fn has(&self, ty: &EventType) -> bool {
        ty.audience == Some(self.audience)
    }

    /// Logs the stack that led to `event`, if the probe is for [`Order::Stacks`].
    ///
    /// This is for [`Mux::after`](crate::Mux::after), and keeps to its rules.
    #[inline]
    pub fn fire(&self, cpu: &Cpu, event: &Event<'_>) {
        self.made.fire(cpu, event);
    }
}

/// The core's own module, whose functions a stack has no use for. It is null if built in.
#[inline(never)] // Inlined, it would name the caller's module.
pub fn core_module() -> &'static ThisModule {
    crate::this_module!()
}
