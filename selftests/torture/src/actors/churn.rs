// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Actors that change things under the writers and readers.

use super::{Turn, readers};
use crate::{
    device::{Device, Request},
    ledger::{Gets, Ledger},
    machine,
    random::Random,
    round, sys,
};
use anyhow::{Result, ensure};
use evtrace_control::{
    abi::{Action, Command, File as Kind, Key},
    program::Operator,
};
use std::io::Read;

/// The muxes, providers and sources that come and go.
pub const MODULES: &[&str] = &[
    "evtrace_counter",
    "evtrace_sources",
    "evtrace_test_c",
    "evtrace_test_mux",
    "evtrace_test_rust",
    "evtrace_test_tracepoints",
    "evtrace_twin_c",
    "evtrace_twin_rust",
];

/// Makes the load heavier or lighter, and starts or ends a storm of NMIs.
pub fn set_pace(random: &mut Random) -> Result<()> {
    machine::set("rest", random.pick(&[2, 4, 8]))?;
    machine::set("pause_us", random.pick(&[100, 2_000, 20_000, 100_000]))?;
    machine::set("period_us", random.pick(&[500, 5_000, 20_000]))?;
    machine::set("nmi_every", random.pick(&[100, 100, 10, 1]))
}

pub fn clear(turn: &mut Turn<'_>) -> Result<()> {
    let ledger = turn.random.pick(&turn.round.ledgers()[1..]);
    let mut request = Request::named(&ledger.name);
    if turn.random.one_in(2) {
        request = request.number(Key::Cpu, turn.any_cpu(ledger)?.into());
    }
    Ok(turn.device.call(Command::Clear, &request).map(drop)?)
}

/// Now and then stops all channels that overwrite, and starts the flight recorder again.
pub fn freeze(turn: &mut Turn<'_>) -> Result<()> {
    if turn.random.one_in(30) {
        machine::set("command", "freeze")?;
        turn.random.pause(100);
        turn.device.tell(Command::Start, &turn.round.flight.name)?;
    }
    Ok(())
}

/// Takes a recording through its life, which may end under its consumer.
pub fn recording(turn: &mut Turn<'_>) -> Result<()> {
    const GLOBS: &[&str] = &[
        "sched:sched_w*",
        "irq:*",
        "nmi:*",
        "module:*",
        "cpuhp:*",
        "*:life",
        "timer:hr*",
    ];
    const NAME: &str = "passing";

    let (random, device) = (&mut turn.random, Device::open()?);
    let overwrites = random.one_in(2);
    let some = Request::matching(
        "test:*",
        "sequence",
        Operator::SharesBits,
        random.within(1..=7),
    );
    let mut request = round::recording(random, NAME, overwrites).bytes(Key::Select, some.0);
    request = request.select(random.pick(GLOBS));
    if random.one_in(2) {
        let trigger = Request::matching("test:*", "level", Operator::Equal, random.within(0..=3))
            .number(Key::Action, random.pick(Action::ALL) as u64)
            .number(Key::Count, random.within(1..=100));
        request = request.bytes(Key::Trigger, trigger.0);
    }
    let persists = overwrites && turn.round.has_region && random.one_in(2);
    match device.call(Command::Create, &request.flag(Key::Persistent, persists)) {
        // The flight recorder may have split the region, or the fuzzer have the rest.
        result if persists && sys::is(&result, libc::ENOSPC) => return Ok(()),
        result => result?,
    };
    let ledger = Ledger::new(&device, NAME, Gets::Anything, turn.round.first_count)?;
    let mut file = device.buffer(NAME, 0)?;
    for _ in 0..random.below(4) {
        random.pause(100);
        device.tell(
            random.pick(&[Command::Stop, Command::Start, Command::Clear]),
            NAME,
        )?;
    }
    ledger.check_snapshot(&device, &device.read(Kind::Snapshot, NAME)?)?;
    let mut bytes = readers::by_read(random, &file)?;
    ledger.add(&device, &bytes, false)?;

    if random.one_in(2) {
        device.tell(Command::Destroy, NAME)?;
    }
    drop(device);
    file.read_to_end(&mut bytes)?;
    let whole: usize = crate::ledger::packets(&bytes)?
        .iter()
        .map(|packet| packet.1.len())
        .sum();
    ensure!(
        whole == bytes.len(),
        "the rest of a closed channel is cut off"
    );
    Ok(())
}

/// Loads a module, which may fail in its init, or unloads it.
pub fn module(turn: &mut Turn<'_>) -> Result<()> {
    let module = turn.random.pick(MODULES);
    let _sources = match module {
        "evtrace_sources" => match turn.round.sources.try_lock() {
            Ok(guard) => Some(guard),
            Err(_) => return Ok(()),
        },
        _ => None,
    };
    if machine::is_loaded(module) {
        return machine::unload(module);
    }
    match module {
        "evtrace_test_c" | "evtrace_test_rust" if turn.random.one_in(2) => {
            let result = machine::try_load(module, &format!("init_error={}", libc::ENODEV));
            ensure!(
                sys::is(&result, libc::ENODEV),
                "a failing init gave {result:?}"
            );
            Ok(())
        }
        "evtrace_sources" if turn.random.one_in(2) => {
            machine::load(module, "events=sched_switch,irq:*")
        }
        // These have a channel for CPU 1.
        "evtrace_test_mux" | "evtrace_twin_c" | "evtrace_twin_rust"
            if turn.round.cpus.len() == 1 =>
        {
            Ok(())
        }
        _ => machine::load(module, ""),
    }
}

pub fn hotplug(turn: &mut Turn<'_>) -> Result<()> {
    match turn.round.cpus[1..] {
        [] => Ok(()),
        ref others => {
            let cpu = turn.random.pick(others);
            machine::set_online(cpu, !machine::online()?.contains(&cpu))
        }
    }
}
