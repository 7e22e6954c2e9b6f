// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! One recording, or any other channel that is read through the recorder.

use super::{Names, Status};
use crate::{
    daemon::Source,
    kernel::{Device, Request, errno},
    say,
    select::alternatives,
    side::SideFile,
    symbols::Follower,
};
use anyhow::{Context, Result, bail};
use evtrace_control::abi::{Command, File as Kind, Key};
use rustix::io::Errno;
use std::{collections::BTreeSet, fs::File, os::fd::OwnedFd, rc::Rc};

/// A recording. One that is in the foreground lasts until the last clone is dropped.
#[derive(Clone, Debug)]
pub struct Recording {
    device: Rc<Device>,
    name: String,
    is_foreground: bool,
    /// The CPUs whose buffers have been handed out.
    opened: BTreeSet<u32>,
}

impl Recording {
    /// Stands for the recording or channel `name`, which need not exist.
    pub fn new(device: Device, name: &str, is_foreground: bool) -> Self {
        Self {
            device: Rc::new(device),
            name: name.into(),
            is_foreground,
            opened: BTreeSet::new(),
        }
    }

    /// Finds the recording `name`.
    pub fn find(name: &str) -> Result<Self> {
        let device = Device::open()?;
        let all = Status::read(&device, None)?;
        let names: Vec<_> = all.iter().map(|status| &status.name[..]).collect();
        if names.contains(&name) {
            return Ok(Self::new(device, name, false));
        }
        let hint = match names.is_empty() {
            true => "; `evtrace start NAME -e EVENTS` creates one".into(),
            false => alternatives(name, &names),
        };
        bail!("there is no recording `{}`{hint}", name.escape_debug())
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Begins a request about the recording.
    pub fn about(&self) -> Request {
        let mut request = Request::default();
        request.bytes(Key::Name, &self.name);
        request
    }

    /// Makes a request that [`Self::about`] has begun.
    pub fn request(&self, command: Command, request: &Request) -> Result<()> {
        let verb = format!("{command:?}").to_lowercase();
        let result = self.device.request(command, request);
        result.with_context(|| format!("cannot {verb} `{}`", self.name.escape_debug()))
    }

    /// Makes a request that takes nothing but the name.
    pub fn command(&self, command: Command) -> Result<()> {
        self.request(command, &self.about())
    }

    fn cannot_read(&self) -> String {
        format!("cannot read `{}`", self.name.escape_debug())
    }

    pub fn open_file(&self, kind: Kind, request: &mut Request) -> Result<File> {
        (self.device.open_file(kind, request)).with_context(|| self.cannot_read())
    }

    pub fn read_file(&self, kind: Kind, request: &mut Request) -> Result<Vec<u8>> {
        (self.device.read_file(kind, request)).with_context(|| self.cannot_read())
    }

    /// The recording's status, unless it has been destroyed.
    pub fn status(&self) -> Result<Option<Status>> {
        Ok(Status::read(&self.device, Some(&self.name))?.pop())
    }

    /// Prints the warnings of the recording's status, such as those for probes that have failed.
    pub fn print_warnings(&self) -> Result<()> {
        let status = self.status()?;
        status
            .iter()
            .flat_map(Status::format_warnings)
            .for_each(say);
        Ok(())
    }
}

/// Makes `None` of the refusal for a recording or channel that has gone.
pub(super) fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if errno(&error) == Some(Errno::NOENT) => Ok(None),
        result => result.map(Some),
    }
}

impl Source for Recording {
    fn open_metadata(&self) -> Result<OwnedFd> {
        Ok(self.open_file(Kind::Metadata, &mut self.about())?.into())
    }

    fn open_snapshot(&self) -> Result<File> {
        self.open_file(Kind::Snapshot, &mut self.about())
    }

    fn open_new_buffers(&mut self) -> Result<Vec<OwnedFd>> {
        let stats = unless_gone(self.read_file(Kind::Stats, &mut self.about()))?;
        let mut buffers = Vec::new();
        for cpu in super::status::Buffers::parse(&stats.unwrap_or_default()).cpus {
            if self.opened.insert(cpu) {
                let file = self.open_file(Kind::Cpu, self.about().numbers(Key::Cpu, [cpu.into()]));
                buffers.extend(unless_gone(file)?.map(OwnedFd::from));
            }
        }
        Ok(buffers)
    }

    fn side_files(&self) -> Vec<Box<dyn SideFile>> {
        vec![
            Box::new(Names::new(self.clone())),
            Box::new(Follower::default()),
        ]
    }

    fn is_temporary(&self) -> bool {
        self.is_foreground
    }

    fn has_stopped(&self) -> Result<bool> {
        Ok(self.is_foreground && self.status()?.is_none_or(|s| s.state == "stopped"))
    }

    fn stop(&mut self) -> Result<()> {
        if self.is_foreground {
            unless_gone(self.command(Command::Stop))?;
            let status = self.status()?;
            status.iter().flat_map(Status::notes).for_each(say);
        }
        Ok(())
    }
}
