// SPDX-License-Identifier: GPL-2.0

//! Keeps what led up to a crash, and says what the crash was.
//!
//! Channels freeze at the kernel's first line about a crash, because printing the rest can take
//! longer than a buffer lasts. They get the reason once the kernel has told it. A persistent channel
//! is readable without any of this.

use crate::{
    channel::{each_open, each_overwriting, Buffers},
    sys::{
        clock,
        crash::{freezes_on_warning, CrashLock, Handler, Hooks, Panicked},
        hotplug,
        word::{Published, Word},
    },
    Cpu, Deferred,
};
use core::sync::atomic::Ordering::Relaxed;
use evtrace_ring::{
    area::{Ending, Reason},
    Word as _,
};
use kernel::prelude::*;

/// How the first line of an oops starts.
const OOPSES: [&[u8]; 4] = [b"BUG: ", b"Oops", b"Internal error", b"Unable to handle"];

const PANIC: &[u8] = b"Kernel panic - not syncing: ";

/// How the last line of an oops starts.
const END: &[u8] = b"---[ end trace";

/// As much of a message as is kept.
#[derive(Clone, Copy)]
struct Message([u8; Ending::MAX_MESSAGE], usize);

impl Message {
    const EMPTY: Self = Self([0; Ending::MAX_MESSAGE], 0);

    fn new(text: &[u8]) -> Self {
        let mut message = Self::EMPTY;
        let kept = message.0.iter_mut().zip(text);
        message.1 = kept.map(|(to, from)| *to = *from).count();
        message
    }

    fn as_bytes(&self) -> &[u8] {
        self.0.get(..self.1).unwrap_or_default()
    }
}

/// What is known of crashes. Its lock is also that of the notes about them in each area.
struct Scene {
    /// The first line of the oops or warning that is being printed.
    first_line: Option<Message>,
    has_panicked: bool,
    /// The latest crash, without its message, until the chores have made sure that it is logged.
    latest: Option<(Ending<'static>, Message)>,
}

static SCENE: CrashLock<Scene> = CrashLock::new(Scene {
    first_line: None,
    has_panicked: false,
    latest: None,
});

/// One more than the id of the thread that is printing a crash, or zero.
static REPORTER: Word = Word::zero();

/// Lasts for a grace period after it ceases to be pointed to.
static CHORES: Published<Deferred> = Published::null();

/// Has a thread add checksums to finished packets, and log reasons that are still missing.
///
/// Any context may call this.
pub(crate) fn schedule_chores() {
    let _cpu = Cpu::pin();
    // SAFETY: The work lasts for a grace period, which `_cpu` holds up.
    if let Some(chores) = unsafe { CHORES.load().as_ref() } {
        chores.schedule();
    }
}

fn do_chores() {
    let latest = SCENE.with(&Cpu::pin(), |scene| scene.latest.take());
    if let Some((ending, message)) = latest.flatten() {
        // After this, a writer that has not finished never will.
        crate::synchronize_rcu();
        let (cpus, message) = (hotplug::Guard::new(), message.as_bytes());
        each_open(|channel| channel.explain_elsewhere(&cpus, &Ending { message, ..ending }));
    }
    each_open(Buffers::add_checksums);
}

/// Runs `f` under the lock of the notes about crashes, unless a crash keeps that.
pub(crate) fn with_notes(f: impl FnOnce()) {
    SCENE.with(&Cpu::pin(), |_| f());
}

fn reporter(cpu: &Cpu) -> u64 {
    u64::from(cpu.thread().id()) + 1
}

/// Freezes the channels, and gives them the reason. The message is the first line, if it was seen.
fn explain(cpu: &Cpu, reason: Reason, message: &[u8], address: u64) {
    each_overwriting(cpu, Buffers::hold);
    SCENE.with(cpu, |scene| {
        let first_line = scene.first_line.take().filter(|_| reason != Reason::Panic);
        if scene.has_panicked {
            return;
        }
        scene.has_panicked = reason == Reason::Panic;
        let message = first_line.unwrap_or_else(|| Message::new(message));
        let ending = Ending {
            reason,
            id: 0,
            cpu: cpu.id(),
            context: cpu.context(),
            clocks: clock::sample(),
            address,
            message: &[],
        };
        scene.latest = Some((ending, message));
        let message = message.as_bytes();
        each_overwriting(cpu, |c| c.explain(cpu, &Ending { message, ..ending }));
    });
}

/// Handles a crash that the kernel may survive.
fn conclude(reason: Reason, kind: &[u8], address: u64) {
    let cpu = &Cpu::pin();
    let was_reporting = REPORTER.load(Relaxed) == reporter(cpu);
    REPORTER.store(0, Relaxed);
    explain(cpu, reason, kind, address);
    if reason == Reason::Oops {
        each_overwriting(cpu, |channel| channel.write_back());
        each_overwriting(cpu, |channel| channel.dump(cpu));
        // On arm64, the registers and the stack are still to come.
        if was_reporting {
            REPORTER.exchange(0, reporter(cpu));
        }
    }
    schedule_chores();
}

fn is_warning(text: &[u8]) -> bool {
    let names_cpu = |part: &[u8]| part == b"CPU#" || part == b"CPU:";
    text.starts_with(b"WARNING: ") && freezes_on_warning() && text.windows(4).any(names_cpu)
}

impl Handler for Support {
    fn message(text: &[u8], is_dying: bool) {
        let cpu = &Cpu::pin();
        let is_oops = || OOPSES.iter().any(|start| text.starts_with(start));
        if let Some(message) = text.strip_prefix(PANIC).filter(|_| is_dying) {
            // With a crash kernel loaded, no notifier follows.
            REPORTER.store(reporter(cpu), Relaxed);
            explain(cpu, Reason::Panic, message, 0);
            each_overwriting(cpu, Buffers::write_back);
        } else if (is_dying && is_oops()) || is_warning(text) {
            each_overwriting(cpu, Buffers::hold);
            if REPORTER.exchange(0, reporter(cpu)) {
                SCENE.with(cpu, |scene| scene.first_line = Some(Message::new(text)));
            }
        }
        if REPORTER.load(Relaxed) == reporter(cpu) {
            with_notes(|| each_overwriting(cpu, |channel| channel.report(text, is_dying)));
            if text.starts_with(END) {
                REPORTER.store(0, Relaxed);
            }
        }
    }

    fn warning(kind: &[u8], address: u64) {
        if freezes_on_warning() || REPORTER.load(Relaxed) == reporter(&Cpu::pin()) {
            conclude(Reason::Warning, kind, address);
        }
    }

    fn oops(kind: &[u8], address: u64) {
        conclude(Reason::Oops, kind, address);
    }

    fn panic(message: &[u8], panicked: &Panicked) {
        let cpu = &Cpu::pin();
        REPORTER.store(0, Relaxed);
        SCENE.reclaim(cpu, panicked);
        explain(cpu, Reason::Panic, message, 0);
        each_overwriting(cpu, |channel| channel.seal(cpu, panicked));
        each_overwriting(cpu, |channel| channel.dump(cpu));
    }

    fn prepare_shutdown() {
        each_open(Buffers::add_checksums);
    }

    fn shutdown() {
        each_overwriting(&Cpu::pin(), Buffers::shut_down);
    }
}

/// Watches for crashes.
pub(crate) struct Support {
    _hooks: Hooks,
    _chores: KBox<Deferred>,
}

impl Support {
    /// # Safety
    ///
    /// This is called once, after the list of channels can be used.
    pub(crate) unsafe fn new() -> Result<Self> {
        let chores = KBox::new(Deferred::new(do_chores)?, GFP_KERNEL)?;
        // SAFETY: The caller vouches that this is the only call.
        let hooks = unsafe { Hooks::new::<Self>() }?;
        CHORES.store(&raw const *chores);
        Ok(Self {
            _hooks: hooks,
            _chores: chores,
        })
    }
}

impl Drop for Support {
    fn drop(&mut self) {
        CHORES.store(core::ptr::null());
        crate::synchronize_rcu();
    }
}
