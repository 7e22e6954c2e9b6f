// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Takes from events the few values that change the state of CPUs and threads.

use super::Topic;
use crate::analysis::{Activity, Boundary, Slot, Switch, grown};
use evtrace_reader::{Event, Field};

/// The most topics that are told apart, which bounds the memory.
const MAX_TOPICS: usize = 1000;

/// The numbers of system calls and interrupts whose topics are remembered.
const SMALL_NUMBERS: u64 = 1 << 14;

/// The most such numbers for all classes together.
const MAX_NUMBERED: usize = 1 << 21;

/// The place of the topic of all wake-ups.
pub(super) const WAKEUPS: usize = 0;

/// What has to be followed in time order among CPUs.
pub(super) enum Note {
    Switch { prev: Task, next: Task },
    Wake(u32),
    Cross(Crossing),
    PrepareExec(u32),
    Exec { old_tid: u32, tid: u32 },
}

impl Note {
    #[inline(always)]
    pub(super) fn switch(event: &Event<'_>, fields: &Switch) -> Self {
        Self::Switch {
            prev: Task::new(event, &fields.prev_pid, &fields.prev_comm),
            next: Task::new(event, &fields.next_pid, &fields.next_comm),
        }
    }
}

/// A thread as a switch names it.
pub(super) struct Task {
    pub(super) tid: u32,
    /// The first 16 bytes of its name.
    pub(super) comm: [u8; 16],
}

impl Task {
    #[inline(always)]
    fn new(event: &Event<'_>, pid: &Field, comm: &Field) -> Self {
        Self {
            tid: event.integer(pid) as u32,
            comm: event.padded(comm),
        }
    }
}

/// An entry or an exit.
pub(super) struct Crossing {
    pub(super) slot: Slot,
    /// What begins. `None` for an exit.
    pub(super) topic: Option<u32>,
    /// As [`Boundary::number`] gives it.
    pub(super) number: u64,
    pub(super) is_exec: bool,
    /// The running thread, if the event says.
    pub(super) tid: Option<u32>,
}

/// The topic for each small number of one class of entries.
pub(super) type Numbered = Vec<Option<u32>>;

pub(super) struct Topics {
    pub(super) all: Vec<Topic>,
    /// What is left of [`MAX_NUMBERED`].
    room: usize,
}

impl Topics {
    pub(super) fn new() -> Self {
        let wakeups = Topic {
            activity: Activity::Wakeup,
            name: "wakeup".into(),
        };
        Self {
            all: vec![wakeups],
            room: MAX_NUMBERED,
        }
    }

    #[inline(always)]
    pub(super) fn crossing(
        &mut self,
        event: &Event<'_>,
        boundary: &Boundary,
        numbered: &mut Numbered,
    ) -> Crossing {
        let number = boundary.number(event);
        // An entry without a number has all ones, which takes the first place.
        let place = number.wrapping_add(1).min(SMALL_NUMBERS) as usize;
        let topic = match (boundary.is_entry, numbered.get(place)) {
            (false, _) => None,
            (true, Some(&Some(topic))) => Some(topic),
            (true, _) => {
                let topic = self.add(boundary.slot.activity(), boundary.name(&{ *event }));
                let growth = (place + 1).saturating_sub(numbered.len());
                if place < SMALL_NUMBERS as usize && growth <= self.room {
                    self.room -= growth;
                    *grown(numbered, place, || None) = Some(topic);
                }
                Some(topic)
            }
        };
        Crossing {
            slot: boundary.slot,
            topic,
            number,
            is_exec: boundary.is_exec(number),
            tid: event.context().map(|context| context.tid()),
        }
    }

    #[cold]
    fn add(&mut self, activity: Activity, name: String) -> u32 {
        let mut topic = Topic { activity, name };
        if self.all.len() >= MAX_TOPICS && !self.all.contains(&topic) {
            topic.name = "(others)".into();
        }
        let place = self.all.iter().position(|known| *known == topic);
        place.unwrap_or_else(|| {
            self.all.push(topic);
            self.all.len() - 1
        }) as u32
    }
}
