// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The fragments that describe a trace, its clock, its packets and its record headers.

use super::{close_fragment, integer_type, open_bits, open_fragment, open_member, OPEN_STRUCTURE};
use crate::{
    json::{list, Quoted},
    packet::{Member, HIDDEN_MEMBERS, MEMBERS},
    record::{Context, Level, ID_BITS, LONG_ID, TIME_BITS},
    ByteOrder, VERSION,
};
use core::fmt::{self, Write};

/// The clock that stamps events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    /// Whether it is the CPU's counter rather than `CLOCK_MONOTONIC`.
    pub cycles: bool,
    /// Ticks per second. For the CPU's counter this is nominal: packets hold the true relation.
    pub frequency: u64,
    /// Whole seconds from the Unix epoch to the clock's zero.
    pub offset_seconds: i64,
    /// The rest of that offset, in fewer ticks than `frequency`.
    pub offset_ticks: u64,
}

/// The kernel that wrote a trace, in the words of `uname`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kernel<'a> {
    /// `uname -n`
    pub hostname: &'a str,
    /// `uname -r`
    pub release: &'a str,
    /// `uname -v`
    pub version: &'a str,
    /// `uname -m`
    pub machine: &'a str,
}

/// All that the metadata says apart from events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prelude<'a> {
    /// The channel's name.
    pub name: &'a str,
    /// As in each packet's [`Stream`](crate::packet::Stream).
    pub boot: u64,
    /// As in each packet's [`Stream`](crate::packet::Stream).
    pub channel: u64,
    /// The byte order of packets and records.
    pub order: ByteOrder,
    /// Whether records have the context word.
    pub context: bool,
    /// The clock.
    pub clock: Clock,
    /// The kernel.
    pub kernel: Kernel<'a>,
}

impl Prelude<'_> {
    /// Writes the first four fragments of the metadata.
    pub fn write(&self, out: &mut dyn Write) -> fmt::Result {
        open_fragment(out, "preamble")?;
        write!(
            out,
            r#","version":2,"attributes":{{"evtrace":{{"version":{VERSION}}}}}"#
        )?;
        close_fragment(out)?;
        self.trace_class(out)?;
        self.clock_class(out)?;
        self.stream_class(out)
    }

    fn trace_class(&self, out: &mut dyn Write) -> fmt::Result {
        open_fragment(out, "trace-class")?;
        write!(
            out,
            r#","namespace":"evtrace","name":{},"uid":"{:016x}-{:016x}","environment":{{"#,
            Quoted(self.name),
            self.boot,
            self.channel
        )?;
        let environment = [
            ("domain", "kernel"),
            ("tracer_name", "evtrace"),
            ("sysname", "Linux"),
            ("hostname", self.kernel.hostname),
            ("kernel_release", self.kernel.release),
            ("kernel_version", self.kernel.version),
            ("machine", self.kernel.machine),
        ];
        list(out, environment, |out, (key, value)| {
            write!(out, r#""{key}":{}"#, Quoted(value))
        })?;
        out.write_str(r#"},"packet-header-field-class":"#)?;
        self.packet_members(out, &MEMBERS[..HIDDEN_MEMBERS])?;
        close_fragment(out)
    }

    fn clock_name(&self) -> &'static str {
        if self.clock.cycles {
            "cycles"
        } else {
            "monotonic"
        }
    }

    fn clock_class(&self, out: &mut dyn Write) -> fmt::Result {
        open_fragment(out, "clock-class")?;
        write!(
            out,
            r#","id":"{0}","name":"{0}","frequency":{1},"origin":"unix-epoch","#,
            self.clock_name(),
            self.clock.frequency
        )?;
        write!(
            out,
            r#""offset-from-origin":{{"seconds":{},"cycles":{}}}"#,
            self.clock.offset_seconds, self.clock.offset_ticks
        )?;
        close_fragment(out)
    }

    fn stream_class(&self, out: &mut dyn Write) -> fmt::Result {
        open_fragment(out, "data-stream-class")?;
        write!(
            out,
            r#","id":0,"default-clock-class-id":"{}","packet-context-field-class":"#,
            self.clock_name()
        )?;
        self.packet_members(out, &MEMBERS[HIDDEN_MEMBERS..])?;
        out.write_str(r#","event-record-header-field-class":"#)?;
        self.record_header(out)?;
        if self.context {
            out.write_str(r#","event-record-common-context-field-class":"#)?;
            self.context_word(out)?;
        }
        close_fragment(out)
    }

    fn integer(
        &self,
        out: &mut dyn Write,
        name: &str,
        bits: u32,
        signed: bool,
        role: Option<&str>,
    ) -> fmt::Result {
        open_member(out, name)?;
        open_bits(out, integer_type(signed), bits, self.order)?;
        if let Some(role) = role {
            write!(out, r#","roles":["{role}"]"#)?;
        }
        out.write_str("}}")
    }

    fn packet_members(&self, out: &mut dyn Write, members: &[Member]) -> fmt::Result {
        out.write_str(OPEN_STRUCTURE)?;
        list(out, members, |out, m| {
            self.integer(out, m.name, 8 * m.size as u32, m.signed, m.role)
        })?;
        out.write_str("]}")
    }

    fn record_header(&self, out: &mut dyn Write) -> fmt::Result {
        let id = |out: &mut dyn Write, bits| {
            self.integer(out, "id", bits, false, Some("event-record-class-id"))?;
            out.write_char(',')
        };
        let options = [
            ("compact", 0, LONG_ID - 1, TIME_BITS),
            ("extended", LONG_ID, LONG_ID, 64),
        ];
        out.write_str(OPEN_STRUCTURE)?;
        id(out, ID_BITS)?;
        open_member(out, "v")?;
        out.write_str(r#"{"type":"variant","selector-field-location":"#)?;
        out.write_str(r#"{"origin":"event-record-header","path":["id"]},"options":["#)?;
        list(out, options, |out, (name, low, high, time_bits)| {
            write!(
                out,
                r#"{{"name":"{name}","selector-field-ranges":[[{low},{high}]],"field-class":"#
            )?;
            out.write_str(OPEN_STRUCTURE)?;
            if low == LONG_ID {
                id(out, 16)?;
            }
            let role = Some("default-clock-timestamp");
            self.integer(out, "timestamp", time_bits, false, role)?;
            out.write_str("]}}")
        })?;
        out.write_str("]}}]}")
    }

    fn context_word(&self, out: &mut dyn Write) -> fmt::Result {
        // CTF fills a big-endian word from its most significant bit.
        let mut parts = Context::PARTS;
        if self.order == ByteOrder::Big {
            parts.reverse();
        }
        out.write_str(OPEN_STRUCTURE)?;
        list(out, parts, |out, (name, bits)| {
            open_member(out, name)?;
            open_bits(out, integer_type(false), bits, self.order)?;
            if name == "level" {
                out.write_str(r#","mappings":{"#)?;
                list(out, Level::ALL, |out, level| {
                    write!(out, r#""{}":[[{1},{1}]]"#, level.name(), level as u8)
                })?;
                out.write_char('}')?;
            }
            out.write_str("}}")
        })?;
        out.write_str("]}")
    }
}
