// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The kernel's events from which Perfetto builds its own scheduler and interrupt tracks.

use super::proto::{Ftrace, IrqHandlerEntry, IrqHandlerExit, SchedSwitch, SchedWakeup, Softirq};
use evtrace_reader::{Event, render::printable};

/// Returns Perfetto's form of `event`, if it has one and `event` has the fields for it.
pub(super) fn convert(event: &Event<'_>) -> Option<Ftrace> {
    let wide = |name| Some(event.integer(event.class.integer_field(name)?) as i64);
    let int = |name| Some(wide(name)? as i32);
    let text = |name| Some(printable(event.text(event.class.text_field(name)?).bytes));
    let softirq = || int("vec").map(|vec| Softirq { vec: vec as u32 });
    let wakeup = || {
        Some(SchedWakeup {
            comm: text("comm")?,
            pid: int("pid")?,
            prio: int("prio")?,
            target_cpu: int("target_cpu")?,
        })
    };
    Some(match event.class.name.as_str() {
        "sched:sched_switch" => Ftrace::SchedSwitch(SchedSwitch {
            prev_comm: text("prev_comm")?,
            prev_pid: int("prev_pid")?,
            prev_prio: int("prev_prio")?,
            prev_state: wide("prev_state")?,
            next_comm: text("next_comm")?,
            next_pid: int("next_pid")?,
            next_prio: int("next_prio")?,
        }),
        "sched:sched_waking" => Ftrace::SchedWaking(wakeup()?),
        "sched:sched_wakeup" => Ftrace::SchedWakeup(wakeup()?),
        "sched:sched_wakeup_new" => Ftrace::SchedWakeupNew(wakeup()?),
        "irq:softirq_entry" => Ftrace::SoftirqEntry(softirq()?),
        "irq:softirq_exit" => Ftrace::SoftirqExit(softirq()?),
        "irq:irq_handler_entry" => Ftrace::IrqHandlerEntry(IrqHandlerEntry {
            irq: int("irq")?,
            name: text("name")?,
        }),
        "irq:irq_handler_exit" => Ftrace::IrqHandlerExit(IrqHandlerExit {
            irq: int("irq")?,
            ret: int("ret")?,
        }),
        _ => return None,
    })
}
