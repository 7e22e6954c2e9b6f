// SPDX-License-Identifier: GPL-2.0

//! Work on the system's queue that is waited for when it is dropped.
//!
//! The `kernel` crate's keeps its owner alive instead, and so can outlast its module's code.

use core::cell::UnsafeCell;
use kernel::{bindings, container_of, prelude::*, sync::LockClassKey, types::Opaque};

/// Wraps `function` in a closure that is `FnMut` and not `Fn`, for use as a `dyn FnMut`.
///
/// rustc gives an `Fn` closure another kCFI type id than a call through `dyn FnMut` expects.
#[allow(clippy::redundant_closure, reason = "the kind of the closure matters")]
pub(crate) fn wrap_fn_mut(mut function: impl FnMut() + Send) -> impl FnMut() + Send {
    move || function()
}

/// A `struct work_struct` and its function.
#[pin_data(PinnedDrop)]
pub(crate) struct Work {
    #[pin]
    work: Opaque<bindings::work_struct>,
    function: UnsafeCell<KBox<dyn FnMut() + Send>>,
    /// With a shared class, lockdep would blame one user for the locks of another.
    #[pin]
    class: LockClassKey,
}

// SAFETY: The C side synchronises the work, and the function is `Send`.
unsafe impl Send for Work {}
// SAFETY: Likewise. Only `call` uses the function.
unsafe impl Sync for Work {}

impl Work {
    pub(crate) fn new(function: KBox<dyn FnMut() + Send>) -> impl PinInit<Self> {
        pin_init!(Self {
            class <- LockClassKey::new_dynamic(),
            function: UnsafeCell::new(function),
            work <- {
                let class = class.as_ref().as_ptr();
                // SAFETY: `work` is valid for writes, and is the field that `call` takes it for.
                // The name is static, and the class is pinned beside the work.
                Opaque::ffi_init(move |work| unsafe {
                    let name = c"evtrace".as_char_ptr();
                    bindings::init_work_with_key(work, Some(Self::call), false, name, class)
                })
            },
        })
    }

    /// # Safety
    ///
    /// `work` is the field of a live `Self`, and no other call for it is running.
    unsafe extern "C" fn call(work: *mut bindings::work_struct) {
        // SAFETY: The caller vouches for `work`, and for being the function's only user.
        unsafe {
            (*(*container_of!(Opaque::cast_from(work), Self, work))
                .function
                .get())()
        };
    }

    /// Has the function run in a thread, unless it is about to anyway. It takes a raw spinlock.
    pub(crate) fn queue(&self) {
        let any_cpu = bindings::wq_misc_consts_WORK_CPU_UNBOUND as c_int;
        // SAFETY: The work is initialised and pinned, and `drop` waits for it. It always goes to
        // the same queue, so it never runs twice at once.
        unsafe { bindings::queue_work_on(any_cpu, bindings::system_dfl_wq, self.work.get()) };
    }
}

#[pinned_drop]
impl PinnedDrop for Work {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: The work is initialised. Nothing can queue it again, so it is idle afterwards.
        unsafe { bindings::flush_work(self.work.get()) };
    }
}
