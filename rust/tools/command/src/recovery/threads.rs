// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Converts the thread table of an area to the sidecar file of thread names.

use evtrace_ring::area::ThreadEntry;
use std::io::{self, Write};

/// Returns a line `TID FROM UNTIL NAME` for each of `entries`.
pub fn format_names(entries: impl Iterator<Item = ThreadEntry>) -> io::Result<Vec<u8>> {
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_key(|entry| (entry.tid, entry.from));
    let mut text = Vec::new();
    if !entries.is_empty() {
        // Any entry may have been evicted, so a reader must not infer a name outside an interval.
        writeln!(text, "lost 0 {}", ThreadEntry::OPEN)?;
    }
    for (index, entry) in entries.iter().enumerate() {
        // Two CPUs that rename one thread at the same time leave overlapping intervals.
        let next = entries.get(index + 1).filter(|next| next.tid == entry.tid);
        let until = next.map_or(entry.until, |next| entry.until.min(next.from));
        write!(text, "{} {} {until} ", entry.tid, entry.from)?;
        for &byte in entry.name.iter().take_while(|byte| **byte != 0) {
            match byte.is_ascii_graphic() && byte != b'%' {
                true => text.push(byte),
                false => write!(text, "%{byte:02x}")?,
            }
        }
        text.push(b'\n');
    }
    Ok(text)
}
