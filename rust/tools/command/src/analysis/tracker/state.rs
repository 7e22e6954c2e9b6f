// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! How each note changes the state of CPUs and threads.

use super::{
    Observer, Span,
    exec::Execs,
    note::{Crossing, Task, WAKEUPS},
    threads::{RUNNING, Threads, reported},
};
use crate::analysis::{Activity, Slot};
use evtrace_reader::{Loss, Moment, TraceSet};
use std::{hint::select_unpredictable, mem};

/// How many interrupt handlers can be around another.
const MAX_OUTER: usize = 8;

/// Something that has begun.
#[derive(Clone, Copy, Debug)]
pub(super) struct Open {
    pub(super) start: u64,
    number: u64,
    topic: u32,
}

#[derive(Debug)]
pub(super) struct Cpu {
    /// The running thread's id and place, if known.
    current: Option<(u32, usize)>,
    /// Since when the CPU is known not to have switched threads.
    since: u64,
    /// The times of its first and last event.
    pub(super) first: u64,
    pub(super) last: u64,
    /// By [`Slot`].
    open: [Option<Open>; 5],
    /// The handlers that have called the one in `open`, as those of demultiplexers do.
    outer: Vec<Open>,
}

impl Cpu {
    /// Tells of the run of a thread that gives up the CPU at `time`.
    #[inline(always)]
    fn end_run(
        &self,
        (tid, place): (u32, usize),
        lane: usize,
        time: u64,
        observer: &mut impl Observer,
    ) {
        if tid != 0 {
            observer.ran(
                lane,
                reported(place),
                self.since.max(self.first).min(time),
                time,
            );
        }
    }

    /// Sets a handler aside while the one with this `number` runs, unless its end was not recorded.
    #[cold]
    #[inline(never)]
    fn nest(&mut self, slot: Slot, open: Open, number: u64) {
        if slot != Slot::Handler {
            return;
        }
        self.outer.push(open);
        if self.outer.len() > MAX_OUTER || self.outer.iter().any(|open| open.number == number) {
            self.outer.clear();
        }
    }

    /// Goes back to the handler that was set aside, if `slot` is that of handlers.
    #[cold]
    #[inline(never)]
    fn unnest(&mut self, slot: Slot) {
        if slot == Slot::Handler {
            self.open[slot as usize] = self.outer.pop();
        }
    }
}

pub(super) struct State {
    /// By lane.
    pub(super) cpus: Vec<Cpu>,
    pub(super) threads: Threads,
    pub(super) execs: Execs,
    /// Whether a filter is known to hide switches.
    has_hidden_switches: bool,
    /// For each boot, since when no CPU has lost events. It is less than [`RUNNING`].
    complete_since: Vec<u64>,
    /// How many spans a loss could have touched.
    pub(super) doubtful: u64,
}

impl State {
    pub(super) fn new(set: &TraceSet) -> Self {
        let cpu = |_| Cpu {
            current: None,
            since: 0,
            first: u64::MAX,
            last: 0,
            open: [None; 5],
            outer: Vec::new(),
        };
        Self {
            cpus: set.lanes().iter().map(cpu).collect(),
            threads: Threads::new(set.lanes().len()),
            execs: Execs::default(),
            has_hidden_switches: false,
            complete_since: vec![0; set.traces().len()],
            doubtful: 0,
        }
    }

    /// Ends the run of the thread that has the CPU, and forgets which that was.
    pub(super) fn deschedule(&mut self, lane: usize, time: u64, observer: &mut impl Observer) {
        let cpu = &mut self.cpus[lane];
        if let Some((tid, place)) = cpu.current.take() {
            self.threads.all[place].stop();
            cpu.end_run((tid, place), lane, time, observer);
        }
    }

    pub(super) fn lose(&mut self, loss: &Loss<'_>, observer: &mut impl Observer) {
        self.deschedule(loss.lane, loss.time, observer);
        let cpu = &mut self.cpus[loss.lane];
        cpu.since = loss.until;
        let open = cpu.open.iter_mut().filter_map(Option::take);
        self.doubtful += open.chain(cpu.outer.drain(..)).count() as u64;
        let since = &mut self.complete_since[loss.trace.boot_index()];
        *since = loss.until.min(RUNNING - 1).max(*since);
    }

    #[inline(always)]
    pub(super) fn switch(
        &mut self,
        at: Moment,
        prev: &Task,
        next: &Task,
        observer: &mut impl Observer,
    ) {
        let (cpu, threads) = (&mut self.cpus[at.lane], &mut self.threads);
        let place = match cpu.current {
            Some((tid, place)) if tid == prev.tid => place,
            other => {
                // If another thread was thought to run, an exec has changed its id, or else a
                // filter has hidden some switches.
                if let Some((tid, place)) = other {
                    self.has_hidden_switches |= !self.execs.is_pending(at.boot_index, tid);
                    if !self.has_hidden_switches {
                        cpu.end_run((tid, place), at.lane, at.time, observer);
                    }
                    threads.all[place].stop();
                    cpu.since = at.time;
                }
                threads.entry(at.boot_index, prev.tid).0
            }
        };
        let thread = &mut threads.all[place];
        (thread.comm, thread.woken) = (prev.comm, 0);
        cpu.end_run((prev.tid, place), at.lane, at.time, observer);

        let (place, thread) = threads.entry(at.boot_index, next.tid);
        (cpu.current, cpu.since) = (Some((next.tid, place)), at.time);
        thread.comm = next.comm;
        let woken = mem::replace(&mut thread.woken, RUNNING);
        if woken != 0 && woken != RUNNING && self.is_sure(at, woken - 1) {
            let span = span(at, WAKEUPS, Activity::Wakeup, woken - 1, Some(next.tid));
            observer.span(span, Some(reported(place)));
        }
    }

    #[inline(always)]
    pub(super) fn wake(&mut self, at: Moment, tid: u32) {
        let (_, thread) = self.threads.entry(at.boot_index, tid);
        // A branch would have to wait for the thread to come into the cache.
        let begins = thread.woken <= self.complete_since[at.boot_index];
        thread.woken = select_unpredictable(begins, at.time.min(RUNNING - 2) + 1, thread.woken);
    }

    /// Follows a `sched_process_exec`. If the id has changed, the run continues under the new one.
    #[cold]
    pub(super) fn finish_exec(
        &mut self,
        at: Moment,
        old_tid: u32,
        tid: u32,
        observer: &mut impl Observer,
    ) {
        self.execs.change_tid(at.boot_index, old_tid, tid);
        let running_tid = self.cpus[at.lane].current.map(|(tid, _)| tid);
        if tid != old_tid && running_tid == Some(old_tid) {
            self.deschedule(at.lane, at.time, observer);
            let (index, thread) = self.threads.entry(at.boot_index, tid);
            thread.woken = RUNNING;
            let cpu = &mut self.cpus[at.lane];
            (cpu.current, cpu.since) = (Some((tid, index)), at.time);
        }
    }

    /// Follows the entry or the exit of an exec in the thread `tid`.
    #[cold]
    #[inline(never)]
    fn cross_exec(
        &mut self,
        at: Moment,
        crossing: &Crossing,
        tid: u32,
        observer: &mut impl Observer,
    ) {
        let (index, _) = self.threads.entry(at.boot_index, tid);
        self.threads.open[index][Slot::Syscall as usize] = None;
        let last_return_time = mem::take(&mut self.threads.last_return_times[index]);
        if let Some(topic) = crossing.topic {
            let call = Open {
                start: at.time,
                number: crossing.number,
                topic,
            };
            self.execs.begin(at.boot_index, tid, Some(call));
        } else if let Some(call) = self.execs.take_call(at.boot_index, tid, last_return_time)
            && self.is_sure(at, call.start)
        {
            let topic = call.topic as usize;
            let span = span(at, topic, Activity::Syscall, call.start, Some(tid));
            observer.span(span, None);
        }
    }

    /// Whether nothing has been lost on any CPU since `start`. A thread can move between them.
    #[inline(always)]
    fn is_sure(&mut self, at: Moment, start: u64) -> bool {
        let is_sure = start >= self.complete_since[at.boot_index];
        self.doubtful += u64::from(!is_sure);
        is_sure
    }

    #[inline(always)]
    pub(super) fn cross(&mut self, at: Moment, crossing: &Crossing, observer: &mut impl Observer) {
        let &Crossing { slot, number, .. } = crossing;
        let cpu = &mut self.cpus[at.lane];
        let tid = crossing.tid.or_else(|| Some(cpu.current?.0));
        let kept = match (slot.is_of_thread(), tid) {
            (false, _) => &mut cpu.open[slot as usize],
            (true, None) => return,
            (true, Some(tid)) if crossing.is_exec => {
                return self.cross_exec(at, crossing, tid, observer);
            }
            (true, Some(tid)) => {
                let (place, _) = self.threads.entry(at.boot_index, tid);
                if slot == Slot::Syscall && crossing.topic.is_none() {
                    self.threads.last_return_times[place] = at.time;
                }
                &mut self.threads.open[place][slot as usize]
            }
        };
        if let Some(topic) = crossing.topic {
            let start = at.time;
            // The rare cases are tested first, as which slot comes next cannot be predicted.
            if let Some(outer) = kept.replace(Open {
                start,
                number,
                topic,
            }) {
                cpu.nest(slot, outer, number);
            }
        } else if let Some(open) = kept.take() {
            if !cpu.outer.is_empty() {
                cpu.unnest(slot);
            }
            if (number == open.number || number == u64::MAX)
                && (!slot.is_of_thread() || self.is_sure(at, open.start))
            {
                let span = span(at, open.topic as usize, slot.activity(), open.start, tid);
                observer.span(span, None);
            }
        }
    }
}

#[inline(always)]
fn span(end: Moment, topic: usize, activity: Activity, start: u64, tid: Option<u32>) -> Span {
    Span {
        topic,
        activity,
        start,
        end: end.time,
        lane: end.lane,
        tid,
    }
}
