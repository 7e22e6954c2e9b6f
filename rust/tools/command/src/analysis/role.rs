// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Recognises the events that mean something to the analysis, by their names and fields.

use super::Activity;
use evtrace_reader::{Class, Event, Field, render::printable};

/// The fields of `sched:sched_switch`.
#[derive(Clone, Debug)]
pub struct Switch {
    pub prev_pid: Field,
    pub prev_comm: Field,
    pub next_pid: Field,
    pub next_comm: Field,
}

/// What a CPU or a thread can be inside one of at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A thread's system call.
    Syscall,
    /// A thread's page fault.
    Fault,
    /// A device's interrupt handler.
    Handler,
    /// An interrupt of the architecture's own, such as the local timer.
    Vector,
    Softirq,
}

impl Slot {
    pub fn is_of_thread(self) -> bool {
        matches!(self, Self::Syscall | Self::Fault)
    }

    pub fn activity(self) -> Activity {
        match self {
            Self::Syscall => Activity::Syscall,
            Self::Fault => Activity::Fault,
            Self::Handler | Self::Vector => Activity::Irq,
            Self::Softirq => Activity::Softirq,
        }
    }
}

/// The system calls that can return with another number, and in a thread with another id.
const EXEC_CALLS: [&str; 4] = ["execve", "execveat", "ia32_execve", "ia32_execveat"];

/// An event with which something begins or ends.
#[derive(Clone, Debug)]
pub struct Boundary {
    pub slot: Slot,
    pub is_entry: bool,
    /// Says which system call or interrupt it is.
    number: Option<Field>,
    /// What it is, if the event's name says so.
    name: Option<String>,
    /// Whether `name` is among [`EXEC_CALLS`], and the values of `number` that are.
    is_always_exec: bool,
    exec_numbers: Vec<u64>,
}

impl Boundary {
    fn of(class: &Class) -> Option<Self> {
        let (system, event) = class.name.split_once(':')?;
        let side = |entry, exit| match event.strip_suffix(entry) {
            Some(stem) => Some((true, stem)),
            None => Some((false, event.strip_suffix(exit)?)),
        };
        let (slot, is_entry, number, name) = match (system, side("_entry", "_exit")) {
            ("irq", Some((is_entry, "irq_handler"))) => (Slot::Handler, is_entry, "irq", None),
            ("irq", Some((is_entry, "softirq"))) => (Slot::Softirq, is_entry, "vec", None),
            ("irq_vectors", Some((is_entry, stem))) => {
                (Slot::Vector, is_entry, "vector", Some(stem))
            }
            ("raw_syscalls", _) => (Slot::Syscall, side("_enter", "_exit")?.0, "id", None),
            ("syscalls", _) => {
                let (side, call) = event.strip_prefix("sys_")?.split_once('_')?;
                (Slot::Syscall, side == "enter", "__syscall_nr", Some(call))
            }
            (_, Some((is_entry, stem))) if stem.ends_with("fault") => {
                (Slot::Fault, is_entry, "", Some(stem))
            }
            ("exceptions", _) if event.starts_with("page_fault_") => {
                (Slot::Fault, true, "", Some(event))
            }
            _ => return None,
        };
        let number = class.integer_field(number);
        let is_exec = |name: &str| slot == Slot::Syscall && EXEC_CALLS.contains(&name);
        let labels = number.iter().flat_map(|field| &field.labels);
        Some(Self {
            slot,
            is_entry,
            number: number.cloned(),
            name: name.map(Into::into),
            is_always_exec: name.is_some_and(is_exec),
            exec_numbers: labels
                .filter_map(|label| is_exec(&label.name).then_some(label.value))
                .collect(),
        })
    }

    /// Whether the event with this [`Self::number`] is the entry or the exit of an exec.
    #[inline(always)]
    pub fn is_exec(&self, number: u64) -> bool {
        self.is_always_exec || self.exec_numbers.contains(&number)
    }

    /// Which system call or interrupt `event` is about. All ones if it does not say.
    #[inline(always)]
    pub fn number(&self, event: &Event<'_>) -> u64 {
        match &self.number {
            Some(field) => event.integer(field),
            None => u64::MAX,
        }
    }

    /// What the entry `event` is to, fit for printing.
    pub fn name(&self, event: &Event<'_>) -> String {
        let number = self.number(event);
        let label = self.number.as_ref().and_then(|field| field.label(number));
        match (
            self.name.as_deref().or(label),
            event.class.text_field("name"),
        ) {
            (Some(name), _) => printable(name),
            (None, Some(name)) => format!("{number} {}", printable(event.text(name).bytes)),
            (None, None) => (number as i64).to_string(),
        }
    }
}

/// What an event means.
#[derive(Clone, Debug)]
#[repr(u8)] // A tag of its own is quicker to test than one that hides in a field.
pub enum Role {
    Switch(Box<Switch>),
    /// The thread with the id in this field is woken.
    Wake(Field),
    Boundary(Boundary),
    /// The thread with the id in this field is about to exec, which may change that id.
    PrepareExec(Field),
    /// An exec has succeeded. A thread that was not its process's leader now has the leader's id.
    Exec {
        old_tid: Box<Field>,
        tid: Box<Field>,
    },
    /// A note from user space, with its text in this field.
    Mark(Field),
    Other,
}

impl Role {
    pub fn of(class: &Class) -> Self {
        Self::recognise(class).unwrap_or(Self::Other)
    }

    fn recognise(class: &Class) -> Option<Self> {
        let integer = |name| class.integer_field(name).cloned();
        let text = |name| class.text_field(name).cloned();
        Some(match class.name.as_str() {
            "sched:sched_switch" => Self::Switch(Box::new(Switch {
                prev_pid: integer("prev_pid")?,
                prev_comm: text("prev_comm")?,
                next_pid: integer("next_pid")?,
                next_comm: text("next_comm")?,
            })),
            "sched:sched_waking" | "sched:sched_wakeup" | "sched:sched_wakeup_new" => {
                Self::Wake(integer("pid")?)
            }
            "sched:sched_prepare_exec" => Self::PrepareExec(integer("pid")?),
            "sched:sched_process_exec" => Self::Exec {
                old_tid: integer("old_pid")?.into(),
                tid: integer("pid")?.into(),
            },
            name if name.ends_with(":mark") || name == "ftrace:print" => {
                Self::Mark(class.fields.iter().find(|field| field.is_text())?.clone())
            }
            _ => Self::Boundary(Boundary::of(class)?),
        })
    }
}
