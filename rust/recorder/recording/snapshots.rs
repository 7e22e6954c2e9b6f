// SPDX-License-Identifier: GPL-2.0

//! The snapshots that triggers take. Their memory is allocated before a trigger is armed.

use super::{Control, Phase, Recording, GONE};
use crate::{
    refusal::{Answer, Refused},
    trigger::Trigger,
};
use evtrace::{channel::Snapshot, Channel};
use evtrace_control::abi::Action;
use kernel::{
    prelude::*,
    sync::{Arc, CondVarTimeoutResult, UniqueArc},
    time::Jiffies,
};

/// The memory of a recording's one triggered snapshot.
#[derive(Default)]
pub(super) enum SnapshotSlot {
    /// No snapshot trigger is armed.
    #[default]
    Unallocated,
    Reserved(Pin<UniqueArc<Snapshot>>),
    /// The trigger with this index has taken the snapshot, which is not saved yet.
    Held(usize, Arc<Snapshot>),
}

const NO_MEMORY: Refused = Refused(
    ENOMEM,
    "a snapshot trigger needs as much memory again as the buffers, and that is not free; ask for \
     smaller ones or for fewer CPUs",
);

fn not_held() -> Refused {
    Refused(evtrace::errno::no_data(), "no trigger has taken a snapshot")
}

impl SnapshotSlot {
    pub(super) fn reserve(channel: &Channel) -> Answer<Self> {
        let snapshot = Snapshot::reserve(channel).map_err(|_| NO_MEMORY)?;
        Ok(Self::Reserved(UniqueArc::new(snapshot, GFP_KERNEL)?.into()))
    }

    pub(super) fn is_held(&self) -> bool {
        matches!(self, Self::Held(..))
    }

    /// Copies `channel` for the trigger with `index`, and returns whether that succeeded.
    fn fill(&mut self, index: usize, channel: &Channel) -> bool {
        let was_held = self.is_held();
        *self = match core::mem::take(self) {
            Self::Reserved(mut snapshot) => match snapshot.retake(channel) {
                Ok(()) => Self::Held(index, snapshot.into()),
                Err(_) => Self::Reserved(snapshot),
            },
            other => other,
        };
        self.is_held() && !was_held
    }
}

/// Waits for the events that are being logged, but not for a CPU that is locked up.
fn wait_for_writers() {
    let _ = evtrace::try_synchronize_rcu();
}

impl Recording {
    pub(super) fn snapshot_triggers(&self) -> impl Iterator<Item = (usize, &Trigger)> {
        let triggers = self.plan.triggers.iter().enumerate();
        triggers.filter(|(_, trigger)| trigger.action == Action::Snapshot)
    }

    pub(super) fn is_snapshot_due(&self) -> bool {
        self.snapshot_triggers()
            .any(|(_, trigger)| trigger.is_due())
    }

    /// Takes the snapshot that a trigger has stopped the channel for, and starts the channel again.
    pub(super) fn take_snapshot(&self, control: &mut Control) -> Answer {
        let channel = control.registration()?.channel.clone();
        let due = self.snapshot_triggers().find(|(_, t)| t.is_due());
        let winner = due.or_else(|| self.snapshot_triggers().find(|(_, t)| t.is_counting()));
        // An event from an NMI is not committed until the writer that it interrupted is done.
        wait_for_writers();
        let winner = winner.map(|(index, _)| index);
        let winner = winner.filter(|index| control.snapshot.fill(*index, &channel));

        for (index, trigger) in self.snapshot_triggers() {
            if trigger.rest() && winner != Some(index) {
                trigger.missed.increment();
            }
        }
        let resume = || (self.phase() != Phase::Stopped).then(|| channel.start());
        resume();
        // A trigger that was firing meanwhile may stop the channel once more.
        wait_for_writers();
        resume();
        self.news.notify_all();
        self.arm_snapshots(control)
    }

    /// Lets the snapshot triggers fire again, unless a snapshot is held.
    fn arm_snapshots(&self, control: &mut Control) -> Answer {
        if control.snapshot.is_held() || self.snapshot_triggers().next().is_none() {
            return Ok(());
        }
        if let SnapshotSlot::Unallocated = control.snapshot {
            control.snapshot = SnapshotSlot::reserve(&control.registration()?.channel)?;
        }
        // An event that found the channel stopped must not fire a trigger.
        wait_for_writers();
        self.snapshot_triggers().for_each(|(_, t)| t.arm());
        Ok(())
    }

    /// Lets the snapshot triggers fire again, unless a snapshot is held.
    pub(crate) fn rearm(&self) -> Answer {
        self.arm_snapshots(&mut self.control.lock())
    }

    /// Waits until a snapshot is held.
    pub(crate) fn wait(&self, mut timeout: Jiffies) -> Answer {
        let mut control = self.control.lock();
        while !control.snapshot.is_held() {
            if self.is_destroyed() {
                return Err(GONE);
            }
            timeout = match self.news.wait_interruptible_timeout(&mut control, timeout) {
                CondVarTimeoutResult::Woken { jiffies } => jiffies,
                CondVarTimeoutResult::Timeout => return Err(ETIMEDOUT.into()),
                CondVarTimeoutResult::Signal { .. } => return Err(EINTR.into()),
            };
        }
        Ok(())
    }

    /// The snapshot that is held.
    pub(crate) fn held(&self) -> Answer<Arc<Snapshot>> {
        match &self.control.lock().snapshot {
            SnapshotSlot::Held(_, snapshot) => Ok(snapshot.clone()),
            _ => Err(not_held()),
        }
    }

    /// Counts the snapshot that is held as saved or missed, and reuses its memory unless a file
    /// still reads that.
    pub(crate) fn release(&self, saved: bool) -> Answer {
        let slot = &mut self.control.lock().snapshot;
        let (index, snapshot) = match core::mem::take(slot) {
            SnapshotSlot::Held(index, snapshot) => (index, snapshot),
            other => {
                *slot = other;
                return Err(not_held());
            }
        };
        if let Some(snapshot) = Arc::into_unique_or_drop(snapshot) {
            *slot = SnapshotSlot::Reserved(snapshot);
        }
        let trigger = &self.plan.triggers[index];
        match saved {
            true => trigger.saved.increment(),
            false => trigger.missed.increment(),
        };
        Ok(())
    }
}
