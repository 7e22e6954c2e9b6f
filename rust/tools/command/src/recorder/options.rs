// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The options that describe a recording, and the request that they make.

use super::{
    Recording,
    events::{Events, Origin},
    functions,
    triggers::Triggers,
};
use crate::{
    kernel::{Device, Request, errno, load_module},
    offer::Offer,
    say,
    select::Rule,
    units::{CpuList, parse_id, parse_size},
};
use anyhow::{Result, anyhow, ensure};
use evtrace_control::abi::{Action, Command, Key};
use evtrace_filter::{compile, glob::selects_event};
use rustix::io::Errno;

const MESSAGES: &str = "printk:console";
const MARKS: &str = "evtrace:mark";
const ERRORS: &str = "evtrace:error";

/// Tells the recorder of new threads.
const BIRTHS: &str = "task:task_newtask";

/// The events that even a reader's own threads must show, or the timeline would have holes.
const TIMELINE: [&str; 4] = ["sched:*", "latency:wakeup", "task:*", "printk:*"];

/// The events of which saving a packet causes a few, however large it is. Leaving them in keeps
/// them on the core's shortest path. Others, of memory, locks or files, come for every page.
const FEW_PER_PACKET: [&str; 10] = [
    "latency:*",
    "raw_syscalls:*",
    "syscalls:*",
    "exceptions:*",
    "irq*:*",
    "ipi:*",
    "timer:*",
    "signal:*",
    "power:*",
    "block:*",
];

/// What becomes of events when a CPU's buffer is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// Empty the buffers as they fill, and count what does not fit as lost
    #[value(alias = "discard")]
    Stream,
    /// Keep the latest events
    Overwrite,
    /// Keep the first events
    #[value(alias = "stop")]
    StopWhenFull,
}

/// Which verb a recording is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Record,
    Stream,
    Start,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Recording")]
pub struct Options {
    #[command(flatten)]
    events: Events,

    /// Accept events and functions that no module has yet, and record them once one does
    #[arg(long)]
    allow_unknown: bool,

    /// Record only these processes or threads
    #[arg(short = 'P', long, value_name = "PID", value_delimiter = ',', value_parser = parse_id)]
    pid: Vec<u32>,

    /// Also record the processes that those of --pid start
    #[arg(short, long, requires = "pid")]
    children: bool,

    /// Record only these CPUs, such as 0,2-5
    #[arg(long, alias = "cpus", value_name = "LIST", value_parser = CpuList::parse)]
    cpu: Vec<CpuList>,

    /// The size of each CPU's buffer, such as 16M
    #[arg(short, long, alias = "size", value_name = "SIZE", value_parser = parse_size)]
    buffer_size: Option<u64>,

    /// The size of a packet, which bounds that of an event [default: 256K]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    subbuffer_size: Option<u64>,

    /// What to do with full buffers [default: overwrite for `start`, else stream]
    #[arg(long)]
    mode: Option<Mode>,

    /// Save 4 bytes an event by leaving out its thread and the state of its CPU
    #[arg(long)]
    no_context: bool,

    /// Leave out kernel messages
    #[arg(long)]
    no_messages: bool,

    #[command(flatten)]
    crashes: super::crashes::Crashes,

    #[command(flatten)]
    triggers: Triggers,
}

/// The size of a buffer that is emptied as it fills: enough to ride out a slow write.
fn streaming_size() -> u64 {
    // Each online CPU gets a buffer, whatever our own affinity or CPU quota.
    let online = std::fs::read_to_string("/sys/devices/system/cpu/online").unwrap_or_default();
    let cpus = CpuList::parse(online.trim())
        .map_or(1, |list| CpuList::union(&[list]).count().max(1)) as u64;
    (256 / cpus).clamp(2, 8) << 20
}

impl Options {
    /// Whether the options ask for a recording. It is an error to describe one without events.
    pub fn selects_events(&self) -> Result<bool> {
        let selects = !self.events.selections.is_empty() || !self.triggers.0.is_empty();
        let sizes = self.buffer_size.or(self.subbuffer_size);
        let describes = self.allow_unknown
            || self.events.excludes_functions()
            || self.crashes.is_given()
            || self.no_context
            || self.no_messages
            || !(self.pid.is_empty() && self.cpu.is_empty())
            || !(sizes.is_none() && self.mode.is_none());
        ensure!(
            selects || !describes,
            "these options describe a new recording, so name its events with -e"
        );
        Ok(selects)
    }

    pub fn mode(&self, purpose: Purpose) -> Mode {
        self.mode.unwrap_or(match purpose {
            Purpose::Start => Mode::Overwrite,
            Purpose::Record | Purpose::Stream => Mode::Stream,
        })
    }

    pub fn takes_snapshots(&self) -> bool {
        (self.triggers.0.iter()).any(|trigger| trigger.action == Action::Snapshot)
    }

    /// Creates the recording `name`. With `follow`, it is of the processes that we go on to start.
    pub fn create(&self, name: &str, purpose: Purpose, follow: bool) -> Result<Recording> {
        ensure!(
            purpose == Purpose::Start || !self.takes_snapshots(),
            "--snapshot-on is for `evtrace start`; here, use --mode overwrite with --stop-on"
        );
        let recording = Recording::new(Device::open()?, name, purpose != Purpose::Start);
        if let Err(error) = load_module("evtrace_sources") {
            say(format_args!("the kernel's own events are missing: {error}"));
        }
        let offer = Offer::read()?;
        ensure!(
            (self.pid.is_empty() && !follow) || offer.has(BIRTHS),
            "following processes needs the event {BIRTHS}, from evtrace_sources"
        );

        let mut request = recording.about();
        request.describe(&self.describe(follow));
        self.add_buffers(&mut request, purpose);
        self.crashes.add_to(&mut request, self.mode(purpose))?;
        self.add_threads(&mut request, purpose, follow);
        self.add_events(&mut request, &offer)?;
        let functions = self.add_functions(&mut request)?;
        match recording.request(Command::Create, &request) {
            Err(error) if errno(&error) == Some(Errno::NXIO) => {
                Err(functions::explain(&functions).unwrap_or(error))
            }
            result => result.and_then(|()| recording.print_warnings().map(|()| recording)),
        }
    }

    /// The globs of events in selections.
    fn globs(&self) -> impl Iterator<Item = &String> + Clone {
        self.events.selections.iter().flat_map(|s| &s.rule.globs)
    }

    /// Adds the globs of functions, and returns them.
    fn add_functions(&self, request: &mut Request) -> Result<[String; 2]> {
        let of_triggers = self.triggers.0.iter().flat_map(|t| &t.rule.globs);
        let lists = self.events.functions(self.globs().chain(of_triggers));
        let has_any = lists.iter().any(|list| !list.is_empty());
        ensure!(
            has_any || !self.events.excludes_functions(),
            "--exclude-function needs --function or --graph; '*' is every function"
        );
        for (key, list) in [Key::Functions, Key::Graph].into_iter().zip(&lists) {
            if !list.is_empty() {
                request.bytes(key, list);
            }
        }
        request.flag(Key::AllowUnknown, has_any && self.allow_unknown);
        Ok(lists)
    }

    /// The options that choose events, as they could be typed.
    fn describe(&self, follow: bool) -> String {
        let mut words = Vec::new();
        words.extend(self.pid.iter().map(|pid| format!("--pid {pid}")));
        words.extend(self.children.then(|| "--children".into()));
        words.extend(follow.then(|| "-F".into()));
        format!("{}{}", self.events, words.join(" "))
            .trim_end()
            .into()
    }

    fn add_buffers(&self, request: &mut Request, purpose: Purpose) {
        let mode = self.mode(purpose);
        let default_size = (mode == Mode::Stream).then(streaming_size);
        request
            .flag(Key::Detached, purpose == Purpose::Start)
            .flag(Key::Overwrite, mode == Mode::Overwrite)
            .flag(Key::NoContext, self.no_context)
            .numbers(Key::Size, self.buffer_size.or(default_size))
            .numbers(Key::SubbufferSize, self.subbuffer_size)
            .numbers(Key::Cpu, CpuList::union(&self.cpu).map(u64::from));
    }

    fn add_threads(&self, request: &mut Request, purpose: Purpose, follow: bool) {
        request
            .numbers(Key::Pid, self.pid.iter().map(|pid| u64::from(*pid)))
            .flag(Key::Children, self.children || follow)
            .flag(Key::OwnChildren, follow);
        // Reading events causes events, which must not keep the reader busy for ever.
        let kept: &[&str] = match purpose {
            _ if self.mode(purpose) != Mode::Stream => return,
            Purpose::Start => return,
            Purpose::Record => &FEW_PER_PACKET,
            Purpose::Stream => &[],
        };
        request.flag(Key::IgnoreOwn, true);
        for glob in TIMELINE.iter().chain(kept) {
            request.bytes(Key::KeepOwn, glob);
        }
    }

    fn add_events(&self, request: &mut Request, offer: &Offer) -> Result<()> {
        for chosen in &self.events.selections {
            let mut rule = chosen.rule.clone();
            if chosen.origin == Origin::Entries {
                rule.globs.retain(|glob| offer.has(glob));
                ensure!(!rule.globs.is_empty(), "--entries needs evtrace_sources");
            }
            if chosen.stack {
                crate::symbols::prepare();
            }
            for mut selection in self.select(&rule, offer)? {
                selection.flag(Key::Stack, chosen.stack);
                request.bytes(Key::Select, selection);
            }
        }
        let is_named = |event| {
            self.globs()
                .any(|g| !g.starts_with('*') && selects_event(g, event))
        };
        for (event, is_wanted) in [(MARKS, true), (ERRORS, true), (MESSAGES, !self.no_messages)] {
            if is_wanted && !is_named(event) {
                let mut selection = Request::default();
                selection
                    .bytes(Key::Event, event)
                    .flag(Key::AnyThread, true);
                request.bytes(Key::Select, selection);
            }
        }
        for trigger in &self.triggers.0 {
            for mut selection in self.select(&trigger.rule, offer)? {
                selection
                    .describe(&trigger.to_string())
                    .numbers(Key::Action, [trigger.action as u64])
                    .numbers(Key::Count, trigger.nth)
                    .numbers(Key::After, trigger.after);
                request.bytes(Key::Trigger, selection);
            }
        }
        Ok(())
    }

    /// Checks and compiles `rule`, and returns the attributes for each of its globs.
    fn select(&self, rule: &Rule, offer: &Offer) -> Result<Vec<Request>> {
        let globs = rule.globs.iter();
        let globs = Vec::from_iter(globs.filter(|glob| !self.allow_unknown || offer.has(glob)));
        let is_complete = globs.len() == rule.globs.len();
        let classes: Result<Vec<_>> = globs.iter().map(|glob| offer.matching(glob)).collect();
        let classes = classes?;
        let classes = Vec::from_iter(classes.iter().flatten());
        if classes.iter().any(|class| class.has_code()) {
            crate::symbols::prepare();
        }
        let caret = |error| anyhow!("{error}");
        for filter in rule.filters.iter().filter(|_| is_complete) {
            filter.check(&classes, |_| Ok(())).map_err(caret)?;
        }
        let program = compile(&rule.filters, &classes).map_err(caret)?;
        let selection = |glob| {
            let mut selection = Request::default();
            selection.bytes(Key::Event, glob);
            if !program.is_empty() {
                selection.bytes(Key::Filter, &program);
            }
            selection
        };
        Ok(rule.globs.iter().map(selection).collect())
    }
}
