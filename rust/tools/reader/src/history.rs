// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The names that threads had while a trace was recorded, from its side file.
//!
//! Each line is `TID BORN UNTIL NAME`: the thread that began at `BORN` had the name until `UNTIL`,
//! or longer. Times are nanoseconds of `CLOCK_MONOTONIC`, and `%XX` in a name stands for a byte.
//!
//! A line `lost COUNT UNTIL` stands for entries that are missing, from the greatest `UNTIL` of the
//! lines before it to its own.

use rustc_hash::FxHashMap;
use std::{
    io::{BufRead, BufReader, Read},
    ops::Range,
    path::PathBuf,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    tid: u32,
    until: u64,
    born: u64,
    name: [u8; 16],
}

impl Entry {
    fn name(&self) -> &[u8] {
        self.name.split(|byte| *byte == 0).next().unwrap_or(&[])
    }
}

enum Line {
    Entry(Entry),
    Gap {
        until: u64,
    },
    /// A chunk's file ends here. The next begins with the threads that were alive at its start.
    EndOfFile,
}

fn parse_line(line: &[u8]) -> Option<Line> {
    let line = std::str::from_utf8(line.strip_suffix(b"\n")?).ok()?;
    if let Some(rest) = line.strip_prefix("lost ") {
        let until = rest.split_once(' ')?.1.trim_end().parse().ok()?;
        return Some(Line::Gap { until });
    }
    let mut words = line.splitn(4, ' ');
    let tid = words.next()?.parse().ok()?;
    let (born, until) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    let (mut rest, mut name) = (words.next()?.trim_end(), [0; 16]);
    for byte in &mut name {
        (*byte, rest) = match rest.as_bytes() {
            [] => break,
            [b'%', ..] => (u8::from_str_radix(rest.get(1..3)?, 16).ok()?, &rest[3..]),
            [plain, ..] => (*plain, rest.get(1..)?),
        };
    }
    Some(Line::Entry(Entry {
        tid,
        until,
        born,
        name,
    }))
}

/// Returns the lines of `input`. Names are an aid, so a line that is damaged is left out.
fn read_lines(mut input: impl BufRead) -> impl Iterator<Item = Line> {
    const LONGEST_LINE: u64 = 256;

    let mut line = Vec::new();
    let lines = std::iter::from_fn(move || {
        line.clear();
        let size = input
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
            .ok()?;
        (size > 0).then(|| parse_line(&line))
    });
    lines.flatten()
}

/// For each thread id, the names that it went by.
#[derive(Clone, Debug, Default)]
pub struct ThreadHistory {
    /// In order.
    entries: Vec<Entry>,
    by_tid: FxHashMap<u32, Range<u32>>,
    /// The first and last times for which entries are missing. Both rise from gap to gap.
    gaps: Vec<(u64, u64)>,
}

impl ThreadHistory {
    /// The name of the side file.
    pub const FILE: &str = "threads";

    /// The most names that are read for a set of traces.
    pub const MAX_NAMES: usize = 750_000;

    /// Parses the whole lines of `bytes`.
    pub fn parse(bytes: &[u8]) -> Self {
        Self::new(read_lines(bytes), &mut { Self::MAX_NAMES })
    }

    /// Reads the side files of the pieces in `folders`, while there is `room` for more names.
    pub(crate) fn open(folders: &[PathBuf], room: &mut usize) -> Self {
        let files = folders
            .iter()
            .filter_map(|folder| crate::folder::side_file(folder, Self::FILE));
        let read_file = |file| read_lines(BufReader::new(file)).chain([Line::EndOfFile]);
        Self::new(files.flat_map(read_file), room)
    }

    /// Takes up to `capacity` of `lines`, and reduces `capacity` by that. The rest become a gap.
    fn new(lines: impl Iterator<Item = Line>, capacity: &mut usize) -> Self {
        let (mut entries, mut gaps) = (Vec::new(), Vec::<(u64, u64)>::new());
        let (mut entry_end, mut gap_end) = (0, 0);
        // Whether the previous file lacks its last entries, and from when names are known again.
        let (mut is_resuming, mut known_from) = (false, 0);
        for line in lines {
            let cost = usize::from(!matches!(line, Line::EndOfFile));
            let Some(remaining) = capacity.checked_sub(cost) else {
                gaps.push((entry_end, u64::MAX));
                break;
            };
            *capacity = remaining;
            match line {
                Line::EndOfFile => is_resuming = gap_end == u64::MAX,
                Line::Entry(mut entry) => {
                    if std::mem::take(&mut is_resuming) {
                        (gap_end, known_from) = (entry.until.saturating_sub(1), entry.until);
                        let open_gaps = gaps.iter_mut().rev().take_while(|gap| gap.1 == u64::MAX);
                        open_gaps.for_each(|gap| gap.1 = gap_end);
                    }
                    entry.born = entry.born.max(known_from);
                    entry_end = entry.until.max(entry_end);
                    entries.push(entry);
                }
                Line::Gap { until } => {
                    gap_end = until.max(gap_end);
                    gaps.push((entry_end, gap_end));
                }
            }
        }
        entries.sort_unstable();
        let mut by_tid = FxHashMap::default();
        for (index, entry) in (0..).zip(&entries) {
            by_tid.entry(entry.tid).or_insert(index..index).end += 1;
        }
        Self {
            entries,
            by_tid,
            gaps,
        }
    }

    /// Returns the entries of thread `tid` that end before `time`, and the others.
    #[inline]
    fn split_entries(&self, tid: u32, time: u64) -> (&[Entry], &[Entry]) {
        let Range { start, end } = self.by_tid.get(&tid).cloned().unwrap_or_default();
        let entries = &self.entries[start as usize..end as usize];
        entries.split_at(entries.partition_point(|entry| entry.until < time))
    }

    /// Whether a missing entry may have changed the name of thread `tid` by `time`.
    pub(crate) fn has_gap(&self, tid: u32, time: u64) -> bool {
        let started = &self.gaps[..self.gaps.partition_point(|gap| gap.0 <= time)];
        started.last().is_some_and(|&(_, gap_end)| {
            let (earlier, _) = self.split_entries(tid, time);
            earlier.last().map_or(time, |entry| entry.until) <= gap_end
        })
    }

    /// The name of thread `tid` at `time`, and whether it is known to have lasted until then.
    #[inline]
    pub fn get(&self, tid: u32, time: u64) -> Option<(&[u8], bool)> {
        let (earlier, later) = self.split_entries(tid, time);
        match later.first().filter(|entry| entry.born <= time) {
            Some(entry) => Some((entry.name(), true)),
            None => Some((earlier.last()?.name(), false)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ThreadHistory;

    #[test]
    fn follows_renames_and_reused_ids() {
        let history = ThreadHistory::parse(b"7 500 900 new\n7 10 20 sh\n7 10 30 a%20b%25\n");
        let at = |time| history.get(7, time);
        assert_eq!(at(5), None);
        assert_eq!(at(20), Some((&b"sh"[..], true)));
        assert_eq!(at(21), Some((&b"a b%"[..], true)));
        assert_eq!(at(31), Some((&b"a b%"[..], false)));
        assert_eq!(at(500), Some((&b"new"[..], true)));
    }

    #[test]
    fn a_gap_makes_earlier_names_unknown() {
        let history = ThreadHistory::parse(b"7 1 10 a\n8 1 20 b\nlost 5 50\n7 51 60 z\n9 1 70 c\n");
        assert!(!history.has_gap(7, 15), "the gap begins at 20");
        assert!(history.has_gap(7, 30));
        assert!(history.has_gap(8, 99), "its next entry may be missing");
        assert!(!history.has_gap(7, 61), "its last entry follows the gap");
        assert!(history.has_gap(6, 50) && !history.has_gap(6, 51));
        assert_eq!(history.get(9, 30), Some((&b"c"[..], true)));
    }

    #[test]
    fn an_open_gap_ends_with_its_chunk() {
        let first = super::read_lines(&b"7 1 10 a\nlost 0 18446744073709551615\n"[..]);
        let second = super::read_lines(&b"7 1 50 c\n7 1 60 c\n"[..]);
        let lines = first.chain([super::Line::EndOfFile]).chain(second);
        let history = ThreadHistory::new(lines, &mut 9);
        assert_eq!(history.get(7, 30), Some((&b"a"[..], false)));
        assert!(history.has_gap(7, 30) && !history.has_gap(7, 70));
        assert_eq!(history.get(7, 55), Some((&b"c"[..], true)));
    }

    #[test]
    fn lines_beyond_the_capacity_are_a_gap() {
        let lines = super::read_lines(&b"7 1 10 a\n7 1 20 b\n7 1 30 c\n"[..]);
        let history = ThreadHistory::new(lines, &mut 2);
        assert!(history.has_gap(7, 25) && !history.has_gap(7, 15));
    }

    #[test]
    fn leaves_out_damaged_lines() {
        let text = "1 0 9 %é\n2 0 9 %f\n3 x 9 a\n4 0 9 é\n5 0 9 fine\r\n6 0 9 cu";
        let history = ThreadHistory::parse(text.as_bytes());
        let known: Vec<_> = (1..=6).filter_map(|tid| history.get(tid, 1)).collect();
        assert_eq!(known, [(&b"fine"[..], true)]);
    }
}
