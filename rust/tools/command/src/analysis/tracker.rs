// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Follows each CPU and thread through a trace.
//!
//! Where events were lost, an entry may meet another's exit. Spans that a loss could have
//! touched are therefore counted as doubtful, and not reported.

mod exec;
mod note;
mod state;
mod threads;

pub use threads::Thread;

use super::{Activity, Role};
use evtrace_reader::{
    Analysis, Class, DamageLog, Error, Event, Lane, Loss, Moment, Sieve, ThreadNames, TraceSet,
    render::printable,
};
use note::{Note, Numbered, Topics};
use state::State;
use std::ops::RangeInclusive;

/// One system call, interrupt or kind of fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Topic {
    pub activity: Activity,
    pub name: String,
}

/// A stretch of time that something took.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// An index into [`Tracker::topics`].
    pub topic: usize,
    pub activity: Activity,
    pub start: u64,
    pub end: u64,
    /// Where it ended.
    pub lane: usize,
    /// The thread that waited, made the call or was interrupted, if that is known.
    pub tid: Option<u32>,
}

/// Is told what a [`Tracker`] finds. Threads are indices into [`Tracker::threads`].
pub trait Observer {
    /// Gets every loss.
    fn loss(&mut self, loss: &Loss<'_>);

    /// Whether [`Self::event`] is of any use. Events that nothing needs are quicker to count.
    const SEES_EVENTS: bool = false;

    /// Gets every event if [`Self::SEES_EVENTS`], in no order among CPUs.
    fn event(&mut self, _event: &Event<'_>, _role: &Role) {}

    /// Is told at the end how many events of `class` a lane had.
    fn count(&mut self, class: &Class, lane: usize, count: u64);

    /// A thread other than the idle one had a CPU from `start` to `end`.
    fn ran(&mut self, lane: usize, thread: usize, start: u64, end: u64);

    /// Something has ended. For a wake-up, `thread` is the one that waited.
    fn span(&mut self, span: Span, thread: Option<usize>);
}

/// What is known of a class.
struct Known {
    role: Role,
    names_threads: bool,
    topics: Numbered,
}

pub struct Tracker<'a> {
    set: &'a TraceSet,
    names: ThreadNames,
    topics: Topics,
    state: State,
}

impl<'a> Tracker<'a> {
    /// Follows the trace through `times`. Also returns the observer, and the damage that was met.
    pub fn run<O: Observer>(
        set: &'a TraceSet,
        times: RangeInclusive<u64>,
        observer: O,
    ) -> Result<(Self, O, DamageLog), Error> {
        let mut pass = Pass {
            tracker: Self {
                set,
                names: ThreadNames::default(),
                topics: Topics::new(),
                state: State::new(set),
            },
            observer,
            classes: Vec::new(),
            has_switched: false,
            is_local: (set.traces().iter())
                .all(|t| t.metadata.prelude.context && t.index() == t.boot_index()),
        };
        let events = set.events(times).analyse(&mut pass)?;
        let Pass {
            mut tracker,
            mut observer,
            ..
        } = pass;
        (events.counts()).for_each(|(class, lane, count)| observer.count(class, lane, count));
        tracker.finish(&mut observer);
        Ok((tracker, observer, events.damage().clone()))
    }

    pub fn threads(&self) -> &[Thread] {
        &self.state.threads.all
    }

    pub fn topics(&self) -> &[Topic] {
        &self.topics.all
    }

    /// How many spans were left out because events were lost during them, or their start is ambiguous.
    pub fn doubtful(&self) -> u64 {
        self.state.doubtful + self.state.threads.forgotten_spans + self.state.execs.omitted_count
    }

    /// The name of a thread at its last switch or else at `time`, fit for printing.
    pub fn name(&self, boot_index: usize, tid: u32, time: u64) -> Option<String> {
        let thread = self.state.threads.get(boot_index, tid);
        let comm = thread.and_then(|thread| thread.comm.split(|&b| b == 0).next());
        let trace = self
            .set
            .traces()
            .iter()
            .find(|t| t.boot_index() == boot_index)?;
        let comm = comm.filter(|comm| !comm.is_empty() && tid != 0);
        comm.or_else(|| self.names.get(trace, tid, time))
            .map(printable)
    }

    /// The times of the first and the last event.
    pub fn extent(&self) -> (u64, u64) {
        let cpus = || self.state.cpus.iter();
        let last = cpus().map(|cpu| cpu.last).max().unwrap_or(0);
        (cpus().map(|cpu| cpu.first).fold(last, u64::min), last)
    }

    /// Ends the runs that are going on with the last event of their machine.
    fn finish(&mut self, observer: &mut impl Observer) {
        let mut ends = vec![0; self.set.traces().len()];
        for (Lane { boot_index, .. }, cpu) in self.set.lanes().iter().zip(&self.state.cpus) {
            ends[*boot_index] = cpu.last.max(ends[*boot_index]);
        }
        for (lane, Lane { boot_index, .. }) in self.set.lanes().iter().enumerate() {
            self.state.deschedule(lane, ends[*boot_index], observer);
        }
    }
}

/// A [`Tracker`] at work.
struct Pass<'a, O> {
    tracker: Tracker<'a>,
    observer: O,
    /// By [`Event::kind`].
    classes: Vec<Known>,
    has_switched: bool,
    /// Whether interrupts can be followed without the merge: each CPU has one stream at a time,
    /// which says what thread was interrupted.
    is_local: bool,
}

impl<O: Observer> Analysis for Pass<'_, O> {
    type Note = Note;

    fn meet(&mut self, class: &Class) {
        self.classes.push(Known {
            role: Role::of(class),
            names_threads: ThreadNames::learns_from(class),
            topics: Vec::new(),
        });
    }

    fn begin_batch(&mut self, lane: usize, times: RangeInclusive<u64>) {
        let cpu = &mut self.tracker.state.cpus[lane];
        (cpu.first, cpu.last) = (cpu.first.min(*times.start()), cpu.last.max(*times.end()));
    }

    #[inline(always)]
    fn scan(&mut self, event: &Event<'_>, sieve: Sieve<'_, Note>) {
        let (tracker, known) = (&mut self.tracker, &mut self.classes[event.kind]);
        self.observer.event(event, &known.role);
        match &known.role {
            Role::Switch(fields) => sieve.keep(Note::switch(event, fields)),
            Role::Wake(pid) => sieve.keep(Note::Wake(event.integer(pid) as u32)),
            Role::Boundary(boundary) => {
                let crossing = tracker.topics.crossing(event, boundary, &mut known.topics);
                if !self.is_local || boundary.slot.is_of_thread() {
                    return sieve.keep(Note::Cross(crossing));
                }
                tracker
                    .state
                    .cross(event.moment(), &crossing, &mut self.observer);
            }
            Role::PrepareExec(tid) => {
                tracker.names.learn(&{ *event });
                sieve.keep(Note::PrepareExec(event.integer(tid) as u32))
            }
            Role::Exec { old_tid, tid } => sieve.keep(Note::Exec {
                old_tid: event.integer(old_tid) as u32,
                tid: event.integer(tid) as u32,
            }),
            // Switches name every thread that runs, and for less. With a copy for such rare calls,
            // the event can stay in registers.
            Role::Other if known.names_threads && !self.has_switched => {
                tracker.names.learn(&{ *event })
            }
            Role::Other | Role::Mark(_) if O::SEES_EVENTS => {}
            Role::Other | Role::Mark(_) => sieve.drop_class(),
        }
    }

    #[inline(always)]
    fn follow(&mut self, at: Moment, note: &Note) {
        let state = &mut self.tracker.state;
        match note {
            Note::Switch { prev, next } => {
                self.has_switched = true;
                state.switch(at, prev, next, &mut self.observer);
            }
            Note::Wake(tid) => state.wake(at, *tid),
            Note::Cross(crossing) => state.cross(at, crossing, &mut self.observer),
            Note::PrepareExec(tid) => state.execs.begin(at.boot_index, *tid, None),
            Note::Exec { old_tid, tid } => {
                state.finish_exec(at, *old_tid, *tid, &mut self.observer)
            }
        }
    }

    fn loss(&mut self, loss: &Loss<'_>) {
        self.observer.loss(loss);
        self.tracker.state.lose(loss, &mut self.observer);
    }
}
