// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Makes up traces for tests and benchmarks, laid out as the kernel would write them.
//!
//! Mistakes of the caller and failures of the file system panic.

pub mod kernel;
pub mod samples;

use evtrace_format::{
    ByteOrder,
    metadata::{Clock, Kernel, Prelude, event_class},
    packet::{Cause, ClockPair, Header, Stream},
    record::{self, Context},
    schema::{COUNT_SIZE, Field, Kind, Schema, Shape, Type},
};
use evtrace_reader::add_checksum;
use std::{fs, path::Path};

/// The seconds from the Unix epoch to the zero of the clock in [`prelude`].
pub const EPOCH: i64 = 1_800_000_000;

/// A prelude with the default clock and context, for callers to vary.
pub fn prelude(order: ByteOrder) -> Prelude<'static> {
    Prelude {
        name: "synthetic",
        boot: 0xb007,
        channel: 0xc4a2,
        order,
        context: true,
        clock: Clock {
            cycles: false,
            frequency: 1_000_000_000,
            offset_seconds: EPOCH,
            offset_ticks: 0,
        },
        kernel: Kernel {
            hostname: "alpha",
            release: "7.3.0",
            version: "#1 SMP",
            machine: "x86_64",
        },
    }
}

/// A field without labels.
pub const fn field(name: &str, kind: Kind, size: u8, shape: Shape) -> Field<'_> {
    Field {
        name,
        ty: Type { kind, size, shape },
        labels: &[],
    }
}

/// An event that is not a log line.
pub const fn schema<'a>(name: &'a str, fields: &'a [Field<'a>]) -> Schema<'a> {
    Schema {
        name,
        fields,
        format: None,
    }
}

/// The value of a field. An array is filled up with zeros.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// For a scalar.
    Int(u64),
    /// For an array or slice of integers.
    Ints(&'a [u64]),
    /// For text or binary data.
    Bytes(&'a [u8]),
}

/// Returns the payload of an event of `schema`.
pub fn payload(schema: &Schema<'_>, values: &[Value<'_>], order: ByteOrder) -> Vec<u8> {
    assert_eq!(schema.fields.len(), values.len());
    let push = |to: &mut Vec<u8>, value: u64, size: usize| {
        let start = to.len();
        to.resize(start + size, 0);
        order.write(value, &mut to[start..]);
    };
    let (mut fixed, mut slices) = (Vec::with_capacity(128), Vec::new());
    for (field, value) in schema.fields.iter().zip(values) {
        let (size, is_slice) = (usize::from(field.ty.size), field.ty.shape == Shape::Slice);
        let to = if is_slice { &mut slices } else { &mut fixed };
        let start = to.len();
        match *value {
            Value::Int(value) => push(to, value, size),
            Value::Ints(values) => values.iter().for_each(|&value| push(to, value, size)),
            Value::Bytes(bytes) => to.extend_from_slice(bytes),
        }
        if is_slice {
            push(
                &mut fixed,
                ((slices.len() - start) / size) as u64,
                COUNT_SIZE,
            );
        } else {
            fixed.resize(start + field.ty.fixed_size(), 0);
        }
    }
    fixed.append(&mut slices);
    fixed
}

/// One CPU's packets.
#[derive(Debug)]
pub struct Cpu {
    /// The finished packets, from the empty one that leads the stream.
    pub packets: Vec<Vec<u8>>,
    /// The size at which a packet is finished.
    pub packet_size: usize,
    /// Gives `CLOCK_MONOTONIC` for a time of the trace's clock.
    pub monotonic: fn(u64) -> u64,
    order: ByteOrder,
    context: bool,
    /// The open packet, whose `end` is the time of its last record.
    header: Header,
    records: Vec<u8>,
    has_loss: bool,
}

impl Cpu {
    /// Adds a record.
    pub fn record(&mut self, id: u16, time: u64, context: Context, payload: &[u8]) {
        let size = Header::SIZE + self.records.len() + record::LONG_SIZE + Context::SIZE;
        if size + payload.len() > self.packet_size {
            self.flush();
        }
        self.open(time);
        if id >= record::LONG_ID || time - self.header.end >= record::LONG_GAP {
            self.records
                .extend(record::long_header(id, time, self.order));
        } else {
            self.records
                .extend(record::short_header(id, time, self.order));
        }
        if self.context {
            let mut word = [0; Context::SIZE];
            self.order.write(context.0.into(), &mut word);
            self.records.extend(word);
        }
        self.records.extend_from_slice(payload);
        self.header.events += 1;
        self.header.end = time;
    }

    /// Counts `count` events as lost at `time`.
    pub fn lose(&mut self, time: u64, cause: Cause, count: u64) {
        self.open(time);
        if !std::mem::replace(&mut self.has_loss, true) {
            self.header.loss_time = time;
        }
        self.header.lost[cause] += count;
        if self.header.events == 0 {
            self.header.end = time;
        }
    }

    fn is_open(&self) -> bool {
        self.header.events > 0 || self.has_loss
    }

    fn open(&mut self, time: u64) {
        if !self.is_open() {
            (self.header.begin, self.header.end) = (time, time);
            if self.packets.is_empty() && self.header.sequence == 0 {
                self.finish_packet();
            }
        }
    }

    /// Finishes the open packet, if there is one.
    pub fn flush(&mut self) {
        if self.is_open() {
            self.finish_packet();
        }
    }

    fn finish_packet(&mut self) {
        let pair = |counter| ClockPair {
            counter,
            monotonic: (self.monotonic)(counter),
        };
        let header = &mut self.header;
        header.end = header.end.max(header.loss_time);
        (header.opened, header.closed) = (pair(header.begin), pair(header.end));
        header.size = (Header::SIZE + self.records.len()) as u32;
        (self.packets).push([&header.encode(self.order), &self.records[..]].concat());
        *header = header.lead();
        header.sequence += 1;
        self.records.clear();
        self.has_loss = false;
    }
}

/// A trace in the making.
#[derive(Debug)]
pub struct Builder<'a> {
    /// The metadata so far.
    pub metadata: String,
    /// The streams.
    pub cpus: Vec<Cpu>,
    order: ByteOrder,
    schemas: Vec<Option<Schema<'a>>>,
}

impl<'a> Builder<'a> {
    /// Starts a trace of `cpus` CPUs, whose packets are finished at `packet_size` bytes.
    pub fn new(prelude: &Prelude<'_>, cpus: u32, packet_size: usize) -> Self {
        let mut metadata = String::new();
        prelude.write(&mut metadata).expect("strings grow");
        let cpu = |cpu| Cpu {
            packets: Vec::new(),
            packet_size,
            monotonic: |time| time,
            order: prelude.order,
            context: prelude.context,
            header: Header {
                stream: Stream {
                    boot: prelude.boot,
                    channel: prelude.channel,
                    cpu,
                },
                wall_offset: prelude.clock.offset_seconds * 1_000_000_000,
                ..Header::default()
            },
            records: Vec::new(),
            has_loss: false,
        };
        Self {
            metadata,
            cpus: (0..cpus).map(cpu).collect(),
            order: prelude.order,
            schemas: Vec::new(),
        }
    }

    /// Gives `schema` the id `id`.
    pub fn declare(&mut self, id: u16, schema: Schema<'a>) {
        schema.check().expect("the schema is valid");
        event_class(&mut self.metadata, id, &schema, self.order).expect("strings grow");
        let id = usize::from(id);
        self.schemas.resize(self.schemas.len().max(id + 1), None);
        self.schemas[id] = Some(schema);
    }

    /// Adds an event.
    pub fn event(
        &mut self,
        cpu: usize,
        time: u64,
        context: Context,
        id: u16,
        values: &[Value<'_>],
    ) {
        let schema = self.schemas[usize::from(id)].as_ref();
        let payload = payload(schema.expect("the id is declared"), values, self.order);
        self.cpus[cpu].record(id, time, context, &payload);
    }

    /// Finishes every CPU's open packet.
    pub fn flush(&mut self) {
        self.cpus.iter_mut().for_each(Cpu::flush);
    }

    /// Gives the finished packets their checksums, as the command does when it stores them.
    pub fn add_checksums(&mut self) {
        for packet in self.cpus.iter_mut().flat_map(|cpu| &mut cpu.packets) {
            let (encoded, records) = packet.split_first_chunk_mut().expect("it has a header");
            let header = Header::decode_trusted(encoded, self.order);
            *encoded = add_checksum(&header, self.order, records).encode(self.order);
        }
    }

    /// Finishes the open packets and writes the trace to `folder`, which is created.
    pub fn save(&mut self, folder: &Path) {
        self.flush();
        fs::create_dir_all(folder).expect("the folder can be made");
        fs::write(folder.join("metadata"), &self.metadata).expect("the folder is writable");
        for (number, cpu) in self.cpus.iter().enumerate() {
            let path = folder.join(format!("cpu{number}"));
            fs::write(path, cpu.packets.concat()).expect("the folder is writable");
        }
    }
}
