// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! A host with a clock that tests set, over any words and memory.

use super::steps::{quietly, step};
use evtrace_format::packet::ClockPair;
use evtrace_ring::{Clocks, Geometry, Host, Memory, Ring, Slot, Word};
use std::{cell::Cell, rc::Weak};

/// Memory that a test can create.
pub trait Allocate: Memory {
    /// Returns [`Geometry::memory_size`] bytes.
    fn allocate(geometry: Geometry) -> Self;
}

pub struct TestHost<W: Word, M: Memory> {
    pub now: Cell<u64>,
    pub wakes: Cell<u64>,
    pub is_lasting: Cell<bool>,
    /// The first packet that was not finished at the last wake-up.
    pub woken: Cell<u64>,
    /// The ring, if wake-ups are to keep `woken`.
    pub ring: Weak<Ring<Self>>,
}

// SAFETY: A `Vec` that is not changed gives the same slice each time.
unsafe impl<W: Word, M: Memory> Host for TestHost<W, M> {
    type Word = W;
    type Memory = M;
    type Slots = Vec<Slot<W>>;

    fn clocks(&self) -> Clocks {
        step();
        let now = self.now.get();
        Clocks {
            pair: ClockPair {
                counter: now,
                monotonic: now,
            },
            wall_offset: -1,
        }
    }

    fn is_lasting(&self) -> bool {
        self.is_lasting.get()
    }

    fn wake(&self) {
        self.wakes.set(self.wakes.get() + 1);
        if let Some(ring) = self.ring.upgrade() {
            while quietly(|| ring.is_finished(self.woken.get())) {
                self.woken.set(self.woken.get().wrapping_add(1));
            }
        }
        step();
    }
}
