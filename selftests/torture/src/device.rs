// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Requests to `/dev/evtrace`, well formed or not.

use crate::sys;
use evtrace_control::{
    abi::{self, Command, File as Kind, Key},
    attribute,
    program::{ACCEPT, Instruction, Operator, REJECT},
};
use evtrace_reader::format::uapi::IOC_TYPE;
use std::{
    fs::File,
    io::{Read, Result},
    os::fd::FromRawFd,
};

/// A list of attributes.
#[derive(Clone, Default)]
pub struct Request(pub Vec<u8>);

impl Request {
    pub fn named(name: &str) -> Self {
        Self::default().bytes(Key::Name, name)
    }

    pub fn bytes(mut self, key: Key, value: impl AsRef<[u8]>) -> Self {
        attribute::write(&mut self.0, key, value.as_ref());
        self
    }

    pub fn number(self, key: Key, value: u64) -> Self {
        self.bytes(key, value.to_ne_bytes())
    }

    pub fn flag(self, key: Key, is_set: bool) -> Self {
        if is_set { self.bytes(key, []) } else { self }
    }

    pub fn select(self, glob: &str) -> Self {
        self.bytes(Key::Select, Self::default().bytes(Key::Event, glob).0)
    }

    /// The inside of a selection or trigger, for the events whose field compares so with `number`.
    pub fn matching(glob: &str, name: &str, operator: Operator, number: u64) -> Self {
        let mut program = Vec::new();
        let instruction = Instruction {
            name,
            fallback: None,
            operator,
            number: Some(number.into()),
            text: &[],
            if_true: ACCEPT,
            if_false: REJECT,
        };
        instruction
            .write(&mut program)
            .expect("it is within the limits");
        Self::default()
            .bytes(Key::Event, glob)
            .bytes(Key::Filter, program)
    }
}

pub fn code(command: Command) -> libc::Ioctl {
    libc::_IOW::<abi::Request>(IOC_TYPE.into(), command as u32)
}

pub struct Device(pub File);

impl Device {
    pub fn open() -> Result<Self> {
        File::options().write(true).open("/dev/evtrace").map(Self)
    }

    /// Makes a request, and returns the file that it opens, if any.
    ///
    /// # Safety
    ///
    /// The message's address is that of room for one, or cannot be written.
    pub unsafe fn call_raw(&self, command: Command, request: abi::Request) -> Result<Option<File>> {
        // SAFETY: Only the message is written. A descriptor that comes back is new.
        unsafe {
            let result = sys::ioctl(
                &self.0,
                code(command),
                (&raw const request).expose_provenance(),
            )?;
            Ok((command == Command::Open).then(|| File::from_raw_fd(result as i32)))
        }
    }

    pub fn call(&self, command: Command, request: &Request) -> Result<Option<File>> {
        let request = abi::Request {
            attributes: request.0.as_ptr().expose_provenance() as u64,
            size: request.0.len() as u64,
            message: 0,
        };
        // SAFETY: There is no message.
        unsafe { self.call_raw(command, request) }
    }

    /// Makes a request that takes only a name.
    pub fn tell(&self, command: Command, name: &str) -> Result<()> {
        self.call(command, &Request::named(name)).map(drop)
    }

    fn open_file(&self, kind: Kind, request: Request) -> Result<File> {
        let file = self.call(Command::Open, &request.number(Key::File, kind as u64))?;
        Ok(file.expect("it is a request to open"))
    }

    pub fn file(&self, kind: Kind, name: &str) -> Result<File> {
        self.open_file(kind, Request::named(name))
    }

    pub fn buffer(&self, name: &str, cpu: u32) -> Result<File> {
        self.open_file(Kind::Cpu, Request::named(name).number(Key::Cpu, cpu.into()))
    }

    pub fn read(&self, kind: Kind, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file(kind, name)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
