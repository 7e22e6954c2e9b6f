// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The result of `stats`, in the shape of its JSON. `Documentation/analysis.md` describes that.

use super::gather::{Gathered, Lengths, ThreadSums, length};
use crate::analysis::{Activity, Span, Thread, Tracker};
use evtrace_format::packet::Losses;
use evtrace_reader::{TraceSet, render::printable};
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap};

#[derive(Serialize)]
pub(super) struct Summary {
    pub(super) start_ns: u64,
    pub(super) end_ns: u64,
    pub(super) count: u64,
    pub(super) per_second: f64,
    #[serde(flatten)]
    pub(super) lost: Lost,
    pub(super) events: Vec<EventRow>,
    pub(super) cpus: Vec<CpuRow>,
    pub(super) threads: Vec<ThreadRow>,
    pub(super) durations: Vec<Durations>,
    pub(super) durations_omitted: u64,
}

#[derive(Serialize)]
pub(super) struct Lost {
    pub(super) lost: u64,
    causes: BTreeMap<&'static str, u64>,
    #[serde(skip)]
    pub(super) losses: Losses,
}

impl From<Losses> for Lost {
    fn from(losses: Losses) -> Self {
        Self {
            lost: losses.total(),
            causes: losses.causes().collect(),
            losses,
        }
    }
}

/// Names the machine, where there are several.
#[derive(Clone, Serialize)]
pub(super) struct Host {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) host: Option<String>,
}

#[derive(Serialize)]
pub(super) struct EventRow {
    pub(super) event: String,
    pub(super) count: u64,
    pub(super) per_second: f64,
    /// In the order of [`Summary::cpus`].
    per_cpu: Vec<u64>,
}

#[derive(Serialize)]
pub(super) struct CpuRow {
    #[serde(flatten)]
    pub(super) host: Host,
    pub(super) cpu: u32,
    pub(super) count: u64,
    pub(super) per_second: f64,
    #[serde(flatten)]
    pub(super) lost: Lost,
    pub(super) busy_ns: u64,
    pub(super) covered_ns: u64,
}

#[derive(Serialize)]
pub(super) struct ThreadRow {
    #[serde(flatten)]
    pub(super) host: Host,
    pub(super) tid: Option<u32>,
    pub(super) comm: Option<String>,
    pub(super) cpu_ns: u64,
    pub(super) runs: u64,
    pub(super) wakeups: u64,
    pub(super) latency_mean_ns: Option<u64>,
    pub(super) latency_max_ns: Option<u64>,
    pub(super) latency_max_time_ns: Option<u64>,
}

#[derive(Serialize)]
pub(super) struct Durations {
    pub(super) kind: Activity,
    #[serde(flatten)]
    pub(super) all: Distribution,
    pub(super) by_name: Vec<Named>,
}

#[derive(Serialize)]
pub(super) struct Named {
    pub(super) name: String,
    #[serde(flatten)]
    pub(super) distribution: Distribution,
}

#[derive(Serialize)]
pub(super) struct Distribution {
    pub(super) count: u64,
    pub(super) total_ns: u64,
    pub(super) p50_ns: u64,
    pub(super) p90_ns: u64,
    pub(super) p99_ns: u64,
    pub(super) p999_ns: u64,
    pub(super) max_ns: u64,
    pub(super) histogram: Vec<Bucket>,
    pub(super) worst: Vec<Case>,
}

/// Counts durations from `from_ns` to just under twice that.
#[derive(Serialize)]
pub(super) struct Bucket {
    pub(super) from_ns: u64,
    pub(super) count: u64,
}

#[derive(Serialize)]
pub(super) struct Case {
    pub(super) name: String,
    pub(super) duration_ns: u64,
    pub(super) time_ns: u64,
    #[serde(flatten)]
    pub(super) host: Host,
    pub(super) cpu: u32,
    pub(super) tid: Option<u32>,
    pub(super) comm: Option<String>,
}

fn buckets(lengths: &Lengths) -> Vec<Bucket> {
    let mut counts = [0; 65];
    for (value, count) in lengths.histogram.buckets() {
        counts[64 - value.leading_zeros() as usize] += count;
    }
    let end = counts
        .iter()
        .rposition(|&count| count > 0)
        .map_or(0, |last| last + 1);
    let bucket = |(bits, &count): (usize, &u64)| Bucket {
        from_ns: ((1u128 << bits) >> 1) as u64,
        count,
    };
    let all = counts[..end].iter().enumerate().map(bucket);
    all.skip_while(|bucket| bucket.count == 0).collect()
}

fn rate(count: u64, nanos: u64) -> f64 {
    match nanos {
        0 => 0.0,
        nanos => count as f64 * 1e9 / nanos as f64,
    }
}

struct Builder<'a> {
    set: &'a TraceSet,
    tracker: &'a Tracker<'a>,
    gathered: &'a Gathered,
    /// The time from the first event to the last.
    length: u64,
}

impl Builder<'_> {
    fn host(&self, boot_index: usize) -> Host {
        let host = (self.set.spans_boots()).then(|| printable(self.set.host(boot_index)));
        Host { host }
    }

    fn events(&self) -> Vec<EventRow> {
        let row = |(name, per_cpu): (&String, &Vec<u64>)| EventRow {
            event: name.clone(),
            count: per_cpu.iter().sum(),
            per_second: rate(per_cpu.iter().sum(), self.length),
            per_cpu: per_cpu.clone(),
        };
        let mut rows: Vec<_> = self.gathered.counts.iter().map(row).collect();
        rows.sort_by_key(|row| Reverse(row.count));
        rows
    }

    fn cpus(&self, events: &[EventRow]) -> Vec<CpuRow> {
        let lanes = self
            .set
            .lanes()
            .iter()
            .zip(&self.gathered.lanes)
            .enumerate();
        let rows = lanes.map(|(index, (lane, sums))| {
            let count = events.iter().map(|row| row.per_cpu[index]).sum();
            let covered_ns = self
                .length
                .saturating_sub(sums.blind(self.tracker.extent()));
            CpuRow {
                host: self.host(lane.boot_index),
                cpu: lane.cpu,
                count,
                per_second: rate(count, covered_ns),
                covered_ns,
                lost: sums.lost.into(),
                busy_ns: sums.busy,
            }
        });
        rows.collect()
    }

    fn threads(&self) -> Vec<ThreadRow> {
        let (_, end) = self.tracker.extent();
        let row = |(thread, sums): (&Thread, &ThreadSums)| ThreadRow {
            host: self.host(thread.boot_index()),
            tid: thread.tid(),
            comm: thread
                .tid()
                .and_then(|tid| self.tracker.name(thread.boot_index(), tid, end)),
            cpu_ns: sums.cpu_time,
            runs: sums.runs,
            wakeups: sums.wakeups,
            latency_mean_ns: sums.latency.checked_div(sums.wakeups),
            latency_max_ns: (sums.wakeups > 0).then_some(sums.worst.0),
            latency_max_time_ns: (sums.wakeups > 0).then_some(sums.worst.1),
        };
        let threads = self.tracker.threads().iter().zip(&self.gathered.threads);
        let mut rows: Vec<_> = threads.filter(|(_, sums)| sums.runs > 0).map(row).collect();
        rows.sort_unstable_by_key(|row| (Reverse(row.cpu_ns), row.tid));
        rows
    }

    fn case(&self, span: &Span) -> Case {
        let lane = self.set.lanes()[span.lane];
        Case {
            name: self.tracker.topics()[span.topic].name.clone(),
            duration_ns: length(span),
            time_ns: span.start,
            host: self.host(lane.boot_index),
            cpu: lane.cpu,
            tid: span.tid,
            comm: span
                .tid
                .and_then(|tid| self.tracker.name(lane.boot_index, tid, span.start)),
        }
    }

    fn distribution(&self, lengths: &Lengths) -> Distribution {
        let max_ns = lengths.worst.first().map_or(0, length);
        let quantile = |q| lengths.histogram.quantile(q).min(max_ns);
        Distribution {
            count: lengths.histogram.count(),
            total_ns: lengths.total,
            p50_ns: quantile(500),
            p90_ns: quantile(900),
            p99_ns: quantile(990),
            p999_ns: quantile(999),
            max_ns,
            histogram: buckets(lengths),
            worst: lengths.worst.iter().map(|span| self.case(span)).collect(),
        }
    }

    fn durations(&self) -> Vec<Durations> {
        let mut kinds = BTreeMap::new();
        let topics = self.tracker.topics().iter().zip(&self.gathered.topics);
        for (topic, lengths) in topics.filter(|(_, lengths)| !lengths.worst.is_empty()) {
            let (all, rows) = kinds
                .entry(topic.activity)
                .or_insert_with(|| (Lengths::default(), Vec::new()));
            all.merge(lengths);
            rows.push(Named {
                name: topic.name.clone(),
                distribution: self.distribution(lengths),
            });
        }
        let section = |(kind, (all, mut by_name)): (_, (Lengths, Vec<Named>))| {
            by_name.sort_by_key(|row| Reverse(row.distribution.total_ns));
            let all = self.distribution(&all);
            Durations { kind, all, by_name }
        };
        kinds.into_iter().map(section).collect()
    }
}

impl Summary {
    pub(super) fn new(set: &TraceSet, tracker: &Tracker<'_>, gathered: &Gathered) -> Self {
        let (start_ns, end_ns) = tracker.extent();
        let builder = Builder {
            length: end_ns - start_ns,
            set,
            tracker,
            gathered,
        };
        let events = builder.events();
        let count = events.iter().map(|row| row.count).sum();
        let mut lost = Losses::default();
        gathered.lanes.iter().for_each(|lane| lost += lane.lost);
        Self {
            start_ns,
            end_ns,
            count,
            per_second: rate(count, builder.length),
            lost: lost.into(),
            cpus: builder.cpus(&events),
            events,
            threads: builder.threads(),
            durations: builder.durations(),
            durations_omitted: tracker.doubtful(),
        }
    }
}
