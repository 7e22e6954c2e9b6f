// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! A picture of each CPU's timeline.
//!
//! Time is cut into as many columns as the picture has pixels, so its size does not depend on the
//! number of events.

mod draw;

use crate::analysis::{Activity, Observer, Role, Span, Tracker};
use anyhow::{Context, Result, ensure};
use evtrace_reader::{Class, DamageLog, Event, Item, Loss, TraceSet, render::printable};
use std::{io::Write, ops::RangeInclusive};

const COLUMNS: usize = 1000;

/// The most CPUs in a picture.
const MAX_LANES: usize = 512;

/// The most bytes of a mark that are shown.
const MAX_MARK: usize = 120;

/// What one CPU did during one column. Times are in columns.
#[derive(Clone, Debug, Default)]
struct Cell {
    /// The thread that had the most time, by the vote of Boyer and Moore, and its lead.
    thread: u32,
    lead: f32,
    busy: f32,
    irq: f32,
    softirq: f32,
    /// Whether there are events that are not drawn in another way.
    has_events: bool,
    is_lossy: bool,
}

struct Timeline {
    start: u64,
    /// At least 1.
    length: u64,
    lanes: Vec<Vec<Cell>>,
    /// The count of lost events on each lane.
    lost: Vec<u64>,
    /// For each column, the time and text of one of its marks, and how many it has.
    marks: Vec<Option<(u64, String, u64)>>,
    /// By thread.
    cpu_time: Vec<u64>,
    events: u64,
}

impl Timeline {
    /// The place of `time`, in columns.
    fn place(&self, time: u64) -> f64 {
        let part = time.saturating_sub(self.start) as f64 / self.length as f64;
        part.min(1.0) * COLUMNS as f64
    }

    fn column(&self, time: u64) -> usize {
        (self.place(time) as usize).min(COLUMNS - 1)
    }

    /// Calls `paint` with each cell from `start` to `end`, and the part of it that is covered.
    fn cover(&mut self, lane: usize, start: u64, end: u64, paint: impl Fn(&mut Cell, f32)) {
        let (from, to) = (self.place(start), self.place(end));
        for column in self.column(start)..=self.column(end) {
            let part = to.min(column as f64 + 1.0) - from.max(column as f64);
            paint(&mut self.lanes[lane][column], part as f32);
        }
    }
}

impl Observer for Timeline {
    fn loss(&mut self, loss: &Loss<'_>) {
        self.lost[loss.lane] = self.lost[loss.lane].saturating_add(loss.lost.total());
        self.cover(loss.lane, loss.time, loss.until, |cell, _| {
            cell.is_lossy = true
        });
    }

    fn count(&mut self, _: &Class, _: usize, count: u64) {
        self.events += count;
    }

    const SEES_EVENTS: bool = true;

    fn event(&mut self, event: &Event<'_>, role: &Role) {
        let column = self.column(event.time);
        match role {
            Role::Mark(field) => {
                let text = event.text(field).bytes.trim_ascii_end();
                let first = || (event.time, printable(&text[..text.len().min(MAX_MARK)]), 0);
                self.marks[column].get_or_insert_with(first).2 += 1;
            }
            Role::Switch(_) => {}
            Role::Boundary(b) if matches!(b.slot.activity(), Activity::Irq | Activity::Softirq) => {
            }
            _ => self.lanes[event.lane][column].has_events = true,
        }
    }

    fn ran(&mut self, lane: usize, thread: usize, start: u64, end: u64) {
        self.cpu_time.resize(self.cpu_time.len().max(thread + 1), 0);
        self.cpu_time[thread] = self.cpu_time[thread].saturating_add(end - start);
        self.cover(lane, start, end, |cell, part| {
            cell.busy += part;
            cell.lead += if cell.thread == thread as u32 {
                part
            } else {
                -part
            };
            if cell.lead < 0.0 {
                (cell.thread, cell.lead) = (thread as u32, -cell.lead);
            }
        });
    }

    fn span(&mut self, span: Span, _: Option<usize>) {
        let paint: fn(&mut Cell, f32) = match span.activity {
            Activity::Irq => |cell, part| cell.irq += part,
            Activity::Softirq => |cell, part| cell.softirq += part,
            _ => return,
        };
        self.cover(span.lane, span.start, span.end, paint);
    }
}

/// The times of the first and the last event within `times`.
fn extent(set: &TraceSet, times: RangeInclusive<u64>) -> Result<Option<(u64, u64)>> {
    let (mut events, mut extent) = (set.events(times), None);
    while let Some(item) = events.read()? {
        if let Item::Event(event) = item {
            extent.get_or_insert((event.time, 0)).1 = event.time;
        }
    }
    Ok(extent)
}

pub fn export(
    set: &TraceSet,
    times: RangeInclusive<u64>,
    out: &mut dyn Write,
) -> Result<DamageLog> {
    let lanes = set.lanes().len();
    ensure!(
        lanes <= MAX_LANES,
        "a picture has room for {MAX_LANES} CPUs; draw fewer machines"
    );
    let (start, end) = extent(set, times.clone())?.context("there is no event to draw")?;
    let timeline = Timeline {
        start,
        length: (end - start).max(1),
        lanes: vec![vec![Cell::default(); COLUMNS]; lanes],
        lost: vec![0; lanes],
        marks: vec![None; COLUMNS],
        cpu_time: Vec::new(),
        events: 0,
    };
    let (tracker, timeline, damage) = Tracker::run(set, times, timeline)?;
    draw::draw(set, &tracker, &timeline, out)?;
    Ok(damage)
}
