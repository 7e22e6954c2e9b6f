// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Decodes many records in one loop, which does nothing else and so keeps all in registers.

use crate::{Class, Event, Record, Trace, kinds::Kind, records::decode};
use evtrace_format::ByteOrder;
use std::ops::Range;

/// A decoded record, or without a class a packet's loss.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Entry<'a> {
    pub(crate) time: u64,
    pub(crate) class: Option<&'a Class>,
    /// The class's place in [`Kinds::classes`](crate::kinds::Kinds::classes).
    pub(crate) kind: u32,
    /// Where the payload starts and ends in the window.
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl<'a> Entry<'a> {
    #[inline(always)]
    pub(crate) fn new(record: &Record<'a>, kind: u32) -> Self {
        let Range { start, end } = record.payload;
        Self {
            time: record.ticks,
            class: Some(record.class),
            kind,
            start: start as u32,
            end: end as u32,
        }
    }
}

/// What the events of a batch have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct View<'a> {
    pub(crate) order: ByteOrder,
    pub(crate) cpu: u32,
    pub(crate) lane: usize,
    pub(crate) trace: &'a Trace,
    pub(crate) window: &'a [u8],
}

impl<'a> View<'a> {
    /// The event that `entry` stands for, unless it is a loss.
    #[inline(always)]
    pub(crate) fn event(&self, entry: Entry<'a>) -> Option<Event<'a>> {
        Some(Event {
            time: entry.time,
            cpu: self.cpu,
            lane: self.lane,
            class: entry.class?,
            kind: entry.kind as usize,
            trace: self.trace,
            order: self.order,
            window: self.window,
            start: entry.start,
            end: entry.end,
        })
    }
}

/// The place after a record.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    /// An index into the window.
    pub(crate) index: usize,
    /// The record's time, or the packet's begin.
    pub(crate) ticks: u64,
}

/// What may be added to a batch that has one entry.
pub(crate) struct Run<'a, 'b> {
    pub(crate) kinds: &'b [Option<Kind<'a>>],
    pub(crate) bytes: &'b [u8],
    /// The most records, and their latest time.
    pub(crate) most: usize,
    pub(crate) barrier: u64,
    /// Whether the kinds that are dropped are left out. The last record never is.
    pub(crate) may_drop: bool,
}

impl<'a> Run<'a, '_> {
    /// Decodes records from `place`, and counts them by kind, until one is not there, is odd or is
    /// of a kind that has no count yet. Returns how many there were, and the length of the batch.
    #[inline(never)]
    pub(crate) fn decode<const IS_BIG: bool>(
        &self,
        place: &mut Place,
        counts: &mut [u64],
        entries: &mut [Entry<'a>],
    ) -> (usize, usize) {
        let order = [ByteOrder::Little, ByteOrder::Big][usize::from(IS_BIG)];
        let (mut at, mut left, mut last, mut next) = (*place, self.most, 0, 1);
        let find = |id: u16| {
            let kind = self.kinds.get(usize::from(id))?.as_ref()?;
            Some((&kind.layout, kind))
        };
        while left > 0
            && let Some(entry) = entries.get_mut(next)
        {
            let Ok((record, kind)) = decode(find, order, self.bytes, at.index, at.ticks) else {
                break;
            };
            let is_in_order = (at.ticks..=self.barrier).contains(&record.ticks);
            let Some(count) = counts
                .get_mut(usize::from(kind.counter))
                .filter(|_| is_in_order)
            else {
                break;
            };
            *count += 1;
            // A branch on whether the entry is wanted would be mispredicted.
            *entry = Entry::new(&record, kind.number);
            (last, next) = (next, next + usize::from(!(kind.is_dropped & self.may_drop)));
            (at.index, at.ticks, left) = (record.payload.end, record.ticks, left - 1);
        }
        *place = at;
        (self.most - left, last + 1)
    }
}
