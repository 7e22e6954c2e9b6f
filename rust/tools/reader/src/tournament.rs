// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Finds the stream that is next in time.

use std::hint::select_unpredictable;

/// A tournament among the cursors for the earliest time.
///
/// Cursor `i` of `n` is leaf `n + i`, and node `j` holds the loser of the match between its
/// children `2j` and `2j + 1`. A new time for the winner so takes one comparison at each level.
///
/// A key is a time above a cursor's index, so that the comparison also breaks ties. To make room
/// for the index, times count from `base`, and those that are too far from it are all alike. Once
/// such a key wins, the tournament must be started again.
#[derive(Debug, Default)]
pub(crate) struct Tournament {
    losers: Vec<u64>,
    winner: u64,
    base: u64,
    index_bits: u32,
    /// The bits of a key that are the index, and the least key that is too far.
    index_mask: u64,
    too_far: u64,
    /// The distance from `base` that such a key stands for.
    reach: u64,
}

impl Tournament {
    /// Returns `None` if all cursors have ended.
    #[cold]
    pub(crate) fn new(times: impl Iterator<Item = Option<u64>>) -> Option<Self> {
        let times: Vec<_> = times.collect();
        let index_bits = usize::BITS - times.len().leading_zeros();
        let mut tournament = Self {
            base: *times.iter().flatten().min()?,
            index_bits,
            index_mask: !(u64::MAX << index_bits),
            too_far: u64::MAX << index_bits,
            reach: u64::MAX >> index_bits,
            ..Self::default()
        };
        let key = |(index, &time)| tournament.key(time, index);
        let mut losers: Vec<_> = times.iter().enumerate().map(key).collect();
        let mut winners = losers.repeat(2);
        for node in (1..times.len()).rev() {
            let (left, right) = (winners[2 * node], winners[2 * node + 1]);
            (winners[node], losers[node]) = (left.min(right), left.max(right));
        }
        (tournament.losers, tournament.winner) = (losers, winners[1]);
        Some(tournament)
    }

    #[inline(always)]
    fn key(&self, time: Option<u64>, index: usize) -> u64 {
        let distance = time.map_or(u64::MAX, |time| time - self.base);
        (distance.min(self.reach) << self.index_bits) | index as u64
    }

    #[inline(always)]
    pub(crate) fn winner(&self) -> Option<usize> {
        (self.winner < self.too_far).then_some((self.winner & self.index_mask) as usize)
    }

    /// Gives the cursor `index`, which is the winner, a new time.
    #[inline(always)]
    pub(crate) fn replay(&mut self, index: usize, time: Option<u64>) {
        let mut key = self.key(time, index);
        let mut node = (self.losers.len() + index) / 2;
        // Node 0 does not exist, so one check ends the loop and keeps it in bounds.
        let nodes = &mut self.losers[1..];
        while let Some(loser) = nodes.get_mut(node.wrapping_sub(1)) {
            (key, *loser) = (
                select_unpredictable(key < *loser, key, *loser),
                select_unpredictable(key < *loser, *loser, key),
            );
            node /= 2;
        }
        self.winner = key;
    }
}
