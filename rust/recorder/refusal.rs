// SPDX-License-Identifier: GPL-2.0

//! Errors that tell user space their reason.

use kernel::{alloc::AllocError, prelude::*};

/// An error number, and what to tell the user, if the number does not say it all.
pub(crate) struct Refused(pub(crate) Error, pub(crate) &'static str);

/// The result of a request.
pub(crate) type Answer<T = ()> = Result<T, Refused>;

/// Refuses a request that breaks `rule`.
pub(crate) fn require(rule: bool, reason: &'static str) -> Answer {
    rule.then_some(()).ok_or(reason.into())
}

impl From<&'static str> for Refused {
    fn from(reason: &'static str) -> Self {
        Self(EINVAL, reason)
    }
}

impl From<Error> for Refused {
    fn from(error: Error) -> Self {
        Self(error, "")
    }
}

impl From<AllocError> for Refused {
    fn from(_: AllocError) -> Self {
        ENOMEM.into()
    }
}
