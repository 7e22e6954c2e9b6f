// SPDX-License-Identifier: GPL-2.0

//! The recordings that exist.
//!
//! Freeing a recording waits for every CPU. While one is locked up, a destroyed recording is only
//! stopped and hidden, and a worker frees it once that CPU has recovered.

use crate::{
    lockup,
    plan::Plan,
    recording::Recording,
    refusal::{Answer, Refused},
    sys,
};
use evtrace::Deferred;
use evtrace_control::abi::MAX_RECORDINGS;
use kernel::{prelude::*, sync::Arc};

pub(crate) struct Table {
    recordings: KVec<Arc<Recording>>,
    /// Frees the destroyed recordings after a lockup.
    cleanup: Option<Deferred>,
}

impl Table {
    pub(crate) const fn new() -> Self {
        Self {
            recordings: KVec::new(),
            cleanup: None,
        }
    }

    fn free_destroyed(&mut self) {
        self.recordings.retain(|recording| {
            let is_destroyed = recording.is_destroyed();
            if is_destroyed {
                recording.unregister();
            }
            !is_destroyed
        });
    }
}

/// Destroys the recordings that are left when it is dropped.
pub(crate) struct Support(());

impl Support {
    pub(crate) fn new() -> Result<Self> {
        sys::init_table();
        let cleanup = Deferred::new(|| {
            lockup::wait_for_recovery();
            if let Ok(mut table) = sys::lock_table() {
                table.free_destroyed();
            }
        })?;
        sys::lock_table()?.cleanup = Some(cleanup);
        Ok(Self(()))
    }
}

impl Drop for Support {
    fn drop(&mut self) {
        // The worker takes the lock, so the table is dropped without it.
        let table =
            sys::lock_table().map(|mut table| core::mem::replace(&mut *table, Table::new()));
        for recording in table.iter().flat_map(|table| &table.recordings) {
            recording.unregister();
        }
    }
}

/// Creates a recording, which is destroyed with `holder` if it has one.
pub(crate) fn create(plan: Plan, holder: Option<usize>) -> Answer {
    lockup::check()?;
    let mut table = sys::lock_table()?;
    table.free_destroyed();
    let recordings = &mut table.recordings;
    if recordings.len() == MAX_RECORDINGS {
        return Err(Refused(ENOSPC, "there can be at most 64 recordings"));
    }
    recordings.reserve(1, GFP_KERNEL)?;
    Ok(recordings.push(Recording::new(plan, holder)?, GFP_KERNEL)?)
}

/// Returns the recordings that `chosen` says yes to, oldest first.
pub(crate) fn select(chosen: impl Fn(&Recording) -> bool) -> Result<KVec<Arc<Recording>>> {
    let mut found = KVec::new();
    for recording in sys::lock_table()?.recordings.iter() {
        if !recording.is_destroyed() && chosen(recording) {
            found.push(recording.clone(), GFP_KERNEL)?;
        }
    }
    Ok(found)
}

/// Returns the recording `name`.
pub(crate) fn find(name: &str) -> Answer<Arc<Recording>> {
    let found = select(|recording| recording.plan.name() == name)?.pop();
    found.ok_or(Refused(ENOENT, "there is no such recording"))
}

/// Destroys the recordings that `chosen` says yes to.
pub(crate) fn destroy(chosen: impl Fn(&Recording) -> bool) {
    let Ok(mut table) = sys::lock_table() else {
        return;
    };
    let recordings = table.recordings.iter();
    let mut recordings = recordings
        .filter(|r| !r.is_destroyed() && chosen(r))
        .peekable();
    if recordings.peek().is_none() {
        return;
    }
    let is_locked_up = lockup::check().is_err();
    recordings.for_each(|recording| recording.mark_destroyed(is_locked_up));
    match &table.cleanup {
        Some(cleanup) if is_locked_up => cleanup.schedule(),
        _ => table.free_destroyed(),
    }
}
