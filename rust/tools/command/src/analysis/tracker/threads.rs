// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Gives each thread a small number, its place, in bounded memory.

use super::state::Open;
use crate::analysis::grown;
use rustc_hash::FxHashMap;

/// The most threads that are told apart.
const MAX_THREADS: usize = 100_000;

/// How many threads beyond the limit are followed at a time. They take these places in turn.
const SPARE_THREADS: usize = 1 << 15;

/// The place of the thread that stands for all beyond [`MAX_THREADS`].
const OTHERS: usize = 0;

/// How many threads are found without hashing.
const RECENT: usize = 4096;

/// The key of the thread at [`OTHERS`], which no real thread has.
const NOBODY: u64 = u64::MAX;

/// The value of [`Thread::woken`] while the thread has a CPU.
pub(super) const RUNNING: u64 = u64::MAX;

/// What every switch and wake-up needs of a thread, in half a cache line.
#[derive(Debug, Default)]
#[repr(align(32))]
pub struct Thread {
    /// As [`key`] gives it.
    key: u64,
    pub(super) comm: [u8; 16],
    /// One more than the time since which it has waited for a CPU, or zero, or [`RUNNING`].
    pub(super) woken: u64,
}

impl Thread {
    pub fn boot_index(&self) -> usize {
        self.tid().map_or(0, |_| (self.key >> 32) as usize)
    }

    /// `None` for the entry that stands for threads beyond the limit.
    pub fn tid(&self) -> Option<u32> {
        (self.key != NOBODY).then_some(self.key as u32)
    }

    /// Notes that it no longer has a CPU, though no switch says so.
    pub(super) fn stop(&mut self) {
        if self.woken == RUNNING {
            self.woken = 0;
        }
    }
}

pub(super) struct Threads {
    /// By place.
    pub(super) all: Vec<Thread>,
    /// By place and [`Slot`](crate::analysis::Slot).
    pub(super) open: Vec<[Option<Open>; 2]>,
    /// By place, when a system call other than an exec last returned, or 0 if an exec did since.
    pub(super) last_return_times: Vec<u64>,
    /// By [`key`], and a guess at that by the low bits of the id.
    places: FxHashMap<u64, u32>,
    recent: [u32; RECENT],
    /// The most threads that run at a time.
    lanes: usize,
    /// How many spare places have been taken again, and how many spans were open in them.
    turns: usize,
    pub(super) forgotten_spans: u64,
}

/// The place under which the thread at `place` is summed.
#[inline(always)]
pub(super) fn reported(place: usize) -> usize {
    if place > MAX_THREADS { OTHERS } else { place }
}

#[inline(always)]
fn key(boot_index: usize, tid: u32) -> u64 {
    ((boot_index as u64) << 32) | u64::from(tid)
}

impl Threads {
    pub(super) fn new(lanes: usize) -> Self {
        Self {
            all: vec![Thread {
                key: NOBODY,
                ..Thread::default()
            }],
            open: vec![[None; 2]],
            last_return_times: vec![0],
            places: FxHashMap::default(),
            recent: [0; RECENT],
            lanes,
            turns: 0,
            forgotten_spans: 0,
        }
    }

    pub(super) fn get(&self, boot_index: usize, tid: u32) -> Option<&Thread> {
        Some(&self.all[*self.places.get(&key(boot_index, tid))? as usize])
    }

    /// A thread and its place. It is added if it is new.
    #[inline(always)]
    pub(super) fn entry(&mut self, boot_index: usize, tid: u32) -> (usize, &mut Thread) {
        let (key, guess) = (
            key(boot_index, tid),
            self.recent[tid as usize % RECENT] as usize,
        );
        match self.all.get(guess).is_some_and(|thread| thread.key == key) {
            true => (guess, &mut self.all[guess]),
            false => self.find(key),
        }
    }

    #[inline(never)]
    fn find(&mut self, key: u64) -> (usize, &mut Thread) {
        let known = self.places.get(&key).map(|&place| place as usize);
        let place = known.unwrap_or_else(|| self.add(key));
        self.recent[key as usize % RECENT] = place as u32;
        (place, &mut self.all[place])
    }

    #[cold]
    fn add(&mut self, key: u64) -> usize {
        let place = match self.all.len() > MAX_THREADS + SPARE_THREADS {
            true => self.forget(),
            false => self.all.len(),
        };
        self.places.insert(key, place as u32);
        *grown(&mut self.all, place, Thread::default) = Thread {
            key,
            ..Thread::default()
        };
        *grown(&mut self.open, place, Default::default) = [None; 2];
        *grown(&mut self.last_return_times, place, || 0) = 0;
        place
    }

    /// Frees the next spare place, if possible that of a thread which is not running.
    fn forget(&mut self) -> usize {
        let place = |turn| MAX_THREADS + 1 + turn % SPARE_THREADS;
        let mut turns = (self.turns..).take(self.lanes + 1);
        let turn = turns
            .find(|&turn| self.all[place(turn)].woken != RUNNING)
            .unwrap_or(self.turns);
        self.turns = turn + 1;
        let (old, open) = (&mut self.all[place(turn)], &self.open[place(turn)]);
        old.stop();
        self.forgotten_spans += open.iter().flatten().count() as u64 + u64::from(old.woken != 0);
        self.places.remove(&old.key);
        place(turn)
    }
}
