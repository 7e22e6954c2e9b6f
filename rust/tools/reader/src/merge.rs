// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Merges streams in time order.

use crate::{
    Analysis, Class, DamageLog, Error, Item, analysis, batch::Entry, cursor::Cursor, kinds::Kinds,
    tournament::Tournament,
};
use std::ops::RangeInclusive;

/// The memory for all windows together, and the bounds on each.
const WINDOWS: usize = 1 << 20;
const MIN_WINDOW: usize = 8 << 10;
const MAX_WINDOW: usize = 64 << 10;

/// The same for batches, in records.
const BATCHES: usize = 1 << 14;
const MIN_BATCH: usize = 32;
const MAX_BATCH: usize = 256;

/// The memory for whole packets of all cursors together. A packet that does not fit is read twice:
/// once to verify it, and once through a window to decode it.
pub(crate) const MAX_BUFFERED_SIZE: usize = 32 << 20;

/// What all cursors of a merge share.
#[derive(Debug)]
pub(crate) struct Shared<'a> {
    pub(crate) times: RangeInclusive<u64>,
    /// How many bytes are read at a time, and the most records that are decoded.
    pub(crate) window: usize,
    pub(crate) batch: usize,
    pub(crate) kinds: Kinds<'a>,
    pub(crate) damage: DamageLog,
    /// Room for batches that no cursor holds. The last is the likeliest to be in the cache.
    pub(crate) rooms: Vec<Vec<Entry<'a>>>,
    /// The sum of the cursors' `buffered_size`.
    pub(crate) buffered_size: usize,
}

/// The events and losses of a [`TraceSet`](crate::TraceSet), in time order.
///
/// Items of one time come in the order of their traces, then CPUs.
#[derive(Debug)]
pub struct Events<'a> {
    cursors: Vec<Cursor<'a>>,
    tournament: Tournament,
    shared: Shared<'a>,
}

impl<'a> Events<'a> {
    pub(crate) fn new(
        cursors: Vec<Cursor<'a>>,
        traces: usize,
        times: RangeInclusive<u64>,
        damage: DamageLog,
    ) -> Self {
        Self {
            tournament: Tournament::default(),
            shared: Shared {
                times,
                window: (WINDOWS / cursors.len().max(1)).clamp(MIN_WINDOW, MAX_WINDOW),
                batch: (BATCHES / cursors.len().max(1)).clamp(MIN_BATCH, MAX_BATCH),
                kinds: Kinds::new(traces),
                damage,
                rooms: Vec::new(),
                buffered_size: 0,
            },
            cursors,
        }
    }

    /// Returns the next item, which borrows from the reader.
    #[inline(always)]
    pub fn read(&mut self) -> Result<Option<Item<'_>>, Error> {
        loop {
            let Some(index) = self.tournament.winner() else {
                match Tournament::new(self.cursors.iter().map(Cursor::time)) {
                    Some(tournament) => self.tournament = tournament,
                    None => return Ok(None),
                }
                continue;
            };
            let cursor = &mut self.cursors[index];
            if let Some(entry) = cursor.take() {
                self.tournament.replay(index, cursor.time());
                return Ok(Some(self.cursors[index].item(entry)));
            }
            cursor.refill(&mut self.shared)?;
            self.tournament.replay(index, cursor.time());
        }
    }

    /// Gives `analysis` all that is left to read. What is returned has the counts and the damage.
    ///
    /// This is quicker than [`read`](Self::read) if most events need no order among CPUs, or only
    /// a few of their values do.
    pub fn analyse(mut self, analysis: &mut impl Analysis) -> Result<Self, Error> {
        analysis::run(&mut self.cursors, &mut self.shared, analysis)?;
        self.tournament = Tournament::default();
        Ok(self)
    }

    /// Classes, lanes and how many such events there were, dropped ones too, once all are read.
    ///
    /// Each class and lane comes up once, in no order. Several classes may have one name.
    pub fn counts(&self) -> impl Iterator<Item = (&'a Class, usize, u64)> + '_ {
        self.shared.kinds.counts()
    }

    /// The damage that was skipped so far.
    pub fn damage(&self) -> &DamageLog {
        &self.shared.damage
    }
}
