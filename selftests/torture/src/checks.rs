// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What single cases need, and a shell cannot do or would be too slow for.

use crate::{
    device::{Device, Request},
    ledger::packets,
    machine,
    sys::{self, Mapping},
};
use anyhow::{Context, Result, ensure};
use evtrace_control::{
    abi::{Action, Command, File as Kind, Key},
    program::Operator,
};
use std::{
    fs::File,
    io::{self, Write},
    os::unix::fs::FileExt,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

/// Sleeps in `poll` on CPU 0, while `cpu` fills several sub-buffers and then falls silent.
fn wake_from(cpu: u32, device: &Device) -> Result<()> {
    const EACH: u64 = 4;

    let page = sys::page_size() as u64;
    let request = Request::named("wake")
        .number(Key::Size, 4 * EACH * page)
        .number(Key::SubbufferSize, page);
    device.call(Command::Create, &request.select("test:count"))?;
    let file = device.buffer("wake", cpu)?;
    let map = Mapping::of_buffer(&file)?;
    let (ask, asked) = mpsc::channel();
    let writer = thread::spawn(move || {
        sys::pin(cpu)?;
        asked.iter().try_for_each(|delay| {
            thread::sleep(Duration::from_micros(delay));
            // Such an event takes 12 bytes or more.
            machine::set("command", format!("burst {}", EACH * page / 12))
        })
    });
    sys::pin(0)?;
    let mut events = 0;
    for round in 1..=100 {
        ask.send(round % 10 * 300)?;
        // Only the packet that stays open is not there to take.
        while events < round * (EACH * page / 12) - page / 12 {
            // A poll that times out looks at the file once more, so only the time tells.
            let (start, limit) = (Instant::now(), Duration::from_secs(60));
            sys::poll(&file, limit.as_millis() as i32)?;
            ensure!(
                start.elapsed() < limit,
                "CPU {cpu} did not wake its reader in round {round}"
            );
            while let Some(packet) = sys::take(&file, &map)? {
                events += u64::from(packets(&packet)?[0].0.events);
                sys::command(&file, sys::GIVE)?;
            }
        }
    }
    drop(ask);
    writer.join().expect("the writer has panicked")?;
    Ok(device.tell(Command::Destroy, "wake")?)
}

pub fn wake() -> Result<()> {
    let device = Device::open()?;
    [0, 1]
        .into_iter()
        .try_for_each(|cpu| wake_from(cpu, &device))
}

/// Has the first allocation of `attempt` fail, then the second, and so on, and calls `undo` after
/// each success but the last. Returns how many attempts were refused.
fn fail_each(
    attempt: impl Fn() -> io::Result<()>,
    undo: impl Fn() -> io::Result<()>,
) -> Result<u32> {
    let control = File::options()
        .read(true)
        .write(true)
        .open("/proc/thread-self/fail-nth")?;
    let mut refusals = 0;
    for nth in 1.. {
        let mut left = [0];
        control.write_at(format!("{nth}").as_bytes(), 0)?;
        let result = attempt();
        control.read_at(&mut left, 0)?;
        control.write_at(b"0", 0)?;
        match result {
            Ok(()) if left != *b"0" => break,
            Ok(()) => undo()?,
            _ if sys::is(&result, libc::ENOMEM) && left == *b"0" => refusals += 1,
            _ => result.with_context(|| format!("allocation {nth}"))?,
        }
    }
    Ok(refusals)
}

pub fn starve() -> Result<()> {
    const NAME: &str = "starved";

    let device = Device::open()?;
    let selection = Request::matching("test:count", "value", Operator::Less, 2);
    let trigger = Request::matching("test:count", "value", Operator::Equal, 99);
    let request = Request::named(NAME)
        .number(Key::Size, 2 * sys::page_size() as u64)
        .number(Key::Cpu, 0)
        .flag(Key::Detached, true)
        .bytes(Key::Select, selection.0)
        .bytes(
            Key::Trigger,
            trigger.number(Key::Action, Action::Snapshot as u64).0,
        );
    let device = &device;
    let tell = |command| move || device.tell(command, NAME);
    let mut refusals = fail_each(
        || device.call(Command::Create, &request).map(drop),
        tell(Command::Destroy),
    )?;
    refusals += fail_each(tell(Command::Stop), tell(Command::Start))?;
    refusals += fail_each(tell(Command::Start), tell(Command::Stop))?;
    for kind in [Kind::Status, Kind::Metadata, Kind::Stats, Kind::Snapshot] {
        refusals += fail_each(|| device.read(kind, NAME).map(drop), || Ok(()))?;
    }
    refusals += fail_each(
        || Mapping::of_buffer(&device.buffer(NAME, 0)?).map(drop),
        || Ok(()),
    )?;
    println!("{refusals}");
    Ok(())
}

pub fn reload(module: &str, times: u32) -> Result<()> {
    (0..times).try_for_each(|_| {
        machine::load(module, "")?;
        machine::unload(module)
    })
}

pub fn dump(channel: &str, cpu: u32) -> Result<()> {
    let file = Device::open()?.buffer(channel, cpu)?;
    Ok(io::stdout().write_all(&Mapping::of_buffer(&file)?.copy_all())?)
}
