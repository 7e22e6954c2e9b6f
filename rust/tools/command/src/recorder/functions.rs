// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Explains why the kernel has found no function for some globs.

use anyhow::{Error, anyhow};
use evtrace_filter::suggestion;
use evtrace_format::glob;
use std::fs;

/// Lists functions, one on each line. The second has every symbol, after two more columns.
const LISTS: [(&str, usize); 2] = [
    ("/sys/kernel/tracing/available_filter_functions", 0),
    ("/proc/kallsyms", 2),
];

/// The name and module on each line of `list`, after its first `skip` words.
fn functions(list: &str, skip: usize) -> impl Iterator<Item = (&str, Option<&str>)> {
    list.lines().filter_map(move |line| {
        let mut words = line.split_whitespace().skip(skip);
        let name = words.next()?;
        Some((name, words.next().map(|word| word.trim_matches(['[', ']']))))
    })
}

/// Returns the error for the first glob in `lists` that includes nothing, if that can be told.
pub fn explain(lists: &[String]) -> Option<Error> {
    let read = |(path, skip): (&str, usize)| Some((fs::read_to_string(path).ok()?, skip));
    let (known, skip) = LISTS.into_iter().find_map(read)?;
    let is_unknown = |glob: &&str| {
        let selects = |(name, module)| glob::selects_function(glob, name, module);
        !glob.starts_with('!') && !functions(&known, skip).any(selects)
    };
    let mut globs = lists.iter().flat_map(|list| glob::list(list));
    let Some(glob) = globs.find(is_unknown) else {
        return (skip == 0).then(|| anyhow!("the globs exclude every function that they include"));
    };
    let hint = match suggestion(glob, functions(&known, skip).map(|(name, _)| name)) {
        hint if hint.is_empty() || glob.contains(':') => ".".into(),
        hint => hint,
    };
    Some(anyhow!(
        "no function that can be traced matches `{}`{hint} \
         If its module is still to be loaded, add --allow-unknown",
        glob.escape_debug()
    ))
}
