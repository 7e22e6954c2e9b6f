// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Runs an [`Analysis`]: streams are scanned a batch at a time, and only notes are merged.

use crate::{
    Class, Error, Event, Loss, batch::View, cursor::Cursor, merge::Shared, tournament::Tournament,
};
use evtrace_format::ByteOrder;
use std::ops::RangeInclusive;

/// Says what becomes of the event that [`Analysis::scan`] sees. If unused, it is only counted.
#[derive(Debug)]
pub struct Sieve<'a, N> {
    time: u64,
    notes: &'a mut Vec<(u64, N)>,
    drops_class: &'a mut bool,
}

impl<N> Sieve<'_, N> {
    /// Has `note` merged in the event's place.
    #[inline(always)]
    pub fn keep(self, note: N) {
        // Without a way to grow, the note is written straight to its place.
        assert!(self.notes.len() < self.notes.capacity());
        self.notes.push((self.time, note));
    }

    /// Says that later events of its class need only be counted. Most are then not scanned.
    #[inline(always)]
    pub fn drop_class(self) {
        *self.drops_class = true;
    }
}

/// When and where the event behind a note happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// As [`Event::time`].
    pub time: u64,
    /// As [`Event::lane`].
    pub lane: usize,
    /// As [`Trace::boot_index`](crate::Trace::boot_index) gives it.
    pub boot_index: usize,
}

impl Event<'_> {
    /// When and where it happened.
    #[inline(always)]
    pub fn moment(&self) -> Moment {
        Moment {
            time: self.time,
            lane: self.lane,
            boot_index: self.trace.boot_index(),
        }
    }
}

/// Work on a trace in two stages, for [`Events::analyse`](crate::Events::analyse).
///
/// [`scan`](Self::scan) sees each event while it is in the cache, and does what needs no order
/// among CPUs. It leaves a note of the rest, and [`follow`](Self::follow) gets those in time order.
pub trait Analysis {
    /// What is kept of an event. The smaller, the quicker.
    type Note;

    /// Gets each class before its events, in the order of [`Event::kind`], which counts from 0.
    fn meet(&mut self, class: &Class);

    /// Is told the times of the first and the last of some events, before they are scanned.
    fn begin_batch(&mut self, _lane: usize, _times: RangeInclusive<u64>) {}

    /// Gets the events of each CPU of a trace in their order, some way ahead of the merge.
    fn scan(&mut self, event: &Event<'_>, sieve: Sieve<'_, Self::Note>);

    /// Gets the notes in the order in which [`Events::read`](crate::Events::read) gives events.
    fn follow(&mut self, moment: Moment, note: &Self::Note);

    /// Gets each loss in its place among the notes, and among the events of its stream.
    fn loss(&mut self, loss: &Loss<'_>);
}

/// The notes on a cursor's last batch, with their times.
struct Queue<N> {
    notes: Vec<(u64, N)>,
    next: usize,
    /// The time of the cursor, which comes after the notes.
    floor: Option<u64>,
    lane: usize,
    boot_index: usize,
}

impl<N> Queue<N> {
    fn new(cursor: &Cursor<'_>) -> Self {
        Self {
            notes: Vec::new(),
            next: 0,
            floor: cursor.time(),
            lane: cursor.lane,
            boot_index: cursor.trace.boot_index(),
        }
    }

    #[inline(always)]
    fn time(&self) -> Option<u64> {
        match self.notes.get(self.next) {
            Some(&(time, _)) => Some(time),
            None => self.floor,
        }
    }
}

pub(crate) fn run<'a>(
    cursors: &mut [Cursor<'a>],
    shared: &mut Shared<'a>,
    analysis: &mut impl Analysis,
) -> Result<(), Error> {
    let mut queues: Vec<_> = cursors.iter().map(Queue::new).collect();
    let mut met = 0;
    while let Some(mut tournament) = Tournament::new(queues.iter().map(Queue::time)) {
        while let Some(index) = merge(&mut tournament, &mut queues, analysis) {
            let (cursor, queue) = (&mut cursors[index], &mut queues[index]);
            queue.notes.clear();
            // A batch waits for its turn, as an earlier piece of its trace may have more to scan.
            if !cursor.is_filled() {
                cursor.refill(shared)?;
            } else if let Some(loss) = cursor.take_loss() {
                analysis.loss(&loss);
            } else {
                let classes = &shared.kinds.classes;
                classes[met..].iter().for_each(|class| analysis.meet(class));
                met = classes.len();
                match cursor.trace.metadata.prelude.order {
                    ByteOrder::Little => {
                        scan::<false, _>(cursor, shared, &mut queue.notes, analysis)
                    }
                    ByteOrder::Big => scan::<true, _>(cursor, shared, &mut queue.notes, analysis),
                }
                cursor.give_room(shared);
            }
            (queue.next, queue.floor) = (0, cursor.time());
            if queue.floor.is_none() {
                queue.notes = Vec::new();
            }
            tournament.replay(index, queue.time());
        }
    }
    Ok(())
}

/// Hands out notes until the winner has none, and returns its index.
#[inline(never)]
fn merge<A: Analysis>(
    tournament: &mut Tournament,
    queues: &mut [Queue<A::Note>],
    analysis: &mut A,
) -> Option<usize> {
    loop {
        let index = tournament.winner()?;
        let queue = &mut queues[index];
        let Some(&(time, ref note)) = queue.notes.get(queue.next) else {
            return Some(index);
        };
        queue.next += 1;
        tournament.replay(index, queue.time());
        let moment = Moment {
            time,
            lane: queue.lane,
            boot_index: queue.boot_index,
        };
        analysis.follow(moment, note);
    }
}

/// Takes the cursor's batch, which has only events, and adds the notes on it to `notes`.
#[inline(never)]
fn scan<'a, const IS_BIG: bool, A: Analysis>(
    cursor: &mut Cursor<'a>,
    shared: &mut Shared<'a>,
    notes: &mut Vec<(u64, A::Note)>,
    analysis: &mut A,
) {
    let (entries, view) = cursor.take_all();
    let order = [ByteOrder::Little, ByteOrder::Big][usize::from(IS_BIG)];
    let view = View { order, ..view };
    if let Some((first, last)) = entries.first().zip(entries.last()) {
        analysis.begin_batch(view.lane, first.time..=last.time);
    }
    notes.reserve(entries.len());
    for &entry in entries {
        let Some(event) = view.event(entry) else {
            continue;
        };
        let mut drops_class = false;
        let sieve = Sieve {
            time: event.time,
            notes,
            drops_class: &mut drops_class,
        };
        analysis.scan(&event, sieve);
        if drops_class && let Some(class) = entry.class {
            shared.kinds.drop(view.trace, class);
        }
    }
}
