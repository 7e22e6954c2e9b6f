// SPDX-License-Identifier: GPL-2.0

//! Modules with tracepoints, as they come and go.

use super::call::{to_str, Call};
use kernel::{
    bindings, container_of,
    error::to_result,
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
    types::Opaque,
};

unsafe extern "C" {
    fn evtrace_sources_module_call(module: *mut c_void, index: usize) -> *mut c_void;
    fn evtrace_sources_module_constant(
        module: *mut c_void,
        index: usize,
        value: &mut c_ulong,
    ) -> *const c_char;
}

/// A module that has tracepoints.
///
/// # Invariants
///
/// `raw` is valid, and so is the module's init memory if `is_loading`.
pub(crate) struct Module {
    raw: *mut bindings::module,
    is_loading: bool,
}

impl Module {
    /// What tells the module from the others that are loaded.
    pub(crate) fn id(&self) -> usize {
        self.raw.addr()
    }

    pub(crate) fn name(&self) -> &CStr {
        // SAFETY: The name is a C string that does not change.
        unsafe { CStr::from_char_ptr((&raw const (*self.raw).name).cast()) }
    }

    /// Calls `visit` for each of the module's events, until it fails.
    pub(crate) fn for_each_call(&self, mut visit: impl FnMut(&Call) -> Result) -> Result {
        // SAFETY: By the type invariants.
        let calls = (0..).map(|i| unsafe { evtrace_sources_module_call(self.raw.cast(), i) });
        let mut calls = calls.take_while(|call| !call.is_null());
        // SAFETY: A module's events are part of it.
        calls.try_for_each(|call| visit(&unsafe { Call::new(call) }))
    }

    /// The value of a name in the module's print formats, which the kernel may not have put in yet.
    pub(crate) fn constant(&self, wanted: &str) -> Option<u64> {
        let mut value = 0;
        for index in (0..).take_while(|_| self.is_loading) {
            // SAFETY: By the type invariants the init memory exists.
            let name =
                unsafe { evtrace_sources_module_constant(self.raw.cast(), index, &mut value) };
            if name.is_null() {
                break;
            }
            // SAFETY: The name is a string literal of the module's.
            if unsafe { to_str(name) } == wanted {
                return Some(value as u64);
            }
        }
        None
    }
}

/// What to do as modules come and go. Both methods may sleep.
pub(crate) trait Watcher: Send + Sync {
    /// Runs before a module's init, or at once for a module that is loaded already.
    fn coming(&self, module: &Module);

    /// Runs after a module's exit, or when the notifier is dropped. All probes must go now.
    fn going(&self, module: &Module);
}

/// A notifier for modules with tracepoints.
///
/// # Invariants
///
/// The block is registered.
pub(crate) struct Notifier<T>(KBox<Inner<T>>);

struct Inner<T> {
    block: Opaque<bindings::notifier_block>,
    /// Whether the modules that were loaded before have all been announced.
    caught_up: Atomic<bool>,
    watcher: T,
}

// SAFETY: Only the C side uses the block, under its own lock.
unsafe impl<T: Watcher> Send for Notifier<T> {}
// SAFETY: Likewise.
unsafe impl<T: Watcher> Sync for Notifier<T> {}

impl<T: Watcher> Notifier<T> {
    pub(crate) fn new(watcher: T) -> Result<Self> {
        let block = Opaque::new(bindings::notifier_block {
            notifier_call: Some(Self::call),
            ..pin_init::zeroed()
        });
        let caught_up = Atomic::new(false);
        let inner = KBox::new(
            Inner {
                block,
                caught_up,
                watcher,
            },
            GFP_KERNEL,
        )?;
        // SAFETY: The block stays in its box until `drop` has unregistered it.
        to_result(unsafe { bindings::register_tracepoint_module_notifier(inner.block.get()) })?;
        inner.caught_up.store(true, Relaxed);
        // INVARIANT: The call succeeded.
        Ok(Self(inner))
    }

    /// # Safety
    ///
    /// `block` is that of an `Inner<T>`, and `module` points to a `struct tp_module`.
    unsafe extern "C" fn call(
        block: *mut bindings::notifier_block,
        state: c_ulong,
        module: *mut c_void,
    ) -> c_int {
        // SAFETY: The caller vouches for both.
        let (inner, raw) = unsafe {
            let inner = &*container_of!(Opaque::cast_from(block), Inner<T>, block);
            (inner, (*module.cast::<bindings::tp_module>()).mod_)
        };
        let coming = state == bindings::module_state_MODULE_STATE_COMING as c_ulong;
        // INVARIANT: After catching up, a module is announced from within its loading.
        let is_loading = coming && inner.caught_up.load(Relaxed);
        let module = Module { raw, is_loading };
        if coming {
            inner.watcher.coming(&module);
        } else {
            inner.watcher.going(&module);
        }
        bindings::NOTIFY_OK as c_int
    }
}

impl<T> Drop for Notifier<T> {
    fn drop(&mut self) {
        // SAFETY: By the type invariant the block is registered.
        unsafe { bindings::unregister_tracepoint_module_notifier(self.0.block.get()) };
    }
}
