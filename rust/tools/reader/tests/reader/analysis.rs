// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! An analysis sees what reading does.

use crate::{collect, in_memory, number};
use evtrace_format::{ByteOrder, packet::Cause};
use evtrace_reader::{Analysis, Class, Event, Item, Loss, Moment, Sieve, TraceSet};
use evtrace_synth::{
    Builder,
    Value::Int,
    prelude,
    samples::{NUMBER, task},
};
use proptest::prelude::*;
use std::ops::RangeInclusive;

/// The id of the class that is only counted.
const DROPPED: u16 = 2;

fn is_wanted(event: &Event<'_>) -> bool {
    event.class.id != DROPPED && !event.integer(&event.class.fields[0]).is_multiple_of(5)
}

#[derive(Default)]
struct Log {
    ids: Vec<u16>,
    extent: Option<(u64, u64)>,
    /// The time, lane and [`number`] of notes and losses.
    items: Vec<(u64, usize, i64)>,
}

impl Analysis for Log {
    type Note = i64;

    fn meet(&mut self, class: &Class) {
        self.ids.push(class.id);
    }

    fn begin_batch(&mut self, _: usize, times: RangeInclusive<u64>) {
        let (first, last) = self.extent.unwrap_or((u64::MAX, 0));
        self.extent = Some((first.min(*times.start()), last.max(*times.end())));
    }

    fn scan(&mut self, event: &Event<'_>, sieve: Sieve<'_, i64>) {
        assert_eq!(self.ids[event.kind], event.class.id);
        if is_wanted(event) {
            sieve.keep(number(Item::Event(*event)).unwrap());
        } else if event.class.id == DROPPED {
            sieve.drop_class();
        }
    }

    fn follow(&mut self, moment: Moment, note: &i64) {
        self.items.push((moment.time, moment.lane, *note));
    }

    fn loss(&mut self, loss: &Loss<'_>) {
        let size = number(Item::Loss(*loss)).unwrap();
        self.items.push((loss.time, loss.lane, size));
    }
}

proptest! {
    #[test]
    fn notes_and_losses_come_in_the_order_of_reading(
        order in prop::sample::select(&[ByteOrder::Little, ByteOrder::Big][..]),
        cpus in prop::sample::select(&[1u32, 2, 3, 70][..]),
        packet in prop::sample::select(&[256usize, 8192][..]),
        steps in prop::collection::vec((0..70usize, 0..3u64, 1..=DROPPED, 0..200u8), 0..1500),
        since in 0..300u64,
        length in 0..2000u64,
    ) {
        let mut trace = Builder::new(&prelude(order), cpus, packet);
        (1..=DROPPED).for_each(|id| trace.declare(id, NUMBER));
        let mut time = 0;
        for (n, (cpu, gap, id, luck)) in steps.into_iter().enumerate() {
            let cpu = cpu % cpus as usize;
            time += gap;
            match luck {
                0 => trace.cpus[cpu].lose(time, Cause::Full, 7),
                _ => trace.event(cpu, time, task(1), id, &[Int(n as u64)]),
            }
        }
        let set = TraceSet::new(vec![in_memory(&mut trace)]).unwrap();
        let mut times = Vec::new();
        let (expected, _) = collect(&set, since..since + length, |item| {
            let (lane, is_wanted) = match &item {
                Item::Event(event) => {
                    times.push(event.time);
                    (event.lane, is_wanted(event))
                }
                Item::Loss(loss) => (loss.lane, true),
            };
            is_wanted.then_some((item.time(), lane, number(item)?))
        });

        let mut log = Log::default();
        let events = set.events(since..since + length).analyse(&mut log).unwrap();
        prop_assert_eq!(log.items, expected);
        prop_assert_eq!(log.extent, times.first().copied().zip(times.last().copied()));
        let count: u64 = events.counts().map(|(_, _, count)| count).sum();
        prop_assert_eq!(count, times.len() as u64);
    }
}
