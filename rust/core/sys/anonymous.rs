// SPDX-License-Identifier: GPL-2.0

//! Files that have a descriptor and no name.

use super::file::{Operations, Vtable};
use kernel::{bindings, error::to_result, fs::file::flags, prelude::*};

#[allow(improper_ctypes, reason = "some bindings hold empty structures")]
unsafe extern "C" {
    fn anon_inode_getfd(
        name: *const c_char,
        operations: *const bindings::file_operations,
        private: *mut c_void,
        flags: c_int,
    ) -> c_int;
}

/// Gives the calling process a descriptor, read-only and close-on-exec, of the open file `state`.
pub(crate) fn install<T: Operations>(state: Pin<KBox<T>>) -> Result<u32> {
    // SAFETY: The state stays in its box until the file is released, or until it is dropped below.
    let state = KBox::into_raw(unsafe { Pin::into_inner_unchecked(state) });
    // SAFETY: The name is a C string, and the private data is what the operations' `open` stores.
    let descriptor = unsafe {
        anon_inode_getfd(
            c"[evtrace]".as_char_ptr(),
            Vtable::<T>::OPERATIONS,
            state.cast(),
            (flags::O_RDONLY | flags::O_CLOEXEC) as c_int,
        )
    };
    to_result(descriptor).inspect_err(|_| {
        // SAFETY: No file was made, so the box is still ours.
        drop(unsafe { KBox::from_raw(state) });
    })?;
    Ok(descriptor as u32)
}

/// Fails if lockdown keeps the kernel's data even from root, as it does for tracefs.
pub fn check_lockdown() -> Result {
    #[cfg(CONFIG_SECURITY)]
    // SAFETY: This only asks the security modules.
    to_result(unsafe {
        bindings::security_locked_down(bindings::lockdown_reason_LOCKDOWN_TRACEFS)
    })?;
    Ok(())
}
