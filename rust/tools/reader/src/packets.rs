// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Iterates over the packets of a stream, verifies them and skips damage.

use crate::{
    Damage, DamageLog, Error, Fault, Packet, PacketChecksum, Prelude, Stream, event::SLACK,
    manifest::Checkpoint, splice::follows,
};
use evtrace_format::{
    ByteOrder,
    packet::{Header, MAGIC},
    record::SHORT_SIZE,
};
use std::{fs::File, io, mem, os::unix::fs::FileExt, path::Path};

/// How much is read at a time in a search for something.
const CHUNK: usize = 4096;

/// The size of each read when a packet is verified without being buffered.
const VERIFY_BLOCK_SIZE: usize = 64 << 10;

/// The minimum number of zeros at the end of a file that are attributed to a power cut when the
/// last packet does not match its checksum. Fewer may be the values of its last record.
const MIN_UNWRITTEN_SIZE: u64 = 4096;

const HEADER_SIZE: u64 = Header::SIZE as u64;

#[derive(Debug)]
pub(crate) enum Source<'a> {
    File(File),
    Memory(&'a [u8]),
}

/// An iterator over a stream's packets. It skips those that do not match their checksums.
#[derive(Debug)]
pub struct Packets<'a> {
    path: &'a Path,
    source: Source<'a>,
    order: ByteOrder,
    boot: u64,
    size: u64,
    /// Where the zeros at the end of the file begin.
    zeros: u64,
    offset: u64,
    previous: Option<Header>,
    /// The offset of a packet that [`Self::skip_while`] has verified.
    verified_offset: Option<u64>,
    /// Whether damage was skipped after `previous`.
    is_after_damage: bool,
    /// The number of events in the packets after `previous` that failed verification, according
    /// to their headers.
    rejected_events: u64,
    /// The manifest's checkpoints, until they are used: the header at offset 0, and the last
    /// offset with its header.
    start: Option<Header>,
    end: Option<(u64, Header)>,
    /// The fault to report if the file ends at a packet boundary before the last checkpoint.
    truncation: Option<Fault>,
}

impl<'a> Packets<'a> {
    pub(crate) fn new(
        stream: &'a Stream,
        source: Source<'a>,
        size: u64,
        prelude: &Prelude,
    ) -> Result<Self, Error> {
        let decode = |checkpoint: Option<Checkpoint>| {
            let Checkpoint { offset, header } = checkpoint?;
            let header = Header::decode(&header, prelude.order).ok()?;
            (header.stream.boot == prelude.boot).then(|| (offset, header.lead()))
        };
        let bounds = stream.bounds.as_deref().copied().unwrap_or_default();
        let end = decode(bounds.end);
        let mut packets = Self {
            path: stream.path(),
            source,
            order: prelude.order,
            boot: prelude.boot,
            size,
            zeros: size,
            offset: 0,
            previous: None,
            verified_offset: None,
            is_after_damage: false,
            rejected_events: 0,
            start: decode(bounds.start).map(|(_, header)| header),
            end,
            truncation: match end {
                _ if stream.is_missing => Some(Fault::Missing),
                Some((offset, _)) if size < offset => Some(Fault::Truncated(offset)),
                _ => None,
            },
        };
        packets.zeros = packets.find_zeros()?;
        Ok(packets)
    }

    /// Returns the next packet, which may be cut off. Damage before it is skipped and logged.
    pub fn read(&mut self, log: &mut DamageLog) -> Result<Option<Packet>, Error> {
        self.read_into(log, &mut Vec::new(), 0)
    }

    /// Like [`Self::read`], but a verified packet of up to `max_buffered_size` bytes leaves its
    /// records at the start of `buffer`, followed by at least [`SLACK`] bytes.
    pub(crate) fn read_into(
        &mut self,
        log: &mut DamageLog,
        buffer: &mut Vec<u8>,
        max_buffered_size: usize,
    ) -> Result<Option<Packet>, Error> {
        while self.offset < self.size {
            let offset = self.offset;
            match self.header_at(offset)? {
                Ok(header) => {
                    self.offset += u64::from(header.size);
                    if let Some(packet) = self.verify(offset, header, buffer, max_buffered_size)? {
                        return Ok(Some(self.accept(packet)));
                    }
                    log.push(self.damage(offset, Fault::Checksum));
                    if header.events <= header.size / SHORT_SIZE as u32 {
                        self.rejected_events += u64::from(header.events);
                    }
                }
                Err(fault) => {
                    if !self.is_after_damage {
                        log.push(self.damage(offset, fault));
                    }
                    self.offset = self.find_magic(offset + 1)?;
                }
            }
            self.is_after_damage = true;
            if let Some(start) = self.start.take() {
                return Ok(Some(self.synthesize(start)));
            }
        }
        Ok(self.finish(log))
    }

    /// Skips packets whose headers satisfy `predicate` without reading their records, except the
    /// last one with events. Call it before the first [`Self::read`].
    ///
    /// Nothing is skipped if that packet fails verification, as its header may be wrong.
    pub fn skip_while(&mut self, predicate: impl Fn(&Header) -> bool) -> Result<(), Error> {
        let mut last = None;
        while self.offset < self.size
            && let Ok(header) = self.header_at(self.offset)?
            && predicate(&header)
        {
            if header.events > 0 && self.offset + u64::from(header.size) <= self.size {
                last = Some((self.offset, header));
            }
            self.offset += u64::from(header.size);
            self.previous = Some(header);
        }
        (self.offset, self.previous) = (0, None);
        if let Some((offset, header)) = last
            && let Some(packet) = self.verify(offset, header, &mut Vec::new(), 0)?
        {
            self.offset = offset;
            self.verified_offset = packet.is_verified.then_some(offset);
        }
        Ok(())
    }

    /// Returns the packet with `header` at `offset`, unless it does not match its checksum.
    fn verify(
        &self,
        offset: u64,
        header: Header,
        buffer: &mut Vec<u8>,
        max_buffered_size: usize,
    ) -> Result<Option<Packet>, Error> {
        let (size, end) = (header.size as usize, offset + u64::from(header.size));
        let get_size_before = |limit: u64| limit.min(end).saturating_sub(offset) as usize;
        let mut packet = Packet {
            offset,
            header,
            present: get_size_before(self.size),
            certain: get_size_before(self.zeros),
            ..Packet::default()
        };
        if header.checksum == 0 || packet.present < size {
            return Ok(Some(packet));
        }
        if self.verified_offset != Some(offset) {
            packet.is_buffered = size <= max_buffered_size;
            let block_size = match packet.is_buffered {
                true => size,
                false => size.min(VERIFY_BLOCK_SIZE),
            };
            if buffer.len() < block_size + SLACK {
                // Packets of one stream differ slightly in size, and new pages are expensive.
                *buffer = vec![0; block_size.next_power_of_two() + SLACK];
            }
            let mut checksum = PacketChecksum::new(&header, self.order);
            for start in (Header::SIZE..size).step_by(block_size) {
                let block = &mut buffer[..block_size.min(size - start)];
                self.read_at(block, offset + start as u64)?;
                checksum.update(block);
            }
            if checksum.finalize() != header.checksum {
                // The records before unwritten blocks are read like those of a cut-off packet.
                let is_unwritten = (Header::SIZE + 1..size).contains(&packet.certain)
                    && (end < self.size || end - self.zeros >= MIN_UNWRITTEN_SIZE);
                (packet.present, packet.is_buffered) = (packet.certain, false);
                return Ok(is_unwritten.then_some(packet));
            }
        }
        (packet.certain, packet.is_verified) = (size, true);
        Ok(Some(packet))
    }

    fn accept(&mut self, mut packet: Packet) -> Packet {
        packet.follows_damage = mem::take(&mut self.is_after_damage);
        (self.previous, self.start, self.rejected_events) = (Some(packet.header), None, 0);
        (self.end).take_if(|(end_offset, _)| self.offset >= *end_offset);
        if packet.present < packet.header.size as usize {
            // The consumer of the packet reports `Fault::Cut`.
            self.truncation = None;
        }
        packet
    }

    fn synthesize(&mut self, header: Header) -> Packet {
        self.previous = Some(header);
        Packet {
            header,
            present: Header::SIZE,
            certain: Header::SIZE,
            is_synthetic: true,
            follows_damage: true,
            ..Packet::default()
        }
    }

    /// Returns the synthetic packets that account for the events missing at the end of the file.
    fn finish(&mut self, log: &mut DamageLog) -> Option<Packet> {
        if let Some(fault) = self.truncation.take().filter(|_| !self.is_after_damage) {
            log.push(self.damage(self.size, fault));
        }
        if let Some(start) = self.start.take() {
            return Some(self.synthesize(start));
        }
        let previous = self.previous?;
        let rejected_events = mem::take(&mut self.rejected_events);
        let end = match self.end.take() {
            Some((1.., end)) => end,
            _ if rejected_events == 0 => return None,
            _ => Header {
                first_event: previous.next_event().wrapping_add(rejected_events),
                ..previous.lead()
            },
        };
        (end.stream == previous.stream && follows(&end, &previous)).then(|| self.synthesize(end))
    }

    /// Replaces the contents of `bytes` with as much of `packet` as the file has.
    pub fn load(&self, packet: &Packet, bytes: &mut Vec<u8>) -> Result<(), Error> {
        bytes.resize(packet.present, 0);
        if packet.is_synthetic {
            bytes.copy_from_slice(&packet.header.encode(self.order));
            return Ok(());
        }
        self.read_at(bytes, packet.offset)
    }

    /// Describes `fault` as lying at `offset` in this stream.
    pub fn damage(&self, offset: u64, fault: Fault) -> Damage {
        Damage::new(self.path, offset, fault)
    }

    pub(crate) fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<(), Error> {
        let result: io::Result<()> = match &self.source {
            Source::File(file) => file.read_exact_at(buffer, offset),
            Source::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[offset as usize..][..buffer.len()]);
                Ok(())
            }
        };
        result.map_err(Error::io(self.path))
    }

    fn header_at(&self, offset: u64) -> Result<Result<Header, Fault>, Error> {
        if offset >= self.zeros {
            return Ok(Err(Fault::Zeros));
        }
        let mut bytes = [0; Header::SIZE];
        let present = (self.size - offset).min(HEADER_SIZE) as usize;
        self.read_at(&mut bytes[..present], offset)?;
        let certain = (self.zeros - offset).min(HEADER_SIZE) as usize;
        let starts_well = self.magic().starts_with(&bytes[..certain.min(4)]);
        let header = match Header::decode(&bytes, self.order) {
            Ok(header) if present == Header::SIZE => header,
            Err(error) if certain == Header::SIZE || !starts_well => {
                return Ok(Err(Fault::Header(error)));
            }
            _ => return Ok(Err(Fault::Cut)),
        };
        Ok(match &self.previous {
            _ if header.stream.boot != self.boot => Err(Fault::Foreign),
            Some(previous) if previous.stream != header.stream => Err(Fault::Foreign),
            Some(previous) if !follows(&header, previous) => Err(Fault::Order),
            _ => Ok(header),
        })
    }

    fn magic(&self) -> [u8; 4] {
        let mut magic = [0; 4];
        self.order.write(MAGIC.into(), &mut magic);
        magic
    }

    /// Returns where the first magic number from `offset` is, or the size of the file.
    fn find_magic(&self, mut offset: u64) -> Result<u64, Error> {
        let magic = self.magic();
        let mut buffer = [0; CHUNK];
        while offset + magic.len() as u64 <= self.zeros {
            let chunk = &mut buffer[..(self.zeros - offset).min(CHUNK as u64) as usize];
            self.read_at(chunk, offset)?;
            if let Some(place) = memchr::memmem::find(chunk, &magic) {
                return Ok(offset + place as u64);
            }
            offset += (chunk.len() - (magic.len() - 1)) as u64;
        }
        Ok(self.size)
    }

    fn find_zeros(&self) -> Result<u64, Error> {
        let mut buffer = [0; CHUNK];
        let mut end = self.size;
        while end > 0 {
            let start = end.saturating_sub(CHUNK as u64);
            let chunk = &mut buffer[..(end - start) as usize];
            self.read_at(chunk, start)?;
            if let Some(last) = chunk.iter().rposition(|&byte| byte != 0) {
                return Ok(start + last as u64 + 1);
            }
            end = start;
        }
        Ok(0)
    }
}
