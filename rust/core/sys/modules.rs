// SPDX-License-Identifier: GPL-2.0

//! Modules that come and go.

use kernel::{bindings, error::to_result, prelude::*, types::Opaque};

/// The `&'static ThisModule` of the module that this is compiled into, as a constant.
///
/// The `kernel` crate has such a constant only from Linux 7.3.
#[doc(hidden)]
#[macro_export]
macro_rules! this_module {
    () => {
        const {
            #[cfg(MODULE)]
            #[allow(improper_ctypes, reason = "some bindings hold empty structures")]
            extern "C" {
                static __this_module: ::kernel::types::Opaque<::kernel::bindings::module>;
            }
            #[cfg(MODULE)]
            const THIS: ::kernel::ThisModule =
                // SAFETY: The loader sets the module up before any of its code runs.
                unsafe { ::kernel::ThisModule::from_ptr(__this_module.get()) };
            #[cfg(not(MODULE))]
            const THIS: ::kernel::ThisModule =
                // SAFETY: Built-in code has no module.
                unsafe { ::kernel::ThisModule::from_ptr(::core::ptr::null_mut()) };
            &THIS
        }
    };
}

/// Keeps a module from unloading.
///
/// # Invariants
///
/// It holds a reference to the module.
pub(crate) struct Reference(&'static ThisModule);

impl Reference {
    /// Returns `None` if the module is already on its way out.
    pub(crate) fn new(module: &'static ThisModule) -> Option<Self> {
        // SAFETY: A `ThisModule` is a valid module, or null for built-in code.
        // INVARIANT: The call takes the reference.
        unsafe { bindings::try_module_get(module.as_ptr()) }.then(|| Self(module))
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: By the type invariant.
        unsafe { bindings::module_put(self.0.as_ptr()) };
    }
}

/// A module that is being loaded or unloaded.
#[repr(transparent)]
pub(crate) struct Module(Opaque<bindings::module>);

impl Module {
    /// The module's name.
    pub(crate) fn name(&self) -> &CStr {
        // SAFETY: The name is a C string that does not change.
        unsafe { CStr::from_char_ptr((&raw const (*self.0.get()).name).cast()) }
    }

    pub(super) fn as_ptr(&self) -> *const bindings::module {
        self.0.get()
    }

    /// The base and size of one kind of the module's memory. That of its init is empty afterwards.
    pub(super) fn memory(&self, kind: bindings::mod_mem_type) -> (*const c_void, usize) {
        // SAFETY: A part's place is set before the module is announced. Only that of the init
        // changes, and it is read only during an announcement.
        unsafe {
            let part = &raw const (*self.as_ptr()).mem[kind as usize];
            ((*part).base, (*part).size as usize)
        }
    }

    /// Whether `address` lies in the module's memory.
    pub(crate) fn holds(&self, address: usize) -> bool {
        let mut parts = (0..bindings::mod_mem_type_MOD_MEM_NUM_TYPES).map(|kind| self.memory(kind));
        parts.any(|(base, size)| address.wrapping_sub(base.addr()) < size)
    }

    /// The module's table of parameters.
    pub(crate) fn params(&self) -> &[bindings::kernel_param] {
        // SAFETY: The table is set before the module is announced, and is part of the module.
        unsafe {
            match (*self.0.get()).num_kp {
                0 => &[],
                count => core::slice::from_raw_parts((*self.0.get()).kp, count as usize),
            }
        }
    }
}

/// The table of parameters of the kernel's image, which modules cannot name.
#[cfg(not(MODULE))]
pub(crate) fn built_in_params() -> &'static [bindings::kernel_param] {
    let start = (&raw const bindings::__start___param).cast::<bindings::kernel_param>();
    let size = (&raw const bindings::__stop___param).addr() - start.addr();
    // SAFETY: The linker puts the table between these symbols, in read-only data that stays.
    unsafe { core::slice::from_raw_parts(start, size / size_of::<bindings::kernel_param>()) }
}

/// What to do as modules come and go. All methods may sleep.
pub(crate) trait Watcher {
    /// Runs before the module's init, once its static keys work. An error refuses the module.
    fn coming(module: &Module) -> Result;

    /// Runs after the module's init has succeeded, before the memory of that is freed.
    fn live(_module: &Module) {}

    /// Runs after the module's exit or failed init, when its static keys no longer work.
    fn going(module: &Module);
}

/// A module notifier.
///
/// # Invariants
///
/// The block is registered.
pub(crate) struct Notifier(KBox<Opaque<bindings::notifier_block>>);

// SAFETY: Only the C side uses the block, under its own lock.
unsafe impl Send for Notifier {}
// SAFETY: Likewise.
unsafe impl Sync for Notifier {}

impl Notifier {
    pub(crate) fn new<T: Watcher>() -> Result<Self> {
        let block = bindings::notifier_block {
            notifier_call: Some(Self::call::<T>),
            // That of static keys is 1, and so comes first.
            priority: 0,
            ..pin_init::zeroed()
        };
        let block = KBox::new(Opaque::new(block), GFP_KERNEL)?;
        // SAFETY: The block stays in its box until `drop` has unregistered it.
        to_result(unsafe { bindings::register_module_notifier(block.get()) })?;
        // INVARIANT: The call succeeded.
        Ok(Self(block))
    }

    /// # Safety
    ///
    /// `module` points to a module that has reached `state`.
    unsafe extern "C" fn call<T: Watcher>(
        _block: *mut bindings::notifier_block,
        state: c_ulong,
        module: *mut c_void,
    ) -> c_int {
        // SAFETY: The caller vouches for the module.
        let module = unsafe { &*module.cast::<Module>() };
        match state as bindings::module_state {
            bindings::module_state_MODULE_STATE_COMING => {
                if let Err(error) = T::coming(module) {
                    // This is `notifier_from_errno()`.
                    let errno = bindings::NOTIFY_OK as c_int - error.to_errno();
                    return bindings::NOTIFY_STOP_MASK as c_int | errno;
                }
            }
            bindings::module_state_MODULE_STATE_LIVE => T::live(module),
            bindings::module_state_MODULE_STATE_GOING => T::going(module),
            _ => {}
        }
        bindings::NOTIFY_OK as c_int
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        // SAFETY: By the type invariant the block is registered.
        unsafe { bindings::unregister_module_notifier(self.0.get()) };
    }
}
