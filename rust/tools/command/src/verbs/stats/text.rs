// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Lays a summary out as tables.

use super::summary::{Distribution, Durations, Host, Lost, Summary};
use crate::{
    analysis::Activity,
    units::{count, duration},
};
use evtrace_reader::render::{Seconds, Text};

/// The length of the longest bar of a histogram.
const BAR: u64 = 40;

/// Lays out the first `top` of `rows`. The first column is flush left, and the others right.
fn table<const N: usize>(
    titles: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
    top: usize,
) -> String {
    let hidden = rows.len().saturating_sub(top);
    let rows: Vec<_> = [titles.map(String::from)]
        .into_iter()
        .chain(rows.take(top))
        .collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let mut text = String::from("\n");
    for row in &rows {
        text += &format!("{:1$}", row[0], widths[0]);
        text.extend((1..N).map(|i| format!("  {:>1$}", row[i], widths[i])));
        text.push('\n');
    }
    if hidden > 0 {
        text += &format!("and {hidden} more; see --top\n");
    }
    text
}

impl Host {
    fn prefix(&self) -> String {
        self.host
            .as_ref()
            .map_or(String::new(), |host| format!("{host}: "))
    }

    fn thread(&self, comm: Option<&str>, tid: Option<u32>) -> String {
        let name = tid.map(|tid| format!("{}-{tid}", comm.unwrap_or("<...>")));
        self.prefix() + name.as_deref().unwrap_or("(others)")
    }
}

impl Lost {
    fn describe(&self) -> String {
        match self.lost {
            0 => "0".into(),
            lost => format!("{lost} ({})", Text::causes(&self.losses)),
        }
    }
}

fn or_dash(value: Option<u64>, show: impl Fn(u64) -> String) -> String {
    value.map_or("-".into(), show)
}

fn counts(summary: &Summary) -> String {
    let rate = |per_second: f64| format!("{per_second:.1}");
    let events = (summary.events.iter()).map(|row| {
        [
            row.event.clone(),
            row.count.to_string(),
            rate(row.per_second),
        ]
    });
    let cpus = summary.cpus.iter().map(|row| {
        let busy = (!summary.threads.is_empty()).then_some(row.busy_ns);
        [
            format!("{}{}", row.host.prefix(), row.cpu),
            row.count.to_string(),
            rate(row.per_second),
            or_dash(busy, |busy| {
                format!("{:.1}%", busy as f64 * 100.0 / row.covered_ns.max(1) as f64)
            }),
            row.lost.describe(),
        ]
    });
    table(["EVENT", "COUNT", "PER SECOND"], events, usize::MAX)
        + &table(
            ["CPU", "EVENTS", "PER SECOND", "BUSY", "LOST"],
            cpus,
            usize::MAX,
        )
}

fn threads(summary: &Summary, top: usize) -> String {
    let rows = summary.threads.iter().map(|row| {
        [
            row.host.thread(row.comm.as_deref(), row.tid),
            duration(row.cpu_ns),
            row.runs.to_string(),
            row.wakeups.to_string(),
            or_dash(row.latency_mean_ns, duration),
            or_dash(row.latency_max_ns, duration),
            or_dash(row.latency_max_time_ns, |time| Seconds(time).to_string()),
        ]
    });
    let titles = [
        "THREAD",
        "CPU TIME",
        "RUNS",
        "WAKE-UPS",
        "MEAN LATENCY",
        "MAX",
        "MAX AT",
    ];
    table(titles, rows, top)
}

fn percentiles(name: &str, of: &Distribution) -> [String; 9] {
    [
        name.into(),
        of.count.to_string(),
        duration(of.total_ns),
        duration(of.p50_ns),
        duration(of.p90_ns),
        duration(of.p99_ns),
        duration(of.p999_ns),
        duration(of.max_ns),
        or_dash(of.worst.first().map(|case| case.time_ns), |time| {
            Seconds(time).to_string()
        }),
    ]
}

fn durations(section: &Durations, top: usize) -> String {
    let title = match section.kind {
        Activity::Wakeup => "WAKE-UP LATENCY",
        Activity::Syscall => "SYSTEM CALL",
        Activity::Irq => "INTERRUPT",
        Activity::Softirq => "SOFTIRQ",
        Activity::Fault => "FAULT",
    };
    let mut rows = Vec::new();
    if section.by_name.len() > 1 {
        rows.push(percentiles("(all)", &section.all));
    }
    let top = top.saturating_add(rows.len());
    rows.extend(
        section
            .by_name
            .iter()
            .map(|row| percentiles(&row.name, &row.distribution)),
    );
    let titles = [
        title, "COUNT", "TOTAL", "50%", "90%", "99%", "99.9%", "MAX", "MAX AT",
    ];
    let mut text = table(titles, rows.into_iter(), top);

    let highest = section
        .all
        .histogram
        .iter()
        .map(|bucket| bucket.count)
        .max();
    for bucket in &section.all.histogram {
        let bar = "#".repeat((bucket.count * BAR).div_ceil(highest.unwrap_or(1)) as usize);
        let line = format!(
            "  from {:>7} {:>10} {bar}",
            duration(bucket.from_ns),
            bucket.count
        );
        text += line.trim_end();
        text.push('\n');
    }
    for case in &section.all.worst {
        let (length, time) = (duration(case.duration_ns), Seconds(case.time_ns));
        let place = match case.tid {
            Some(_) => case.host.thread(case.comm.as_deref(), case.tid) + " on ",
            None => case.host.prefix(),
        };
        text += &format!(
            "  worst {length} at {time}: {}, {place}CPU {}\n",
            case.name, case.cpu
        );
    }
    text
}

pub(super) fn render(summary: &Summary, top: usize) -> String {
    let mut text = format!(
        "{} in {}, from {} to {}; lost: {}\n",
        count(summary.count, "event"),
        duration(summary.end_ns - summary.start_ns),
        Seconds(summary.start_ns),
        Seconds(summary.end_ns),
        summary.lost.describe(),
    );
    text += &counts(summary);
    if !summary.threads.is_empty() {
        text += &threads(summary, top);
    }
    text.extend(
        summary
            .durations
            .iter()
            .map(|section| durations(section, top)),
    );
    if summary.durations_omitted > 0 {
        let omitted = count(summary.durations_omitted, "duration");
        text += &format!("\nLeft out, as their start is uncertain: {omitted}\n");
    }
    text
}
