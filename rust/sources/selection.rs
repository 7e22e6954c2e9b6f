// SPDX-License-Identifier: GPL-2.0

//! The events that the parameter `events=` names.

#![forbid(unsafe_code)]

use evtrace::format::glob;
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
};

struct Pattern {
    glob: &'static str,
    matched: Atomic<bool>,
}

/// A list of globs, which remembers which of them have matched an event.
pub(crate) struct Selection(KVec<Pattern>);

impl Selection {
    /// Parses globs with commas or spaces between them.
    pub(crate) fn new(list: &'static str) -> Result<Arc<Self>> {
        let mut patterns = KVec::new();
        for glob in glob::list(list) {
            let pattern = Pattern {
                glob,
                matched: Atomic::new(false),
            };
            patterns.push(pattern, GFP_KERNEL)?;
        }
        Ok(Arc::new(Self(patterns), GFP_KERNEL)?)
    }

    /// Whether no glob selects the event `name`.
    pub(crate) fn is_dormant(&self, name: &str) -> bool {
        let mut dormant = true;
        for pattern in &self.0 {
            if glob::selects_event(pattern.glob, name) {
                pattern.matched.store(true, Relaxed);
                dormant = false;
            }
        }
        dormant
    }

    /// Fails if a glob has matched nothing so far.
    pub(crate) fn check(&self) -> Result {
        let mut result = Ok(());
        for pattern in self.0.iter().filter(|p| !p.matched.load(Relaxed)) {
            pr_err!(
                "events={:?} matches no event; `evtrace list` shows their names, such as sched:*\n",
                pattern.glob
            );
            result = Err(EINVAL);
        }
        result
    }
}
