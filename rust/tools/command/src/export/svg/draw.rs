// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Writes a timeline as SVG, without scripts or outside resources.

use super::{COLUMNS, Cell, Timeline};
use crate::{
    analysis::Tracker,
    units::{count, duration},
};
use evtrace_reader::{
    TraceSet,
    render::{Seconds, printable},
};
use std::{
    cmp::Reverse,
    io::{Result, Write},
};

const LEFT: usize = 110;
const WIDTH: usize = LEFT + COLUMNS + 30;
const TOP: usize = 76;

/// The heights of a lane's strips, from the top, and of the whole with the gap below it.
const IRQ: usize = 8;
const THREADS: usize = 26;
const EVENTS: usize = 4;
const LANE: usize = 2 * IRQ + THREADS + EVENTS + 14;

/// The width of a character, near enough.
const LETTER: usize = 7;

/// For the busiest threads. These can be told apart with the common kinds of colour blindness.
const PALETTE: [&str; 8] = [
    "#77aadd", "#ee8866", "#44bb99", "#eedd88", "#ffaabb", "#99ddff", "#bbcc33", "#aa99dd",
];
const OTHER_THREADS: &str = "#aab0b8";
const HARDIRQ: &str = "#882255";
const SOFTIRQ: &str = "#117733";
const EVENT: &str = "#556070";
const MARK: &str = "#0044aa";
const LOSS: &str = "url(#loss)";

/// Escapes printable text for XML.
fn escape(text: &str) -> String {
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Returns each longest run of cells that have one `key`, as its first column, width and key.
fn runs<K: PartialEq>(cells: &[Cell], key: impl Fn(&Cell) -> Option<K>) -> Vec<(usize, usize, K)> {
    let mut column = 0;
    let run = |run: &[Cell]| {
        column += run.len();
        Some((column - run.len(), run.len(), key(&run[0])?))
    };
    cells
        .chunk_by(|a, b| key(a) == key(b))
        .filter_map(run)
        .collect()
}

/// The height of a bar for `part` of a column. Anything at all is visible.
fn bar(part: f32, least: usize, most: usize) -> Option<usize> {
    (part > 0.0).then(|| ((part * most as f32).round() as usize).clamp(least, most))
}

struct Picture<'a> {
    set: &'a TraceSet,
    tracker: &'a Tracker<'a>,
    timeline: &'a Timeline,
    /// The threads that have a colour of their own.
    busiest: Vec<usize>,
    out: &'a mut dyn Write,
}

impl Picture<'_> {
    fn text(&mut self, x: usize, y: usize, attributes: &str, text: &str) -> Result<()> {
        writeln!(
            self.out,
            r#"<text x="{x}" y="{y}"{attributes}>{}</text>"#,
            escape(text)
        )
    }

    /// `title` shows when the pointer rests on the rectangle.
    fn rectangle(
        &mut self,
        [x, y, width, height]: [usize; 4],
        fill: &str,
        title: &str,
    ) -> Result<()> {
        write!(
            self.out,
            r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}""#
        )?;
        match title {
            "" => writeln!(self.out, "/>"),
            _ => writeln!(self.out, "><title>{}</title></rect>", escape(title)),
        }
    }

    /// Draws bars that stand on `base`, as one path.
    fn bars(&mut self, base: usize, fill: &str, bars: Vec<(usize, usize, usize)>) -> Result<()> {
        if bars.is_empty() {
            return Ok(());
        }
        write!(self.out, r#"<path fill="{fill}" d=""#)?;
        for (column, width, height) in bars {
            write!(
                self.out,
                "M{} {base}v-{height}h{width}v{height}z",
                LEFT + column
            )?;
        }
        writeln!(self.out, r#""/>"#)
    }

    fn thread_name(&self, thread: usize) -> String {
        let thread = &self.tracker.threads()[thread];
        let name = |tid| {
            self.tracker
                .name(thread.boot_index(), tid, self.tracker.extent().1)
                .unwrap_or("<...>".into())
        };
        thread
            .tid()
            .map_or("others".into(), |tid| format!("{}-{tid}", name(tid)))
    }

    fn colour(&self, thread: usize) -> &'static str {
        let rank = self.busiest.iter().position(|&other| other == thread);
        rank.map_or(OTHER_THREADS, |rank| PALETTE[rank])
    }

    fn heading(&mut self) -> Result<()> {
        let timeline = self.timeline;
        let lost = timeline
            .lost
            .iter()
            .fold(0u64, |sum, lost| sum.saturating_add(*lost));
        let (events, length) = (count(timeline.events, "event"), duration(timeline.length));
        let text = format!(
            "{events} in {length} from {}, {lost} lost",
            Seconds(timeline.start)
        );
        self.text(LEFT, 22, r#" font-size="14" font-weight="bold""#, &text)
    }

    fn axis(&mut self, bottom: usize) -> Result<()> {
        let length = self.timeline.length;
        let steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
        let step = { steps }.find(|&step| length / step < 12).unwrap_or(length);
        for time in (0..=length / step).map(|tick| tick * step) {
            let x = LEFT + self.timeline.place(self.timeline.start + time).round() as usize;
            self.rectangle([x, TOP - 4, 1, bottom - TOP + 4], "#d8dce2", "")?;
            let label = if time == 0 {
                "0".into()
            } else {
                duration(time)
            };
            self.text(x, bottom + 14, r#" text-anchor="middle""#, &label)?;
        }
        Ok(())
    }

    fn threads(&mut self, cells: &[Cell], top: usize) -> Result<()> {
        let key = |cell: &Cell| Some((cell.thread as usize, bar(cell.busy, 3, THREADS)?));
        let all = runs(cells, key);
        for &(column, width, (thread, height)) in &all {
            let place = [LEFT + column, top + THREADS - height, width, height];
            self.rectangle(place, self.colour(thread), &self.thread_name(thread))?;
        }
        for (column, width, (thread, height)) in all {
            let name = self.thread_name(thread);
            if height == THREADS && width > LETTER * name.chars().count() + 4 {
                self.text(LEFT + column + 3, top + 17, "", &name)?;
            }
        }
        Ok(())
    }

    fn lane(&mut self, index: usize) -> Result<()> {
        let (lane, cells) = (self.set.lanes()[index], &self.timeline.lanes[index]);
        let top = TOP + index * LANE;
        let threads = top + 2 * IRQ;
        if self.set.spans_boots() {
            let host =
                String::from_iter(printable(self.set.host(lane.boot_index)).chars().take(14));
            self.text(LEFT - 8, threads + 2, r#" text-anchor="end""#, &host)?;
        }
        self.text(
            LEFT - 8,
            threads + 17,
            r#" text-anchor="end""#,
            &format!("CPU {}", lane.cpu),
        )?;
        self.rectangle([LEFT, threads, COLUMNS, THREADS], "#f1f3f6", "")?;
        self.threads(cells, threads)?;
        self.bars(
            top + IRQ - 1,
            HARDIRQ,
            runs(cells, |cell| bar(cell.irq, 2, IRQ - 1)),
        )?;
        self.bars(
            threads - 1,
            SOFTIRQ,
            runs(cells, |cell| bar(cell.softirq, 2, IRQ - 1)),
        )?;
        let bottom = threads + THREADS + EVENTS;
        self.bars(
            bottom,
            EVENT,
            runs(cells, |cell| cell.has_events.then_some(EVENTS - 1)),
        )?;
        let title = format!(
            "this CPU lost {} in all",
            count(self.timeline.lost[index], "event")
        );
        for (column, width, ()) in runs(cells, |cell| cell.is_lossy.then_some(())) {
            self.rectangle(
                [LEFT + column, top, width.max(4), bottom - top],
                LOSS,
                &title,
            )?;
        }
        Ok(())
    }

    fn marks(&mut self, bottom: usize) -> Result<()> {
        // Where each of two rows of labels is free from.
        let mut free = [0; 2];
        for (column, mark) in self.timeline.marks.iter().enumerate() {
            let Some((time, text, marks)) = mark else {
                continue;
            };
            let more = if *marks > 1 {
                format!(" (and {} more)", marks - 1)
            } else {
                String::new()
            };
            let (x, title) = (LEFT + column, format!("{}: {text}{more}", Seconds(*time)));
            let label = String::from_iter(text.chars().take(32));
            let width = LETTER * label.chars().count();
            let left = (x + 4).min(WIDTH - width);
            let row = free.iter().position(|&free| free <= left);
            let top = TOP - 24 - 14 * row.unwrap_or(0);
            self.rectangle([x, top, 1, bottom - top], MARK, &title)?;
            if let Some(row) = row {
                self.text(left, top + 10, &format!(r#" fill="{MARK}""#), &label)?;
                free[row] = left + width + 8;
            }
        }
        Ok(())
    }

    /// What each colour means, with where each entry goes as a column and a row.
    fn legend(&self) -> Vec<(usize, usize, &'static str, String)> {
        let thread = |&thread: &usize| {
            let time = duration(self.timeline.cpu_time[thread]);
            (
                self.colour(thread),
                format!("{} ({time})", self.thread_name(thread)),
            )
        };
        let fixed = [
            (OTHER_THREADS, "other threads"),
            (HARDIRQ, "interrupts"),
            (SOFTIRQ, "softirqs"),
            (EVENT, "other events"),
            (MARK, "marks"),
            (LOSS, "events lost"),
        ];
        let entries = self
            .busiest
            .iter()
            .map(thread)
            .chain(fixed.map(|(c, n)| (c, n.into())));
        let (mut column, mut row) = (0, 0);
        let place = |(colour, name): (_, String)| {
            let width = 32 + LETTER * name.chars().count();
            if column + width > COLUMNS {
                (column, row) = (0, row + 1);
            }
            column += width;
            (column - width, row, colour, name)
        };
        entries.map(place).collect()
    }

    fn draw(&mut self) -> Result<()> {
        let bottom = TOP + self.timeline.lanes.len() * LANE;
        let legend = self.legend();
        let height = bottom + 56 + 18 * legend.last().map_or(0, |entry| entry.1);
        writeln!(
            self.out,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="#1a1f26">
<defs><pattern id="loss" width="6" height="6" patternUnits="userSpaceOnUse"><path d="M0 0h6v6h-6z" fill="#fde0e0"/><path d="M0 6L6 0" stroke="#cc1111" stroke-width="1.5"/></pattern></defs>"##
        )?;
        self.rectangle([0, 0, WIDTH, height], "#ffffff", "")?;
        self.heading()?;
        self.axis(bottom)?;
        (0..self.timeline.lanes.len()).try_for_each(|lane| self.lane(lane))?;
        self.marks(bottom)?;
        for (column, row, colour, name) in legend {
            let y = bottom + 32 + 18 * row;
            self.rectangle([LEFT + column, y, 12, 12], colour, "")?;
            self.text(LEFT + column + 17, y + 10, "", &name)?;
        }
        writeln!(self.out, "</svg>")
    }
}

pub(super) fn draw(
    set: &TraceSet,
    tracker: &Tracker<'_>,
    timeline: &Timeline,
    out: &mut dyn Write,
) -> Result<()> {
    let times = &timeline.cpu_time;
    let mut busiest: Vec<_> = (0..times.len())
        .filter(|&thread| times[thread] > 0)
        .collect();
    busiest.sort_by_key(|&thread| Reverse(times[thread]));
    busiest.truncate(PALETTE.len());
    Picture {
        set,
        tracker,
        timeline,
        busiest,
        out,
    }
    .draw()
}
