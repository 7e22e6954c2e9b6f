// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What ends a recording: a signal, or the end of the command that it was made for.

use anyhow::{Context, Result};
use rustix::{
    event::{PollFd, PollFlags, poll},
    process::{self, Pid, Resource, Signal},
};
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGXFSZ},
    iterator::{backend::SignalDelivery, exfiltrator::WithRawSiginfo},
};
use std::{
    io,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{
            net::UnixStream,
            process::{CommandExt, ExitStatusExt},
        },
    },
    process::{Child, Command, ExitCode},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

/// Watches for the end of a recording. Its descriptor is readable when it is worth asking.
pub struct Ending {
    signals: SignalDelivery<UnixStream, WithRawSiginfo>,
    /// Set once a signal has asked us to stop. Another Ctrl-C then kills us.
    is_stopping: Arc<AtomicBool>,
    /// Set while any signal kills us, as it would by default.
    is_mortal: Arc<AtomicBool>,
    child: Option<Child>,
}

/// The `si_code` of a signal that the kernel generates, as a terminal does for Ctrl-C.
const SI_KERNEL: i32 = 0x80;

/// Whether we were started with `signal` ignored, as by `nohup`.
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (signal - 1)) != 0)
}

impl Ending {
    /// Starts to catch signals.
    pub fn new() -> Result<Self> {
        let is_stopping = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register_conditional_default(SIGINT, is_stopping.clone())?;
        let is_mortal = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, is_mortal.clone())?;
        }
        // A file that reaches its size limit is then an error like a full disk.
        let mut caught = vec![SIGINT, SIGTERM, SIGCHLD, SIGXFSZ];
        caught.extend(Some(SIGHUP).filter(|&signal| !is_ignored(signal)));
        let (read, write) = UnixStream::pair()?;
        Ok(Self {
            signals: SignalDelivery::with_pipe(read, write, WithRawSiginfo, caught)?,
            is_stopping,
            is_mortal,
            child: None,
        })
    }

    /// Runs `command`, whose end will be the recording's.
    pub fn spawn(&mut self, command: &mut Command) -> io::Result<()> {
        let limit = *crate::FILE_LIMIT;
        // SAFETY: The closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || Ok(process::setrlimit(Resource::Nofile, limit)?)) };
        self.child = Some(command.spawn()?);
        Ok(())
    }

    /// Whether it is time to stop. A signal that says so is passed on to the command.
    pub fn has_come(&mut self) -> Result<bool> {
        for info in self.signals.pending() {
            let passed = match info.si_signo {
                // A terminal signals our whole process group.
                SIGINT if info.si_code == SI_KERNEL && self.is_child_in_our_group() => None,
                SIGINT => Some(Signal::INT),
                SIGTERM => Some(Signal::TERM),
                SIGHUP => Some(Signal::HUP),
                _ => continue,
            };
            self.is_stopping.store(true, Ordering::Relaxed);
            passed.map_or(Ok(()), |signal| self.signal_child(signal))?;
        }
        let status = self.child.as_mut().map(Child::try_wait).transpose()?;
        Ok(self.is_stopping.load(Ordering::Relaxed) || status.flatten().is_some())
    }

    /// Runs `task`, which may wait for long and does not ask [`Self::has_come`].
    pub fn interruptibly<T>(&self, task: impl FnOnce() -> T) -> T {
        self.is_mortal.store(true, Ordering::Relaxed);
        let result = task();
        self.is_mortal.store(false, Ordering::Relaxed);
        result
    }

    /// Waits until `descriptor` is readable and returns true, or until it is time to stop.
    pub fn wait_for(&mut self, descriptor: impl AsFd) -> Result<bool> {
        while !self.has_come()? {
            let mut watched = [
                PollFd::new(&descriptor, PollFlags::IN),
                PollFd::new(self, PollFlags::IN),
            ];
            // Only a signal can make this fail, and then we ask again.
            if poll(&mut watched, None).is_ok() && !watched[0].revents().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_child_in_our_group(&self) -> bool {
        let group = |child| process::getpgid(Some(Pid::from_child(child)));
        self.child.as_ref().map(group) == Some(Ok(process::getpgrp()))
    }

    fn signal_child(&mut self, signal: Signal) -> Result<()> {
        if let Some(child) = &mut self.child {
            // Until it is waited for, the id cannot be another process's.
            if child.try_wait()?.is_none() {
                process::kill_process(Pid::from_child(child), signal)?;
            }
        }
        Ok(())
    }

    /// Waits for the command, if there is one, and returns its status as a shell would.
    pub fn wait(mut self) -> Result<ExitCode> {
        loop {
            self.has_come()?;
            let Some(child) = &mut self.child else {
                return Ok(ExitCode::SUCCESS);
            };
            if let Some(status) = child.try_wait().context("cannot wait for the command")? {
                let code = status.code().or(status.signal().map(|signal| 128 + signal));
                return Ok(code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)));
            }
            // Only a signal can make this fail, which is what we wait for.
            let _ = poll(&mut [PollFd::new(&self, PollFlags::IN)], None);
        }
    }
}

impl AsFd for Ending {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.signals.get_read().as_fd()
    }
}
