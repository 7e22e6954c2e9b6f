// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The collector's folder, and how much of it each machine uses.

use super::lock;
use crate::{
    directory_lock::LockedDirectory,
    output::{BLOCK, entries},
    quota::measure,
    units::Bytes,
};
use anyhow::{Result, ensure};
use evtrace_reader::METADATA;
use std::{collections::HashMap, path::PathBuf, sync::Mutex};

/// The most machines that have a folder.
const MAX_MACHINES: usize = 10_000;

/// The most bytes on disk.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub total: u64,
    pub machine: u64,
}

#[derive(Debug, Default)]
struct Usage {
    total: u64,
    machines: HashMap<String, u64>,
}

/// A folder that has a folder for each machine.
#[derive(Debug)]
pub struct Disk {
    pub root: LockedDirectory,
    limits: Limits,
    usage: Mutex<Usage>,
}

impl Disk {
    /// Opens or creates `root`. What is already in it counts towards the limits.
    pub fn open(root: PathBuf, limits: Limits) -> Result<Self> {
        ensure!(
            !root.join(METADATA).exists(),
            "{root:?} is itself a trace; choose another folder"
        );
        let root = LockedDirectory::acquire(&root)?;
        let mut usage = Usage {
            total: BLOCK,
            ..Usage::default()
        };
        for entry in entries(&root)? {
            let size = measure(&entry.path())?;
            usage.total += size;
            (usage.machines).insert(entry.file_name().to_string_lossy().into(), size);
        }
        Ok(Self {
            root,
            limits,
            usage: Mutex::new(usage),
        })
    }

    /// Has `write` put `size` more bytes in the folder of `machine`, if the limits allow.
    pub fn spend<T>(
        &self,
        machine: &str,
        size: u64,
        write: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.charge(machine, size)?;
        write().inspect_err(|_| self.refund(machine, size))
    }

    fn charge(&self, machine: &str, size: u64) -> Result<()> {
        let mut usage = lock(&self.usage);
        let used = usage.machines.get(machine).copied();
        ensure!(
            used.is_some() || usage.machines.len() < MAX_MACHINES,
            "the collector's folder already holds {MAX_MACHINES} machines"
        );
        ensure!(
            usage.total + size <= self.limits.total,
            "the collector has reached its --max-size of {}",
            Bytes(self.limits.total)
        );
        let used = used.unwrap_or(0) + size;
        ensure!(
            used <= self.limits.machine,
            "{machine} has reached the collector's --max-machine-size of {}",
            Bytes(self.limits.machine)
        );
        usage.total += size;
        usage.machines.insert(machine.into(), used);
        Ok(())
    }

    /// Notes that the folder of `machine` has shrunk.
    pub fn refund(&self, machine: &str, size: u64) {
        let mut usage = lock(&self.usage);
        usage.total = usage.total.saturating_sub(size);
        if let Some(used) = usage.machines.get_mut(machine) {
            *used = used.saturating_sub(size);
        }
    }
}
