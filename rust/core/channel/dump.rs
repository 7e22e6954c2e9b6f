// SPDX-License-Identifier: GPL-2.0

//! Prints a channel's last events at a crash, for machines whose RAM does not survive a reboot.
//!
//! All memory is allocated beforehand. The channel is frozen, but a last writer on another CPU may
//! still change it, so no record is trusted.

mod line;

use super::{buffer::Buffer, Buffers};
use crate::{
    sys::{clock, crash::CrashLock, word::Word},
    Cpu, EventType,
};
use core::{ops::Range, sync::atomic::Ordering::Relaxed};
use evtrace_format::{
    packet::Header,
    record::{self, Context},
    ByteOrder,
};
use evtrace_ring::Word as _;
use kernel::{
    prelude::*,
    sync::{Arc, SetOnce},
};
use line::Line;

/// The most events that a channel prints.
pub(super) const MAX_EVENTS: u32 = 10_000;

/// How many ids share a page of the table of types.
const PAGE: usize = 256;

type Table<T> = KVVec<SetOnce<T>>;

fn table<T>() -> Result<Table<T>> {
    let mut table = KVVec::with_capacity(PAGE, GFP_KERNEL)?;
    for _ in 0..PAGE {
        table.push(SetOnce::new(), GFP_KERNEL)?;
    }
    Ok(table)
}

/// An event, and where its record's body lies in its CPU's memory. The default comes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    time: u64,
    cpu: u32,
    number: u64,
    id: u16,
    body: (u32, u32),
}

/// The newest events so far, as a heap with the oldest on top.
struct Newest(KVVec<Entry>);

impl Newest {
    /// Replaces the oldest of the first `size` entries, and returns it.
    fn replace(&mut self, size: usize, entry: Entry) -> Entry {
        let heap = &mut self.0[..size];
        let (oldest, mut at) = (core::mem::replace(&mut heap[0], entry), 0);
        loop {
            let children = (2 * at + 1..size).take(2);
            match children.min_by_key(|child| heap[*child]) {
                Some(child) if heap[child] < heap[at] => {
                    heap.swap(at, child);
                    at = child;
                }
                _ => return oldest,
            }
        }
    }

    fn add(&mut self, entry: Entry) {
        if entry > self.0[0] {
            self.replace(self.0.len(), entry);
        }
    }

    /// Takes all entries out, oldest first.
    fn drain(&mut self) -> impl Iterator<Item = Entry> + '_ {
        let all = (0..self.0.len()).rev().map(|last| {
            let entry = core::mem::take(&mut self.0[last]);
            match last {
                0 => entry,
                _ => self.replace(last, entry),
            }
        });
        all.filter(|entry| entry.id != 0)
    }
}

/// The memory for printing.
struct Desk {
    newest: Newest,
    /// Room for a copy of any packet.
    packet: KVVec<u8>,
}

pub(super) struct Dump {
    /// The type of each id that the channel may hold, which stays when its module goes.
    types: Table<Table<Arc<EventType>>>,
    desk: CrashLock<Desk>,
    is_printed: Word,
}

impl Dump {
    /// Prepares to print `count` events, which is not zero.
    pub(super) fn new(count: u32, subbuffer_size: usize) -> Result<Self> {
        let entries = KVVec::from_elem(Entry::default(), count as usize, GFP_KERNEL)?;
        let desk = Desk {
            newest: Newest(entries),
            packet: KVVec::from_elem(0, subbuffer_size, GFP_KERNEL)?,
        };
        Ok(Self {
            types: table()?,
            desk: CrashLock::new(desk),
            is_printed: Word::default(),
        })
    }

    /// Remembers the type of `id`. It may sleep.
    pub(super) fn describe_event(&self, id: u16, ty: &Arc<EventType>) -> Result {
        let page = &self.types[usize::from(id) / PAGE];
        if page.as_ref().is_none() {
            page.populate(table()?);
        }
        page.as_ref().ok_or(EAGAIN)?[usize::from(id) % PAGE].populate(ty.clone());
        Ok(())
    }

    fn ty(&self, id: u16) -> Option<&EventType> {
        let page = self.types.get(usize::from(id) / PAGE)?.as_ref()?;
        page.get(usize::from(id) % PAGE)?.as_ref().map(|ty| &**ty)
    }

    /// Adds the `records` of `buffer`, which follow `first` events, until one makes no sense.
    fn gather(
        &self,
        desk: &mut Desk,
        buffer: &Buffer,
        records: Range<usize>,
        (first, mut time): (u64, u64),
    ) -> Option<()> {
        let context = usize::from(buffer.writer().context) * Context::SIZE;
        let (start, mut at) = (records.start, records.start);
        let records = buffer.memory().peek(records, &mut desk.packet)?;
        for number in first.. {
            let bytes = records.get(at - start..)?;
            let header = record::Header::decode(bytes, time, ByteOrder::NATIVE)?;
            let payload = bytes.get(header.size + context..)?;
            let body = at + header.size;
            (at, time) = (
                body + context + line::size(self.ty(header.id)?, payload)?,
                header.time,
            );
            desk.newest.add(Entry {
                time,
                cpu: buffer.cpu(),
                number,
                id: header.id,
                body: (body as u32, at as u32),
            });
        }
        None
    }

    fn gather_buffer(&self, desk: &mut Desk, buffer: &Buffer) {
        let ring = &buffer.writer().ring;
        ring.remains().pieces(|piece| {
            let start = (piece.first_event, piece.begin.unwrap_or(0));
            self.gather(desk, buffer, piece.records, start);
        });
        for (packet, header) in ring.finished_packets() {
            if header.end < desk.newest.0[0].time {
                break;
            }
            let records = packet.offset + Header::SIZE..packet.offset + packet.size;
            self.gather(desk, buffer, records, (header.first_event, header.begin));
        }
    }

    fn print_entry(
        &self,
        channel: &Buffers,
        entry: Entry,
        time: u64,
        room: &mut [u8],
    ) -> Option<()> {
        let buffer = channel.iter().find(|buffer| buffer.cpu() == entry.cpu)?;
        let body = (buffer.memory()).peek(entry.body.0 as usize..entry.body.1 as usize, room)?;
        let (context, payload) = match buffer.writer().context {
            true => (body.split_first_chunk())
                .map(|(word, rest)| (Some(Context(u32::from_ne_bytes(*word))), rest))?,
            false => (None, body),
        };
        let mut line = Line::new(crate::images::are_unchanged_since(entry.time));
        // An error only says that the line is cut short.
        let _ = line.event(entry.cpu, time, context, self.ty(entry.id)?, payload);
        pr_emerg!("{}\n", line.as_str());
        Some(())
    }

    /// Prints the last events of `channel`, unless that was done since it was last thawed.
    pub(super) fn print(&self, cpu: &Cpu, channel: &Buffers) {
        if !self.is_printed.exchange(0, 1) {
            return;
        }
        self.desk.with(cpu, |desk| {
            (channel.iter()).for_each(|buffer| self.gather_buffer(desk, buffer));
            let (name, now) = (channel.name(), clock::sample().pair);
            pr_emerg!("the last events of {name}:\n");
            for entry in desk.newest.drain() {
                let time = clock::to_monotonic(entry.time, now);
                self.print_entry(channel, entry, time, &mut desk.packet);
            }
            pr_emerg!("the end of {name}\n");
        });
    }

    pub(super) fn rearm(&self) {
        self.is_printed.store(0, Relaxed);
    }
}
