// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Words and memory that let a test interrupt the ring between any two of its accesses.

use super::{Allocate, Op};
use evtrace_ring::{Cursor, Geometry, Memory, Region, RegionCursor, Word};
use std::{
    cell::{Cell, RefCell},
    ptr::NonNull,
    rc::Rc,
    sync::atomic::Ordering,
};

/// A rig that can be interrupted.
pub type Rig = super::Rig<StepWord, StepMemory>;

/// More steps than this are taken for an endless loop.
const LIMIT: usize = 1_000_000;

thread_local! {
    static COUNTING: Cell<bool> = const { Cell::new(false) };
    static STEPS: Cell<usize> = const { Cell::new(0) };
    /// The step of the last element of `PLAN`.
    static DUE: Cell<usize> = const { Cell::new(LIMIT) };
    static PLAN: RefCell<Vec<(usize, Op, Rc<Rig>)>> = const { RefCell::new(Vec::new()) };
}

/// Marks a point at which an interrupt may come.
#[inline]
pub fn step() {
    if COUNTING.get() && STEPS.replace(STEPS.get() + 1) == DUE.get() {
        let (_, op, rig) = PLAN.with_borrow_mut(Vec::pop).expect("an endless loop");
        arm();
        rig.run(op);
    }
}

fn arm() {
    DUE.set(PLAN.with_borrow(|plan| plan.last().map_or(LIMIT, |next| next.0)));
}

/// Runs a check, which is not to be interrupted.
pub fn quietly<T>(f: impl FnOnce() -> T) -> T {
    let counting = COUNTING.replace(false);
    let result = f();
    COUNTING.set(counting);
    result
}

/// Runs `ops` with the interrupts of `plan` at their rising step numbers, and counts the steps.
///
/// The interrupts' steps count too, so one that is due before another returns nests in that.
pub fn interrupt(rig: &Rc<Rig>, ops: &[Op], plan: &[(usize, Op)]) -> usize {
    rig.overlap(super::Overlap::Nested);
    PLAN.set(plan.iter().rev().map(|i| (i.0, i.1, rig.clone())).collect());
    arm();
    STEPS.set(0);
    let _stop = Stop;
    COUNTING.set(true);
    rig.run_all(ops);
    STEPS.get()
}

/// Ends the interrupts, also when a check fails and the thread goes on to shrink the case.
struct Stop;

impl Drop for Stop {
    fn drop(&mut self) {
        COUNTING.set(false);
        PLAN.take();
    }
}

#[derive(Default)]
pub struct StepWord(Cell<u64>);

// SAFETY: There is one thread, and interrupts are calls that come before a method does its work.
unsafe impl Word for StepWord {
    fn new(value: u64) -> Self {
        Self(Cell::new(value))
    }

    fn load(&self, _: Ordering) -> u64 {
        step();
        self.0.get()
    }

    fn store(&self, value: u64, _: Ordering) {
        step();
        self.0.set(value);
    }

    fn exchange_local(&self, old: u64, new: u64) -> bool {
        step();
        let same = self.0.get() == old;
        if same {
            self.0.set(new);
        }
        same
    }

    fn exchange(&self, old: u64, new: u64) -> bool {
        self.exchange_local(old, new)
    }

    fn fence(_: Ordering) {}
}

/// A [`Region`] that keeps each access within one slot, and can be interrupted halfway through it.
pub struct StepMemory {
    region: Region,
    geometry: Geometry,
    _bytes: Vec<u8>,
}

impl StepMemory {
    /// How many bytes there are from `offset` to the end of its slot.
    fn room(&self, offset: usize) -> usize {
        assert!(offset < self.geometry.memory_size());
        self.geometry.subbuffer_size() - offset % self.geometry.subbuffer_size()
    }
}

impl Allocate for StepMemory {
    fn allocate(geometry: Geometry) -> Self {
        let mut bytes = vec![0xAA; geometry.memory_size()];
        Self {
            // SAFETY: The bytes are kept as long as the region, and used only through it.
            region: unsafe { Region::new(NonNull::new(bytes.as_mut_ptr()).unwrap()) },
            geometry,
            _bytes: bytes,
        }
    }
}

impl Memory for StepMemory {
    type Cursor = StepCursor;

    unsafe fn cursor(&self, offset: usize) -> StepCursor {
        StepCursor {
            room: self.room(offset),
            // SAFETY: `room` has checked the offset.
            cursor: unsafe { self.region.cursor(offset) },
        }
    }

    unsafe fn read(&self, offset: usize, bytes: &mut [u8]) {
        assert!(bytes.len() <= self.room(offset), "read beyond a slot");
        let middle = bytes.len() / 2;
        let (front, back) = bytes.split_at_mut(middle);
        for (offset, half) in [(offset, front), (offset + middle, back)] {
            step();
            // SAFETY: The range is checked above.
            unsafe { self.region.read(offset, half) };
        }
    }
}

pub struct StepCursor {
    cursor: RegionCursor,
    room: usize,
}

impl Cursor for StepCursor {
    unsafe fn put(&mut self, bytes: &[u8]) {
        self.room = (self.room.checked_sub(bytes.len())).expect("write beyond a slot");
        let (front, back) = bytes.split_at(bytes.len() / 2);
        for half in [front, back] {
            step();
            // SAFETY: The range is checked above.
            unsafe { self.cursor.put(half) };
        }
    }
}
