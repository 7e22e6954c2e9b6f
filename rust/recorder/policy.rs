// SPDX-License-Identifier: GPL-2.0

//! The mux of one recording.
//!
//! A trigger starts the recording in `route`, before its event is written. It stops the channel in
//! `after`, once its event is. Either way the event is in the trace. All that may sleep is left to
//! [`Recording::settle`].

use crate::{
    filter,
    probes::Probes,
    recording::{Phase, Recording},
    rule::{Case, Effort, Rule},
    trigger::Trigger,
};
use evtrace::{Channel, ChannelSet, Cpu, Deferred, Event, EventType, Mux, Subscription};
use evtrace_control::abi::Action;
use kernel::{prelude::*, sync::Arc};

pub(crate) struct Policy {
    recording: Arc<Recording>,
    pub(crate) channel: Channel,
    pub(crate) probes: Probes,
    pub(crate) settle: Deferred,
}

impl Policy {
    pub(crate) fn new(recording: Arc<Recording>, channel: Channel, probes: Probes) -> Result<Self> {
        let subject = recording.clone();
        Ok(Self {
            recording,
            channel,
            settle: Deferred::new(move || subject.settle())?,
            probes,
        })
    }

    #[inline(always)]
    fn case<'a>(&'a self, cpu: &'a Cpu, event: &'a Event<'a>, rule: &'a Rule) -> Case<'a> {
        Case {
            recording: &self.recording,
            rule,
            cpu,
            event,
        }
    }

    /// Does what a trigger that has become due can do at once.
    #[cold]
    fn act(&self, action: Action) {
        match action {
            Action::Start => self.recording.advance(Phase::Waiting, Phase::Running),
            Action::Stop => self.recording.advance(Phase::Running, Phase::Stopped),
            Action::Snapshot => {}
        }
        if action != Action::Start {
            self.channel.stop();
        }
        self.settle.schedule();
    }

    /// Lets the triggers that start the recording, or the others, see an event. It `counts` for
    /// those that wait for more events. Returns whether it has set any off.
    #[inline(never)]
    fn run_triggers(&self, case: &Case<'_>, starting: bool, counts: impl Fn() -> bool) -> bool {
        let plan = &self.recording.plan;
        if !plan.covers(case.cpu.id()) {
            return false;
        }
        // A channel that is stopped has not taken the event.
        let is_written = !self.channel.is_stopped();
        let waits = |t: &&Trigger| t.is_counting() && (t.action == Action::Start) == starting;
        for trigger in plan.triggers.iter().filter(waits) {
            if (starting || is_written) && counts() && trigger.tick() {
                self.act(trigger.action);
            }
        }
        let mut any = false;
        for trigger in case.hits(starting) {
            if trigger.hit(is_written || trigger.action != Action::Snapshot) {
                any = true;
                if trigger.after == 0 {
                    self.act(trigger.action);
                }
            }
        }
        any
    }

    #[inline(never)]
    fn route_by_thread(&self, cpu: &Cpu, event: &Event<'_>, rule: &Rule) -> ChannelSet {
        channels(self.case(cpu, event, rule).is_of_interest())
    }

    #[inline(never)]
    fn route_by_filter(&self, cpu: &Cpu, event: &Event<'_>, rule: &Rule) -> ChannelSet {
        channels(self.case(cpu, event, rule).passes_first_filter())
    }

    #[inline(never)]
    fn route_fully(&self, cpu: &Cpu, event: &Event<'_>, rule: &Rule) -> ChannelSet {
        let case = self.case(cpu, event, rule);
        case.run_hook();
        channels(match self.recording.phase() {
            Phase::Running => is_kept(&case),
            Phase::Waiting => self.run_triggers(&case, true, || case.is_selected()),
            Phase::Stopped => false,
        })
    }

    /// Whether a trigger waits for more events.
    #[inline(always)]
    fn is_counting(&self) -> bool {
        (self.recording.plan.triggers.iter()).any(Trigger::is_counting)
    }

    #[inline(never)]
    fn after_fully(&self, cpu: &Cpu, event: &Event<'_>, rule: &Rule) {
        let case = self.case(cpu, event, rule);
        let is_running = || self.recording.phase() == Phase::Running;
        // This comes first, as a trigger may stop the channel.
        if let Some(stacks) = self.probes.stacks.as_ref().filter(|_| rule.has_stack) {
            if is_running() && case.wants_stack() {
                stacks.fire(cpu, event);
            }
        }
        if (rule.has_triggers() || self.is_counting()) && is_running() {
            self.run_triggers(&case, false, || is_kept(&case));
        }
    }
}

/// Whether a recording that is running keeps the event.
#[inline]
fn is_kept(case: &Case<'_>) -> bool {
    case.is_selected() || case.hits(false).next().is_some()
}

#[inline(always)]
fn channels(is_kept: bool) -> ChannelSet {
    ChannelSet(is_kept.into())
}

#[vtable]
impl Mux for Policy {
    type Rule = Rule;

    const WANTS_DORMANT: bool = true;

    fn owns(&self, ty: &EventType) -> bool {
        self.probes.have(ty)
    }

    fn subscribe(&self, ty: &EventType) -> Result<Subscription<Rule>> {
        match &self.probes.stacks {
            _ if self.probes.replace(ty) => Ok(Subscription::Never),
            // Only `after` logs these.
            Some(stacks) if stacks.has(ty) => Ok(Subscription::Always(ChannelSet::ALL)),
            _ => Rule::subscribe(&self.recording, ty),
        }
    }

    fn handle_failure(&self, failure: &evtrace::source::Failure<'_>) {
        (self.probes.failures).add(self.recording.plan.name(), failure);
    }

    #[inline(always)]
    fn route(&self, cpu: &Cpu, event: &Event<'_>, rule: &Rule) -> ChannelSet {
        if !rule.quick.is_empty() {
            return channels(filter::passes_quickly(&rule.quick, cpu, event));
        }
        match rule.effort {
            Effort::Phase if self.recording.phase() == Phase::Running => channels(true),
            Effort::Thread => self.route_by_thread(cpu, event, rule),
            Effort::Filter => self.route_by_filter(cpu, event, rule),
            _ => self.route_fully(cpu, event, rule),
        }
    }

    #[inline(always)]
    fn after(&self, cpu: &Cpu, event: &Event<'_>, rule: &Rule) {
        if rule.has_stack || rule.may_hit(cpu, event) || self.is_counting() {
            self.after_fully(cpu, event, rule);
        }
    }

    fn needs_after(&self, rule: &Rule) -> bool {
        let waits = |trigger: &Trigger| trigger.after > 0 && trigger.action != Action::Start;
        rule.has_stack || rule.has_triggers() || self.recording.plan.triggers.iter().any(waits)
    }
}
