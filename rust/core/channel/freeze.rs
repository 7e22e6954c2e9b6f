// SPDX-License-Identifier: GPL-2.0

//! What a crash does to one channel. Unless it says otherwise, any context may call each method.

use super::{Buffers, Mode};
use crate::{
    sys::{cpu::cond_resched, crash::Panicked, hotplug, ipi::LOCKUP_TIMEOUT, word::full_fence},
    Cpu,
};
use core::sync::atomic::Ordering::Relaxed;
use evtrace_ring::{
    area::{Ending, Reason},
    Word as _,
};
use kernel::prelude::*;

/// The values of [`Buffers::crash`], in the order in which a crash goes through them.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// There has been no crash since the channel was created or thawed.
    Live,
    /// The channel is frozen, and waits for the reason.
    Held,
    /// The reason was written, if the crashed CPU has a buffer that can take it.
    Written,
    /// The reason can be read.
    Explained,
}

impl Buffers {
    fn advance(&self, from: Stage, to: Stage) -> bool {
        self.crash.exchange(from as u64, to as u64)
    }

    pub(super) fn has_crashed(&self) -> bool {
        self.crash.load(Relaxed) != Stage::Live as u64
    }

    /// Whether the channel is persistent, and a crash has frozen it.
    pub(super) fn holds_crash(&self) -> bool {
        self.area.is_some() && self.has_crashed()
    }

    /// Starts the channel, unless a crash has frozen it.
    pub(super) fn start(&self) {
        if !self.has_crashed() {
            self.set_stopped(false);
            // Pairs with the exchange in `hold`: one of the two stops the channel last.
            full_fence();
        }
        if self.has_crashed() {
            self.set_stopped(true);
        }
    }

    /// Freezes the channel until [`Self::forget_crash`].
    pub(crate) fn hold(&self) {
        self.advance(Stage::Live, Stage::Held);
        self.set_stopped(true);
        if let Some(area) = &self.area {
            area.keep();
        }
    }

    /// Gives up what a crash has left, so that the channel can be started. It may sleep.
    pub(super) fn forget_crash(&self) -> Result {
        if !self.has_crashed() {
            return Ok(());
        }
        // After this, a writer that has not finished never will.
        crate::synchronize_rcu();
        if self.iter().any(|buffer| buffer.has_dead_writer()) {
            return Err(EIO);
        }
        crate::crash::with_notes(|| {
            self.area.iter().for_each(|area| area.forget_crashes());
            self.dump.iter().for_each(|dump| dump.rearm());
            self.crash.store(Stage::Live as u64, Relaxed);
        });
        (self.area.iter()).for_each(|area| area.refresh_thread_names());
        Ok(())
    }

    /// Keeps a line that the kernel prints about a crash. The caller holds the lock of crashes.
    pub(crate) fn report(&self, line: &[u8], is_dying: bool) {
        if let Some(area) = self.area.as_ref().filter(|_| self.has_crashed()) {
            area.add_report(line, is_dying);
        }
    }

    /// Notes a crash, and logs it if it is the first. The caller holds the lock of crashes.
    pub(crate) fn explain(&self, cpu: &Cpu, ending: &Ending<'_>) {
        let ending = &Ending {
            id: self.ending_id,
            ..*ending
        };
        if let Some(area) = &self.area {
            area.add_ending(cpu, ending);
        }
        let is_first = self.advance(Stage::Held, Stage::Written);
        // A writer that an oops interrupts never goes on, so `explain_elsewhere` logs that oops.
        // Recovery also finds what is logged behind such a writer, and would have it twice.
        let kills_writer = ending.reason == Reason::Oops && self.area.is_some();
        let writer = self.own_writer(cpu).filter(|_| is_first);
        if let Some(writer) = writer.filter(|w| !(kills_writer && w.ring.has_owner())) {
            // SAFETY: The writer is this CPU's, and `cpu` keeps preemption off.
            unsafe { writer.write_ending(ending) };
        }
    }

    /// Logs a crash on another CPU, if its own has no buffer or died while it was writing.
    ///
    /// No writer is still at work. It may sleep.
    pub(crate) fn explain_elsewhere(&self, cpus: &hotplug::Guard, ending: &Ending<'_>) {
        if self.mode() != Mode::Overwrite || !self.advance(Stage::Written, Stage::Explained) {
            return;
        }
        let own = self.iter().find(|buffer| buffer.cpu() == ending.cpu);
        if own.is_some_and(|buffer| !buffer.give_up_if_stuck()) {
            return;
        }
        let mut others = self.iter().filter(|buffer| buffer.cpu() != ending.cpu);
        if let Some(buffer) = others.find(|buffer| cpus.is_online(buffer.cpu())) {
            let ending = &Ending {
                id: self.ending_id,
                ..*ending
            };
            // SAFETY: The CPU is online and stays so, so this runs there, with interrupts off.
            let write = || unsafe { buffer.writer().write_ending(ending) };
            if cpus.run_on(buffer.cpu(), LOCKUP_TIMEOUT, write).is_err() {
                let (name, cpu) = (self.name(), buffer.cpu());
                pr_warn!("channel {name:?}: cannot log the crash, as CPU {cpu} does not respond\n");
            }
        }
    }

    /// Gives the finished packets of a persistent channel their checksums. It may sleep.
    pub(crate) fn add_checksums(&self) {
        for buffer in self.iter().filter(|_| self.area.is_some()) {
            buffer.add_checksums();
            cond_resched();
        }
    }

    /// Gets a persistent channel out of the caches.
    pub(crate) fn write_back(&self) {
        if let Some(area) = &self.area {
            area.window().write_back();
        }
    }

    /// Finishes the packets of a persistent channel, adds their checksums, and writes all back.
    pub(crate) fn seal(&self, cpu: &Cpu, panicked: &Panicked) {
        for buffer in self.iter().filter(|_| self.area.is_some()) {
            buffer.finish_for_good(cpu, panicked);
            buffer.add_checksums();
        }
        self.write_back();
    }

    /// Prints the last events, if the channel is to and has not yet.
    pub(crate) fn dump(&self, cpu: &Cpu) {
        if let Some(dump) = &self.dump {
            dump.print(cpu, self);
        }
    }

    /// Lets a later boot reuse a persistent channel, unless it holds a crash.
    pub(crate) fn shut_down(&self) {
        if let Some(area) = &self.area {
            area.shut_down();
        }
    }
}
