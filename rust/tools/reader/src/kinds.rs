// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Numbers the classes that are met while traces are read, and counts their events.

use crate::{Class, Trace, records::Layout};
use rustc_hash::FxHashMap;

/// A class that has been met.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kind<'a> {
    pub(crate) layout: Layout<'a>,
    /// Its place among the classes of all traces, and among those of its own.
    pub(crate) number: u32,
    pub(crate) counter: u16,
    /// Whether its events are only counted.
    pub(crate) is_dropped: bool,
}

/// What has been met in one trace.
#[derive(Debug, Default)]
struct Met<'a> {
    by_id: Vec<Option<Kind<'a>>>,
    /// By [`Kind::counter`].
    classes: Vec<&'a Class>,
    /// By lane and [`Kind::counter`], so that neither more pieces nor more traces multiply them.
    counts: FxHashMap<usize, Vec<u64>>,
}

#[derive(Debug)]
pub(crate) struct Kinds<'a> {
    /// By trace.
    met: Vec<Met<'a>>,
    /// By [`Kind::number`], which is the order in which they were met.
    pub(crate) classes: Vec<&'a Class>,
}

impl<'a> Kinds<'a> {
    pub(crate) fn new(traces: usize) -> Self {
        Self {
            met: (0..traces).map(|_| Met::default()).collect(),
            classes: Vec::new(),
        }
    }

    /// The kinds of `trace` by id, and the counts of those on `lane`.
    pub(crate) fn of(&mut self, trace: &Trace, lane: usize) -> (&[Option<Kind<'a>>], &mut [u64]) {
        let met = &mut self.met[trace.index()];
        let counts = met.counts.entry(lane).or_default();
        counts.resize(met.classes.len(), 0);
        (&met.by_id, counts)
    }

    /// Returns the kind of `class`, which is one of `trace`.
    pub(crate) fn meet(&mut self, trace: &Trace, class: &'a Class) -> &mut Kind<'a> {
        let (number, id) = (self.classes.len() as u32, usize::from(class.id));
        let Met { by_id, classes, .. } = &mut self.met[trace.index()];
        by_id.resize(by_id.len().max(id + 1), None);
        by_id[id].get_or_insert_with(|| {
            let counter = classes.len() as u16;
            classes.push(class);
            self.classes.push(class);
            Kind {
                layout: Layout::new(class, &trace.metadata),
                number,
                counter,
                is_dropped: false,
            }
        })
    }

    /// How many events of `class` there were on `lane`.
    pub(crate) fn count(&mut self, trace: &Trace, lane: usize, class: &'a Class) -> &mut u64 {
        let counter = self.meet(trace, class).counter;
        &mut self.of(trace, lane).1[usize::from(counter)]
    }

    /// Has the events of `class` left out of batches.
    #[cold]
    pub(crate) fn drop(&mut self, trace: &Trace, class: &'a Class) {
        self.meet(trace, class).is_dropped = true;
    }

    /// Each class and lane whose count is not zero, with that count.
    pub(crate) fn counts(&self) -> impl Iterator<Item = (&'a Class, usize, u64)> + '_ {
        let all = self.met.iter().flat_map(|met| {
            met.counts.iter().flat_map(|(&lane, counts)| {
                let counts = met.classes.iter().zip(counts);
                counts.map(move |(&class, &count)| (class, lane, count))
            })
        });
        all.filter(|&(_, _, count)| count > 0)
    }
}
