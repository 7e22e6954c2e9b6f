// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Fetches the names of threads, for a trace's side file.

use super::Recording;
use crate::{
    kernel::errno,
    say,
    side::{Moment, SideFile},
};
use anyhow::{Context, Result};
use evtrace_control::abi::{File as Kind, Key};
use evtrace_reader::ThreadHistory;
use rustix::io::Errno;

/// Follows the names that a recording keeps.
pub struct Names {
    recording: Recording,
    /// Where the last call ended.
    cursor: u64,
    /// Where the last two ticks ended. Each came after the buffers were emptied, so the events of
    /// a new piece are no older than the first.
    ticks: [u64; 2],
    has_warned: bool,
}

impl Names {
    pub fn new(recording: Recording) -> Self {
        Self {
            recording,
            cursor: 0,
            ticks: [0; 2],
            has_warned: false,
        }
    }
}

impl SideFile for Names {
    fn name(&self) -> &'static str {
        ThreadHistory::FILE
    }

    fn news(&mut self, moment: Moment) -> Result<Vec<u8>> {
        let cursor = match moment {
            Moment::Packet => return Ok(Vec::new()),
            Moment::Start | Moment::Whole => self.ticks[0],
            Moment::Tick | Moment::End => self.cursor,
        };
        let mut request = self.recording.about();
        request.numbers(Key::Cursor, [cursor]);
        request.flag(Key::Alive, moment != Moment::Tick);
        let mut lines = match self.recording.read_file(Kind::Threads, &mut request) {
            // It is a plain channel, has no context, or has been destroyed.
            Err(error) if matches!(errno(&error), Some(Errno::NOENT | Errno::NODATA)) => {
                return Ok(Vec::new());
            }
            result => String::from_utf8(result?)?,
        };
        let (entries, next) = lines.rsplit_once("next ").context("no cursor")?;
        self.cursor = next.trim().parse()?;
        // Other calls start from an old cursor, and a snapshot's events may all be newer.
        if matches!(moment, Moment::Tick | Moment::End)
            && entries.starts_with("lost ")
            && !self.has_warned
        {
            self.has_warned = true;
            say(
                "warning: threads were renamed or ended faster than their names were saved, so some events have no thread name",
            );
        }
        if moment == Moment::Tick {
            self.ticks = [self.ticks[1], self.cursor];
        }
        lines.truncate(entries.len());
        Ok(lines.into())
    }
}
