// SPDX-License-Identifier: GPL-2.0

//! A persistent channel's part of the region, and the description that it keeps there.

mod thread_names;

use super::{plan::Plan, Options};
use crate::{
    metadata::Class,
    region::{self, Lease},
    sys::{reserved::Window, thread, word::Word},
    text::Text,
    Cpu,
};
use core::sync::atomic::Ordering::Relaxed;
use evtrace_format::ByteOrder;
use evtrace_ring::{
    area::{note::Full, phrases, Ending, Label, Layout, Note, VERSION},
    Geometry, Word as _,
};
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};
use thread_names::ThreadNames;

/// What the notes that change in task context hold.
struct Described {
    /// A bit for each event id in the metadata.
    ids: KVVec<u64>,
    has_all_images: bool,
}

/// The memory of an area. It is zeroed when this is dropped, unless it holds a crash.
struct AreaMemory {
    lease: Lease,
    /// Whether the area holds a crash, and so must outlast its channel.
    is_evidence: Word,
}

impl AreaMemory {
    fn has_crash_data(&self) -> bool {
        self.is_evidence.load(Relaxed) != 0
    }
}

impl Drop for AreaMemory {
    fn drop(&mut self) {
        match self.has_crash_data() {
            true => self.lease.write_back(),
            false => self.lease.wipe(),
        }
    }
}

#[pin_data]
pub(super) struct Area {
    memory: Arc<AreaMemory>,
    thread_names: Option<ThreadNames>,
    label: Label,
    pub(super) layout: Layout,
    /// The CPU of each buffer.
    cpus: KVVec<u32>,
    #[pin]
    described: Mutex<Described>,
}

/// Takes a part of the region for `plan`. If there is none, the kernel log says why.
fn lease(name: &str, plan: &Plan, options: &Options<'_>) -> Result<(Lease, Geometry)> {
    let refuse = |error: Error, reason: &str| {
        pr_err!("channel {name:?}: {reason}\n");
        error
    };
    let half = region::half();
    if half == 0 {
        let reason = "no RAM is reserved; boot with the output of `evtrace generate cmdline`";
        return Err(refuse(ENODEV, reason));
    }
    let asked = options.size.and(options.geometry().ok());
    let fits = |geometry: &_| plan.size(*geometry) <= half;
    let largest = plan.fill(half, options);
    if asked.or(largest).filter(fits).is_none() {
        let most = largest.map_or(0, |g| g.subbuffers() * g.subbuffer_size()) >> 10;
        pr_err!("channel {name:?} may take half of the region, which gives each CPU {most}K\n");
        return Err(E2BIG);
    }
    let taken = "the region is taken by other channels, or by crash traces; run `evtrace recover`";
    let lease = Lease::new(asked.map(|geometry| plan.size(geometry)));
    let lease = lease.map_err(|e| if e == ENOSPC { refuse(e, taken) } else { e })?;
    let geometry = asked.or_else(|| plan.fill(lease.range().len(), options));
    Ok((lease, geometry.ok_or_else(|| refuse(ENOSPC, taken))?))
}

impl Area {
    /// Creates the area of the channel `name`, with a buffer for each of `cpus`.
    pub(super) fn new(
        name: &str,
        (boot, id): (u64, u64),
        prelude: &str,
        cpus: KVVec<u32>,
        options: &Options<'_>,
    ) -> Result<Arc<Self>> {
        let ids = KVVec::from_elem(0, (1 << u16::BITS) / 64, GFP_KERNEL)?;
        let plan = Plan::new(cpus.len(), region::half(), thread::each(|_| ()).count());
        let (lease, geometry) = lease(name, &plan, options)?;
        let layout = plan.layout(boot, geometry);
        let label = Label {
            order: ByteOrder::NATIVE,
            version: VERSION,
            size: lease.range().len(),
            id,
            layout: Some(layout),
        };
        let is_evidence = Word::default();
        let memory = Arc::new(AreaMemory { lease, is_evidence }, GFP_KERNEL)?;
        let thread_names = ThreadNames::new(memory.clone(), &layout)?;
        let area = pin_init!(Self {
            memory,
            thread_names,
            label,
            layout,
            cpus,
            described <- new_mutex!(Described { ids, has_all_images: true }),
        });
        let area = Arc::pin_init(area, GFP_KERNEL)?;

        for note in Note::ALL {
            area.replace(note, &[]).map_err(|Full| ENOSPC)?;
        }
        for cpu in &area.cpus {
            (area.append(Note::Cpus, &[&cpu.to_ne_bytes()])).map_err(|Full| ENOSPC)?;
        }
        area.add_metadata(prelude)?;
        layout.mark_unused(area.window());
        label.write(area.window());
        Ok(area)
    }

    pub(super) fn window(&self) -> &Window {
        &self.memory.lease
    }

    /// The offset of the buffer of `cpu`, if it has one.
    pub(super) fn buffer(&self, cpu: u32) -> Option<usize> {
        let index = self.cpus.binary_search(&cpu).ok()?;
        Some(self.layout.buffer(index))
    }

    fn replace(&self, note: Note, bytes: &[u8]) -> Result<(), Full> {
        let place = note.place(&self.label).ok_or(Full)?;
        place.replace(self.window(), bytes)
    }

    fn append(&self, note: Note, parts: &[&[u8]]) -> Result<(), Full> {
        let place = note.place(&self.label).ok_or(Full)?;
        place.append(self.window(), parts)
    }

    fn add_metadata(&self, fragments: &str) -> Result {
        let mut short = KVVec::with_capacity(fragments.len(), GFP_KERNEL)?;
        for byte in phrases::shorten(fragments) {
            short.push(byte, GFP_KERNEL)?;
        }
        (self.append(Note::Metadata, &[&short])).map_err(|Full| EFBIG)
    }

    /// Adds an event to the metadata, unless it is there. Fails with `EFBIG` if that is full.
    pub(super) fn describe_event(&self, id: u16, class: &Class) -> Result {
        let mut described = self.described.lock();
        let (word, bit) = (usize::from(id / 64), 1 << (id % 64));
        if described.ids[word] & bit == 0 {
            self.add_metadata(Text::from_fn(|out| class.write(out, id))?.as_str())?;
            described.ids[word] |= bit;
        }
        Ok(())
    }

    /// Notes where the kernel and its modules lie now.
    pub(super) fn describe_images(&self, name: &str) {
        let mut described = self.described.lock();
        let text = Text::from_fn(crate::images::describe);
        // An image that is left out costs names. One that is out of date would give wrong ones.
        let all = text.as_ref().map_or(&[][..], |t| t.as_str().as_bytes());
        let room = Note::Images.place(&self.label).map_or(0, |p| p.room());
        let last = all.iter().take(room).rposition(|byte| *byte == b'\n');
        let kept = &all[..last.map_or(0, |last| last + 1)];
        let has_all = self.replace(Note::Images, kept).is_ok() && kept.len() == all.len();
        if text.is_err() {
            pr_warn!("channel {name:?}: out of memory, so a crash trace would have no names\n");
        }
        if core::mem::replace(&mut described.has_all_images, has_all) && !has_all {
            pr_warn!("channel {name:?}: the region is too small to list every module\n");
        }
    }

    /// Keeps the area until its trace is recovered, whatever follows. Any context may call this.
    pub(super) fn keep(&self) {
        self.memory.is_evidence.store(1, Relaxed);
        self.label.set_shut_down(self.window(), false);
    }

    /// Notes a crash, if there is room. The caller holds the lock of crashes.
    pub(super) fn add_ending(&self, cpu: &Cpu, ending: &Ending<'_>) {
        if let Some(names) = &self.thread_names {
            names.add_thread(cpu.thread(), ending.clocks.pair.monotonic);
        }
        let place = Note::Endings.place(&self.label);
        if let Some(place) = place.filter(|place| place.fits(self.window(), ending.room())) {
            let head = ending.encode(ByteOrder::NATIVE);
            let _ = place.append(self.window(), &[&head, ending.message]);
        }
    }

    /// Notes a line about a crash, if there is room. The caller holds the lock of crashes.
    ///
    /// Unless the kernel `is_dying`, half of the room is kept for when it is.
    pub(super) fn add_report(&self, line: &[u8], is_dying: bool) {
        let Some(place) = Note::Report.place(&self.label) else {
            return;
        };
        if is_dying || place.fits(self.window(), line.len() + place.room() / 2) {
            let _ = place.append(self.window(), &[line, b"\n"]);
        }
    }

    /// Undoes the three methods above. The caller holds the lock of crashes.
    pub(super) fn forget_crashes(&self) {
        let _ = self.replace(Note::Endings, &[]);
        let _ = self.replace(Note::Report, &[]);
        self.memory.is_evidence.store(0, Relaxed);
    }

    /// Adds the threads that started or were renamed while the area held a crash. It may sleep.
    pub(super) fn refresh_thread_names(&self) {
        (self.thread_names.iter()).for_each(ThreadNames::add_all_threads);
    }

    /// Lets a later boot reuse the area, unless it holds a crash.
    pub(super) fn shut_down(&self) {
        self.label.set_shut_down(self.window(), true);
        // That has fenced, as `keep` does, so one of the two clears the status again.
        if self.memory.has_crash_data() {
            self.keep();
        }
        self.window().write_back();
    }
}
