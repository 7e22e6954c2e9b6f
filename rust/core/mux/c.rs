// SPDX-License-Identifier: GPL-2.0

//! The mux API for C: thin adapters, which `<linux/evtrace/mux.h>` and its neighbours document.
//!
//! What C holds is a pointer to the Rust object. The safety contract of each function is its
//! description in the header, and a reference among its parameters stands for a valid pointer.

mod channel;
mod helpers;
mod operations;
mod record;

pub(super) use operations::Adapter;

use core::ptr;
use kernel::{error::from_err_ptr, prelude::*};

/// Boxes a new object for C, or returns an `ERR_PTR()`.
fn create<T>(new: impl FnOnce() -> Result<T>) -> *mut T {
    let boxed = || Ok(KBox::new(new()?, GFP_KERNEL)?);
    boxed().map_or_else(Error::to_ptr, KBox::into_raw)
}

/// Drops an object from [`create`], and ignores null and errors.
///
/// # Safety
///
/// `object` is null or from [`create`], and is not used again.
unsafe fn destroy<T>(object: *mut T) {
    if !object.is_null() && from_err_ptr(object).is_ok() {
        // SAFETY: The caller vouches that this is the box's last use.
        drop(unsafe { KBox::from_raw(object) });
    }
}

/// Returns bytes as C takes them: a pointer that is null for none, and a size.
fn lend(bytes: Option<&[u8]>, size: &mut core::mem::MaybeUninit<usize>) -> *const u8 {
    size.write(bytes.map_or(0, <[u8]>::len));
    bytes.map_or(ptr::null(), <[u8]>::as_ptr)
}

/// Asserts the size of a structure and the offsets of its fields, as its C twin does.
macro_rules! assert_layout {
    ($ty:ty, $size:literal $(, $field:ident: $offset:literal)*) => {
        kernel::static_assert!(size_of::<$ty>() == $size);
        $(kernel::static_assert!(core::mem::offset_of!($ty, $field) == $offset);)*
    };
}
use assert_layout;
