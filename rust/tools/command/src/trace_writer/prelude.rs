// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Edits the prelude of the metadata before it is stored.

use anyhow::{Context, Result};
use evtrace_format::metadata::Clock;
use std::{ops::Range, time::SystemTime};

/// An upper bound on the number of bytes that the edits add.
pub const MAX_GROWTH: u64 = 128;

/// The width to which the members of the clock's offset are padded, so that any offset can be
/// written in place. That needs no free space, and moves no fragment.
const OFFSET_WIDTH: usize = 60;

const OFFSET_KEY: &str = r#""offset-from-origin":{"#;
const NAMESPACE: &str = r#""namespace":"evtrace"#;

/// Returns the range of the members of the clock's offset in `prelude`, without the braces.
pub fn find_clock_offset(prelude: &str) -> Result<Range<usize>> {
    let start = prelude.find(OFFSET_KEY).map(|at| at + OFFSET_KEY.len());
    let range = start.and_then(|start| Some(start..start + prelude[start..].find('}')?));
    range.context("the metadata's clock class has no `offset-from-origin`")
}

/// Returns the members of the offset of `clock`, padded to at least `width` bytes.
pub fn format_clock_offset(clock: &Clock, width: usize) -> String {
    let (seconds, ticks) = (clock.offset_seconds, clock.offset_ticks);
    let members = format!(r#""seconds":{seconds},"cycles":{ticks}"#);
    format!("{members:width$}")
}

/// Pads the offset of `clock` in `prelude` to [`OFFSET_WIDTH`].
pub fn pad_clock_offset(prelude: &mut String, clock: &Clock) -> Result<()> {
    let members = format_clock_offset(clock, OFFSET_WIDTH);
    prelude.replace_range(find_clock_offset(prelude)?, &members);
    Ok(())
}

/// Appends a unique suffix to the trace's namespace.
///
/// babeltrace2 joins directories that have the same namespace, name and uid. It sorts their packets
/// by begin time alone, and fails on an empty packet that begins together with the next one, or on
/// a packet of which two snapshots have different parts. With different namespaces, it merges the
/// directories' events by time instead. Our reader ignores the namespace.
pub fn make_namespace_unique(prelude: &mut String) -> Result<()> {
    let start = prelude.find(NAMESPACE);
    let end = start.context("the metadata's trace class has no namespace")? + NAMESPACE.len();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    prelude.insert_str(end, &format!(".{:x}", now.as_nanos()));
    Ok(())
}
