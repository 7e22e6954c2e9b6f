// SPDX-License-Identifier: GPL-2.0

//! Safe wrappers for the kernel's tracing interfaces.
//!
//! All of the module's `unsafe` is here, but for the promises that only its init can make.

pub(crate) mod call;
pub(crate) mod ftrace;
pub(crate) mod general;
pub(crate) mod generated;
pub(crate) mod modules;
pub(crate) mod outlet;
pub(crate) mod probe;
pub(crate) mod records;
mod stack;
pub(crate) mod syscalls;
pub(crate) mod timing;
pub(crate) mod traceable;
mod transcode;
