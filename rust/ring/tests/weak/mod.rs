// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Words and memory under loom, with a switch that takes the ordering from one line of the ring.

use crate::common::Allocate;
use evtrace_format::packet::Header;
use evtrace_ring::{Cursor, Geometry, Memory, Word};
use loom::{
    cell::UnsafeCell,
    sync::atomic::{fence, AtomicU64, AtomicUsize},
};
use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    ops::Range,
    panic::Location,
    rc::Rc,
    sync::atomic::Ordering::{self, AcqRel, Relaxed},
};

/// A place in the ring's source that asks for an ordering.
pub type Site = &'static Location<'static>;

// Loom runs all threads of a model on the thread that calls it.
thread_local! {
    /// The sites that models have come by.
    pub static SITES: RefCell<BTreeSet<Site>> = const { RefCell::new(BTreeSet::new()) };
    /// The site that gets no ordering.
    pub static WEAKENED: Cell<Option<Site>> = const { Cell::new(None) };
}

/// The ordering that the caller gets when it asks for `order`.
#[track_caller]
fn granted(order: Ordering) -> Ordering {
    let site = Location::caller();
    if order == Relaxed || WEAKENED.get() == Some(site) {
        return Relaxed;
    }
    SITES.with_borrow_mut(|sites| sites.insert(site));
    order
}

#[derive(Default)]
pub struct WeakWord(AtomicU64);

// SAFETY: These are atomics with the orderings asked for, unless a test weakens one. `WeakMemory`
// checks each access, so that this leads to no more than a failed check.
unsafe impl Word for WeakWord {
    fn new(value: u64) -> Self {
        Self(AtomicU64::new(value))
    }

    #[track_caller]
    fn load(&self, order: Ordering) -> u64 {
        self.0.load(granted(order))
    }

    #[track_caller]
    fn store(&self, value: u64, order: Ordering) {
        self.0.store(value, granted(order));
    }

    /// To other CPUs this is a plain store, and no writer of a model interrupts it.
    fn exchange_local(&self, old: u64, new: u64) -> bool {
        let same = self.0.load(Relaxed) == old;
        if same {
            self.0.store(new, Relaxed);
        }
        same
    }

    #[track_caller]
    fn exchange(&self, old: u64, new: u64) -> bool {
        let order = granted(AcqRel);
        self.0.compare_exchange(old, new, order, Relaxed).is_ok()
    }

    #[track_caller]
    fn fence(order: Ordering) {
        match granted(order) {
            Relaxed => {}
            order => fence(order),
        }
    }
}

/// A slot's header or its records. An atomic for each byte would be too much for loom, so one
/// says which version of the slot a thread sees in this part.
struct Part {
    version: AtomicUsize,
    /// Has loom check that the writes to this part are ordered.
    writes: UnsafeCell<()>,
}

struct WeakSlot {
    header: Part,
    records: Part,
    versions: RefCell<Vec<Vec<u8>>>,
}

pub struct WeakMemory {
    slots: Vec<Rc<WeakSlot>>,
    size: usize,
}

impl Allocate for WeakMemory {
    fn allocate(geometry: Geometry) -> Self {
        let size = geometry.subbuffer_size();
        let part = || Part {
            version: AtomicUsize::new(0),
            writes: UnsafeCell::new(()),
        };
        let slot = |_| WeakSlot {
            header: part(),
            records: part(),
            versions: vec![vec![0xAA; size]].into(),
        };
        let slots = (0..geometry.slots()).map(slot).map(Rc::new).collect();
        Self { slots, size }
    }
}

impl Memory for WeakMemory {
    type Cursor = WeakCursor;

    unsafe fn cursor(&self, offset: usize) -> WeakCursor {
        WeakCursor(self.slots[offset / self.size].clone(), offset % self.size)
    }

    unsafe fn read(&self, offset: usize, bytes: &mut [u8]) {
        let (slot, start) = (&self.slots[offset / self.size], offset % self.size);
        for (part, range) in slot.split_range(start, bytes.len()) {
            let version = part.version.load(Relaxed);
            bytes[range.start - start..range.end - start]
                .copy_from_slice(&slot.versions.borrow()[version][range]);
        }
    }
}

impl WeakSlot {
    /// Yields each part that `size` bytes from `start` overlap, with the overlapping range.
    fn split_range(
        &self,
        start: usize,
        size: usize,
    ) -> impl Iterator<Item = (&Part, Range<usize>)> {
        let end = start + size;
        let parts = [
            (&self.header, start..end.min(Header::SIZE)),
            (&self.records, start.max(Header::SIZE)..end),
        ];
        parts.into_iter().filter(|(_, range)| !range.is_empty())
    }
}

pub struct WeakCursor(Rc<WeakSlot>, usize);

impl Cursor for WeakCursor {
    unsafe fn put(&mut self, bytes: &[u8]) {
        let Self(slot, at) = self;
        let mut contents = slot.versions.borrow().last().unwrap().clone();
        contents[*at..][..bytes.len()].copy_from_slice(bytes);
        let version = slot.versions.borrow().len();
        slot.versions.borrow_mut().push(contents);
        for (part, _) in slot.split_range(*at, bytes.len()) {
            part.writes.with_mut(|_| ());
            part.version.store(version, Relaxed);
        }
        *at += bytes.len();
    }
}
