// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Requests to `/dev/evtrace`, by the ABI of `include/uapi/linux/evtrace.h`.

use super::load_module;
use anyhow::{Context, Result, anyhow, bail};
use evtrace_control::{
    abi::{self, Command, File as Kind, Key},
    attribute,
};
use evtrace_format::uapi::IOC_TYPE;
use rustix::{
    io::{Errno, retry_on_intr},
    ioctl::{Ioctl, IoctlOutput, Opcode, ioctl, opcode},
};
use std::{
    ffi::{CStr, c_void},
    fs::File,
    io::{self, Read, Write},
    os::fd::FromRawFd,
    path::Path,
};

const MODULE: &str = "evtrace_recorder";
const PATH: &str = "/dev/evtrace";

/// A list of attributes.
#[derive(Clone, Debug, Default)]
pub struct Request(Vec<u8>);

impl Request {
    pub fn bytes(&mut self, key: Key, value: impl AsRef<[u8]>) -> &mut Self {
        attribute::write(&mut self.0, key, value.as_ref());
        self
    }

    /// Adds each of `values`, so an `Option` adds one or none.
    pub fn numbers(&mut self, key: Key, values: impl IntoIterator<Item = u64>) -> &mut Self {
        let add = |request, value: u64| Self::bytes(request, key, value.to_ne_bytes());
        values.into_iter().fold(self, add)
    }

    pub fn flag(&mut self, key: Key, is_set: bool) -> &mut Self {
        match is_set {
            true => self.bytes(key, []),
            false => self,
        }
    }

    /// Adds `text` as a description: on one line, and cut to the limit.
    pub fn describe(&mut self, text: &str) -> &mut Self {
        let line = text.replace(char::is_control, " ");
        let fits = |(at, c): &(usize, char)| at + c.len_utf8() <= abi::MAX_DESCRIPTION;
        let cut = line.char_indices().take_while(fits).map(|(_, c)| c);
        self.bytes(Key::Description, String::from_iter(cut))
    }
}

impl AsRef<[u8]> for Request {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// The recorder's answer to a request that it does not carry out.
#[derive(Debug)]
struct Refusal(Errno, String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.1.is_empty() {
            true => self.0.fmt(f),
            false => f.write_str(&self.1),
        }
    }
}

impl std::error::Error for Refusal {}

/// The error number, if `error` is a refusal of the recorder's.
pub fn errno(error: &anyhow::Error) -> Option<Errno> {
    error.downcast_ref::<Refusal>().map(|refusal| refusal.0)
}

struct Call(Command, abi::Request);

// SAFETY: The opcode encodes the size of the request that `as_ptr` points to. The kernel's result
// is passed on as it is.
unsafe impl Ioctl for Call {
    type Output = IoctlOutput;

    const IS_MUTATING: bool = true;

    fn opcode(&self) -> Opcode {
        opcode::write::<abi::Request>(IOC_TYPE, self.0 as u8)
    }

    fn as_ptr(&mut self) -> *mut c_void {
        (&raw mut self.1).cast()
    }

    unsafe fn output_from_ptr(out: IoctlOutput, _: *mut c_void) -> rustix::io::Result<IoctlOutput> {
        Ok(out)
    }
}

/// The open device. The recordings that it creates end with it, unless they are detached.
#[derive(Debug)]
pub struct Device(File);

impl Device {
    pub fn is_loaded() -> bool {
        Path::new("/sys/module").join(MODULE).exists()
    }

    /// Opens the device, after loading the recorder if need be.
    pub fn open() -> Result<Self> {
        load_module(MODULE)?;
        match File::options().write(true).open(PATH) {
            Ok(file) => Ok(Self(file)),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                bail!("only root may open {PATH}; run this with sudo")
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                bail!("{MODULE} is loaded, but {PATH} is missing; mount devtmpfs on /dev")
            }
            Err(error) => Err(error).context(format!("cannot open {PATH}")),
        }
    }

    fn call(&self, command: Command, request: &Request) -> Result<IoctlOutput> {
        let mut message = [0u8; abi::MAX_MESSAGE];
        let request = abi::Request {
            attributes: request.0.as_ptr().expose_provenance() as u64,
            size: request.0.len() as u64,
            message: message.as_mut_ptr().expose_provenance() as u64,
        };
        // SAFETY: The kernel reads the attributes, and writes nothing but the message, which has
        // the size that it expects. Both outlive the call.
        let result = retry_on_intr(|| unsafe { ioctl(&self.0, Call(command, request)) });
        result.map_err(|errno| {
            let reason = CStr::from_bytes_until_nul(&message).unwrap_or_default();
            anyhow!(Refusal(errno, reason.to_string_lossy().into()))
        })
    }

    /// Makes a request that has no result.
    pub fn request(&self, command: Command, request: &Request) -> Result<()> {
        self.call(command, request).map(drop)
    }

    /// Opens the file of this `kind` that `request` describes.
    pub fn open_file(&self, kind: Kind, request: &mut Request) -> Result<File> {
        let descriptor = self.call(Command::Open, request.numbers(Key::File, [kind as u64]))?;
        // SAFETY: The kernel has just made this descriptor for us.
        Ok(unsafe { File::from_raw_fd(descriptor) })
    }

    /// Reads such a file.
    pub fn read_file(&self, kind: Kind, request: &mut Request) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let result = self.open_file(kind, request)?.read_to_end(&mut bytes);
        result.with_context(|| format!("cannot read from {PATH}"))?;
        Ok(bytes)
    }

    /// Logs a mark.
    pub fn mark(&self, text: &[u8]) -> Result<()> {
        let (size, limit) = (text.len(), abi::MAX_MARK);
        anyhow::ensure!(size <= limit, "a mark may have {limit} bytes, not {size}");
        let written = (&self.0).write_all(&[text, b"\n"].concat());
        written.with_context(|| format!("cannot write to {PATH}"))
    }
}
