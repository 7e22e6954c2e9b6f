// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Counts values in buckets that are at most 1/128 of them wide.
//!
//! Counting is on the path of most events, and takes far fewer instructions here than
//! in the crate `hdrhistogram`.

use crate::analysis::grown;

/// How many bits of a value are kept after its highest.
const PRECISION: u32 = 7;

#[derive(Clone, Debug, Default)]
pub(super) struct Histogram(Vec<u64>);

impl Histogram {
    #[inline(always)]
    pub(super) fn add(&mut self, value: u64) {
        let dropped = (value | (1 << PRECISION)).ilog2() - PRECISION;
        let index = ((dropped as usize) << PRECISION) + (value >> dropped) as usize;
        *grown(&mut self.0, index, u64::default) += 1;
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(sum, count)| *sum += count);
    }

    pub(super) fn count(&self) -> u64 {
        self.0.iter().sum()
    }

    /// The greatest value and the count of each bucket that is not empty, from the least.
    pub(super) fn buckets(&self) -> impl Iterator<Item = (u64, u64)> + '_ {
        let filled = self.0.iter().enumerate().filter(|(_, count)| **count > 0);
        filled.map(|(index, &count)| {
            let dropped = (index >> PRECISION).saturating_sub(1);
            let kept = (index - (dropped << PRECISION)) as u64;
            ((kept << dropped) | ((1 << dropped) - 1), count)
        })
    }

    /// A value that this many thousandths of all do not exceed.
    pub(super) fn quantile(&self, thousandths: u64) -> u64 {
        let rank = (self.count() * thousandths).div_ceil(1000);
        let mut seen = 0;
        let bucket = self.buckets().find(|(_, count)| {
            seen += count;
            seen >= rank
        });
        bucket.map_or(0, |(value, _)| value)
    }
}
