// SPDX-License-Identifier: GPL-2.0

//! Events that say how long something took, as it ends. Each is computed from tracepoints, which
//! are probed, and has its memory, only while it is on.

#![forbid(unsafe_code)]

mod threads;

pub(crate) use threads::Threads;

use crate::{
    selection::Selection,
    sys::{
        ftrace::Returns,
        outlet::{Events, Outlet, Pinned},
        records::{Fault, Irq, Record, Syscall, Wakeup},
        syscalls,
        timing::{Hooks, Name, Task},
    },
};
use core::sync::atomic::{compiler_fence, Ordering::SeqCst};
use evtrace::{
    format::{packet::Cause, schema::Label},
    SharedWord,
};
use kernel::{cpu::nr_cpu_ids, prelude::*, sync::Arc};

/// Declares the events, with room for so many `threads`.
pub(crate) fn declare(selection: &Selection, threads: u32) -> Result<Events> {
    let mut events = Events::new(None);
    let capacity = Threads::check_capacity(threads)?;
    let threads = move || Ok::<_, Error>(Arc::new(Threads::new(capacity)?, GFP_KERNEL)?);

    add(&mut events, selection, &[], move |outlet| {
        let (outlet, threads) = (outlet.clone(), threads()?);
        Hooks::for_wakeups(Wakeups { outlet, threads })
    })?;
    add(&mut events, selection, &[], |outlet| {
        Hooks::for_interrupts(|vector| Handlers::new(outlet, vector))
    })?;
    let mut names = KVec::new();
    for (name, number) in syscalls::names() {
        let value = number as u64;
        names.push(Label { name, value }, GFP_KERNEL)?;
    }
    add(&mut events, selection, &names, move |outlet| {
        let (outlet, threads) = (outlet.clone(), threads()?);
        Hooks::for_syscalls(Syscalls { outlet, threads })
    })?;
    if cfg!(all(CONFIG_X86, CONFIG_FPROBE)) {
        add(&mut events, selection, &OUTCOMES, trace_faults)?;
    }
    Ok(events)
}

const fn outcome(name: &str, value: u64) -> Label<'_> {
    Label { name, value }
}

/// How a page fault can end: `enum outcome` in `faults.c`.
const OUTCOMES: [Label<'_>; 4] = [
    outcome("minor", 0),
    outcome("major", 1),
    outcome("refused", 2),
    outcome("interrupted", 3),
];

fn trace_faults(outlet: &Outlet<Fault>) -> Result<KVec<Returns<Outlet<Fault>>>> {
    let mut probes = KVec::new();
    for probe in Returns::of_faults(outlet) {
        match probe {
            // As with a tracepoint, a refusal must not fail a recording of all events.
            Err(error) if error != ENOMEM => {
                pr_warn!("the kernel refuses some of {}: {error:?}\n", Fault::NAME);
                outlet.set_error(error);
            }
            probe => probes.push(probe?, GFP_KERNEL)?,
        }
    }
    Ok(probes)
}

fn add<R: Record, T: Send + 'static>(
    events: &mut Events,
    selection: &Selection,
    labels: &[Label<'_>],
    start: impl Fn(&Outlet<R>) -> Result<T> + Send + Sync + 'static,
) -> Result {
    let dormant = selection.is_dormant(R::NAME);
    let outlet = Outlet::new()?;
    events.declare(&outlet.clone(), dormant, labels, move || start(&outlet))
}

/// Takes the time out of `start`, unless it has none, and returns the nanoseconds since then.
#[inline(always)]
fn finish(pinned: &Pinned, start: &SharedWord) -> Option<u64> {
    let time = Some(start.load()).filter(|time| *time != 0)?;
    start.store(0);
    Some(pinned.now().saturating_sub(time))
}

/// Times threads from their wake-up until they run, on whichever CPU.
///
/// A wake-up begins with `sched_waking`, which the thread's last switch can still follow. So its
/// time waits in a slot's `note` until `sched_wakeup`, which holds the same lock as the switches.
pub(crate) struct Wakeups {
    outlet: Outlet<Wakeup>,
    pub(crate) threads: Arc<Threads>,
}

impl Wakeups {
    #[inline]
    pub(crate) fn waking(&self, pinned: &Pinned, task: Task<'_>) {
        if let Some(slot) = self.threads.slot(task) {
            slot.note.store(pinned.now());
        }
    }

    #[inline]
    pub(crate) fn woken(&self, pinned: &Pinned, task: Task<'_>) {
        let Some(slot) = self.threads.slot(task) else {
            return self.outlet.lose(pinned, Cause::Untracked);
        };
        slot.start.store(match slot.note.load() {
            0 => pinned.now(),
            time => time,
        });
        slot.note.store(0);
    }

    #[inline]
    pub(crate) fn switching(&self, pinned: &Pinned, prev: Task<'_>, next: Task<'_>) {
        // A thread that was woken before it had left its CPU has not waited.
        if let Some(slot) = self.threads.slot(prev) {
            slot.start.store(0);
        }
        let slot = self.threads.slot(next);
        if let Some(delay_ns) = slot.and_then(|slot| finish(pinned, &slot.start)) {
            let (comm, pid, prio) = next.describe();
            let record = Wakeup {
                comm: text(comm.into_iter().take_while(|byte| *byte != 0)),
                pid,
                prio,
                delay_ns,
            };
            self.outlet.log(pinned, &record);
        }
    }
}

/// Returns `bytes` with at least one NUL. If they do not fit, their start and `...` instead.
#[inline]
fn text<const N: usize>(bytes: impl Iterator<Item = u8>) -> [u8; N] {
    let mut text = [0; N];
    (text.iter_mut().zip(bytes)).for_each(|(to, byte)| *to = byte);
    if let Some(end) = text.last_chunk_mut::<4>().filter(|end| end[3] != 0) {
        *end = *b"...\0";
    }
    text
}

/// Times system calls. A slot's `note` is the call's number.
pub(crate) struct Syscalls {
    outlet: Outlet<Syscall>,
    pub(crate) threads: Arc<Threads>,
}

impl Syscalls {
    #[inline]
    pub(crate) fn calling(&self, pinned: &Pinned, task: Task<'_>, id: i64) {
        let Some(slot) = self.threads.slot(task) else {
            return self.outlet.lose(pinned, Cause::Untracked);
        };
        slot.note.store(id as u64);
        slot.start.store(pinned.now());
    }

    #[inline]
    pub(crate) fn returning(&self, pinned: &Pinned, task: Task<'_>, ret: i64) {
        let Some(slot) = self.threads.slot(task) else {
            return;
        };
        if let Some(delay_ns) = finish(pinned, &slot.start) {
            let id = slot.note.load() as i64;
            self.outlet.log(pinned, &Syscall { id, ret, delay_ns });
        }
    }
}

/// The handlers that a CPU is in, in a cache line of its own.
///
/// They nest if one passes an interrupt on, as that of a GPIO chip does, or if an NMI has one. A
/// time is touched only while `depth` covers it, so an NMI can come at any point.
#[derive(Default)]
#[repr(align(64))]
struct Entered {
    depth: SharedWord,
    times: [SharedWord; 7],
}

/// Times the handlers of one vector, or those of all devices. They run with interrupts off.
pub(crate) struct Handlers {
    outlet: Outlet<Irq>,
    vector: &'static str,
    cpus: KVVec<Entered>,
}

impl Handlers {
    fn new(outlet: &Outlet<Irq>, vector: &'static str) -> Result<Self> {
        let mut cpus = KVVec::with_capacity(nr_cpu_ids() as usize, GFP_KERNEL)?;
        for _ in 0..nr_cpu_ids() {
            cpus.push(Entered::default(), GFP_KERNEL)?;
        }
        let outlet = outlet.clone();
        Ok(Self {
            outlet,
            vector,
            cpus,
        })
    }

    #[inline]
    pub(crate) fn interrupted(&self, pinned: &Pinned, cpu: u32) {
        if let Some(entered) = self.cpus.get(cpu as usize) {
            let depth = entered.depth.load();
            entered.depth.store(depth.wrapping_add(1));
            compiler_fence(SeqCst);
            if let Some(time) = entered.times.get(depth as usize) {
                time.store(pinned.now());
            }
        }
    }

    #[inline]
    pub(crate) fn handled(&self, pinned: &Pinned, cpu: u32, irq: i32, name: Name<'_>) {
        let Some(entered) = self.cpus.get(cpu as usize) else {
            return;
        };
        // The handler may have begun before the event was switched on.
        let Some(depth) = entered.depth.load().checked_sub(1) else {
            return;
        };
        let time = entered.times.get(depth as usize);
        let delay_ns = time.and_then(|time| finish(pinned, time));
        compiler_fence(SeqCst);
        entered.depth.store(depth);
        let Some(delay_ns) = delay_ns else {
            return self.outlet.lose(pinned, Cause::Nesting);
        };
        let record = Irq {
            irq,
            name: text(Iterator::chain(self.vector.bytes(), name.bytes())),
            delay_ns,
        };
        self.outlet.log(pinned, &record);
    }
}
