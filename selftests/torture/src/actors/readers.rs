// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Actors that read, and that stall, leave, die or pass bad addresses while they do.

use super::Turn;
use crate::{
    device::Request,
    ledger::{Ledger, Stats, packets, reached},
    machine,
    random::Random,
    sys::{self, Mapping},
};
use anyhow::{Context, Result, ensure};
use evtrace_control::abi::{Command, File as Kind, Key};
use std::{
    fs::{self, File},
    io::Read,
    os::unix::process::ExitStatusExt,
};

impl Turn<'_> {
    /// One of the CPUs that have a buffer.
    pub fn any_cpu(&mut self, ledger: &Ledger) -> Result<u32> {
        let cpus: Vec<_> = Stats::of(self.device, &ledger.name)?.into_keys().collect();
        Ok(self.random.pick(&cpus))
    }
}

fn dawdle(random: &mut Random, file: &File) -> Result<()> {
    match random.below(24) {
        0 => random.pause(200),
        1..=3 => _ = sys::poll(file, 20)?,
        4..=5 => sys::command(file, sys::FLUSH)?,
        _ => {}
    }
    Ok(())
}

/// Reads pieces of any size, and stops anywhere.
pub fn by_read(random: &mut Random, mut file: &File) -> Result<Vec<u8>> {
    let (mut bytes, mut cliff) = (Vec::new(), Mapping::with_cliff()?);
    for _ in 0..random.within(1..=40) {
        if random.one_in(5) {
            let room = random.below(sys::page_size());
            match cliff.read_over_cliff(file, random.pick(&[0, room])) {
                result if sys::is(&result, libc::EFAULT) => {}
                result => bytes.extend(result?),
            }
        } else {
            let most = random.pick(&[10, 500, 10_000, 100_000]);
            let mut piece = vec![0; random.below(most)];
            let count = file.read(&mut piece)?;
            bytes.extend(&piece[..count]);
        }
        dawdle(random, file)?;
    }
    Ok(bytes)
}

/// Takes packets in place, and may keep the last.
pub fn by_mapping(random: &mut Random, file: &File) -> Result<Vec<u8>> {
    let (mut bytes, map) = (Vec::new(), Mapping::of_buffer(file)?);
    for _ in 0..random.within(1..=30) {
        if random.one_in(8) {
            let result = sys::ioctl_blindly(file, sys::TAKE, random.pick(&sys::BAD_ADDRESSES));
            let is_refused = sys::is(&result, libc::EFAULT) || sys::is(&result, libc::EAGAIN);
            ensure!(is_refused, "a bad address gave {result:?}");
        }
        let packet = sys::take(file, &map)?;
        dawdle(random, file)?;
        if let Some(packet) = packet {
            ensure!(
                sys::take(file, &map)?.as_ref() == Some(&packet),
                "a held packet has changed"
            );
            if random.one_in(20) {
                break;
            }
            sys::command(file, sys::GIVE)?;
            bytes.extend(packet);
        }
    }
    Ok(bytes)
}

/// Has the command drain every CPU, stalls it, and ends or kills it.
fn by_command(turn: &mut Turn<'_>, ledger: &Ledger) -> Result<()> {
    let folder = machine::scratch(&ledger.name)?;
    let arguments = format!("record --channel {} -o {}", ledger.name, folder.display());
    let mut child = machine::evtrace(&arguments).spawn()?;
    let has_begun = || Ok(folder.join("cpu0").exists() || child.try_wait()?.is_some());
    machine::wait_until("record to begin", has_begun)?;
    let signal = turn
        .random
        .pick(&[libc::SIGKILL, libc::SIGKILL, libc::SIGTERM]);
    if child.try_wait()?.is_none() {
        for signal in [libc::SIGSTOP, libc::SIGCONT, signal] {
            turn.random.pause(300);
            sys::signal(&child, signal)?;
        }
    }
    let output = child.wait_with_output()?;
    let was_killed = output.status.signal() == Some(libc::SIGKILL);
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        was_killed || output.status.success(),
        "evtrace {arguments}: {}: {said}",
        output.status
    );
    for entry in fs::read_dir(&folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with("cpu") {
            let added = ledger.add(turn.device, &fs::read(entry.path())?, was_killed);
            added.with_context(|| format!("what record wrote before {}", output.status))?;
        }
    }
    Ok(())
}

/// Is the channel's consumer for a while.
pub fn consume(turn: &mut Turn<'_>, ledger: &Ledger) -> Result<()> {
    if turn.random.one_in(12) {
        return by_command(turn, ledger);
    }
    let cpu = turn.any_cpu(ledger)?;
    let file = match turn.random.one_in(2) {
        true => File::open(format!(
            "/sys/kernel/debug/evtrace/{}/cpu{cpu}",
            ledger.name
        ))?,
        false => turn.device.buffer(&ledger.name, cpu)?,
    };
    let style = if turn.random.one_in(2) {
        by_read
    } else {
        by_mapping
    };
    ledger.add(turn.device, &style(&mut turn.random, &file)?, false)
}

/// Flushes again and again. Each time, all that was written before must be there to take.
pub fn flush(turn: &mut Turn<'_>) -> Result<()> {
    let ledger = &turn.round.flushed;
    let cpu = turn.any_cpu(ledger)?;
    let file = turn.device.buffer(&ledger.name, cpu)?;
    let (map, mut bytes, mut next_event) = (Mapping::of_buffer(&file)?, Vec::new(), None);
    for _ in 0..20 {
        let written = Stats::of(turn.device, &ledger.name)?[&cpu].next_event();
        sys::command(&file, sys::FLUSH)?;
        while next_event.is_none_or(|next| !reached(next, written)) {
            let Some(packet) = sys::take(&file, &map)? else {
                ensure!(
                    next_event.is_none(),
                    "a flush ended at event {next_event:?} of {written}"
                );
                break;
            };
            sys::command(&file, sys::GIVE)?;
            next_event = Some(
                packets(&packet)?
                    .first()
                    .context("a packet is cut off")?
                    .0
                    .next_event(),
            );
            bytes.extend(packet);
        }
    }
    ledger.add(turn.device, &bytes, false)
}

/// Takes a snapshot, which must reach at least as far as what was written before.
pub fn snapshot(turn: &mut Turn<'_>) -> Result<()> {
    let ledger = turn.random.pick(&turn.round.ledgers());
    let before = Stats::of(turn.device, &ledger.name)?;
    let bytes = turn.device.read(Kind::Snapshot, &ledger.name)?;
    for last in ledger.check_snapshot(turn.device, &bytes)? {
        let written = before.get(&last.stream.cpu).map(Stats::next_event);
        let is_recent = written.is_none_or(|written| reached(last.next_event(), written));
        ensure!(
            is_recent,
            "a snapshot ends with {last:?}, before event {written:?}"
        );
    }
    Ok(())
}

/// Checks the snapshot that a trigger has taken, if one has.
pub fn trigger(turn: &mut Turn<'_>) -> Result<()> {
    let (device, ledger) = (turn.device, &turn.round.flight);
    match device.call(
        Command::Wait,
        &Request::named(&ledger.name).number(Key::Timeout, 500),
    ) {
        result if sys::is(&result, libc::ETIMEDOUT) => return Ok(()),
        result => result?,
    };
    ledger.check_snapshot(device, &device.read(Kind::Triggered, &ledger.name)?)?;
    device.tell(Command::Release, &ledger.name)?;
    Ok(device.tell(Command::Rearm, &ledger.name)?)
}
