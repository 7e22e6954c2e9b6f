// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The actor that traces the kernel itself, through the command.

use super::Turn;
use crate::machine;
use anyhow::{Context, Result};
use evtrace_check_load::check_traces;
use evtrace_control::abi::Command;
use evtrace_reader::TraceSet;
use std::collections::BTreeMap;

const SELECTIONS: &[&str] = &[
    "-e sched:*",
    "-e irq:* -e ipi:* -e timer:*",
    "-e raw_syscalls:* -e syscalls:sys_enter_openat",
    "-e kmem:kmalloc -e workqueue:* -e rcu:rcu_utilization",
    "--function vfs_*,*irq_work*,:mod:evtrace_test",
    "--graph *schedule*,*hrtimer*,*nmi*,:mod:evtrace_test",
    "--function ktime_get*,smp_call_*,*cpuhp* --stack",
    "--stack -e sched:sched_switch --stack",
    "--entries -e latency:*",
];

/// An emulated debug kernel could do nothing else meanwhile.
const EVERY_FUNCTION: &str = "--function *";

/// Starts a recording, lets the other actors at it, and checks a snapshot.
pub fn trace_kernel(turn: &mut Turn<'_>) -> Result<()> {
    let (mut selection, folder) = (turn.random.pick(SELECTIONS), machine::scratch("kernel")?);
    if turn.random.one_in(SELECTIONS.len()) && std::env::var("EVTRACE_KERNEL")? != "debug" {
        selection = EVERY_FUNCTION;
    }
    println!("  recording {selection}");
    let mode = turn.random.pick(&["overwrite", "stop-when-full"]);
    let sources = turn.round.sources.lock().unwrap();
    machine::run(&format!(
        "start kernel -b 64K --mode {mode} -e test:sized {selection}"
    ))?;
    drop(sources);
    turn.random.pause(1500);
    machine::run(&format!("snapshot kernel -o {}", folder.display()))?;
    turn.device.tell(Command::Destroy, "kernel")?;
    check_traces(&TraceSet::open(&[folder])?, &mut BTreeMap::new(), u64::MAX).context(selection)
}
