// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Learns the names of threads from the events that mention them, where no side file gives them.

use crate::{Class, Event, Field, PerClass, Trace};
use rustc_hash::FxHashMap;

/// The size of a thread's name in the kernel.
const NAME_SIZE: usize = 16;

/// The pairs of fields that give a thread's id and name, in any event that has both.
///
/// Later pairs win, which is how `newcomm` takes precedence.
const PAIRS: [(&str, &str); 8] = [
    ("pid", "comm"),
    ("tid", "comm"),
    ("pid", "newcomm"),
    ("prev_pid", "prev_comm"),
    ("next_pid", "next_comm"),
    ("parent_pid", "parent_comm"),
    ("child_pid", "child_comm"),
    ("target_pid", "target_comm"),
];

/// The most names that are kept. Beyond that all are forgotten, and the live ones learnt again.
const MAX_NAMES: usize = 200_000;

/// The name that each thread had when it was last mentioned.
#[derive(Debug, Default)]
pub struct ThreadNames {
    pairs: PerClass<Vec<(Field, Field)>>,
    names: FxHashMap<(u32, u32), [u8; NAME_SIZE]>,
}

fn pairs(class: &Class) -> Vec<(Field, Field)> {
    // Elsewhere, `pid` and `comm` need not mean one thread: a signal's sender and target, say.
    let trusted = ["sched:", "task:", "evtrace:"];
    if !trusted.iter().any(|prefix| class.name.starts_with(prefix)) {
        return Vec::new();
    }
    let pair = |(id, name)| {
        Some((
            class.integer_field(id)?.clone(),
            class.text_field(name)?.clone(),
        ))
    };
    PAIRS.into_iter().filter_map(pair).collect()
}

impl ThreadNames {
    /// Whether there is anything to learn from events of `class`.
    pub fn learns_from(class: &Class) -> bool {
        !pairs(class).is_empty()
    }

    /// Notes the names that `event` gives.
    #[inline]
    pub fn learn(&mut self, event: &Event<'_>) {
        for (id, name) in self.pairs.get(event, || pairs(event.class)) {
            if self.names.len() == MAX_NAMES {
                self.names.clear();
            }
            let key = (event.trace.boot_index() as u32, event.integer(id) as u32);
            self.names.insert(key, event.padded(name));
        }
    }

    /// The name of thread `tid` of the boot that wrote `trace`, at `time`. It need not be UTF-8.
    #[inline]
    pub fn get<'a>(&'a self, trace: &'a Trace, tid: u32, time: u64) -> Option<&'a [u8]> {
        if tid == 0 {
            return Some(b"<idle>");
        }
        let learnt = || {
            let name = self.names.get(&(trace.boot_index() as u32, tid))?;
            name.split(|&byte| byte == 0).next()
        };
        let time = trace.monotonic(time);
        match trace.threads.get(tid, time) {
            Some((name, true)) => Some(name),
            _ if trace.threads.has_gap(tid, time) => None,
            last => learnt().or(last.map(|(name, _)| name)),
        }
    }
}
