// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Parses the four fragments with which the metadata begins.

use super::{Attributes, MetadataError, fragments, malformed, parse_fragment};
use evtrace_format::{
    ByteOrder, VERSION,
    metadata::{self as wire, Clock, SEPARATOR},
    schema::is_event_name,
};
use serde::{Deserialize, de::IgnoredAny};

/// The kernel that wrote a trace, in the words of `uname`. These are untrusted strings.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Kernel {
    /// `uname -n`
    pub hostname: String,
    /// `uname -r`
    #[serde(rename = "kernel_release")]
    pub release: String,
    /// `uname -v`
    #[serde(rename = "kernel_version")]
    pub version: String,
    /// `uname -m`
    pub machine: String,
}

/// All that the metadata says apart from events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prelude {
    /// The channel's name, from ASCII letters, digits and `_:.-`.
    pub name: String,
    /// Tells one load of the core from all others.
    pub boot: u64,
    /// With `boot`, tells this trace from all others. Pieces of one trace share it.
    pub channel: u64,
    /// The byte order of packets and records.
    pub order: ByteOrder,
    /// Whether records have the context word.
    pub context: bool,
    /// The clock.
    pub clock: Clock,
    /// The kernel.
    pub kernel: Kernel,
}

#[derive(Deserialize)]
struct Preamble {
    attributes: Option<Attributes<Version>>,
}

#[derive(Deserialize)]
struct Version {
    version: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct TraceClass {
    name: String,
    uid: String,
    environment: Kernel,
    packet_header_field_class: Structure,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Structure {
    member_classes: Vec<Member>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Member {
    field_class: Integer,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Integer {
    byte_order: Order,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Order {
    LittleEndian,
    BigEndian,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ClockClass {
    name: String,
    frequency: std::num::NonZeroU64,
    offset_from_origin: Offset,
}

#[derive(Deserialize)]
struct Offset {
    seconds: i64,
    cycles: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StreamClass {
    event_record_common_context_field_class: Option<IgnoredAny>,
}

fn check_version(bytes: &[u8]) -> Result<(), MetadataError> {
    if !matches!(bytes, [] | [SEPARATOR | 0, ..]) {
        return Err(MetadataError::Foreign);
    }
    let first = fragments(bytes).next().ok_or(MetadataError::Incomplete)?;
    // Other writers spread a fragment over several lines, so the first may not parse.
    let preamble = parse_fragment::<Preamble>(first).ok();
    match preamble.and_then(|preamble| preamble.attributes?.evtrace) {
        None => Err(MetadataError::Foreign),
        Some(Version { version }) if version == u64::from(VERSION) => Ok(()),
        Some(Version { version }) => Err(MetadataError::Version(version)),
    }
}

fn parse_uid(uid: &str) -> Option<(u64, u64)> {
    let (boot, channel) = uid.split_once('-')?;
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    hex(boot).zip(hex(channel))
}

impl Prelude {
    /// Parses the start of the metadata, and returns how many bytes that took.
    pub fn parse(bytes: &[u8]) -> Result<(Self, usize), MetadataError> {
        check_version(bytes)?;
        let parts: Vec<_> = fragments(bytes).take(4).collect();
        let [_, trace, clock, stream] = parts[..] else {
            return Err(MetadataError::Incomplete);
        };
        let trace: TraceClass = parse_fragment(trace)?;
        let clock: ClockClass = parse_fragment(clock)?;
        let stream: StreamClass = parse_fragment(stream)?;

        if !is_event_name(&trace.name) {
            return Err(malformed("the channel's name has forbidden characters"));
        }
        let (boot, channel) = parse_uid(&trace.uid).ok_or_else(|| malformed("bad trace uid"))?;
        let magic = trace.packet_header_field_class.member_classes.first();
        let prelude = Self {
            name: trace.name,
            boot,
            channel,
            order: match magic.map(|member| member.field_class.byte_order) {
                Some(Order::LittleEndian) => ByteOrder::Little,
                Some(Order::BigEndian) => ByteOrder::Big,
                None => return Err(malformed("packets have no header")),
            },
            context: stream.event_record_common_context_field_class.is_some(),
            clock: Clock {
                cycles: clock.name == "cycles",
                frequency: clock.frequency.get(),
                offset_seconds: clock.offset_from_origin.seconds,
                offset_ticks: clock.offset_from_origin.cycles,
            },
            kernel: trace.environment,
        };
        Ok((prelude, parts.iter().map(|part| part.len()).sum()))
    }

    /// The prelude in the form that can be written again.
    pub fn to_wire(&self) -> wire::Prelude<'_> {
        wire::Prelude {
            name: &self.name,
            boot: self.boot,
            channel: self.channel,
            order: self.order,
            context: self.context,
            clock: self.clock,
            kernel: wire::Kernel {
                hostname: &self.kernel.hostname,
                release: &self.kernel.release,
                version: &self.kernel.version,
                machine: &self.kernel.machine,
            },
        }
    }
}
