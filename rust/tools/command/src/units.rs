// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Quantities as people read and write them.

pub use evtrace_format::size::parse as parse_size;
pub use indicatif::HumanBytes as Bytes;

/// Shows `count` with the noun for it, as in `1 event` or `2 events`.
pub fn count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Shows nanoseconds with three significant digits and a unit.
pub fn duration(nanos: u64) -> String {
    let (value, unit) = match nanos {
        0..1_000 => return format!("{nanos} ns"),
        1_000..999_500 => (nanos as f64 / 1e3, "us"),
        999_500..999_500_000 => (nanos as f64 / 1e6, "ms"),
        _ => (nanos as f64 / 1e9, "s"),
    };
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}

/// Parses a time in seconds, as reports print it, or with a unit.
pub fn parse_time(text: &str) -> Result<u64, String> {
    let text = text.trim().trim_end_matches(':');
    let unit = if text.ends_with(char::is_alphabetic) {
        ""
    } else {
        "s"
    };
    evtrace_filter::parse_duration(&format!("{text}{unit}")).map_err(|_| {
        "a time is in seconds, such as 81.000125, or ends in one of ns, us, ms and s".into()
    })
}

/// Parses the id of a thread or a process.
pub fn parse_id(text: &str) -> Result<u32, std::num::ParseIntError> {
    text.trim().parse()
}

/// A set of CPUs.
#[derive(Clone, Debug)]
pub struct CpuList(Vec<std::ops::RangeInclusive<u32>>);

impl CpuList {
    /// Parses a list such as `0,2-5`.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let range = |part: &str| {
            let (low, high) = part.split_once('-').unwrap_or((part, part));
            let range = low.trim().parse().ok()?..=high.trim().parse().ok()?;
            (!range.is_empty()).then_some(range)
        };
        let ranges = text.split(',').map(range).collect::<Option<_>>();
        ranges.map(Self).ok_or("CPUs are listed as in 0,2-5")
    }

    /// The CPUs of any of `lists`, in order. Past what a kernel can have, one stands for the rest.
    pub fn union(lists: &[Self]) -> impl Iterator<Item = u32> + '_ {
        const MAX_CPUS: u32 = 8192;

        let ends = lists.iter().flat_map(|list| &list.0).map(|r| *r.end());
        let listed = (0..MAX_CPUS).filter(|cpu| lists.iter().any(|list| list.contains(*cpu)));
        listed.chain(ends.max().filter(|last| *last >= MAX_CPUS))
    }

    pub fn contains(&self, cpu: u32) -> bool {
        self.0.iter().any(|range| range.contains(&cpu))
    }
}
