// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The options that choose a recording's events: `-e`, and those that stand for one.

use crate::select::{Rule, Rules, placed};
use clap::{Arg, ArgAction, ArgMatches, Command, error::ErrorKind};
use evtrace_format::glob;
use std::fmt;

const CALLS: &str = "ftrace:function";
const GRAPH: &str = "ftrace:funcgraph_entry,ftrace:funcgraph_exit";

/// Each way into the kernel, and out again. Not every kernel has all of them.
const ENTRIES: &str = "raw_syscalls:*,exceptions:page_fault_*,irq:irq_handler_*,\
    irq:softirq_entry,irq:softirq_exit,irq_vectors:*_entry,irq_vectors:*_exit,nmi:nmi_handler";

/// The option that a selection comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Event,
    Function,
    Graph,
    Entries,
}

/// Some events, with the `-f` and `--stack` after their option.
#[derive(Clone, Debug)]
pub struct Selection {
    pub origin: Origin,
    pub rule: Rule,
    pub stack: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Events {
    pub selections: Vec<Selection>,
    functions: Vec<String>,
    graph: Vec<String>,
    /// Globs of functions that apply to both, each with its `!`.
    excluded: Vec<String>,
}

fn parse_functions(text: &str) -> Result<Vec<String>, String> {
    let check = |glob: &str| {
        let pattern = glob.strip_prefix('!').unwrap_or(glob);
        match pattern
            .split_once(':')
            .map(|(_, rest)| rest.strip_prefix("mod:"))
        {
            Some(None | Some("")) => Err("a module is named as in 'NAME:mod:MODULE'".into()),
            // modprobe takes either, and the kernel has only underscores.
            Some(Some(module)) if !module.contains('[') => {
                Ok(glob.replace(module, &module.replace('-', "_")))
            }
            None if pattern.is_empty() => Err("`!` must come just before a glob".into()),
            _ => Ok(glob.into()),
        }
    };
    match glob::list(text).map(check).collect::<Result<Vec<_>, _>>() {
        Ok(globs) if globs.is_empty() => Err("name some functions, such as 'vfs_*'".into()),
        result => result,
    }
}

impl clap::Args for Events {
    fn augment_args(command: Command) -> Command {
        let option = |name: &'static str| Arg::new(name).long(name).action(ArgAction::Append);
        let globs = |name| {
            option(name)
                .value_name("GLOB")
                .value_parser(parse_functions)
        };
        // Unlike a flag, this keeps the place of each use.
        let marker = |name| option(name).num_args(0).default_missing_value("");
        Rules::augment_args(command).args([
            marker("stack").help("Record the kernel's stack with the events of the option before"),
            globs("function").help("Record calls of these functions, such as 'vfs_*,!vfs_read'"),
            globs("graph").help("Record calls and returns of these functions, with durations"),
            globs("exclude-function")
                .alias("notrace")
                .help("Leave these functions out of --function and --graph"),
            marker("entries")
                .help("Record each system call, interrupt and page fault, and its end"),
        ])
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

/// Whether `glob` asks for one of `events` by name. A mere `*` must not trace every function.
fn names(glob: &str, events: &str) -> bool {
    (glob.starts_with("ftrace") || glob.starts_with("func"))
        && glob::list(events).any(|event| glob::selects_event(glob, event))
}

impl clap::FromArgMatches for Events {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let places = |name| matches.indices_of(name).into_iter().flatten();
        let options = [
            ("function", Origin::Function, CALLS),
            ("graph", Origin::Graph, GRAPH),
            ("entries", Origin::Entries, ENTRIES),
        ];
        let implied = options.iter().flat_map(|o| places(o.0).map(|at| (at, o.2)));
        let rules = Rules::placed(matches, &implied.collect::<Vec<_>>());
        if places("stack").any(|at| !rules.iter().any(|(own, _)| own.contains(&at))) {
            let reason = "--stack must follow the -e whose events it is for\n";
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, reason));
        }

        let mut selections: Vec<Selection> = Vec::new();
        let mut qualified = Vec::new();
        for (own, rule) in rules {
            let option = options
                .iter()
                .find(|o| places(o.0).any(|at| at == own.start));
            let origin = option.map_or(Origin::Event, |option| option.1);
            let stack = places("stack").any(|at| own.contains(&at));
            if stack || places("filter").any(|at| own.contains(&at)) {
                qualified.push(origin);
            }
            // All uses of one option are for the same events.
            let same = |other: &&mut Selection| option.is_some() && other.origin == origin;
            match selections.iter_mut().find(same) {
                Some(first) => {
                    first.stack |= stack;
                    first.rule.filters.extend(rule.filters);
                }
                None => selections.push(Selection {
                    origin,
                    rule,
                    stack,
                }),
            }
        }
        // An -e that names the events of functions says which of them are kept.
        for (_, origin, events) in &options[..2] {
            let explicit = selections.iter().filter(|s| s.origin == Origin::Event);
            let mut globs = explicit.flat_map(|selection| &selection.rule.globs);
            if globs.any(|glob| names(glob, events)) && !qualified.contains(origin) {
                selections.retain(|selection| selection.origin != *origin);
            }
        }

        let globs = |name| placed::<Vec<String>>(matches, name).flat_map(|(_, globs)| globs);
        let exclude = |glob: &String| format!("!{}", glob.trim_start_matches('!'));
        Ok(Self {
            selections,
            functions: globs("function").cloned().collect(),
            graph: globs("graph").cloned().collect(),
            excluded: globs("exclude-function").map(exclude).collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Events {
    pub fn excludes_functions(&self) -> bool {
        !self.excluded.is_empty()
    }

    /// The globs of the functions whose calls are traced, and of those in the call graph.
    ///
    /// If no option names any, but one of the globs `named` names their events, it is all of them.
    pub fn functions<'a>(&self, named: impl Iterator<Item = &'a String> + Clone) -> [String; 2] {
        let is_named = |events| named.clone().any(|glob| names(glob, events));
        let all = ["*".to_owned()];
        let lists: [&[String]; 2] = match (&self.functions[..], &self.graph[..]) {
            ([], []) => [CALLS, GRAPH].map(|events| &all[..usize::from(is_named(events))]),
            (functions, graph) => [functions, graph],
        };
        lists.map(|list| match list {
            [] => String::new(),
            _ => [list, &self.excluded].concat().join(","),
        })
    }
}

/// Writes the options as they could be typed, with a space after each.
impl fmt::Display for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [
            ("function", &self.functions, Some(Origin::Function)),
            ("graph", &self.graph, Some(Origin::Graph)),
            ("exclude-function", &self.excluded, None),
        ];
        let rest = |f: &mut fmt::Formatter<'_>, selection: &Selection| {
            let mut filters = selection.rule.filters.iter();
            filters.try_for_each(|filter| write!(f, "-f '{}' ", filter.text))?;
            f.write_str(if selection.stack { "--stack " } else { "" })
        };
        for selection in &self.selections {
            match selection.origin {
                Origin::Event => write!(f, "-e '{}' ", selection.rule.globs.join(","))?,
                Origin::Entries => f.write_str("--entries ")?,
                Origin::Function | Origin::Graph => continue,
            }
            rest(f, selection)?;
        }
        for (name, globs, origin) in lists.into_iter().filter(|list| !list.1.is_empty()) {
            write!(f, "--{name} '{}' ", globs.join(","))?;
            let mut own = self.selections.iter().filter(|s| Some(s.origin) == origin);
            own.try_for_each(|selection| rest(f, selection))?;
        }
        Ok(())
    }
}
