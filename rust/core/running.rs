// SPDX-License-Identifier: GPL-2.0

//! Whether the core has started.
//!
//! A module cannot reach the core unless its init has succeeded. A built-in core can be called
//! before its init, and after one that has failed.

use kernel::{
    prelude::*,
    sync::atomic::{Acquire, Atomic, Release},
};

/// 1 once the core may be used, and 2 once its init can no longer fail.
static RUNNING: Atomic<u32> = Atomic::new(0);

/// Says, for as long as it lasts, that the registry and the list of channels may be used.
pub(crate) struct Running(());

impl Running {
    pub(crate) fn new() -> Self {
        RUNNING.store(1, Release);
        Self(())
    }

    /// Says that the core's init has succeeded.
    pub(crate) fn finish(&self) {
        RUNNING.store(2, Release);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        RUNNING.store(0, Release);
    }
}

/// Fails with `ENODEV` unless the core has started.
pub(crate) fn require() -> Result {
    if RUNNING.load(Acquire) == 0 {
        pr_err!("not started yet, or failed to; built-in users need a late_initcall()\n");
        return Err(ENODEV);
    }
    Ok(())
}

/// Fails with `ENODEV` unless the core's init has succeeded.
pub(crate) fn require_finished() -> Result {
    (RUNNING.load(Acquire) == 2).then_some(()).ok_or(ENODEV)
}
