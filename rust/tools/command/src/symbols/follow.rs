// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Fetches the places and names of code, for a trace's side file.

use super::running;
use crate::{
    kernel, say,
    side::{Moment, SideFile},
};
use anyhow::{Context, Result};
use evtrace_format::symbols::{BuildId, FILE, Line};
use evtrace_reader::{Class, fragments};
use std::{fs::File, io::Read};

/// Follows the core's file `symbols`, once the trace can hold an address of code.
#[derive(Default)]
pub struct Follower {
    is_needed: bool,
    file: Option<File>,
    /// The kernel's build, until its table has been given.
    owed: Option<BuildId>,
}

impl SideFile for Follower {
    fn name(&self) -> &'static str {
        FILE
    }

    fn metadata(&mut self, bytes: &[u8]) {
        let has_code = |fragment| Class::parse(fragment).is_ok_and(|class| class.has_code());
        self.is_needed = self.is_needed || fragments(bytes).any(has_code);
    }

    fn news(&mut self, moment: Moment) -> Result<Vec<u8>> {
        let mut lines = Vec::new();
        if !self.is_needed || moment == Moment::Tick {
            return Ok(lines);
        }
        let is_new = self.file.is_none() || moment == Moment::Start;
        let file = match &mut self.file {
            Some(file) if !is_new => file,
            file => file.insert(kernel::open_symbols()?),
        };
        // Through `take`, the library does not ask for the file's size and position first.
        let result = file.take(u64::MAX).read_to_end(&mut lines);
        result.context("cannot read the kernel's symbols")?;
        if is_new {
            let first = fragments(&lines).next().unwrap_or_default();
            if let Some(Line::Kernel(build, ..)) = Line::parse(std::str::from_utf8(first)?) {
                self.owed = Some(build);
            }
        }
        // The buffers would fill while the kernel's table is made.
        let is_last = matches!(moment, Moment::End | Moment::Whole);
        let is_due = |build: &mut BuildId| is_last || running::is_prepared(*build);
        match self.owed.take_if(is_due).map(running::kernel_table) {
            Some(Ok(table)) => lines.extend(table),
            Some(Err(error)) => say(format_args!(
                "warning: the kernel's own addresses will stay numbers: {error:#}"
            )),
            None => {}
        }
        Ok(lines)
    }
}
