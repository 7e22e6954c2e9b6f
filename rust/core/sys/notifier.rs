// SPDX-License-Identifier: GPL-2.0

//! Callbacks on the kernel's notifier chains for suspend and for timekeeping.

use super::shim;
use kernel::{bindings, error::to_result, prelude::*, types::Opaque};

/// Registers a block on a chain if its second argument is true, and otherwise unregisters it.
type Chain = unsafe extern "C" fn(*mut bindings::notifier_block, bool) -> c_int;

type Callback = KBox<dyn Fn(c_ulong) + Send + Sync>;

#[repr(C)]
struct Block {
    block: Opaque<bindings::notifier_block>,
    callback: Callback,
}

/// A registered callback. Dropping it waits for the calls in flight.
///
/// # Invariants
///
/// `block` is registered on `chain`.
pub(crate) struct Notifier {
    block: KBox<Block>,
    chain: Chain,
}

// SAFETY: Only the C side changes the block, under the chain's lock. The callback is `Send`.
unsafe impl Send for Notifier {}
// SAFETY: A shared reference gives access to nothing.
unsafe impl Sync for Notifier {}

impl Notifier {
    /// Calls `callback` with each `PM_*` step, in one task at a time, which may sleep.
    pub(crate) fn on_suspend(callback: impl Fn(c_ulong) + Send + Sync + 'static) -> Result<Self> {
        Self::register(
            shim::evtrace_shim_watch_suspends,
            KBox::new(callback, GFP_KERNEL)?,
        )
    }

    /// Calls `callback` at each update of the timekeeper, under its raw spinlock.
    pub(crate) fn on_timekeeping(
        callback: impl Fn(c_ulong) + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::register(
            shim::evtrace_shim_watch_timekeeping,
            KBox::new(callback, GFP_KERNEL)?,
        )
    }

    fn register(chain: Chain, callback: Callback) -> Result<Self> {
        let block = Opaque::new(bindings::notifier_block {
            notifier_call: Some(Self::call),
            ..pin_init::zeroed()
        });
        let block = KBox::new(Block { block, callback }, GFP_KERNEL)?;
        // SAFETY: The block stays in its box until `drop` has unregistered it.
        to_result(unsafe { chain(block.block.get(), true) })?;
        // INVARIANT: The registration succeeded.
        Ok(Self { block, chain })
    }

    /// # Safety
    ///
    /// `block` is the first field of a live [`Block`].
    unsafe extern "C" fn call(
        block: *mut bindings::notifier_block,
        action: c_ulong,
        _data: *mut c_void,
    ) -> c_int {
        // SAFETY: `Block` is `repr(C)`, so it starts at `block`, and its callback never changes.
        unsafe { ((*block.cast::<Block>()).callback)(action) };
        bindings::NOTIFY_OK as c_int
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        // SAFETY: By the type invariant the block is registered on this chain.
        unsafe { (self.chain)(self.block.block.get(), false) };
    }
}
