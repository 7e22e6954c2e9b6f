// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What the writers have done, which the reader's results are checked against.

use evtrace_format::{
    packet::{Cause, Losses},
    record::LONG_ID,
};

/// How operations overlap, and so how exactly their results can be foretold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overlap {
    /// One follows the other.
    #[default]
    None,
    /// They interrupt each other on one CPU.
    Nested,
    /// The reader is on another CPU.
    Parallel,
}

/// One call of `write` or `lose`.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub size: usize,
    pub now: u64,
    /// The latest time that the ring can have given it.
    pub latest: u64,
    /// When the call began and ended, in ticks of the ledger.
    pub began: u64,
    pub ended: u64,
    /// How many events had their bodies written before this one's, if it was accepted.
    pub index: Option<u64>,
}

/// How many events the ring has accepted and refused.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub accepted: u64,
    pub refused: Losses,
}

impl Counts {
    pub fn written(&self) -> u64 {
        self.accepted + self.refused.total()
    }
}

#[derive(Default)]
pub struct Ledger {
    pub overlap: Overlap,
    pub events: Vec<Event>,
    /// The numbers of the refused events, in order.
    pub refusals: Vec<usize>,
    /// How many of those came before operations began to overlap.
    pub early_refusals: u64,
    pub counts: Counts,
    /// The counts that a reader must see, as no writer is at work on them.
    pub settled: Counts,
    /// The latest time that the ring was given.
    newest: u64,
    /// Each flush may go one unit beyond `newest`.
    pub flushes: u64,
    /// How many packets the reader has split off.
    pub splits: u64,
    ticks: u64,
}

/// Even an empty record is known by its id. Ids are taken from the limits of each kind first.
pub fn id_of(number: usize, long: bool) -> u16 {
    let number = u16::try_from(number).unwrap();
    match (long || number >= LONG_ID - 1, number % 2) {
        (false, _) => LONG_ID - 1 - number,
        (true, 0) => LONG_ID + number,
        (true, _) => u16::MAX - (number - 1),
    }
}

/// The inverse of [`id_of`], for fewer than 30,000 events.
pub fn number_of(id: u16) -> usize {
    usize::from(match id {
        ..LONG_ID => LONG_ID - 1 - id,
        LONG_ID..0x8000 => id - LONG_ID,
        _ => u16::MAX - id + 1,
    })
}

/// The body of the event `number`.
pub fn body(number: usize, size: usize) -> impl Iterator<Item = u8> {
    (0..size).map(move |i| (number * 37 + i * 11 + (i >> 8)) as u8)
}

impl Ledger {
    pub fn exact(&self) -> bool {
        self.overlap == Overlap::None
    }

    /// Notes that the ring is given the time `now`.
    pub fn note(&mut self, now: u64) {
        self.newest = self.newest.max(now);
    }

    /// Notes the start of a call, and returns the number of its event.
    pub fn begin(&mut self, now: u64, size: usize) -> usize {
        self.note(now);
        self.ticks += 1;
        self.events.push(Event {
            size,
            now,
            latest: u64::MAX,
            began: self.ticks,
            ended: u64::MAX,
            index: None,
        });
        self.events.len() - 1
    }

    pub fn accept(&mut self, number: usize) {
        let earlier = self.events[number].index.replace(self.counts.accepted);
        assert_eq!(earlier, None, "a body is written twice");
        self.counts.accepted += 1;
    }

    /// Notes the end of a call, and returns whether its event was refused, for `cause`.
    pub fn end(&mut self, number: usize, cause: Cause) -> bool {
        self.ticks += 1;
        let event = &mut self.events[number];
        event.ended = self.ticks;
        event.latest = self.newest + self.flushes;
        if event.index.is_none() {
            self.refusals.push(number);
            self.counts.refused[cause] += 1;
        }
        event.index.is_none()
    }

    /// The refused event that followed `earlier` others.
    pub fn refusal(&self, earlier: u64) -> Option<&Event> {
        Some(&self.events[*self.refusals.get(earlier as usize)?])
    }
}
