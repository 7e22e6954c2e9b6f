// SPDX-License-Identifier: GPL-2.0

//! What a recording does with the events of one type.

use crate::{
    filter::{self, Steps},
    names::Entry,
    plan::Selection,
    probes::STACK,
    recording::{Phase, Recording},
    scope::Scope,
    trigger::Trigger,
};
use evtrace::{format::record::Level, ChannelSet, Cpu, Event, EventType, Field, Subscription};
use evtrace_control::{
    abi::Action,
    program::{can_pass, Step},
};
use kernel::{bindings, prelude::*};

/// The filter of the selection or trigger that has this index in the plan.
struct Choice {
    index: usize,
    steps: Steps,
    /// Whether there are steps, and all are quick.
    is_quick: bool,
}

/// An event that tells the recording about threads, whether it is recorded or not.
#[derive(Clone, Copy)]
enum Hook {
    Birth {
        id: Field,
        flags: Field,
    },
    Rename {
        id: Field,
        old: Field,
    },
    /// A thread that is not the first of its process takes over the id of the first.
    Exec,
    Exit,
}

impl Hook {
    fn new(recording: &Recording, ty: &EventType, phase: Phase) -> Option<Self> {
        let names = recording.names.is_some() && phase != Phase::Stopped;
        match ty.name() {
            "task:task_newtask" if recording.scope.is_some() => Some(Self::Birth {
                id: ty.field("pid")?,
                flags: ty.field("clone_flags")?,
            }),
            "task:task_rename" if names => Some(Self::Rename {
                id: ty.field("pid")?,
                old: ty.field("oldcomm")?,
            }),
            "sched:sched_prepare_exec" if names || recording.scope.is_some() => Some(Self::Exec),
            "sched:sched_process_exit" if names => Some(Self::Exit),
            _ => None,
        }
    }

    #[cold]
    fn run(self, recording: &Recording, cpu: &Cpu, event: &Event<'_>) -> Option<()> {
        // The tracepoints always are in a task, but anybody may declare their names.
        let thread = is_in_task(event).then(|| cpu.thread())?;
        match self {
            Self::Birth { id, flags } => {
                let is_sibling = event.integer(flags)? & i64::from(bindings::CLONE_THREAD) != 0;
                let (scope, id) = (recording.scope.as_ref()?, event.integer(id)? as u32);
                scope.note_birth(&recording.plan, thread, id, is_sibling);
            }
            Self::Rename { id, old } => {
                let mut entry = Entry::of(thread);
                let id = event.integer(id)? as u32;
                if id != entry.id {
                    let mut bytes = event.text(old)?.iter();
                    (entry.id, entry.born) = (id, 0);
                    entry.name.fill_with(|| bytes.next().copied().unwrap_or(0));
                }
                recording.names.as_ref()?.push_renamed(entry);
            }
            Self::Exec if thread.id() == thread.process() => {}
            Self::Exec => {
                recording
                    .scope
                    .iter()
                    .for_each(|scope| scope.note_exec(thread));
                recording.names.as_ref()?.push(Entry::of(thread));
            }
            Self::Exit => recording.names.as_ref()?.push(Entry::of(thread)),
        }
        Some(())
    }
}

/// How much it takes to decide whether an event is kept, unless [`Rule::quick`] does.
#[derive(Clone, Copy, Default)]
pub(crate) enum Effort {
    /// All are kept while the recording runs.
    Phase,
    /// There is one selection, which has no filter and looks only at the thread.
    Thread,
    /// There is one selection, which has only a filter.
    Filter,
    #[default]
    Full,
}

/// The default rule is that of an event which is always recorded.
#[derive(Default)]
pub(crate) struct Rule {
    /// If it has any steps, they are quick, and they are all that decides.
    pub(crate) quick: Steps,
    pub(crate) effort: Effort,
    is_asked: bool,
    selections: KVec<Choice>,
    triggers: KVec<Choice>,
    hook: Option<Hook>,
    /// Names a thread that the event happens to, which counts as much as the one that logs it.
    target: Option<Field>,
    ignores_own: bool,
    /// Whether some selection wants stacks.
    pub(crate) has_stack: bool,
}

/// Links those of `selections` that may take events of the type `ty`.
fn choices<'a>(
    recording: &Recording,
    ty: &EventType,
    selections: impl Iterator<Item = &'a Selection>,
) -> Result<KVec<Choice>> {
    let mut choices = KVec::new();
    for (index, selection) in selections.enumerate().filter(|(_, s)| s.glob.selects(ty)) {
        let name = recording.plan.name();
        let misfit = |field: &str| recording.misfits.lock().note(name, ty.name(), field);
        let steps = filter::link(&selection.program, ty, misfit)?;
        if steps.is_empty() || can_pass(&steps) {
            let is_quick = !steps.is_empty() && steps.iter().all(Step::is_quick);
            choices.push(
                Choice {
                    index,
                    steps,
                    is_quick,
                },
                GFP_KERNEL,
            )?;
        }
    }
    Ok(choices)
}

impl Rule {
    /// Returns the cheapest subscription that does what `recording` wants in its present phase.
    pub(crate) fn subscribe(recording: &Recording, ty: &EventType) -> Result<Subscription<Self>> {
        let (plan, phase) = (&recording.plan, recording.phase());
        let target = || ty.field("next_pid").or_else(|| ty.field("pid"));
        let has_target = ty.name().starts_with("sched:") || ty.name() == "latency:wakeup";
        let mut rule = Self {
            is_asked: true,
            hook: Hook::new(recording, ty, phase),
            target: has_target.then(target).flatten(),
            ignores_own: plan.ignores_own(ty),
            ..Self::default()
        };
        if phase != Phase::Stopped {
            rule.selections = choices(recording, ty, plan.selections.iter())?;
            rule.triggers = choices(recording, ty, plan.triggers.iter().map(|t| &t.selection))?;
        }
        let wants_stack = |choice: &Choice| plan.selections[choice.index].stack;
        rule.has_stack = ty.name() != STACK && rule.selections.iter().any(wants_stack);

        let any_thread = |choice: &Choice| {
            let is_unscoped = recording.scope.is_none() || plan.selections[choice.index].any_thread;
            is_unscoped && !rule.ignores_own
        };
        let takes_all = |choice: &Choice| any_thread(choice) && choice.steps.is_empty();
        let is_watched = rule.has_stack || !rule.triggers.is_empty();
        match &rule.selections[..] {
            _ if rule.hook.is_some() => {}
            [] if !is_watched => return Ok(Subscription::Never),
            _ if phase != Phase::Running => {}
            all if all.iter().any(takes_all) => match is_watched {
                true => rule.effort = Effort::Phase,
                false => return Ok(Subscription::Always(ChannelSet::ALL)),
            },
            _ if is_watched => {}
            [only] if any_thread(only) && only.is_quick => {
                rule.quick.extend_from_slice(&only.steps, GFP_KERNEL)?;
            }
            [only] if only.steps.is_empty() && !plan.selections[only.index].any_thread => {
                rule.effort = Effort::Thread;
            }
            [only] if any_thread(only) => rule.effort = Effort::Filter,
            _ => {}
        }
        Ok(Subscription::Ask(rule))
    }

    pub(crate) fn has_triggers(&self) -> bool {
        !self.triggers.is_empty()
    }

    /// Whether an event may be a hit for a trigger. This makes no call.
    #[inline(always)]
    pub(crate) fn may_hit(&self, cpu: &Cpu, event: &Event<'_>) -> bool {
        let passes = |choice: &Choice| filter::passes_quickly(&choice.steps, cpu, event);
        (self.triggers.iter()).any(|choice| !choice.is_quick || passes(choice))
    }
}

#[inline(never)]
fn happens_in(scope: &Scope, event: &Event<'_>, target: &Field) -> bool {
    (event.integer(*target)).is_some_and(|id| scope.has(id as u32))
}

#[inline(never)]
fn is_in_task(event: &Event<'_>) -> bool {
    event.context().level() == Level::Task
}

/// An event that is being logged, with the rule for it. Any context may use it.
pub(crate) struct Case<'a> {
    pub(crate) recording: &'a Recording,
    pub(crate) rule: &'a Rule,
    pub(crate) cpu: &'a Cpu,
    pub(crate) event: &'a Event<'a>,
}

impl<'a> Case<'a> {
    /// Lets the recording learn what the event says of threads.
    #[inline]
    pub(crate) fn run_hook(&self) {
        if let Some(hook) = self.rule.hook {
            hook.run(self.recording, self.cpu, self.event);
        }
    }

    #[inline(always)]
    fn is_in_scope(&self) -> bool {
        self.recording.scope.as_ref().is_none_or(|scope| {
            scope.has(self.cpu.thread().id())
                || (self.rule.target.as_ref()).is_some_and(|id| happens_in(scope, self.event, id))
        })
    }

    #[inline(always)]
    fn is_ignored(&self) -> bool {
        self.rule.ignores_own
            && self.cpu.thread().process() == self.recording.plan.creator
            && is_in_task(self.event)
    }

    #[inline]
    fn passes(&self, selection: &Selection, choice: &Choice) -> bool {
        (selection.any_thread || self.is_in_scope())
            && !self.is_ignored()
            && filter::passes(&choice.steps, &selection.program, self.cpu, self.event)
    }

    /// Whether the event's thread is one that the recording is for.
    #[inline(always)]
    pub(crate) fn is_of_interest(&self) -> bool {
        self.is_in_scope() && !self.is_ignored()
    }

    /// Whether the event passes the filter of the first selection.
    #[inline(always)]
    pub(crate) fn passes_first_filter(&self) -> bool {
        let Some(choice) = self.rule.selections.first() else {
            return false;
        };
        let Some(selection) = self.recording.plan.selections.get(choice.index) else {
            return false;
        };
        filter::passes(&choice.steps, &selection.program, self.cpu, self.event)
    }

    /// Whether a selection takes the event.
    #[inline]
    pub(crate) fn is_selected(&self) -> bool {
        !self.rule.is_asked || self.is_taken_by(|_| true)
    }

    /// Whether a selection that wants stacks takes the event.
    #[inline]
    pub(crate) fn wants_stack(&self) -> bool {
        self.recording.plan.covers(self.cpu.id()) && self.is_taken_by(|selection| selection.stack)
    }

    #[inline(always)]
    fn is_taken_by(&self, counts: impl Fn(&Selection) -> bool) -> bool {
        self.rule.selections.iter().any(|choice| {
            let selection = self.recording.plan.selections.get(choice.index);
            selection.is_some_and(|selection| counts(selection) && self.passes(selection, choice))
        })
    }

    /// The triggers that the event is a hit for: those that start the recording, or the others.
    #[inline]
    pub(crate) fn hits(&self, starting: bool) -> impl Iterator<Item = &'a Trigger> + use<'a, '_> {
        self.rule.triggers.iter().filter_map(move |choice| {
            let trigger = self.recording.plan.triggers.get(choice.index)?;
            let is_of_kind = (trigger.action == Action::Start) == starting;
            (is_of_kind && self.passes(&trigger.selection, choice)).then_some(trigger)
        })
    }
}
