// SPDX-License-Identifier: GPL-2.0

//! A recording's life: what requests and triggers make it do in a context that may sleep.

mod snapshots;

use crate::{
    filter::Misfits,
    lockup,
    names::History,
    plan::Plan,
    policy::Policy,
    probes::Probes,
    refusal::{Answer, Refused},
    scope::Scope,
    trigger::Trigger,
};
use core::fmt;
use evtrace::{Channel, Registration, SharedWord};
use evtrace_control::abi::Action;
use kernel::{
    new_condvar, new_mutex,
    prelude::*,
    sync::{Arc, CondVar, Mutex},
};
use snapshots::SnapshotSlot;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Until a trigger starts it.
    Waiting,
    Running,
    Stopped,
}

struct Control {
    /// Is missing once the recording is destroyed. The policy refers back to the recording.
    registration: Option<Registration<Policy>>,
    /// The phase that the subscriptions are for.
    subscribed: Phase,
    snapshot: SnapshotSlot,
}

const GONE: Refused = Refused(ENOENT, "the recording has been destroyed");
const HOLDS_CRASH: Refused = Refused(
    EBUSY,
    "the recording holds the trace of a crash; save that with `evtrace destroy NAME` and \
     `evtrace recover -o DIR`, or give it up with `evtrace clear NAME`",
);
const DEAD_WRITER: Refused = Refused(
    EIO,
    "a crash in the middle of an event has ended this recording for good; save it with \
     `evtrace snapshot`, destroy it, and start another",
);

pub(crate) const NO_REGION: Refused = Refused(
    ENODEV,
    "no RAM is reserved for traces; add the output of `evtrace generate cmdline` to the kernel's \
     command line and reboot",
);

impl Control {
    fn registration(&self) -> Answer<&Registration<Policy>> {
        self.registration.as_ref().ok_or(GONE)
    }
}

#[pin_data]
pub(crate) struct Recording {
    phase: SharedWord,
    is_destroyed: SharedWord,
    pub(crate) plan: Plan,
    /// The open file that the recording ends with.
    pub(crate) holder: Option<usize>,
    pub(crate) scope: Option<Scope>,
    pub(crate) names: Option<History>,
    #[pin]
    pub(crate) misfits: Mutex<Misfits>,
    #[pin]
    control: Mutex<Control>,
    /// Is notified when a snapshot is held, and when the recording is destroyed.
    #[pin]
    news: CondVar,
}

fn first_phase(plan: &Plan) -> Phase {
    match plan.triggers.iter().any(|t| t.action == Action::Start) {
        true => Phase::Waiting,
        false => Phase::Running,
    }
}

fn open_channel(plan: &Plan) -> Answer<Channel> {
    Channel::new(plan.name(), &plan.options()).map_err(|error| match error {
        _ if error == EEXIST => Refused(error, "a recording or channel has this name already"),
        _ if error == ENOMEM => Refused(
            error,
            "the buffers need more memory than is free; ask for smaller ones or for fewer CPUs",
        ),
        _ if error == ENODEV => NO_REGION,
        _ if error == E2BIG => Refused(
            error,
            "the buffers do not fit in half of the reserved RAM, which is the most that one \
             recording may take; ask for smaller ones or for fewer CPUs, or reserve more",
        ),
        _ if error == ENOSPC => Refused(
            error,
            "the reserved RAM is taken by other recordings or by crash traces; save those with \
             `evtrace recover -o DIR`, or drop them with `evtrace recover --discard`",
        ),
        _ => error.into(),
    })
}

impl Recording {
    /// Creates a recording and starts it. It stays until [`Self::unregister`].
    pub(crate) fn new(plan: Plan, holder: Option<usize>) -> Answer<Arc<Self>> {
        let (phase, scope) = (first_phase(&plan), Scope::new(&plan)?);
        let probes = Probes::new(&plan)?;
        let channel = open_channel(&plan)?;
        plan.check_triggers(channel.size())?;
        let names = plan.context.then(History::new).transpose()?;
        let takes_snapshots = plan.triggers.iter().any(|t| t.action == Action::Snapshot);
        let snapshot = takes_snapshots.then(|| SnapshotSlot::reserve(&channel));
        let control = Control {
            registration: None,
            subscribed: phase,
            snapshot: snapshot.transpose()?.unwrap_or_default(),
        };
        let recording = pin_init!(Self {
            phase: SharedWord::new(phase as u64),
            is_destroyed: SharedWord::default(),
            plan,
            holder,
            scope,
            names,
            misfits <- new_mutex!(Misfits::default()),
            control <- new_mutex!(control),
            news <- new_condvar!(),
        });
        let recording = Arc::pin_init(recording, GFP_KERNEL)?;

        let policy = Policy::new(recording.clone(), channel.clone(), probes)?;
        let registration = Registration::new(policy, &[channel]).map_err(cannot_subscribe)?;
        recording.control.lock().registration = Some(registration);
        recording.misfits.lock().is_late = true;
        recording.scope.iter().for_each(Scope::add_siblings);
        // A trigger may have fired before there was a registration to work on.
        if !recording.try_settle() {
            recording.control.lock().registration()?.settle.schedule();
        }
        Ok(recording)
    }

    /// Any context may call this.
    #[inline]
    pub(crate) fn phase(&self) -> Phase {
        match self.phase.load() {
            phase if phase == Phase::Running as u64 => Phase::Running,
            phase if phase == Phase::Waiting as u64 => Phase::Waiting,
            _ => Phase::Stopped,
        }
    }

    /// Goes on to the phase `to`, if it is `from`. Any context may call this.
    pub(crate) fn advance(&self, from: Phase, to: Phase) {
        self.phase.exchange(from as u64, to as u64);
    }

    pub(crate) fn is_destroyed(&self) -> bool {
        self.is_destroyed.load() != 0
    }

    /// Finishes what triggers have begun, however long a lockup lasts. A worker calls this.
    pub(crate) fn settle(&self) {
        while !self.try_settle() {
            lockup::wait_for_recovery();
        }
    }

    /// Finishes what triggers have begun. Returns false if a CPU that is locked up prevents that.
    fn try_settle(&self) -> bool {
        let control = &mut *self.control.lock();
        match (!self.is_destroyed() && control.registration.is_some())
            .then(|| self.settle_locked(control))
        {
            Some(Err(Refused(error, _))) if error == ETIMEDOUT => return false,
            Some(Err(_)) => pr_warn!("{}: cannot disable events\n", self.plan.name()),
            _ => {}
        }
        true
    }

    fn settle_locked(&self, control: &mut Control) -> Answer {
        let phase = self.phase();
        let is_cut_short = |(_, t): (_, &Trigger)| phase == Phase::Stopped && t.is_counting();
        if self.is_snapshot_due() || self.snapshot_triggers().any(is_cut_short) {
            self.take_snapshot(control)?;
        }
        if phase != control.subscribed {
            lockup::check()?;
            if phase == Phase::Stopped {
                self.names.iter().for_each(History::push_living);
            }
            let registration = control.registration()?;
            registration.resubscribe().map_err(cannot_subscribe)?;
            control.subscribed = phase;
        }
        Ok(())
    }

    /// Starts a recording that was stopped, as it was started at first.
    pub(crate) fn start(&self) -> Answer {
        lockup::check()?;
        let control = &mut *self.control.lock();
        self.settle_locked(control)?;
        let channel = &control.registration()?.channel;
        if channel.holds_crash() {
            return Err(HOLDS_CRASH);
        }
        channel.thaw().map_err(|_| DEAD_WRITER)?;
        if control.subscribed == Phase::Stopped {
            let once = |trigger: &&Trigger| trigger.action != Action::Snapshot;
            self.plan
                .triggers
                .iter()
                .filter(once)
                .for_each(Trigger::reset);
            self.phase.store(first_phase(&self.plan) as u64);
        }
        self.settle_locked(control)
            .inspect_err(|_| self.phase.store(Phase::Stopped as u64))
    }

    /// Stops recording. The events are disabled, so none is counted as lost.
    ///
    /// During a lockup the channel is stopped instead, and a worker disables the events afterwards.
    pub(crate) fn stop(&self) -> Answer {
        let control = &mut *self.control.lock();
        self.phase.store(Phase::Stopped as u64);
        match self.settle_locked(control) {
            Err(Refused(error, _)) if error == ETIMEDOUT => {
                let policy = control.registration()?;
                policy.channel.stop();
                policy.settle.schedule();
                Ok(())
            }
            result => result,
        }
    }

    /// Empties the buffer of `cpu`, or those of all, which also gives up the trace of a crash.
    pub(crate) fn clear(&self, cpu: Option<u32>) -> Answer {
        lockup::check()?;
        let control = self.control.lock();
        let channel = &control.registration()?.channel;
        if cpu.is_none() && channel.holds_crash() {
            channel.forget_crash().map_err(|_| DEAD_WRITER)?;
        }
        channel.clear(cpu).map_err(|error| match error {
            _ if error == EBUSY => HOLDS_CRASH,
            _ if error == ETIMEDOUT => lockup::LOCKED_UP,
            _ => Refused(error, "the recording has no buffer for that CPU"),
        })
    }

    /// Hides the recording until [`Self::unregister`]. With `stops_channel` it takes no more events.
    pub(crate) fn mark_destroyed(&self, stops_channel: bool) {
        let control = self.control.lock();
        self.is_destroyed.store(1);
        if let Some(policy) = control.registration.as_ref().filter(|_| stops_channel) {
            policy.channel.stop();
        }
        self.news.notify_all();
    }

    /// Disables the events and closes the channel. It waits for every CPU.
    pub(crate) fn unregister(&self) {
        let registration = self.control.lock().registration.take();
        // Dropping the policy waits for `settle`, which takes the lock.
        drop(registration);
    }

    /// Writes the recording's lines of the status.
    pub(crate) fn show(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        let control = self.control.lock();
        let Some(policy) = &control.registration else {
            return Ok(());
        };
        let state = match self.phase() {
            Phase::Stopped => "stopped",
            _ if policy.channel.is_stopped() && !self.is_snapshot_due() => "frozen",
            Phase::Waiting => "waiting",
            Phase::Running => "running",
        };
        writeln!(
            out,
            "recording name={} state={state} holder={} held={} description={}",
            self.plan.name(),
            self.holder.map_or(0, |_| self.plan.creator),
            u8::from(control.snapshot.is_held()),
            self.plan.description.as_str(),
        )?;
        self.plan.triggers.iter().try_for_each(|t| t.show(out))?;
        policy.probes.failures.show(out)?;
        self.misfits.lock().show(out)
    }
}

fn cannot_subscribe(error: Error) -> Refused {
    if error == ENOSPC {
        let reason = "the event ids or the muxes have run out; reload evtrace to free them";
        return Refused(error, reason);
    }
    if error == EFBIG {
        let reason = "the reserved RAM is too small to describe so many events; \
                      select fewer, or reserve more";
        return Refused(error, reason);
    }
    Refused(
        error,
        "the events cannot be switched on or off; `dmesg` may say why",
    )
}
