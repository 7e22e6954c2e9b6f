// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Pairs the entry and the exit of an exec, between which a thread's id can change.
//!
//! When a thread other than the leader of its process calls `execve`, the kernel kills the leader
//! and gives the caller the leader's id. Only `sched:sched_process_exec` has both ids.

use super::state::Open;
use rustc_hash::FxHashMap;

/// The most unfinished execs that are tracked, which bounds the memory if no exits are recorded.
const MAX_EXEC_COUNT: usize = 100_000;

#[derive(Default)]
pub(super) struct Execs {
    /// By boot index and thread id, with the system call's entry if that was recorded.
    pending: FxHashMap<(usize, u32), Option<Open>>,
    /// How many calls could not be paired.
    pub(super) omitted_count: u64,
}

impl Execs {
    /// Notes that the thread `tid` is in an exec. A `call` replaces an earlier one.
    #[cold]
    pub(super) fn begin(&mut self, boot_index: usize, tid: u32, call: Option<Open>) {
        if self.pending.len() == MAX_EXEC_COUNT {
            self.omitted_count += self.pending.drain().filter_map(|(_, call)| call).count() as u64;
        }
        let pending = self.pending.entry((boot_index, tid)).or_default();
        *pending = call.or(*pending);
    }

    pub(super) fn is_pending(&self, boot_index: usize, tid: u32) -> bool {
        self.pending.contains_key(&(boot_index, tid))
    }

    /// Follows a `sched_process_exec`, after which the call of `old_tid` returns in `tid`.
    pub(super) fn change_tid(&mut self, boot_index: usize, old_tid: u32, tid: u32) {
        if let Some(call @ Some(_)) = self.pending.remove(&(boot_index, old_tid)) {
            self.pending.insert((boot_index, tid), call);
        }
    }

    /// Removes and returns the entry of the exec that returns in the thread `tid`.
    ///
    /// `last_return_time` is when another system call last returned with that id, or 0. A leader
    /// that an exec kills returns from its call after that exec has begun, so if `tid` has no
    /// entry of its own, the only exec that was pending by then is the one.
    pub(super) fn take_call(
        &mut self,
        boot_index: usize,
        tid: u32,
        last_return_time: u64,
    ) -> Option<Open> {
        if let Some(call) = self.pending.remove(&(boot_index, tid)).flatten() {
            return Some(call);
        }
        if last_return_time == 0 || self.pending.is_empty() {
            return None;
        }
        let mut candidates = self.pending.iter().filter(|((boot, _), call)| {
            *boot == boot_index && call.is_some_and(|call| call.start <= last_return_time)
        });
        let (Some((&key, _)), None) = (candidates.next(), candidates.next()) else {
            self.omitted_count += 1;
            return None;
        };
        self.pending.remove(&key).flatten()
    }
}
