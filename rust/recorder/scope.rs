// SPDX-License-Identifier: GPL-2.0

//! The threads that a recording is limited to.

use crate::{
    id_set::IdSet,
    plan::Plan,
    refusal::{Answer, Refused},
};
use evtrace::thread::{self, Thread};
use kernel::prelude::*;

/// The id of a process's first thread also stands for the threads to come.
pub(crate) struct Scope(IdSet);

impl Scope {
    /// Returns `None` if the plan is for all threads. The plan's creator calls this.
    pub(crate) fn new(plan: &Plan) -> Answer<Option<Self>> {
        if plan.threads.pids.is_empty() && !plan.threads.own_children {
            return Ok(None);
        }
        let scope = Self(IdSet::new()?);
        for pid in &plan.threads.pids {
            let id = thread::find(*pid, |thread| thread.id());
            let id = id.ok_or(Refused(ESRCH, "a process that is named does not exist"))?;
            scope.0.set(id, true);
        }
        Ok(Some(scope))
    }

    /// Adds the other threads of the named processes, once [`Self::note_birth`] sees new ones.
    pub(crate) fn add_siblings(&self) {
        for (id, process) in thread::each(|thread| (thread.id(), thread.process())) {
            if self.has(process) {
                self.0.set(id, true);
            }
        }
    }

    /// Whether the thread `id` is recorded. Any context may call this.
    #[inline]
    pub(crate) fn has(&self, id: u32) -> bool {
        self.0.contains(id)
    }

    /// Follows `thread` into an `execve()` that gives it its process's id. Any context may call this.
    pub(crate) fn note_exec(&self, thread: Thread<'_>) {
        if self.has(thread.id()) {
            self.0.set(thread.process(), true);
        }
    }

    /// Decides on a new thread, whose id may have been another's. Any context may call this.
    pub(crate) fn note_birth(&self, plan: &Plan, parent: Thread<'_>, id: u32, is_sibling: bool) {
        let follows = if is_sibling {
            self.has(parent.process())
        } else {
            (plan.threads.children && self.has(parent.id()))
                || (plan.threads.own_children && parent.process() == plan.creator)
        };
        self.0.set(id, follows);
    }
}
