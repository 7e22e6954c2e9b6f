// SPDX-License-Identifier: GPL-2.0

//! Errors for which the `kernel` crate has constants only from Linux 7.3.

use kernel::{bindings, prelude::*};

/// `ENODATA`
pub fn no_data() -> Error {
    Error::from_errno(-(bindings::ENODATA as c_int))
}

/// `EOPNOTSUPP`
pub fn not_supported() -> Error {
    Error::from_errno(-(bindings::EOPNOTSUPP as c_int))
}
