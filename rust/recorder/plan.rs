// SPDX-License-Identifier: GPL-2.0

//! What a recording is to be like: a request to create one, checked and copied.

use crate::{
    refusal::{require, Answer},
    trigger::Trigger,
};
use evtrace::{format::glob, Channel, EventType, Mode, Options, Text};
use evtrace_control::{
    abi::{self, Action, Key},
    attribute::{self, Attributes},
    program::Program,
};
use kernel::{cpu::nr_cpu_ids, prelude::*};

fn copy(bytes: &[u8]) -> Result<KVec<u8>> {
    let mut copy = KVec::new();
    copy.extend_from_slice(bytes, GFP_KERNEL)?;
    Ok(copy)
}

/// A glob of event names.
pub(crate) struct Glob(Text);

impl Glob {
    fn new(value: &[u8]) -> Answer<Self> {
        let rule = "a glob of events must have 1 to 255 bytes";
        require((1..=abi::MAX_GLOB).contains(&value.len()), rule)?;
        Ok(Self(Text::copy(attribute::text(value)?)?))
    }

    pub(crate) fn selects(&self, ty: &EventType) -> bool {
        glob::selects_event(self.0.as_str(), ty.name())
    }
}

/// Some events: a selection's, or a trigger's.
pub(crate) struct Selection {
    pub(crate) glob: Glob,
    /// A verified program, or nothing.
    pub(crate) program: KVec<u8>,
    pub(crate) any_thread: bool,
    /// Whether the stack follows each of the events.
    pub(crate) stack: bool,
}

impl Selection {
    fn new(attributes: Attributes<'_>) -> Answer<Self> {
        let glob = attributes.bytes(Key::Event)?;
        let program = attributes.bytes(Key::Filter)?;
        program.map(Program::verify).transpose()?;
        Ok(Self {
            glob: Glob::new(glob.ok_or("a selection or trigger must name events")?)?,
            program: copy(program.unwrap_or_default())?,
            any_thread: attributes.flag(Key::AnyThread)?,
            stack: attributes.flag(Key::Stack)?,
        })
    }

    fn parse(value: &[u8]) -> Answer<Self> {
        let keys = [Key::Event, Key::Filter, Key::AnyThread, Key::Stack];
        Self::new(Attributes::new(value, &keys)?)
    }
}

fn description(attributes: Attributes<'_>) -> Answer<Text> {
    let text = attributes.text(Key::Description)?.unwrap_or_default();
    let rule = "a description may have at most 8192 bytes";
    require(text.len() <= abi::MAX_DESCRIPTION, rule)?;
    Ok(Text::copy(text)?)
}

fn functions(attributes: Attributes<'_>, key: Key) -> Answer<Option<Text>> {
    let Some(globs) = attributes.text(key)? else {
        return Ok(None);
    };
    let rule = "the globs of functions must have 1 to 8192 bytes in all";
    let has_any = glob::list(globs).next().is_some();
    require(has_any && globs.len() <= abi::MAX_FUNCTIONS, rule)?;
    Ok(Some(Text::copy(globs)?))
}

fn trigger(value: &[u8]) -> Answer<Trigger> {
    use Key::{After, AnyThread, Count, Description, Event, Filter};

    let keys = [
        Event,
        Filter,
        AnyThread,
        Description,
        Key::Action,
        Count,
        After,
    ];
    let attributes = Attributes::new(value, &keys)?;
    let action = attributes.number(Key::Action)?.and_then(Action::new);
    let count = attributes.number(Count)?.unwrap_or(1);
    Ok(Trigger::new(
        Selection::new(attributes)?,
        description(attributes)?,
        action.ok_or("a trigger must start, stop or snapshot")?,
        (count.try_into()).map_err(|_| "a trigger's count must be at least 1")?,
        attributes.number(After)?.unwrap_or(0),
    ))
}

/// Parses each value of `key`. More than `limit` break `rule`.
fn list<T>(
    attributes: Attributes<'_>,
    key: Key,
    (limit, rule): (usize, &'static str),
    parse: impl Fn(&[u8]) -> Answer<T>,
) -> Answer<KVVec<T>> {
    require(attributes.all(key).count() <= limit, rule)?;
    let mut list = KVVec::new();
    for value in attributes.all(key) {
        list.push(parse(value)?, GFP_KERNEL)?;
    }
    Ok(list)
}

/// Checks the number of a CPU.
pub(crate) fn cpu(number: u64) -> Answer<u32> {
    let rule = "this machine has no such CPU";
    require(number < nr_cpu_ids().into(), rule)?;
    Ok(number as u32)
}

/// Which threads are recorded. If it names none, all are.
pub(crate) struct Threads {
    /// As the creator knows them.
    pub(crate) pids: KVVec<u32>,
    pub(crate) children: bool,
    pub(crate) own_children: bool,
}

impl Threads {
    fn new(attributes: Attributes<'_>) -> Answer<Self> {
        let limit = (abi::MAX_PIDS, "at most 1024 processes can be named");
        let pid = |value: &[u8]| Ok(attribute::number(value)?.try_into().unwrap_or(u32::MAX));
        Ok(Self {
            pids: list(attributes, Key::Pid, limit, pid)?,
            children: attributes.flag(Key::Children)?,
            own_children: attributes.flag(Key::OwnChildren)?,
        })
    }
}

/// The options of a recording.
pub(crate) struct Plan {
    name: Text,
    pub(crate) description: Text,
    pub(crate) mode: Mode,
    size: Option<u64>,
    subbuffer_size: u64,
    pub(crate) context: bool,
    persistent: bool,
    flush: bool,
    dump: u64,
    /// In order. None stands for all.
    cpus: KVVec<u32>,
    pub(crate) detached: bool,
    pub(crate) threads: Threads,
    /// The process that made the request.
    pub(crate) creator: u32,
    pub(crate) ignore_own: bool,
    keep_own: KVVec<Glob>,
    pub(crate) selections: KVVec<Selection>,
    pub(crate) triggers: KVVec<Trigger>,
    pub(crate) functions: Option<Text>,
    pub(crate) graph: Option<Text>,
    pub(crate) allow_unknown: bool,
}

impl Plan {
    /// The attributes of a request to create a recording.
    pub(crate) const KEYS: &[Key] = &[
        Key::Name,
        Key::Description,
        Key::Overwrite,
        Key::Size,
        Key::SubbufferSize,
        Key::NoContext,
        Key::Persistent,
        Key::Flush,
        Key::Dump,
        Key::Cpu,
        Key::Detached,
        Key::Pid,
        Key::Children,
        Key::OwnChildren,
        Key::IgnoreOwn,
        Key::KeepOwn,
        Key::Select,
        Key::Trigger,
        Key::Functions,
        Key::Graph,
        Key::AllowUnknown,
    ];

    pub(crate) fn new(attributes: Attributes<'_>) -> Answer<Self> {
        let cpus = (nr_cpu_ids() as usize, "this machine has fewer CPUs");
        let globs = (abi::MAX_SELECTIONS, "at most 256 globs can be given");
        let triggers = (abi::MAX_TRIGGERS, "there can be at most 16 triggers");
        let plan = Self {
            name: Text::copy(attributes.text(Key::Name)?.unwrap_or_default())?,
            description: description(attributes)?,
            mode: match attributes.flag(Key::Overwrite)? {
                true => Mode::Overwrite,
                false => Mode::Discard,
            },
            size: attributes.number(Key::Size)?,
            subbuffer_size: attributes.number(Key::SubbufferSize)?.unwrap_or(0),
            context: !attributes.flag(Key::NoContext)?,
            persistent: attributes.flag(Key::Persistent)?,
            flush: attributes.flag(Key::Flush)?,
            dump: attributes.number(Key::Dump)?.unwrap_or(0),
            cpus: list(attributes, Key::Cpu, cpus, |v| cpu(attribute::number(v)?))?,
            detached: attributes.flag(Key::Detached)?,
            threads: Threads::new(attributes)?,
            creator: current!().group_leader().pid() as u32,
            ignore_own: attributes.flag(Key::IgnoreOwn)?,
            keep_own: list(attributes, Key::KeepOwn, globs, Glob::new)?,
            selections: list(attributes, Key::Select, globs, Selection::parse)?,
            triggers: list(attributes, Key::Trigger, triggers, trigger)?,
            functions: functions(attributes, Key::Functions)?,
            graph: functions(attributes, Key::Graph)?,
            allow_unknown: attributes.flag(Key::AllowUnknown)?,
        };
        plan.check()?;
        Ok(plan)
    }

    fn check(&self) -> Answer {
        Channel::check_name(self.name())?;
        require(
            self.cpus.is_sorted_by(|a, b| a < b),
            "CPUs must be given in rising order",
        )?;
        require(
            !self.detached || !(self.ignore_own || self.threads.own_children),
            "a recording that outlives its creator cannot refer to it",
        )?;
        self.options().check()?;
        // The region decides the size of such a recording, which is checked once it is known.
        match (self.size()?, self.size) {
            (_, None) if self.persistent => Ok(()),
            (size, _) => self.check_triggers(size),
        }
    }

    /// Checks that the events which triggers wait for fit in buffers of `size` bytes.
    pub(crate) fn check_triggers(&self, size: usize) -> Answer {
        let most = size as u64 / abi::BYTES_PER_EVENT_AFTER;
        let fits = |trigger: &Trigger| match trigger.action {
            Action::Start => trigger.after <= u32::MAX.into(),
            Action::Stop | Action::Snapshot => trigger.after <= most,
        };
        require(
            self.triggers.iter().all(fits),
            "a trigger waits for too many events: each takes up to 128 bytes of a CPU's buffer, \
             so ask for fewer or for a larger buffer",
        )
    }

    pub(crate) fn name(&self) -> &str {
        self.name.as_str()
    }

    /// The options of the recording's channel.
    pub(crate) fn options(&self) -> Options<'_> {
        let mut options = Options::new(self.mode)
            .context(self.context)
            .persistent(self.persistent)
            .flush(self.flush)
            .dump(self.dump.try_into().unwrap_or(u32::MAX));
        if let Some(size) = self.size {
            options = options.size(size as usize);
        }
        if !self.cpus.is_empty() {
            options = options.cpus(&self.cpus);
        }
        options.subbuffer_size(self.subbuffer_size as usize)
    }

    /// The bytes of each CPU's buffer.
    fn size(&self) -> Answer<usize> {
        let geometry = self.options().geometry()?;
        Ok(geometry.subbuffers() * geometry.subbuffer_size())
    }

    /// Whether `cpu` is recorded. Any context may call this.
    pub(crate) fn covers(&self, cpu: u32) -> bool {
        // The library's binary search checks for overflow, and so has a call of a panic.
        let mut cpus = &self.cpus[..];
        while let Some((lower, [middle, higher @ ..])) = cpus.split_at_checked(cpus.len() / 2) {
            if cpu == *middle {
                return true;
            }
            cpus = if cpu < *middle { lower } else { higher };
        }
        self.cpus.is_empty()
    }

    /// Whether events of this type are left out if the creator causes them.
    pub(crate) fn ignores_own(&self, ty: &EventType) -> bool {
        self.ignore_own && ty.is_dormant() && !self.keep_own.iter().any(|glob| glob.selects(ty))
    }
}
