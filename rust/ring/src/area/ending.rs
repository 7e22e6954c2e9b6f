// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Why a channel was frozen: as an event, and as an entry of [a note](super::Note::Endings).
//!
//! The entry is there for when the event could not be written, or not be committed.

use super::{words, WORD};
use crate::Clocks;
use evtrace_format::{
    packet::ClockPair,
    record::Context,
    schema::{Field, Kind, Label, Schema, Shape, Type, COUNT_SIZE},
    ByteOrder,
};

/// What has happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The kernel warned, and was asked to freeze at that.
    Warning = 1,
    /// The kernel met an error that it may survive.
    Oops = 2,
    /// The kernel gave up.
    Panic = 3,
}

impl Reason {
    const ALL: [Self; 3] = [Self::Warning, Self::Oops, Self::Panic];

    /// The reason with this number.
    pub fn new(number: u64) -> Option<Self> {
        Self::ALL.into_iter().find(|r| *r as u64 == number)
    }

    /// The name that users see.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Oops => "oops",
            Self::Panic => "panic",
        }
    }

    const fn label(self) -> Label<'static> {
        Label {
            name: self.name(),
            value: self as u64,
        }
    }
}

/// One crash.
#[derive(Clone, Copy, Debug)]
pub struct Ending<'a> {
    /// What happened.
    pub reason: Reason,
    /// The id of [`Self::SCHEMA`] in the metadata.
    pub id: u16,
    /// On which CPU it happened.
    pub cpu: u32,
    /// In which thread, and in what state of the CPU.
    pub context: Context,
    /// When.
    pub clocks: Clocks,
    /// At which instruction, or zero if the kernel does not say.
    pub address: u64,
    /// The kernel's own words.
    pub message: &'a [u8],
}

/// The words of an entry, which its message follows.
const WORDS: usize = 9;

/// The size of the event's fixed part.
const FIXED: usize = 1 + WORD + COUNT_SIZE;

const fn field(name: &'static str, kind: Kind, size: u8, shape: Shape) -> Field<'static> {
    Field {
        name,
        ty: Type { kind, size, shape },
        labels: &[],
    }
}

impl<'a> Ending<'a> {
    /// The most bytes of a message that the kernel keeps.
    pub const MAX_MESSAGE: usize = 200;

    /// The event.
    pub const SCHEMA: Schema<'static> = Schema {
        name: "evtrace:crash",
        fields: &[
            Field {
                labels: &[
                    Reason::Warning.label(),
                    Reason::Oops.label(),
                    Reason::Panic.label(),
                ],
                ..field("reason", Kind::Enum, 1, Shape::Scalar)
            },
            field("address", Kind::Code, 8, Shape::Scalar),
            field("message", Kind::Text, 1, Shape::Slice),
        ],
        format: None,
    };

    /// The fixed part of the event's payload, which the message follows.
    pub fn fixed(&self, order: ByteOrder) -> [u8; FIXED] {
        let mut bytes = [self.reason as u8; FIXED];
        order.write(self.address, &mut bytes[1..][..WORD]);
        order.write(self.message.len() as u64, &mut bytes[1 + WORD..]);
        bytes
    }

    /// The start of the entry, which the message follows.
    pub fn encode(&self, order: ByteOrder) -> [u8; WORDS * WORD] {
        let values: [u64; WORDS] = [
            self.reason as u64,
            self.id.into(),
            self.cpu.into(),
            self.context.0.into(),
            self.clocks.pair.counter,
            self.clocks.pair.monotonic,
            self.clocks.wall_offset as u64,
            self.address,
            self.message.len() as u64,
        ];
        let mut bytes = [0; WORDS * WORD];
        for (value, word) in values.into_iter().zip(bytes.chunks_exact_mut(WORD)) {
            order.write(value, word);
        }
        bytes
    }

    /// The room that a note needs for this entry, and for one of each graver reason after it.
    pub fn room(&self) -> usize {
        let graver = Reason::Panic as usize - self.reason as usize;
        WORDS * WORD + self.message.len() + graver * (WORDS * WORD + Self::MAX_MESSAGE)
    }

    /// Yields the entries of a note. Those with a reason that is unknown are left out.
    pub fn all(mut note: &'a [u8], order: ByteOrder) -> impl Iterator<Item = Self> {
        let entries = core::iter::from_fn(move || {
            let (head, rest) = note.split_at_checked(WORDS * WORD)?;
            let mut word = words(head, order);
            let [reason, id, cpu, context, counter, monotonic, wall, address, size] =
                core::array::from_fn(|_| word());
            let message;
            (message, note) = rest.split_at_checked(size.try_into().ok()?)?;
            Some(Reason::new(reason).map(|reason| Self {
                reason,
                id: id as u16,
                cpu: cpu as u32,
                context: Context(context as u32),
                clocks: Clocks {
                    pair: ClockPair { counter, monotonic },
                    wall_offset: wall as i64,
                },
                address,
                message,
            }))
        });
        entries.flatten()
    }
}
