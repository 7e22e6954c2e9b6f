// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! One round: load the core, let the actors loose, settle the accounts, and unload.

use crate::{
    actors::{self, Actor, Turn},
    device::{Device, Request},
    ledger::{Gets, Ledger},
    machine::{self, PATIENCE},
    random::Random,
    sys,
};
use anyhow::{Context, Result, ensure};
use evtrace_control::{
    abi::{Action, Command, Key},
    program::Operator,
};
use std::{
    fmt::Write,
    fs, process,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

/// What the actors of a round share.
pub struct Round {
    /// The channel of the minimal mux.
    pub minimal: Ledger,
    /// Discards.
    pub log: Ledger,
    /// Overwrites, and has a trigger that takes snapshots.
    pub flight: Ledger,
    /// Discards, and is flushed all the time.
    pub flushed: Ledger,
    /// What the counters of every buffer begin at.
    pub first_count: u64,
    pub cpus: Vec<u32>,
    /// Whether channels can be persistent. Their counters always start at zero.
    pub has_region: bool,
    /// Is held by whoever loads or unloads `evtrace_sources`, or needs it to stay.
    pub sources: Mutex<()>,
}

/// A buffer's size and that of its sub-buffers.
pub fn geometry(random: &mut Random) -> (u64, u64) {
    let subbuffer = (sys::page_size() as u64) << random.pick(&[0, 0, 1, 2, 4]);
    (subbuffer * random.pick(&[2, 3, 4, 7, 16]), subbuffer)
}

/// A request to create a recording with buffers of any kind.
pub fn recording(random: &mut Random, name: &str, overwrites: bool) -> Request {
    let (size, subbuffer) = geometry(random);
    Request::named(name)
        .number(Key::Size, size)
        .number(Key::SubbufferSize, subbuffer)
        .flag(Key::Overwrite, overwrites)
        .flag(Key::NoContext, random.one_in(3))
}

/// Runs `work`, and ends the process with the state of the kernel if it hangs.
fn watched<T>(what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (done, waiting) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            if waiting.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
                eprintln!("FAIL: {what} hangs");
                for key in ["w", "l"] {
                    let _ = fs::write("/proc/sysrq-trigger", key);
                }
                process::exit(1);
            }
        });
        let _done = done;
        work().with_context(|| what.to_owned())
    })
}

impl Round {
    /// Loads the modules and starts the load. Describes the settings too.
    fn begin(random: &mut Random) -> Result<(Self, String)> {
        let cpus = machine::cpus()?;
        for &cpu in &cpus[1..] {
            machine::set_online(cpu, cpu == cpus[1] || !random.one_in(3))?;
        }
        let near_wrap = random.within(1..=3000).wrapping_neg();
        let first_count = if random.one_in(3) { near_wrap } else { 0 };
        let (size, subbuffer) = geometry(random);
        let parameters = format!(
            "size={size} subbuffer_size={subbuffer} mode={} context={} clock={} first_count={first_count}",
            random.pick(&["overwrite", "discard"]),
            random.pick(&[0, 1]),
            random.pick(&["monotonic", "cycles"]),
        );
        machine::load("evtrace", &parameters)?;
        machine::load("evtrace_recorder", "")?;
        machine::load("evtrace_test", "")?;

        let device = Device::open()?;
        let trigger = Request::matching("test:fixed", "level", Operator::GreaterOrEqual, 2)
            .number(Key::Action, Action::Snapshot as u64)
            .number(Key::Count, random.within(1..=200))
            .number(Key::After, random.pick(&[0, 20]));
        let has_region =
            first_count == 0 && fs::read_to_string("/proc/cmdline")?.contains(":evtrace");
        let persists = has_region && random.one_in(2);
        let flushes = persists && random.one_in(2);
        let mut ledger = |name, trigger: Option<Request>| {
            let request = recording(random, name, trigger.is_some()).flag(Key::Detached, true);
            let request = (request.flag(Key::Persistent, persists && trigger.is_some()))
                .flag(Key::Flush, flushes && trigger.is_some());
            let request = request.select("test:fixed").select("test:sized");
            let request = trigger
                .into_iter()
                .fold(request, |r, t| r.bytes(Key::Trigger, t.0));
            device.call(Command::Create, &request)?;
            Ledger::new(&device, name, Gets::TheLoad, first_count)
        };
        let round = Self {
            minimal: Ledger::new(&device, "minimal", Gets::TheLoadAndOthers, first_count)?,
            log: ledger("log", None)?,
            flight: ledger("flight", Some(trigger))?,
            flushed: ledger("flushed", None)?,
            first_count,
            cpus,
            has_region,
            sources: Mutex::default(),
        };
        actors::set_pace(random)?;
        machine::set("load", 1)?;
        Ok((round, format!("{parameters}, persistent={persists}")))
    }

    pub fn ledgers(&self) -> [&Ledger; 4] {
        [&self.minimal, &self.log, &self.flight, &self.flushed]
    }

    /// Has an actor take turns, at least one, and returns how many.
    fn act(&self, actor: &Actor, mut random: Random, is_over: impl Fn() -> bool) -> Result<u64> {
        // SAFETY: What the actors share holds no descriptor.
        unsafe { sys::keep_files_apart() }?;
        let device = &Device::open()?;
        let mut turns = 0;
        while turns == 0 || !is_over() {
            let mut turn = Turn {
                round: self,
                device,
                random: random.split(),
            };
            watched(actor.name, || (actor.act)(&mut turn))?;
            random.pause(actor.pause_ms);
            turns += 1;
        }
        Ok(turns)
    }

    /// Stops the load and settles the accounts.
    fn settle(&self) -> Result<String> {
        // A clear shows only in the next packet, so every CPU logs once more.
        self.cpus[1..]
            .iter()
            .try_for_each(|cpu| machine::set_online(*cpu, true))?;
        let before = machine::written()?;
        machine::wait_until("the load to go on", || {
            let now = machine::written()?;
            let has_logged =
                |cpu| now.get(cpu) > Some(&before.get(cpu).map_or(0, |count| count + 4));
            Ok(self.cpus.iter().all(has_logged))
        })?;
        machine::set("load", 0)?;
        // It may have woken events for the minimal mux.
        if machine::is_loaded("evtrace_sources") {
            machine::unload("evtrace_sources")?;
        }

        let (device, written) = (Device::open()?, machine::written()?);
        let mut summary = format!("written={}", written.values().sum::<u64>());
        for ledger in self.ledgers() {
            let (read, lost) = ledger.settle(&device, &written)?;
            write!(summary, " {}={read}+{lost}", ledger.name)?;
        }
        Ok(summary)
    }
}

/// Unloads everything in any order, under load and with the recordings in place.
fn unload(random: &mut Random) -> Result<()> {
    machine::set("load", 1)?;
    let mut modules = [actors::MODULES, &["evtrace_test", "evtrace_recorder"]].concat();
    while !modules.is_empty() {
        let module = modules.swap_remove(random.below(modules.len()));
        if machine::is_loaded(module) {
            machine::unload(module)?;
        }
    }
    machine::unload("evtrace")
}

/// Runs a round whose actors work for `length`, and describes it.
pub fn run(random: &mut Random, length: Duration, actors: &[&'static Actor]) -> Result<String> {
    let (round, parameters) = watched("loading", || Round::begin(random))?;
    let (until, has_failed) = (Instant::now() + length, AtomicBool::new(false));
    let is_over = || has_failed.load(Relaxed) || Instant::now() > until;
    let turns: Result<Vec<_>> = thread::scope(|scope| {
        let (round, has_failed) = (&round, &has_failed);
        let start = |actor: &'static Actor| {
            let random = random.split();
            scope.spawn(move || {
                let turns = round.act(actor, random, is_over);
                has_failed.fetch_or(turns.is_err(), Relaxed);
                turns.map(|turns| format!("{}={turns}", actor.name))
            })
        };
        let threads: Vec<_> = actors.iter().copied().map(start).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("an actor has panicked"))
            .collect()
    });
    let turns = turns.with_context(|| parameters.clone())?.join(" ");
    let totals = watched("settling", || round.settle()).with_context(|| parameters.clone())?;
    watched("unloading", || unload(random))?;

    // A warning or an oops; the kernel's log says which.
    let taints: u64 = fs::read_to_string("/proc/sys/kernel/tainted")?
        .trim()
        .parse()?;
    ensure!(
        taints & ((1 << 5) | (1 << 7) | (1 << 9)) == 0,
        "the kernel has warned"
    );
    Ok(format!(
        "{parameters}\n  turns: {turns}\n  events: {totals}"
    ))
}
