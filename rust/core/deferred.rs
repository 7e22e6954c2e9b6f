// SPDX-License-Identifier: GPL-2.0

//! Work that any context can ask for, and that may sleep.

use crate::sys::{
    irq_work::{self, IrqWork},
    word::{full_fence, Word},
    work::{wrap_fn_mut, Work},
};
use core::sync::atomic::Ordering::Relaxed;
use evtrace_ring::Word as _;
use kernel::{prelude::*, sync::Arc};

/// A function that runs in a kernel thread soon after it is asked for.
///
/// The function may sleep, lock, allocate, and snapshot or clear channels. It never runs twice at
/// once, so it can own its state.
///
/// Dropping this needs a context that may sleep, and waits until the function has run for every
/// request. So it must not be dropped by the function, or under a lock that the function takes.
/// A mux is dropped under no lock. A [rule](crate::Mux::Rule) is dropped under the lock of all
/// [`Registration`](crate::Registration)s.
///
/// # Examples
///
/// ```ignore
/// let flight = channel.clone();
/// let rearm = Deferred::new(move || {
///     let _ = flight.clear(None);
///     flight.start();
/// })?;
///
/// // In `route` or `after`:
/// channel.stop();
/// rearm.schedule();
/// ```
pub struct Deferred {
    /// Set from a request until the function is about to start.
    ///
    /// The interrupt makes events of its own. If a mux could raise it again for each of them, the
    /// CPU would do nothing else.
    requested: Arc<Word>,
    /// Queueing work takes locks of the scheduler's, which the caller may hold.
    interrupt: Pin<KBox<IrqWork<Work>>>,
}

impl irq_work::Handler for Work {
    fn run(&self) {
        self.queue();
    }
}

impl Deferred {
    /// Wraps `function`. It may sleep.
    pub fn new(function: impl FnMut() + Send + 'static) -> Result<Self> {
        Self::boxed(KBox::new(wrap_fn_mut(function), GFP_KERNEL)?)
    }

    fn boxed(mut function: KBox<dyn FnMut() + Send>) -> Result<Self> {
        let requested = Arc::new(Word::default(), GFP_KERNEL)?;
        let flag = requested.clone();
        let run = move || {
            flag.store(0, Relaxed);
            // Pairs with the fence in `schedule`: either that sees the flag clear, or the function
            // sees what came before the request.
            full_fence();
            function();
        };
        let work = Work::new(KBox::new(run, GFP_KERNEL)?);
        Ok(Self {
            requested,
            interrupt: KBox::pin_init(IrqWork::new(work), GFP_KERNEL)?,
        })
    }

    /// Has the function start after this call, and see all that was written before it.
    ///
    /// Any context may call this, an NMI included. Requests that come before the function has
    /// started share one run.
    pub fn schedule(&self) {
        // Pairs with the fence in `boxed`.
        full_fence();
        if self.requested.load(Relaxed) == 0 && self.requested.exchange(0, 1) {
            self.interrupt.queue();
        }
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        // Once no interrupt can queue the work, dropping that waits for the function.
        self.interrupt.sync();
        crate::synchronize_rcu();
    }
}
