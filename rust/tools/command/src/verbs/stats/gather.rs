// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Adds up what the tracker finds.

use super::histogram::Histogram;
use crate::analysis::{Observer, Span, grown};
use evtrace_format::packet::Losses;
use evtrace_reader::{Class, Loss, TraceSet};
use std::{cmp::Reverse, collections::BTreeMap, hint::cold_path};

/// How many of the longest spans are kept.
const WORST: usize = 3;

pub(super) fn length(span: &Span) -> u64 {
    span.end.saturating_sub(span.start)
}

/// The lengths of some spans.
#[derive(Clone, Debug, Default)]
pub(super) struct Lengths {
    pub(super) histogram: Histogram,
    pub(super) total: u64,
    /// Longest first, then earliest.
    pub(super) worst: Vec<Span>,
    /// The length and the inverted start that a span must reach to be among the worst.
    threshold: (u64, u64),
}

impl Lengths {
    #[inline(always)]
    fn add(&mut self, span: Span) {
        let length = length(&span);
        self.histogram.add(length);
        self.total = self.total.saturating_add(length);
        if length >= self.threshold.0 && (length, !span.start) >= self.threshold {
            cold_path();
            self.worst.push(span);
            self.rank();
        }
    }

    /// Keeps only the worst, in order.
    fn rank(&mut self) {
        (self.worst).sort_by_key(|span| (Reverse(length(span)), span.start, span.lane));
        self.worst.truncate(WORST);
        let last = self.worst.get(WORST - 1);
        self.threshold = last.map_or((0, 0), |last| (length(last), !last.start));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.histogram.merge(&other.histogram);
        self.total = self.total.saturating_add(other.total);
        self.worst.extend(&other.worst);
        self.rank();
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct LaneSums {
    pub(super) lost: Losses,
    pub(super) busy: u64,
    /// How long its losses lasted, when the first began and when the last ended.
    losing: Option<(u64, u64, u64)>,
}

impl LaneSums {
    /// For how long the lane was losing events, between the first and the last event of all lanes.
    pub(super) fn blind(&self, (start, end): (u64, u64)) -> u64 {
        self.losing.map_or(0, |(total, first, last)| {
            (total.saturating_sub(start.saturating_sub(first)))
                .saturating_sub(last.saturating_sub(end))
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct ThreadSums {
    pub(super) cpu_time: u64,
    pub(super) runs: u64,
    pub(super) wakeups: u64,
    pub(super) latency: u64,
    /// The longest wait, and when it began.
    pub(super) worst: (u64, u64),
}

pub(super) struct Gathered {
    /// For each name of an event, its count on each lane.
    pub(super) counts: BTreeMap<String, Vec<u64>>,
    pub(super) lanes: Vec<LaneSums>,
    pub(super) threads: Vec<ThreadSums>,
    pub(super) topics: Vec<Lengths>,
}

impl Gathered {
    pub(super) fn new(set: &TraceSet) -> Self {
        Self {
            counts: BTreeMap::new(),
            lanes: vec![LaneSums::default(); set.lanes().len()],
            threads: Vec::new(),
            topics: Vec::new(),
        }
    }
}

impl Observer for Gathered {
    fn loss(&mut self, loss: &Loss<'_>) {
        let lane = &mut self.lanes[loss.lane];
        lane.lost += *loss.lost;
        let (total, _, last) = lane.losing.get_or_insert((0, loss.time, loss.time));
        *total += loss.until.saturating_sub(loss.time.max(*last));
        *last = loss.until.max(*last);
    }

    fn count(&mut self, class: &Class, lane: usize, count: u64) {
        let counts = self.counts.entry(class.name.clone());
        counts.or_insert_with(|| vec![0; self.lanes.len()])[lane] += count;
    }

    #[inline(always)]
    fn ran(&mut self, lane: usize, thread: usize, start: u64, end: u64) {
        self.lanes[lane].busy += end - start;
        let thread = grown(&mut self.threads, thread, ThreadSums::default);
        thread.cpu_time = thread.cpu_time.saturating_add(end - start);
        thread.runs += 1;
    }

    #[inline(always)]
    fn span(&mut self, span: Span, thread: Option<usize>) {
        grown(&mut self.topics, span.topic, Lengths::default).add(span);
        if let Some(thread) = thread {
            let thread = grown(&mut self.threads, thread, ThreadSums::default);
            thread.wakeups += 1;
            thread.latency = thread.latency.saturating_add(length(&span));
            if length(&span) >= thread.worst.0 {
                thread.worst = (length(&span), span.start);
            }
        }
    }
}
