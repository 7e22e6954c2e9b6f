// SPDX-License-Identifier: GPL-2.0

//! The open channels: their names, their files, and their buffers for CPUs that come later.

use super::{files::Files, Buffers, Mode};
use crate::{
    sys::{debugfs, hotplug, uts, word::Published},
    Cpu,
};
use core::ptr;
use kernel::{
    cpu::nr_cpu_ids,
    prelude::*,
    sync::{
        atomic::{Atomic, Relaxed},
        Arc,
    },
};

struct Open {
    buffers: Arc<Buffers>,
    files: Files,
}

#[derive(Default)]
struct List {
    root: Option<Arc<debugfs::Entry>>,
    channels: KVec<Open>,
}

kernel::sync::global_lock! {
    // SAFETY: `Support::new` initialises it before anything else runs.
    unsafe(uninit) static LIST: Mutex<List> = List { root: None, channels: KVec::new() };
}

/// The channels of [`LIST`] in order, for those who cannot lock. Each lasts for a grace period
/// after it is unlinked.
static FIRST: Published<Buffers> = Published::null();

static BOOT_ID: Atomic<u64> = Atomic::new(0);

/// The number that tells this load of the module from every other.
pub(super) fn boot_id() -> u64 {
    BOOT_ID.load(Relaxed)
}

/// Lets channels be opened.
pub(crate) struct Support {
    _hotplug: hotplug::State,
}

impl Support {
    /// # Safety
    ///
    /// This is called once, before anything else in this module.
    pub(crate) unsafe fn new(root: Arc<debugfs::Entry>) -> Result<Self> {
        // SAFETY: The caller vouches that this is the first use.
        unsafe { LIST.init() };
        BOOT_ID.store(uts::random_id(), Relaxed);
        let _hotplug = hotplug::State::new::<Self>(c"trace/evtrace:prepare")?;
        LIST.lock().root = Some(root);
        Ok(Self { _hotplug })
    }
}

impl Drop for Support {
    fn drop(&mut self) {
        let list = core::mem::take(&mut *LIST.lock());
        drop(list);
    }
}

impl hotplug::Prepare for Support {
    fn prepare(cpu: u32) -> Result {
        LIST.lock()
            .channels
            .iter_mut()
            .try_for_each(|open| open.add_cpu(cpu))
    }
}

impl Open {
    /// Gives `cpu` its buffer and its file, if it lacks them.
    fn add_cpu(&mut self, cpu: u32) -> Result {
        if !self.buffers.lacks(cpu) {
            return Ok(());
        }
        // SAFETY: The CPU lacks a buffer, and there is one `Open` for a channel.
        let added = unsafe { self.buffers.allocate(cpu) }.and_then(|buffer| {
            self.files.add(&buffer)?;
            self.buffers.install(buffer);
            Ok(())
        });
        added.inspect_err(|error| {
            let name = self.buffers.name();
            pr_err!("channel {name:?}: cannot create the buffer of CPU {cpu}: {error:?}\n");
        })
    }
}

impl List {
    /// The pointer that leads to the channel at `index`.
    fn link_to(&self, index: usize) -> &Published<Buffers> {
        index
            .checked_sub(1)
            .map_or(&FIRST, |before| &self.channels[before].buffers.next)
    }
}

/// Gives a new channel its buffers and its files.
pub(super) fn open(buffers: &Arc<Buffers>) -> Result {
    // Removing files waits for those who open them, so on failure this goes after the locks.
    let mut open = None;
    let cpus = hotplug::Guard::new();
    let list = &mut *LIST.lock();

    let name = buffers.name();
    if ["events", "region", "symbols"].contains(&name)
        || list
            .channels
            .iter()
            .any(|other| other.buffers.name() == name)
    {
        pr_err!("channel {name:?}: the name is taken\n");
        return Err(EEXIST);
    }
    buffers.check_memory(&cpus)?;
    // Under this lock, any later change of the modules finds the channel in the list.
    buffers.describe_images();
    list.channels.reserve(1, GFP_KERNEL)?;
    let new = open.insert(Open {
        buffers: buffers.clone(),
        files: Files::new(list.root.as_ref().ok_or(ENODEV)?, buffers)?,
    });
    for cpu in (0..nr_cpu_ids()).filter(|cpu| cpus.is_online(*cpu)) {
        new.add_cpu(cpu)?;
    }
    list.link_to(list.channels.len())
        .store(ptr::from_ref::<Buffers>(buffers));
    open.take().map_or(Ok(()), |open| {
        list.channels.push_within_capacity(open).map_err(|_| ENOMEM)
    })
}

/// Returns the open channel `name`.
pub(super) fn find(name: &str) -> Option<Arc<Buffers>> {
    let list = LIST.lock();
    let mut channels = list.channels.iter().map(|open| &open.buffers);
    channels.find(|buffers| buffers.name() == name).cloned()
}

/// Removes a channel that has no writers any more, and tells its consumers.
pub(super) fn close(buffers: &Arc<Buffers>) {
    let mut list = LIST.lock();
    let index = list
        .channels
        .iter()
        .position(|open| Arc::ptr_eq(&open.buffers, buffers));
    let open = index.and_then(|index| {
        list.link_to(index).store(buffers.next.load());
        list.channels.remove(index).ok()
    });
    drop(list);
    drop(open);
    buffers.iter().for_each(|buffer| buffer.close());
    crate::synchronize_rcu();
}

/// Calls `visit` with each open channel, while none is opened or closed. It may sleep.
pub(crate) fn each_open(mut visit: impl FnMut(&Buffers)) {
    (LIST.lock().channels.iter()).for_each(|open| visit(&open.buffers));
}

/// Calls `visit` with each open channel that overwrites. Any context may call this.
pub(crate) fn each_overwriting(_cpu: &Cpu, mut visit: impl FnMut(&Buffers)) {
    let mut link = &FIRST;
    // SAFETY: A channel in the list lasts for a grace period, which `_cpu` holds up.
    while let Some(channel) = unsafe { link.load().as_ref() } {
        if channel.mode() == Mode::Overwrite {
            visit(channel);
        }
        link = &channel.next;
    }
}

/// Stops every channel that overwrites, so that what led up to this moment is kept.
///
/// Any context may call this. [`Channel::start`](super::Channel::start) undoes it.
#[no_mangle]
pub extern "C" fn evtrace_freeze() {
    each_overwriting(&Cpu::pin(), |channel| channel.set_stopped(true));
}
