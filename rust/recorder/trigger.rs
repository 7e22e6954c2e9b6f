// SPDX-License-Identifier: GPL-2.0

//! A trigger's state and counts. Any context may use it.
//!
//! ```text
//! armed --fire--> counting down --tick--> due --rest--> resting --arm--> armed
//! ```

use crate::plan::Selection;
use core::{fmt, num::NonZeroU64};
use evtrace::{SharedWord, Text};
use evtrace_control::abi::Action;

// Any other state is the number of events that are still to come.
const DUE: u64 = 0;
const RESTING: u64 = u64::MAX - 1;
const ARMED: u64 = u64::MAX;

pub(crate) struct Trigger {
    pub(crate) selection: Selection,
    description: Text,
    pub(crate) action: Action,
    count: NonZeroU64,
    pub(crate) after: u64,
    state: SharedWord,
    /// The events that have passed the filter.
    hits: SharedWord,
    /// For a snapshot, this is `saved` and `missed` together, and one more while one is under way.
    fired: SharedWord,
    pub(crate) saved: SharedWord,
    pub(crate) missed: SharedWord,
}

impl Trigger {
    pub(crate) fn new(
        selection: Selection,
        description: Text,
        action: Action,
        count: NonZeroU64,
        after: u64,
    ) -> Self {
        Self {
            selection,
            description,
            action,
            count,
            after,
            state: SharedWord::new(ARMED),
            hits: SharedWord::default(),
            fired: SharedWord::default(),
            saved: SharedWord::default(),
            missed: SharedWord::default(),
        }
    }

    /// Counts an event that has passed the filter, and returns whether it has set the trigger off.
    ///
    /// A snapshot that cannot be taken, as when it is not `possible`, is counted as missed.
    pub(crate) fn hit(&self, possible: bool) -> bool {
        if self.hits.increment() % self.count != 0 {
            return false;
        }
        let fires = possible && self.state.exchange(ARMED, self.after);
        if fires || self.action == Action::Snapshot {
            self.fired.increment();
            if !fires {
                self.missed.increment();
            }
        }
        fires
    }

    #[inline]
    pub(crate) fn is_counting(&self) -> bool {
        (1..RESTING).contains(&self.state.load())
    }

    /// Counts one more event down, and returns whether that has made the trigger due.
    pub(crate) fn tick(&self) -> bool {
        let next = |left| (1..RESTING).contains(&left).then(|| left - 1);
        self.state.update(next) == Some(DUE)
    }

    pub(crate) fn is_due(&self) -> bool {
        self.state.load() == DUE
    }

    /// Keeps the trigger from firing, and returns whether it had fired and was not yet resting.
    pub(crate) fn rest(&self) -> bool {
        let has_fired = |state| (state < RESTING).then_some(RESTING);
        !self.state.exchange(ARMED, RESTING) && self.state.update(has_fired).is_some()
    }

    /// Lets a resting trigger fire again.
    pub(crate) fn arm(&self) {
        self.state.exchange(RESTING, ARMED);
    }

    /// Makes the trigger as it was at first, but for its totals.
    pub(crate) fn reset(&self) {
        self.hits.store(0);
        self.state.store(ARMED);
    }

    /// Writes the trigger's line of the status.
    pub(crate) fn show(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        let state = match self.state.load() {
            ARMED => "armed",
            DUE | RESTING => "resting",
            _ => "counting",
        };
        writeln!(
            out,
            "trigger action={} state={state} hits={} fired={} saved={} missed={} description={}",
            self.action.name(),
            self.hits.load(),
            self.fired.load(),
            self.saved.load(),
            self.missed.load(),
            self.description.as_str(),
        )
    }
}
