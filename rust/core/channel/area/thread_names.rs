// SPDX-License-Identifier: GPL-2.0

//! Keeps the thread table of an area up to date, so that a reset needs no hook to leave names.

use super::AreaMemory;
use crate::{
    sys::{
        clock,
        reserved::Window,
        task_events::{Handler, Registration},
        thread::{self, Name, Thread},
        word::Word,
    },
    Cpu,
};
use evtrace_ring::area::{Layout, ThreadTable};
use kernel::{prelude::*, sync::Arc};

struct TableWriter {
    memory: Arc<AreaMemory>,
    offset: usize,
    states: KVVec<Word>,
}

impl TableWriter {
    /// `_cpu` disables preemption, so that no slot stays claimed for long.
    fn get_table<'a>(&'a self, _cpu: &'a Cpu) -> ThreadTable<'a, Word, Window> {
        ThreadTable {
            medium: &self.memory.lease,
            offset: self.offset,
            states: &self.states,
        }
    }
}

impl Handler for TableWriter {
    fn on_name(&self, tid: u32, name: Name) {
        let cpu = Cpu::pin();
        let (table, now) = (self.get_table(&cpu), clock::monotonic());
        table.close(tid, now);
        // Threads that start after a crash must not evict those of its trace.
        if !self.memory.has_crash_data() {
            table.insert(tid, name, now);
        }
    }

    fn on_exit(&self, tid: u32) {
        (self.get_table(&Cpu::pin())).mark_exited(tid, clock::monotonic());
    }

    fn on_takeover(&self, tid: u32, leader_tid: u32) {
        // Until the rename in `execve()`, an event with `leader_tid` may be from either thread.
        (self.get_table(&Cpu::pin())).close(leader_tid, clock::monotonic());
        self.on_exit(tid);
    }
}

/// Follows forks, renames and exits until it is dropped, which may sleep.
pub(super) struct ThreadNames {
    _registration: Registration,
    writer: Arc<TableWriter>,
}

impl ThreadNames {
    /// Returns `None` if the kernel has no tracepoints. It may sleep.
    pub(super) fn new(memory: Arc<AreaMemory>, layout: &Layout) -> Result<Option<Self>> {
        let mut states = KVVec::with_capacity(layout.thread_slots, GFP_KERNEL)?;
        for _ in 0..layout.thread_slots {
            states.push(Word::default(), GFP_KERNEL)?;
        }
        let writer = TableWriter {
            memory,
            offset: layout.thread_table,
            states,
        };
        let writer = Arc::new(writer, GFP_KERNEL)?;
        let _registration = match Registration::new(writer.clone()) {
            Err(error) if error == ENOENT => return Ok(None),
            result => result?,
        };
        let names = Self {
            _registration,
            writer,
        };
        names.add_all_threads();
        Ok(Some(names))
    }

    /// Adds `thread` from the monotonic time `from`, unless it is present. Any context may call this.
    pub(super) fn add_thread(&self, thread: Thread<'_>, from: u64) {
        let cpu = Cpu::pin();
        let table = self.writer.get_table(&cpu);
        // All idle threads have id 0, which readers name themselves.
        if thread.id() != 0 && !table.contains(thread.id()) {
            table.insert(thread.id(), thread.name(), from);
        }
    }

    /// Adds each existing thread that is not present. It may sleep.
    pub(super) fn add_all_threads(&self) {
        // A concurrent rename gets a later time, so it supersedes the name that is read here.
        let now = clock::monotonic();
        thread::each(|thread| self.add_thread(thread, now)).for_each(drop);
    }
}
