// SPDX-License-Identifier: GPL-2.0

//! A wait queue for `poll`.
//!
//! Unlike the `kernel` crate's, it does not wait for a grace period when it is dropped: a file
//! keeps the queue that it polls alive.

use kernel::{bindings, fs::File, prelude::*, static_lock_class, types::Opaque};

/// A `struct wait_queue_head`.
#[pin_data]
pub(crate) struct WaitQueue {
    #[pin]
    head: Opaque<bindings::wait_queue_head>,
}

// SAFETY: The C side does its own locking.
unsafe impl Send for WaitQueue {}
// SAFETY: Likewise.
unsafe impl Sync for WaitQueue {}

impl WaitQueue {
    pub(crate) fn new() -> impl PinInit<Self> {
        let key = static_lock_class!();
        pin_init!(Self {
            // SAFETY: `head` is valid for writes, and the name and the key are static.
            head <- Opaque::ffi_init(|head| unsafe {
                bindings::__init_waitqueue_head(head, c"evtrace".as_char_ptr(), key.as_ptr())
            }),
        })
    }

    /// Wakes all who poll. It takes a spinlock.
    pub(crate) fn wake(&self) {
        // SAFETY: The queue is initialised.
        unsafe {
            bindings::__wake_up(
                self.head.get(),
                bindings::TASK_NORMAL,
                0,
                core::ptr::null_mut(),
            )
        };
    }

    /// `poll_wait()`
    ///
    /// # Safety
    ///
    /// `table` came with `file` to its `poll`, and the queue lives until `file` is released.
    pub(super) unsafe fn register(&self, file: &File, table: *mut bindings::poll_table) {
        // SAFETY: The queue is initialised, and the caller vouches for the rest.
        unsafe { bindings::poll_wait(file.as_ptr(), self.head.get(), table) };
    }
}
