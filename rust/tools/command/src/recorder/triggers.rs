// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The options that set triggers.

use crate::select::{Rule, placed};
use clap::{Arg, ArgAction, ArgMatches, Command, error::ErrorKind, value_parser};
use evtrace_control::abi::Action;
use evtrace_filter::Filter;
use std::fmt;

const OPTIONS: [(&str, Action, &str); 3] = [
    (
        "start-on",
        Action::Start,
        "Wait until this happens, such as 'sched:sched_waking if pid == 1'",
    ),
    ("stop-on", Action::Stop, "Stop when this happens"),
    (
        "snapshot-on",
        Action::Snapshot,
        "Take a snapshot, for `evtrace watch`, when this happens",
    ),
];

/// Parses `GLOB [if FILTER]`.
fn parse_condition(text: &str) -> Result<Rule, String> {
    let text = text.trim();
    let (glob, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let is_keyword = |filter: &&str| !filter.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    let filter = match rest.trim_start().strip_prefix("if").filter(is_keyword) {
        _ if glob.contains(',') => return Err("a trigger takes one glob; give several".into()),
        Some(filter) => Some(Filter::parse(filter.trim()).map_err(|error| error.to_string())?),
        None if rest.is_empty() => None,
        None => return Err("a trigger is `EVENT` or `EVENT if FILTER`".into()),
    };
    Ok(Rule {
        globs: vec![glob.into()],
        filters: filter.into_iter().collect(),
    })
}

/// One trigger and the options after it.
#[derive(Clone, Debug)]
pub struct Trigger {
    pub action: Action,
    /// It has one glob.
    pub rule: Rule,
    pub nth: Option<u64>,
    pub after: Option<u64>,
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--{}-on '{}", self.action.name(), self.rule.globs[0])?;
        (self.rule.filters.iter()).try_for_each(|filter| write!(f, " if {}", filter.text))?;
        f.write_str("'")?;
        self.nth.map_or(Ok(()), |n| write!(f, " --nth {n}"))?;
        self.after.map_or(Ok(()), |n| write!(f, " --after {n}"))
    }
}

/// The triggers, in their order.
#[derive(Clone, Debug, Default)]
pub struct Triggers(pub Vec<Trigger>);

impl clap::Args for Triggers {
    fn augment_args(command: Command) -> Command {
        let option = |name: &'static str| {
            let arg = Arg::new(name).long(name).action(ArgAction::Append);
            arg.help_heading("Triggers")
        };
        let triggers = OPTIONS.map(|(name, _, help)| {
            let arg = option(name).value_name("EVENT [if FILTER]");
            arg.value_parser(parse_condition).help(help)
        });
        let number = |name, least| {
            let parser = value_parser!(u64).range(least..);
            option(name).value_name("N").value_parser(parser)
        };
        command
            .args(triggers)
            .arg(number("nth", 1).help("Make the trigger before this fire on its Nth event"))
            .arg(number("after", 0).help("Make the trigger before this act after N more events"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Triggers {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut found = Vec::new();
        for (name, action, _) in OPTIONS {
            found.extend(placed::<Rule>(matches, name).map(|(at, rule)| {
                let trigger = Trigger {
                    action,
                    rule: rule.clone(),
                    nth: None,
                    after: None,
                };
                (at, trigger)
            }));
        }
        found.sort_by_key(|(at, _)| *at);
        for name in ["nth", "after"] {
            for (at, number) in placed::<u64>(matches, name) {
                let before = found.iter_mut().rfind(|(other, _)| *other < at);
                let slot = before.map(|(_, trigger)| match name {
                    "nth" => &mut trigger.nth,
                    _ => &mut trigger.after,
                });
                if slot.is_none_or(|slot| slot.replace(*number).is_some()) {
                    let reason = format!("each --{name} must follow a trigger of its own\n");
                    return Err(clap::Error::raw(ErrorKind::ArgumentConflict, reason));
                }
            }
        }
        Ok(Self(found.into_iter().map(|(_, found)| found).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
