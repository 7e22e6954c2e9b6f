// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The actor that throws made-up requests at the device, and at the files that those open.

use super::{Turn, requests};
use crate::{
    device::{self, Device, Request},
    machine,
    random::Random,
    sys::{self, BAD_ADDRESSES, Mapping},
};
use anyhow::{Result, ensure};
use evtrace_control::{
    abi::{self, Command, Key},
    program::Program,
};
use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
};

/// The errors that `Documentation/control.md` gives.
const REFUSALS: &[i32] = &[
    libc::E2BIG,
    libc::EBUSY,
    libc::EEXIST,
    libc::EFAULT,
    libc::EINVAL,
    libc::ENODATA,
    libc::ENODEV,
    libc::ENOENT,
    libc::ENOSPC,
    libc::ENXIO,
    libc::ESRCH,
    libc::ETIMEDOUT,
];

/// Makes a request, perhaps with a wrong size or address, and checks the form of the answer.
fn call(
    random: &mut Random,
    device: &Device,
    command: Command,
    list: &Request,
) -> Result<Option<File>> {
    const UNTOUCHED: u8 = 0xff;

    let mut message = [UNTOUCHED; abi::MAX_MESSAGE + 8];
    let mut request = abi::Request {
        attributes: list.0.as_ptr().expose_provenance() as u64,
        size: list.0.len() as u64,
        message: message.as_mut_ptr().expose_provenance() as u64,
    };
    match random.below(40) {
        0 => request.attributes = random.pick(&BAD_ADDRESSES) as u64,
        1 => request.message = random.pick(&BAD_ADDRESSES) as u64,
        2 => request.size = random.pick(&[0, 1, abi::MAX_REQUEST as u64 + 1, 1 << 32, u64::MAX]),
        _ => {}
    }
    // SAFETY: The message has room, or its address is bad.
    let result = unsafe { device.call_raw(command, request) };
    let reason = message
        .split(|byte| *byte == UNTOUCHED)
        .next()
        .unwrap_or_default();
    let is_string = reason.len() <= abi::MAX_MESSAGE && reason.last().is_none_or(|last| *last == 0);
    ensure!(is_string, "{command:?} left the message {reason:?}");
    let is_known = result.is_ok() || REFUSALS.iter().any(|errno| sys::is(&result, *errno));
    ensure!(is_known, "{command:?} gave {result:?} for {:?}", list.0);
    Ok(result.ok().flatten())
}

/// Does anything to a file. No mapping of it may be writable, or have a page that is not there.
fn maul(random: &mut Random, mut file: &File) -> Result<()> {
    let page = sys::page_size();
    for _ in 0..10 {
        match random.below(6) {
            0 => _ = file.read(&mut vec![0; random.below(3 * page)]),
            1 => _ = Mapping::with_cliff()?.read_over_cliff(file, random.below(page)),
            2 => _ = file.seek(SeekFrom::Start(random.any() >> random.below(64))),
            3 => _ = sys::poll(file, 0)?,
            4 => {
                let code = random.pick(&[sys::INFO, sys::TAKE, sys::GIVE, sys::FLUSH]);
                let code = code ^ random.pick(&[0, 0, 0, 1 << 4, 1 << 16, 1 << 30]);
                _ = sys::ioctl_blindly(file, code, random.pick(&BAD_ADDRESSES));
            }
            _ => {
                let offset = random.pick(&[0, 0, 1, 5, 6, 1 << 32, -1]) * page as i64;
                let size = random.within(1..=7) as usize * page;
                let access = libc::PROT_READ | random.pick(&[0, 0, libc::PROT_WRITE]);
                let flags = random.pick(&[libc::MAP_SHARED, libc::MAP_PRIVATE]);
                if let Ok(map) = Mapping::new(Some(file), offset, size, access, flags) {
                    ensure!(access == libc::PROT_READ, "a mapping is writable");
                    std::hint::black_box(map.copy_all());
                }
            }
        }
    }
    Ok(())
}

/// The kernel must take a program exactly if the verifier does here, and then run it.
fn try_program(random: &mut Random, device: &Device) -> Result<()> {
    let program = requests::program(random);
    let selection = Request::default()
        .bytes(Key::Event, "test:*")
        .bytes(Key::Filter, &program);
    let request = Request::named("filtered").number(Key::Size, 2 * sys::page_size() as u64);
    let result = device.call(Command::Create, &request.bytes(Key::Select, selection.0));
    let verdict = Program::verify(&program).map(drop);
    let agree = if verdict.is_ok() {
        result.is_ok()
    } else {
        sys::is(&result, libc::EINVAL)
    };
    ensure!(
        agree,
        "the kernel gave {result:?}, and the verifier {verdict:?}, for {program:?}"
    );
    if result.is_ok() {
        for command in ["types", "count 10", "blob 100"] {
            machine::set("command", command)?;
        }
        device.tell(Command::Destroy, "filtered")?;
    }
    Ok(())
}

pub fn fuzz(turn: &mut Turn<'_>) -> Result<()> {
    let (random, device) = (&mut turn.random, Device::open()?);
    try_program(random, &device)?;
    for _ in 0..30 {
        let any = random.pick(Command::ALL);
        let command = random.pick(&[Command::Create, Command::Open, any, any]);
        let request = requests::request(random, command);
        if let Some(file) = call(random, &device, command, &request)? {
            maul(random, &file)?;
        }
    }
    let code = device::code(random.pick(Command::ALL));
    let result = sys::ioctl_blindly(&device.0, code, random.pick(&BAD_ADDRESSES));
    ensure!(
        sys::is(&result, libc::EFAULT),
        "a bad address gave {result:?}"
    );
    let _: io::Result<_> = (&device.0).write(&vec![b'm'; random.below(2 * abi::MAX_MARK)]);
    machine::set("command", "types")?;

    // Damage can give a recording another name, under which it would stay.
    let status = device.call(
        Command::Open,
        &Request::default().number(Key::File, abi::File::Status as u64),
    )?;
    let status = io::read_to_string(status.expect("it is a request to open"))?;
    let ours = |name: &&str| !["log", "flight", "flushed", "passing", "kernel"].contains(name);
    let names = status
        .lines()
        .filter_map(|line| line.strip_prefix("recording name=")?.split(' ').next());
    names
        .filter(ours)
        .try_for_each(|name| Ok(device.tell(Command::Destroy, name)?))
}
