// SPDX-License-Identifier: GPL-2.0

//! The region of reserved RAM: which parts of it channels have, and which hold earlier traces.
//!
//! Nothing is kept of those traces but what their labels say, and nothing of them is trusted.

use crate::sys::{
    debugfs::Entry,
    file::Operations,
    reserved::{Reserved, Window},
};
use core::{
    iter,
    ops::{Deref, Range},
};
use evtrace_format::size;
use evtrace_ring::area::{scan, Found};
use kernel::{
    page::PAGE_SIZE, prelude::*, sizes::SZ_1M, str::CString, sync::Arc, uaccess::UserSliceWriter,
};

/// What the region is called unless the parameter `region` says otherwise.
const NAME: &CStr = c"evtrace";

/// # Invariants
///
/// `leased` is in order, and has the range of every window that is not used under the lock.
#[derive(Default)]
struct State {
    region: Option<Arc<Reserved>>,
    leased: KVec<Range<usize>>,
}

kernel::sync::global_lock! {
    // SAFETY: `Support::new` initialises it before anything else runs.
    unsafe(uninit) static STATE: Mutex<State> = State { region: None, leased: KVec::new() };
}

/// Yields the parts of `whole` that lie between those `taken`, which are in order.
fn between(
    whole: Range<usize>,
    taken: impl Iterator<Item = Range<usize>>,
) -> impl Iterator<Item = Range<usize>> {
    let mut start = whole.start;
    let gaps = taken.chain(iter::once(whole.end..whole.end));
    let gaps = gaps.map(move |taken| {
        let gap = start..taken.start.min(whole.end);
        start = start.max(taken.end);
        gap
    });
    gaps.filter(|gap| !gap.is_empty())
}

impl State {
    fn size(&self) -> usize {
        self.region.as_ref().map_or(0, |region| region.size())
    }

    /// The parts that no channel has, and their bytes.
    fn idle(&self) -> impl Iterator<Item = (Range<usize>, &[u8])> {
        let parts = between(0..self.size(), self.leased.iter().cloned());
        // SAFETY: By the type invariant no window overlaps the part while `self` is borrowed.
        parts.filter_map(|part| Some((part.clone(), unsafe { self.region.as_ref()?.bytes(part) })))
    }

    /// The traces in the region, in order, and where they lie.
    fn traces(&self) -> Result<KVVec<(Range<usize>, Found)>> {
        let mut traces = KVVec::new();
        for (part, bytes) in self.idle() {
            for found in scan(bytes) {
                let start = part.start + found.offset;
                let end = start.saturating_add(found.label.size).min(part.end);
                traces.push((start..end, found), GFP_KERNEL)?;
            }
        }
        Ok(traces)
    }

    /// Fills a part that no channel has with zeros, and returns its window.
    fn wipe(&mut self, range: Range<usize>) -> Result<Window> {
        // SAFETY: No window has the range, and the lock keeps it so until the caller has dropped
        // this one or has listed it. `&mut self` rules out references into the region.
        let mut window = unsafe { Window::new(self.region.clone().ok_or(ENODEV)?, range) }?;
        window.wipe();
        Ok(window)
    }
}

/// Keeps the region mapped.
pub(crate) struct Support(());

fn parse_address(text: &str) -> Option<u64> {
    let text = text.trim();
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => size::parse(text).ok(),
    }
}

/// Maps the region that the parameter `region` describes, or says what is wrong with that.
fn find(param: &str) -> Result<Option<Reserved>> {
    let refuse = |error: Error, reason: &str| {
        pr_err!("region={param:?}: {reason}\n");
        error
    };
    let found = match param.split_once(['@', '$']) {
        None if param.is_empty() => Reserved::by_name(NAME),
        None => Reserved::by_name(&CString::try_from_fmt(fmt!("{param}"))?),
        Some((size, address)) => match parse_address(size).zip(parse_address(address)) {
            Some((size, address)) => Reserved::by_address(address, size).map(Some),
            None => return Err(refuse(EINVAL, "write it as in 16M@0x20000000")),
        },
    };
    let unknown = "neither reserve_mem= nor the device tree has reserved memory of this name";
    let busy = "the kernel or a driver uses this memory; see `evtrace generate cmdline`";
    match found {
        Ok(None) if !param.is_empty() => Err(refuse(ENOENT, unknown)),
        Err(error) if error == EBUSY => Err(refuse(error, busy)),
        Err(error) if error == EINVAL => Err(refuse(error, "it must be one or more whole pages")),
        found => found,
    }
}

impl Support {
    /// Maps the region, if there is one, and changes nothing in it.
    ///
    /// # Safety
    ///
    /// This is called once, before anything else in this module.
    pub(crate) unsafe fn new(param: &str) -> Result<Self> {
        // SAFETY: The caller vouches that this is the first use.
        unsafe { STATE.init() };
        let support = Self(());
        if let Some(region) = find(param)? {
            let (size, address) = (region.size() >> 10, region.address());
            let mut state = STATE.lock();
            state.region = Some(Arc::new(region, GFP_KERNEL)?);
            let traces = state.traces()?;
            let crashes = traces.iter().filter(|(_, t)| !t.is_shut_down).count();
            pr_info!("the region is {size}K@{address:#x}; crash traces to recover: {crashes}\n");
        }
        Ok(support)
    }
}

impl Drop for Support {
    fn drop(&mut self) {
        *STATE.lock() = State::default();
    }
}

/// The most bytes that one channel can have: half of the region. It is zero if there is none.
///
/// No channel lies across the middle. So whatever one crash trace takes, the other half is free.
pub(crate) fn half() -> usize {
    STATE.lock().size() / 2 / PAGE_SIZE * PAGE_SIZE
}

/// A channel's part of the region.
pub(crate) struct Lease(Window);

impl Lease {
    /// Takes `size` bytes, a multiple of the page size, or as many as can be had in one piece.
    ///
    /// They are zeros. The trace of a shutdown may give way, and that of a crash never does.
    pub(crate) fn new(size: Option<usize>) -> Result<Self> {
        let half = half();
        let mut state = STATE.lock();
        state.leased.reserve(1, GFP_KERNEL)?;
        let traces = state.traces()?;
        let under = |range: &Range<usize>| {
            let range = range.clone();
            let all = traces.iter().map(|(trace, _)| trace);
            all.filter(move |trace| trace.start < range.end && range.start < trace.end)
        };
        let crashes = traces.iter().filter(|(_, found)| !found.is_shut_down);
        let crashes = crashes.map(|(range, _)| range.clone());

        let mut places = KVVec::new();
        for (part, _) in state.idle() {
            for half in [0..half, half..2 * half] {
                let part = part.start.max(half.start)..part.end.min(half.end);
                for gap in between(part, crashes.clone()) {
                    let start = gap.start.next_multiple_of(PAGE_SIZE);
                    let room = gap.end.saturating_sub(start) / PAGE_SIZE * PAGE_SIZE;
                    if room >= size.unwrap_or(PAGE_SIZE) {
                        places.push(start..start + size.unwrap_or(room), GFP_KERNEL)?;
                    }
                }
            }
        }
        let cost = |place: &&Range<usize>| (usize::MAX - place.len(), under(place).count());
        let place = places.iter().min_by_key(cost).ok_or(ENOSPC)?.clone();

        for trace in under(&place) {
            state.wipe(trace.clone())?;
        }
        let window = state.wipe(place.clone())?;
        let index = state.leased.partition_point(|r| r.start < place.start);
        // INVARIANT: This lists the window, in room that was reserved above.
        let _ = state.leased.insert_within_capacity(index, place);
        Ok(Self(window))
    }

    /// Leaves nothing behind.
    pub(crate) fn wipe(&mut self) {
        self.0.wipe();
    }
}

impl Deref for Lease {
    type Target = Window;

    fn deref(&self) -> &Window {
        &self.0
    }
}

/// What the lease holds becomes a trace like that of an earlier boot.
impl Drop for Lease {
    fn drop(&mut self) {
        // INVARIANT: The window is not used again.
        STATE.lock().leased.retain(|range| *range != self.0.range());
    }
}

/// Frees the part of the region that holds the trace `id`. It may sleep.
///
/// The id is the `channel` of the trace's packets. Fails with `ENOENT` if there is no such trace,
/// or if its channel is still open.
pub fn discard(id: u64) -> Result {
    crate::running::require()?;
    let mut state = STATE.lock();
    let traces = state.traces()?;
    let trace = traces.iter().find(|(_, found)| found.label.id == id);
    state.wipe(trace.ok_or(ENOENT)?.0.clone()).map(drop)
}

/// Creates the file `region`, if there is a region.
pub(crate) fn create_file(root: &Arc<Entry>) -> Result<Option<Entry>> {
    let create = || Entry::file::<Image>(root, c"region", Arc::new((), GFP_KERNEL)?);
    (half() > 0).then(create).transpose()
}

/// The file `region`: its bytes, with zeros in the place of open channels.
pub(crate) struct Image;

#[vtable]
impl Operations for Image {
    type Subject = ();

    fn open(_: &Arc<()>) -> Result<Pin<KBox<Self>>> {
        match half() {
            0 => Err(ENODEV),
            _ => Ok(KBox::pin(Self, GFP_KERNEL)?),
        }
    }

    fn read(&self, to: &mut UserSliceWriter, offset: usize) -> Result<usize> {
        let state = STATE.lock();
        let size = state.size().saturating_sub(offset).min(to.len()).min(SZ_1M);
        let mut copy = KVVec::from_elem(0, size, GFP_KERNEL)?;
        for (part, bytes) in state.idle() {
            let from = bytes.get(offset.saturating_sub(part.start)..);
            let into = copy.get_mut(part.start.saturating_sub(offset)..);
            if let Some((from, into)) = from.zip(into) {
                let count = from.len().min(into.len());
                into[..count].copy_from_slice(&from[..count]);
            }
        }
        // Copying to user space may wait for long, so it is done without the lock.
        drop(state);
        to.write_slice_partial(&copy, 0)
    }
}
