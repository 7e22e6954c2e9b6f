// SPDX-License-Identifier: GPL-2.0

//! Finds the functions that globs choose.

use crate::sys::traceable;
use evtrace::{format::glob, probe::Functions, Text};
use kernel::prelude::*;

/// A line of ftrace's list: `ADDRESS NAME`, and ` [MODULE]` unless the function is built in.
pub(super) struct Function<'a> {
    /// The patch site.
    pub(super) ip: usize,
    name: &'a str,
    module: Option<&'a str>,
}

impl<'a> Function<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut words = core::str::from_utf8(line).ok()?.split_ascii_whitespace();
        Some(Self {
            ip: usize::from_str_radix(words.next()?, 16).ok()?,
            name: words.next()?,
            module: words.next().map(|word| word.trim_matches(['[', ']'])),
        })
    }

    /// Whether it is a weak function that another has replaced, or has no name. The latter is so
    /// while its module is still being formed, and it would pass for one that is built in.
    fn is_dead(&self) -> bool {
        self.name.starts_with("__ftrace_invalid_address__") || self.name.starts_with("0x")
    }
}

struct Glob {
    text: Text,
    excludes: bool,
}

impl Glob {
    fn as_str(&self) -> &str {
        self.text.as_str()
    }

    fn matches(&self, function: &Function<'_>) -> bool {
        glob::selects_function(self.as_str(), function.name, function.module)
    }
}

/// Some functions.
pub(super) struct Choice {
    globs: KVVec<Glob>,
    /// Whether it is all of them, in which case they are not listed.
    pub(super) is_all: bool,
    /// The patch sites of those that are built in.
    pub(super) built_in: KVVec<usize>,
    /// Where those of modules begin in ftrace's list.
    first_of_modules: usize,
}

impl Choice {
    /// Looks the functions up, unless they are all of them and it `can_skip_list`.
    pub(super) fn new(functions: Functions<'_>, can_skip_list: bool) -> Result<Self> {
        let mut globs = KVVec::new();
        for glob in glob::list(functions.globs) {
            let excluded = glob.strip_prefix('!');
            let text = Text::copy(excluded.unwrap_or(glob))?;
            let excludes = excluded.is_some();
            globs.push(Glob { text, excludes }, GFP_KERNEL)?;
        }
        let mut choice = Self {
            is_all: can_skip_list && glob::list(functions.globs).all(|glob| glob == "*"),
            globs,
            built_in: KVVec::new(),
            first_of_modules: 0,
        };
        if !choice.is_all {
            choice.look_up(functions.allow_unknown)?;
        }
        Ok(choice)
    }

    fn look_up(&mut self, allow_unknown: bool) -> Result {
        let mut unmatched = KVVec::new();
        for glob in self.globs.iter().filter(|glob| !glob.excludes) {
            unmatched.push(glob, GFP_KERNEL)?;
        }
        let (mut built_in, mut lines, mut end, mut any) = (KVVec::new(), 0, 0, false);
        traceable::for_each_line(0, |line| {
            lines += 1;
            let Some(function) = Function::parse(line).filter(|f| !f.is_dead()) else {
                return Ok(());
            };
            let is_chosen = self.has(&function);
            any |= is_chosen;
            unmatched.retain(|glob| !glob.matches(&function));
            if function.module.is_none() {
                end = lines;
                if is_chosen {
                    built_in.push(function.ip, GFP_KERNEL)?;
                }
            }
            Ok(())
        })?;
        match unmatched.first().map(|glob| glob.as_str()) {
            _ if allow_unknown => {}
            Some(glob) => {
                pr_err!("{glob:?} matches no function that ftrace can trace\n");
                return Err(ENXIO);
            }
            None if !any => {
                pr_err!("the globs exclude every function that they include\n");
                return Err(ENXIO);
            }
            None => {}
        }
        (self.built_in, self.first_of_modules) = (built_in, end);
        Ok(())
    }

    fn has(&self, function: &Function<'_>) -> bool {
        let of_kind = |excludes| self.globs.iter().filter(move |g| g.excludes == excludes);
        let matches = |glob: &Glob| glob.matches(function);
        (of_kind(false).any(matches) || of_kind(false).next().is_none())
            && !of_kind(true).any(matches)
    }

    /// Calls `visit` for each function that is chosen in the modules that there are now.
    pub(super) fn for_each_in_modules(
        &self,
        mut visit: impl FnMut(&Function<'_>) -> Result,
    ) -> Result {
        traceable::for_each_line(self.first_of_modules, |line| match Function::parse(line) {
            Some(f) if f.module.is_some() && !f.is_dead() && self.has(&f) => visit(&f),
            _ => Ok(()),
        })
    }
}
