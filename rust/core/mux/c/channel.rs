// SPDX-License-Identifier: GPL-2.0

//! `<linux/evtrace/channel.h>`

use super::{assert_layout, create, destroy, lend};
use crate::{channel::Snapshot, Channel, Mode, Options};
use core::mem::MaybeUninit;
use kernel::{
    cpu::{nr_cpu_ids, CpuId},
    cpumask::Cpumask,
    error::from_result,
    prelude::*,
};

/// `struct evtrace_channel_options`
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct RawOptions<'a> {
    size: usize,
    subbuffer_size: usize,
    cpus: Option<&'a Cpumask>,
    mode: u32,
    no_context: bool,
    persistent: bool,
    flush: bool,
    dump: u32,
}

assert_layout!(
    RawOptions<'_>, 40,
    subbuffer_size: 8, cpus: 16, mode: 24, no_context: 28, persistent: 29, flush: 30, dump: 32
);

/// `EVTRACE_ALL_CPUS`
const ALL_CPUS: c_int = -1;

fn new_channel(name: &CStr, raw: RawOptions<'_>) -> Result<Channel> {
    let refuse = |reason: &str| {
        pr_err!("channel {name:?}: {reason}\n");
        EINVAL
    };
    let mode = match raw.mode {
        0 => Mode::Overwrite,
        1 => Mode::Discard,
        _ => return Err(refuse("its mode is no enum evtrace_mode")),
    };
    let mut options = Options::new(mode)
        .subbuffer_size(raw.subbuffer_size)
        .context(!raw.no_context)
        .persistent(raw.persistent)
        .flush(raw.flush)
        .dump(raw.dump);
    if raw.size != 0 {
        options = options.size(raw.size);
    }
    let mut cpus = KVec::new();
    if let Some(mask) = raw.cpus {
        let ids = (0..nr_cpu_ids()).filter_map(CpuId::from_u32);
        for cpu in ids.filter(|cpu| mask.test(*cpu)) {
            cpus.push(cpu.as_u32(), GFP_KERNEL)?;
        }
        options = options.cpus(&cpus);
    }
    let name = name.to_str().map_err(|_| refuse("a name must be ASCII"))?;
    Channel::new(name, &options)
}

/// # Safety
///
/// `name` is a C string.
#[no_mangle]
unsafe extern "C" fn evtrace_channel_create(
    name: *const c_char,
    options: Option<&RawOptions<'_>>,
) -> *mut Channel {
    // SAFETY: The caller vouches for it.
    let name = unsafe { CStr::from_char_ptr(name) };
    create(|| new_channel(name, options.copied().unwrap_or_default()))
}

/// # Safety
///
/// As for [`destroy`].
#[no_mangle]
unsafe extern "C" fn evtrace_channel_put(channel: *mut Channel) {
    // SAFETY: The caller vouches for it.
    unsafe { destroy(channel) };
}

#[no_mangle]
extern "C" fn evtrace_channel_max_payload(channel: &Channel) -> usize {
    channel.max_payload()
}

#[no_mangle]
extern "C" fn evtrace_channel_stop(channel: &Channel) {
    channel.stop();
}

#[no_mangle]
extern "C" fn evtrace_channel_start(channel: &Channel) {
    channel.start();
}

#[no_mangle]
extern "C" fn evtrace_channel_thaw(channel: &Channel) -> c_int {
    from_result(|| channel.thaw().map(|()| 0))
}

#[no_mangle]
extern "C" fn evtrace_channel_is_stopped(channel: &Channel) -> bool {
    channel.is_stopped()
}

#[no_mangle]
extern "C" fn evtrace_channel_clear(channel: &Channel, cpu: c_int) -> c_int {
    let cpu = (cpu != ALL_CPUS).then_some(cpu as u32);
    from_result(|| channel.clear(cpu).map(|()| 0))
}

#[no_mangle]
extern "C" fn evtrace_channel_snapshot(channel: &Channel) -> *mut Snapshot {
    create(|| channel.snapshot())
}

#[no_mangle]
extern "C" fn evtrace_snapshot_stream(
    snapshot: &Snapshot,
    cpu: u32,
    size: &mut MaybeUninit<usize>,
) -> *const u8 {
    let stream = snapshot.streams().find(|(other, _)| *other == cpu);
    lend(stream.map(|(_, packets)| packets), size)
}

/// # Safety
///
/// As for [`destroy`].
#[no_mangle]
unsafe extern "C" fn evtrace_snapshot_destroy(snapshot: *mut Snapshot) {
    // SAFETY: The caller vouches for it.
    unsafe { destroy(snapshot) };
}
