// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Finds the records in a packet.

use crate::{Class, Fault, Metadata, Packet, class::Slice};
use evtrace_format::{
    ByteOrder,
    packet::Header,
    record::{self, Context},
};
use std::{borrow::Borrow, ops::Range};

/// A record, and where it lies in the bytes that it was found in.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    /// The event's type.
    pub class: &'a Class,
    /// The time, in the unit of the trace's clock.
    pub ticks: u64,
    /// The payload, which ends the record. The context word, if any, lies just before it.
    pub payload: Range<usize>,
}

/// Why there is no record.
pub(crate) enum Missing {
    /// It needs the bytes up to at least this index.
    Bytes(u64),
    /// It has this id, which is unknown.
    Class(u16),
}

/// What it takes to step over the records of a class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout<'a> {
    class: &'a Class,
    /// The sizes of the context word, if any, and of that with the fixed part.
    context: u16,
    size: u16,
    slices: &'a [Slice],
}

impl<'a> Layout<'a> {
    #[inline]
    pub(crate) fn new(class: &'a Class, metadata: &Metadata) -> Self {
        let context = usize::from(metadata.prelude.context) * Context::SIZE;
        Self {
            class,
            context: context as u16,
            size: (context + class.fixed_size) as u16,
            slices: &class.slices,
        }
    }
}

/// Decodes the record at `bytes[start..]`, given the time of the one before.
///
/// `find` gives the layout for an id, and something to return with the record.
#[inline(always)]
pub(crate) fn decode<'a, L: Borrow<Layout<'a>>, T>(
    find: impl FnOnce(u16) -> Option<(L, T)>,
    order: ByteOrder,
    bytes: &[u8],
    start: usize,
    previous: u64,
) -> Result<(Record<'a>, T), Missing> {
    let too_few = || Missing::Bytes(start.max(bytes.len()) as u64 + 1);
    let rest = bytes.get(start..).ok_or_else(too_few)?;
    let header = record::Header::decode(rest, previous, order).ok_or_else(too_few)?;
    let (layout, found) = find(header.id).ok_or(Missing::Class(header.id))?;
    let layout = layout.borrow();
    let payload = start + header.size + usize::from(layout.context);
    let fixed_end = (start + header.size + usize::from(layout.size)) as u64;
    let mut end = fixed_end;
    for slice in layout.slices {
        end += slice
            .len(bytes, payload, order)
            .ok_or(Missing::Bytes(fixed_end))?;
    }
    if end > bytes.len() as u64 {
        return Err(Missing::Bytes(end));
    }
    let record = Record {
        class: layout.class,
        ticks: header.time,
        payload: payload..end as usize,
    };
    Ok((record, found))
}

/// Does the same, with the classes of `metadata`.
#[inline]
pub(crate) fn decode_with<'a>(
    metadata: &'a Metadata,
    bytes: &[u8],
    start: usize,
    previous: u64,
) -> Result<Record<'a>, Missing> {
    let find = |id| Some((Layout::new(metadata.class(id)?, metadata), ()));
    decode(find, metadata.prelude.order, bytes, start, previous).map(|(record, ())| record)
}

impl Packet {
    /// How many bytes may be read while `left` records remain.
    ///
    /// Every record has a header that is not zero, so only the last can reach into the zeros at
    /// the end of a file.
    pub(crate) fn readable(&self, left: u32) -> usize {
        match left == 1 && self.present == self.header.size as usize {
            true => self.present,
            false => self.certain,
        }
    }

    /// Says why a record that reaches to `end`, beyond what is readable, is damaged.
    pub(crate) fn overrun(&self, end: u64) -> Fault {
        match end > self.header.size.into() {
            true => Fault::Size,
            false => Fault::Cut,
        }
    }

    /// Checks a record that ends at `end`, while `left` records remain, itself included.
    pub(crate) fn check(&self, ticks: Range<u64>, end: usize, left: u32) -> Result<(), Fault> {
        if (left == 1) != (end == self.header.size as usize) {
            Err(self.blame(end, Fault::Size))
        } else if ticks.start > ticks.end || ticks.end > self.header.end {
            Err(self.blame(end, Fault::Time))
        } else {
            Ok(())
        }
    }

    /// Returns `fault`, unless the bytes up to `end` are explained by the file being cut off.
    pub(crate) fn blame(&self, end: usize, fault: Fault) -> Fault {
        match end > self.certain {
            true => Fault::Cut,
            false => fault,
        }
    }

    /// Checks that a packet without records is only a header.
    pub(crate) fn check_empty(&self) -> Result<(), Fault> {
        match self.header.events == 0 && self.header.size as usize != Header::SIZE {
            true => Err(Fault::Size),
            false => Ok(()),
        }
    }
}

/// The records of a packet that is in memory. A fault ends them.
#[derive(Debug)]
pub struct Records<'a> {
    metadata: &'a Metadata,
    packet: &'a Packet,
    bytes: &'a [u8],
    position: usize,
    ticks: u64,
    left: u32,
    fault: Option<Fault>,
}

impl<'a> Records<'a> {
    /// Starts on `bytes`, which [`Packets::load`](crate::Packets::load) gave for `packet`.
    pub fn new(metadata: &'a Metadata, packet: &'a Packet, bytes: &'a [u8]) -> Self {
        Self {
            metadata,
            packet,
            bytes,
            position: Header::SIZE,
            ticks: packet.header.begin,
            left: packet.header.events,
            fault: packet.check_empty().err(),
        }
    }

    /// The packet's header as it would be if the packet ended with the records so far.
    pub fn header(&self) -> Header {
        let whole = self.packet.header;
        Header {
            size: self.position as u32,
            events: whole.events - self.left,
            checksum: self.fault.map_or(whole.checksum, |_| 0),
            ..whole
        }
    }

    /// Why the records ended early, if they did.
    pub fn fault(&self) -> Option<Fault> {
        self.fault
    }

    fn read(&self) -> Result<Record<'a>, Fault> {
        let packet = self.packet;
        let bytes = &self.bytes[..packet.readable(self.left)];
        match decode_with(self.metadata, bytes, self.position, self.ticks) {
            Ok(record) => packet
                .check(self.ticks..record.ticks, record.payload.end, self.left)
                .map(|()| record),
            Err(Missing::Bytes(end)) => Err(packet.overrun(end)),
            Err(Missing::Class(id)) => {
                Err(packet.blame(self.position + record::SHORT_SIZE, Fault::UnknownEvent(id)))
            }
        }
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        if self.left == 0 || self.fault.is_some() {
            return None;
        }
        let result = self.read();
        let record = result.inspect_err(|&fault| self.fault = Some(fault)).ok()?;
        (self.position, self.ticks) = (record.payload.end, record.ticks);
        self.left -= 1;
        Some(record)
    }
}
