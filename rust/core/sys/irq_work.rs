// SPDX-License-Identifier: GPL-2.0

//! Work that any context can ask for, and that runs once interrupts are on.

use super::shim;
use kernel::{bindings, container_of, prelude::*, types::Opaque};

/// What an [`IrqWork`] does.
pub(crate) trait Handler: Send + Sync {
    /// Runs in a hard interrupt, also on `PREEMPT_RT`, so it may take only raw spinlocks.
    fn run(&self);
}

/// A `struct irq_work` and its handler.
#[pin_data(PinnedDrop)]
pub(crate) struct IrqWork<T: Handler> {
    #[pin]
    work: Opaque<bindings::irq_work>,
    #[pin]
    handler: T,
}

// SAFETY: The C side synchronises the work, and the handler is `Send` and `Sync`.
unsafe impl<T: Handler> Send for IrqWork<T> {}
// SAFETY: Likewise.
unsafe impl<T: Handler> Sync for IrqWork<T> {}

impl<T: Handler> IrqWork<T> {
    pub(crate) fn new(handler: impl PinInit<T>) -> impl PinInit<Self> {
        pin_init!(Self {
            // SAFETY: `work` is valid for writes, and is the field that `call` takes it for.
            work <- Opaque::ffi_init(|work| unsafe { shim::evtrace_shim_init_irq_work(work, Self::call) }),
            handler <- handler,
        })
    }

    /// # Safety
    ///
    /// `work` is the field of a live `Self`.
    unsafe extern "C" fn call(work: *mut bindings::irq_work) {
        // SAFETY: The caller vouches for `work`.
        unsafe { &*container_of!(Opaque::cast_from(work), Self, work) }
            .handler
            .run();
    }

    pub(crate) fn handler(&self) -> &T {
        &self.handler
    }

    /// Has the handler run soon, unless it is about to anyway. Any context may call this.
    #[inline]
    pub(crate) fn queue(&self) {
        // SAFETY: The work is initialised and pinned, and `drop` waits for it.
        unsafe { bindings::irq_work_queue(self.work.get()) };
    }

    /// Waits for the handler to have run. It may sleep.
    ///
    /// If several CPUs queue the work, two runs can overlap, and this may return when one has
    /// ended. The other is then a reader for `synchronize_rcu()`.
    pub(crate) fn sync(&self) {
        // SAFETY: The work is initialised.
        unsafe { bindings::irq_work_sync(self.work.get()) };
    }
}

#[pinned_drop]
impl<T: Handler> PinnedDrop for IrqWork<T> {
    fn drop(self: Pin<&mut Self>) {
        self.sync();
    }
}
