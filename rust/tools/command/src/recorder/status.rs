// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Reads what the kernel says of recordings.

use super::recording::unless_gone;
use crate::{
    kernel::{Device, Request},
    units::{Bytes, count},
};
use anyhow::Result;
use evtrace_control::abi::{File as Kind, Key};
use evtrace_format::packet::Cause;
use evtrace_reader::render::printable;
use serde::Serialize;
use std::{collections::BTreeMap, fmt, io};

/// A line of `key=value` pairs. A `description` comes last, and may have spaces.
#[derive(Clone, Copy)]
struct Line<'a>(&'a str);

impl<'a> Line<'a> {
    fn parts(self) -> (&'a str, &'a str) {
        self.0.split_once(" description=").unwrap_or((self.0, ""))
    }

    fn get(self, wanted: &str) -> Option<&'a str> {
        let mut pairs = self.parts().0.split(' ').filter_map(|w| w.split_once('='));
        pairs.find_map(|(key, value)| (key == wanted).then_some(value))
    }

    fn text(self, key: &str) -> String {
        self.get(key).unwrap_or_default().into()
    }

    fn number(self, key: &str) -> u64 {
        self.get(key).and_then(|n| n.parse().ok()).unwrap_or(0)
    }
}

/// The sum of a channel's `stats`.
#[derive(Debug, Default, Serialize)]
pub struct Buffers {
    mode: String,
    persistent: bool,
    #[serde(skip)]
    crashed: bool,
    /// The bytes of each.
    size: u64,
    pub cpus: Vec<u32>,
    written: u64,
    lost: BTreeMap<&'static str, u64>,
}

impl Buffers {
    pub fn parse(stats: &[u8]) -> Self {
        let mut sum = Self::default();
        for line in String::from_utf8_lossy(stats).lines().map(Line) {
            if line.get("mode").is_some() {
                sum.mode = line.text("mode");
                sum.persistent = line.number("persistent") != 0;
                sum.crashed = line.number("crashed") != 0;
                sum.size = line.number("subbuffers") * line.number("subbuffer_size");
            } else if line.get("cpu").is_some() {
                sum.cpus.push(line.number("cpu") as u32);
                sum.written += line.number("written");
                for cause in Cause::ALL.map(Cause::name) {
                    *sum.lost.entry(cause).or_default() += line.number(cause);
                }
            }
        }
        sum.lost.retain(|_, lost| *lost > 0);
        sum
    }
}

#[derive(Debug, Serialize)]
pub struct Trigger {
    pub action: String,
    description: String,
    state: String,
    hits: u64,
    fired: u64,
    saved: u64,
    missed: u64,
}

/// A comparison that does not apply to an event which was declared after the recording began.
#[derive(Debug, Serialize)]
struct Misfit {
    event: String,
    field: String,
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { event, field } = self;
        write!(
            f,
            "warning: the comparison of `{field}` does not apply to {event}, so it is false"
        )
    }
}

/// A probe that has failed, so that events which the recording selects are missing.
#[derive(Debug, Serialize)]
struct Failure {
    event: String,
    reason: String,
    errno: i32,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (event, reason) = (printable(&self.event), printable(&self.reason));
        let error = io::Error::from_raw_os_error(self.errno);
        write!(
            f,
            "warning: events of {event} are missing: {reason}: {error}"
        )
    }
}

/// The state of a recording.
#[derive(Debug, Serialize)]
pub struct Status {
    pub name: String,
    pub state: String,
    /// The process that it ends with.
    owner: Option<u64>,
    selection: String,
    #[serde(flatten)]
    buffers: Buffers,
    pub triggers: Vec<Trigger>,
    /// Whether a trigger's snapshot waits to be saved.
    snapshot_waiting: bool,
    misfits: Vec<Misfit>,
    failures: Vec<Failure>,
    /// How many more failures there were than the kernel keeps.
    failures_omitted: u64,
}

impl Status {
    /// The status of the recording `name`, if there is one, or else of all.
    pub fn read(device: &Device, name: Option<&str>) -> Result<Vec<Self>> {
        let about = |name: Option<&str>| {
            let mut request = Request::default();
            name.map(|name| request.bytes(Key::Name, name));
            request
        };
        let text = device.read_file(Kind::Status, &mut about(name))?;
        let mut all: Vec<Self> = Vec::new();
        for line in String::from_utf8_lossy(&text).lines().map(Line) {
            match (line.0.split(' ').next(), all.last_mut()) {
                (Some("recording"), _) => {
                    let stats = device.read_file(Kind::Stats, &mut about(line.get("name")));
                    // Under lockdown there are no figures, and the recording can still be ended.
                    let stats = unless_gone(stats).ok().flatten().unwrap_or_default();
                    all.push(Self::new(line, Buffers::parse(&stats)));
                }
                (Some("trigger"), Some(status)) => status.triggers.push(Trigger {
                    action: line.text("action"),
                    description: line.parts().1.into(),
                    state: line.text("state"),
                    hits: line.number("hits"),
                    fired: line.number("fired"),
                    saved: line.number("saved"),
                    missed: line.number("missed"),
                }),
                (Some("misfit"), Some(status)) => status.misfits.push(Misfit {
                    event: line.text("event"),
                    field: line.text("field"),
                }),
                (Some("failure"), Some(status)) => status.failures.push(Failure {
                    event: line.text("event"),
                    reason: line.parts().1.into(),
                    errno: line.number("errno") as i32,
                }),
                (Some("omitted_failures"), Some(status)) => {
                    status.failures_omitted = line.number("count");
                }
                _ => {}
            }
        }
        Ok(all)
    }

    fn new(line: Line<'_>, buffers: Buffers) -> Self {
        Self {
            name: line.text("name"),
            state: line.text("state"),
            owner: Some(line.number("holder")).filter(|pid| *pid != 0),
            selection: line.parts().1.into(),
            buffers,
            triggers: Vec::new(),
            snapshot_waiting: line.number("held") != 0,
            misfits: Vec::new(),
            failures: Vec::new(),
            failures_omitted: 0,
        }
    }

    /// Whether it is persistent, and a crash has frozen it.
    pub fn holds_crash(&self) -> bool {
        self.buffers.crashed
    }

    /// A line for each failed probe, and for each comparison that does not apply.
    pub fn format_warnings(&self) -> impl Iterator<Item = String> + '_ {
        let omitted = (self.failures_omitted > 0)
            .then(|| format!("warning: {} more probes have failed", self.failures_omitted));
        let failures = self.failures.iter().map(Failure::to_string).chain(omitted);
        failures.chain(self.misfits.iter().map(Misfit::to_string))
    }

    /// What to tell the user at the end of a recording in the foreground.
    pub fn notes(&self) -> impl Iterator<Item = String> + '_ {
        let triggers = self.triggers.iter().map(|trigger| match trigger.fired {
            0 => format!("{} did not fire", trigger.description),
            _ => format!("{} fired", trigger.description),
        });
        triggers.chain(self.format_warnings())
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, buffers) = (&self.name, &self.buffers);
        write!(f, "{name}: {}", self.state)?;
        if let Some(pid) = self.owner {
            write!(f, ", until process {pid} ends")?;
        }
        writeln!(f, "\n  selection: {}", self.selection)?;
        let (size, cpus) = (Bytes(buffers.size), count(buffers.cpus.len() as u64, "CPU"));
        write!(f, "  buffers:   {size} on each of {cpus}, {}", buffers.mode)?;
        writeln!(
            f,
            "{}",
            if buffers.persistent {
                ", persistent"
            } else {
                ""
            }
        )?;
        write!(f, "  events:    {} written", buffers.written)?;
        for (cause, lost) in &buffers.lost {
            write!(f, ", {lost} lost ({cause})")?;
        }
        writeln!(f)?;
        for trigger in &self.triggers {
            let Trigger { state, fired, .. } = trigger;
            writeln!(f, "  trigger:   {}", trigger.description)?;
            let hits = count(trigger.hits, "hit");
            write!(f, "             {state}, {hits}, {fired} fired")?;
            if trigger.action == "snapshot" {
                write!(f, ", {} saved, {} missed", trigger.saved, trigger.missed)?;
            }
            writeln!(f)?;
        }
        if self.snapshot_waiting {
            writeln!(
                f,
                "  a snapshot waits; `evtrace watch {name} -o DIR` saves it"
            )?;
        }
        (self.format_warnings()).try_for_each(|warning| writeln!(f, "  {warning}"))
    }
}
