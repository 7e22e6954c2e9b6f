// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Chooses events: the options for that, and the reading of what they select.

mod stacks;

use crate::units::{CpuList, parse_id, parse_time};
use anyhow::{Result, anyhow, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Command, parser::Indices};
use evtrace_filter::{Expr, Filter, Subject, Test, Thread, glob::selects_event, suggestion};
use evtrace_reader::{Class, DamageLog, Event, Item, PerClass, ThreadNames, TraceSet};
use std::ops::Range;

/// Ends a message about the name `wrong` with the nearest of `names`, or else with them all.
pub fn alternatives(wrong: &str, names: &[&str]) -> String {
    match suggestion(wrong, names.iter().copied()) {
        hint if hint.is_empty() && !names.is_empty() => {
            format!("; there are: {}", names.join(", "))
        }
        hint => hint,
    }
}

/// Returns those of `events` whose `name` `glob` selects. It is an error if there are none.
pub fn matching<'a, T>(glob: &str, events: &'a [T], name: fn(&T) -> &str) -> Result<Vec<&'a T>> {
    let all = events.iter();
    let found: Vec<_> = all.filter(|e| selects_event(glob, name(e))).collect();
    if found.is_empty() {
        let hint = suggestion(glob, events.iter().map(name));
        bail!("no event matches `{glob}`{hint}");
    }
    Ok(found)
}

/// The globs in a list. An empty list has one that matches nothing, and so is refused.
fn split(list: &str) -> Vec<String> {
    let globs = Vec::from_iter(evtrace_format::glob::list(list).map(String::from));
    match globs.is_empty() {
        true => vec![String::new()],
        false => globs,
    }
}

/// One `-e` and the `-f` options after it.
#[derive(Clone, Debug)]
pub struct Rule {
    pub globs: Vec<String>,
    /// All must pass. These include the filters that came before any `-e`.
    pub filters: Vec<Filter>,
}

/// The options `-e GLOB [-f FILTER]`, in their order. An event is wanted if any rule takes it.
#[derive(Clone, Debug, Default)]
pub struct Rules(pub Vec<Rule>);

impl clap::Args for Rules {
    fn augment_args(command: Command) -> Command {
        let option = |name: &'static str, short| {
            let arg = Arg::new(name).long(name).short(short);
            arg.action(ArgAction::Append)
        };
        let event = option("event", 'e').value_name("GLOB");
        let filter = option("filter", 'f').value_name("FILTER");
        command
            .arg(event.help("Take these events, such as 'sched:*'; may be a list with commas"))
            .arg(filter.value_parser(Filter::parse).help(
                "Take only events that pass, such as 'prev_pid == 1'; \
                 applies to the -e before it, or else to all",
            ))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

/// The values of an option, each with its place on the command line.
pub fn placed<'a, T: Clone + Send + Sync + 'static>(
    matches: &'a ArgMatches,
    name: &str,
) -> impl Iterator<Item = (usize, &'a T)> {
    let places: Indices<'a> = matches.indices_of(name).unwrap_or_default();
    places.zip(matches.get_many(name).into_iter().flatten())
}

impl Rules {
    /// Makes a rule of each `-e`, and of each of `implied`: globs that another option stands for.
    ///
    /// Each rule comes with the places on the command line that belong to it.
    pub fn placed(matches: &ArgMatches, implied: &[(usize, &str)]) -> Vec<(Range<usize>, Rule)> {
        let mut events: Vec<_> = placed::<String>(matches, "event")
            .map(|(at, g)| (at, &**g))
            .chain(implied.iter().copied())
            .collect();
        events.sort_unstable();
        if events.is_empty() && matches.contains_id("filter") {
            events.push((0, "*"));
        }
        let rule = |(i, &(start, globs)): (usize, &(usize, &str))| {
            let places = start..events.get(i + 1).map_or(usize::MAX, |next| next.0);
            let applies = |(at, _): &(usize, &Filter)| *at < events[0].0 || places.contains(at);
            let filters = placed(matches, "filter").filter(applies);
            let rule = Rule {
                globs: split(globs),
                filters: filters.map(|(_, filter)| filter.clone()).collect(),
            };
            (places, rule)
        };
        events.iter().enumerate().map(rule).collect()
    }
}

impl clap::FromArgMatches for Rules {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let rules = Self::placed(matches, &[]).into_iter();
        Ok(Self(rules.map(|(_, rule)| rule).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Rules {
    /// Returns the test that events of `class` must pass.
    fn bind(&self, class: &Class) -> Expr<Test> {
        let applies = |rule: &&Rule| rule.globs.iter().any(|g| selects_event(g, &class.name));
        let all =
            |rule: &Rule| Expr::All(rule.filters.iter().map(|f| f.bind_loosely(class)).collect());
        match &self.0[..] {
            [] => Expr::All(Vec::new()),
            rules => Expr::Any(rules.iter().filter(applies).map(all).collect()),
        }
    }
}

/// The options that choose a stretch of time.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Period {
    /// Start at this time, in seconds as reports print it, or with a unit such as ns
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub since: Option<u64>,

    /// End at this time, inclusive
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub until: Option<u64>,
}

impl Period {
    pub fn range(&self) -> Result<std::ops::RangeInclusive<u64>> {
        let range = self.since.unwrap_or(0)..=self.until.unwrap_or(u64::MAX);
        ensure!(!range.is_empty(), "--since is later than --until");
        Ok(range)
    }
}

/// The options that choose among recorded events.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct Selection {
    #[command(flatten)]
    pub rules: Rules,

    /// Take only these CPUs, such as 0,2-5
    #[arg(long, value_name = "LIST", value_parser = CpuList::parse)]
    pub cpu: Vec<CpuList>,

    /// Take only what these threads logged
    #[arg(long, visible_alias = "pid", value_name = "TID", value_delimiter = ',', value_parser = parse_id)]
    pub tid: Vec<u32>,

    #[command(flatten)]
    pub period: Period,
}

const NO_CONTEXT: &str = "the trace does not say which thread logged an event; record with context";

impl Selection {
    /// Refuses names and filters that can match nothing in `set`.
    pub fn check(&self, set: &TraceSet) -> Result<()> {
        let metadata = || set.traces().iter().map(|trace| &trace.metadata);
        let classes: Vec<_> = metadata().flat_map(|metadata| metadata.classes()).collect();
        let has_context = metadata().any(|metadata| metadata.prelude.context);
        ensure!(has_context || self.tid.is_empty(), NO_CONTEXT);
        let available = |subject| match subject {
            Subject::Priority => {
                Err("traces do not hold the priority; filter on it when recording")
            }
            Subject::Pid | Subject::Comm if !has_context => Err(NO_CONTEXT),
            _ => Ok(()),
        };
        for rule in &self.rules.0 {
            let mut chosen: Vec<&Class> = Vec::new();
            for glob in &rule.globs {
                chosen.extend(matching(glob, &classes, |class| &class.name)?);
            }
            for filter in &rule.filters {
                filter
                    .check(&chosen, available)
                    .map_err(|e| anyhow!("{e}"))?;
            }
        }
        Ok(())
    }

    /// Whether some filter may look at the name of the thread that logged an event.
    fn names_threads(&self) -> bool {
        let filters = self.rules.0.iter().flat_map(|rule| &rule.filters);
        let mut comparisons = filters.flat_map(|filter| filter.expr.leaves());
        comparisons.any(|comparison| Subject::common(&comparison.name.value) == Some(Subject::Comm))
    }

    fn takes_all(&self) -> bool {
        self.rules.0.is_empty() && self.cpu.is_empty() && self.tid.is_empty()
    }

    fn takes_cpu(&self, cpu: u32) -> bool {
        self.cpu.is_empty() || self.cpu.iter().any(|list| list.contains(cpu))
    }

    fn takes(&self, event: &Event<'_>, test: &Expr<Test>, names: &ThreadNames) -> bool {
        let tid = event.context().map(|context| context.tid());
        let thread = || Thread {
            comm: tid.and_then(|tid| names.get(event.trace, tid, event.time)),
            priority: None,
        };
        self.takes_cpu(event.cpu)
            && (self.tid.is_empty() || tid.is_some_and(|tid| self.tid.contains(&tid)))
            && test.matches(event, &thread())
    }

    /// Calls `visit` with what is selected in `set`, and returns the damage that was met.
    ///
    /// Lost events could have been of any kind, so only CPU and time select among losses.
    #[inline]
    pub fn read(
        &self,
        set: &TraceSet,
        names: &mut ThreadNames,
        mut visit: impl FnMut(&Item<'_>, &ThreadNames) -> Result<()>,
    ) -> Result<DamageLog> {
        let takes_all = self.takes_all();
        let mut tests = PerClass::default();
        let mut stacks = stacks::Stacks::new(set);
        let (since, until) = self.period.range()?.into_inner();
        // Names are learnt from earlier events, so a filter on them must see those.
        let start = if self.names_threads() { 0 } else { since };
        let mut events = set.events(start..=until);
        while let Some(mut item) = events.read()? {
            let is_taken = match &mut item {
                Item::Loss(loss) => {
                    if loss.until > since {
                        loss.time = loss.time.max(since);
                    }
                    self.takes_cpu(loss.cpu)
                }
                Item::Event(event) => {
                    names.learn(event);
                    let bind = || self.rules.bind(event.class);
                    takes_all
                        || stacks.takes(event, self.takes(event, tests.get(event, bind), names))
                }
            };
            if is_taken && item.time() >= since {
                visit(&item, names)?;
            }
        }
        Ok(events.damage().clone())
    }
}
