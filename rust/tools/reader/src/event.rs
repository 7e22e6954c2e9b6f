// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What a trace holds: events and their values, and losses.

use crate::{Class, Field, Trace, symbols::Symbol};
use evtrace_format::{
    ByteOrder,
    packet::Losses,
    record::Context,
    schema::{Kind, MAX_STRING, Shape},
};
use std::ops::Range;

/// How far beyond a payload may be read, so that an integer of any size is one load.
pub(crate) const SLACK: usize = 8;

/// One thing that happened.
#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    /// An event was recorded.
    Event(Event<'a>),
    /// Events are missing here.
    Loss(Loss<'a>),
}

impl Item<'_> {
    /// When it happened; see [`Event::time`].
    #[inline]
    pub fn time(&self) -> u64 {
        match self {
            Self::Event(event) => event.time,
            Self::Loss(loss) => loss.time,
        }
    }
}

/// Events that were routed to a channel and are not in its trace.
#[derive(Clone, Copy, Debug)]
pub struct Loss<'a> {
    /// When the first of them was lost; see [`Event::time`].
    pub time: u64,
    /// When the CPU's trace goes on: the time of its next event, or of its packet's end.
    pub until: u64,
    /// The CPU that logged them.
    pub cpu: u32,
    /// That CPU's place in [`TraceSet::lanes`](crate::TraceSet::lanes).
    pub lane: usize,
    /// How many there were, by cause.
    pub lost: &'a Losses,
    /// The trace that lacks them.
    pub trace: &'a Trace,
}

/// A recorded event.
///
/// The methods that take a [`Field`] expect one of [`Event::class`], and may panic on another.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    /// `CLOCK_MONOTONIC` in nanoseconds. In a set that [spans boots](crate::TraceSet::spans_boots)
    /// it is nanoseconds since the Unix epoch.
    pub time: u64,
    /// The CPU that logged the event.
    pub cpu: u32,
    /// That CPU's place in [`TraceSet::lanes`](crate::TraceSet::lanes).
    pub lane: usize,
    /// The event's type.
    pub class: &'a Class,
    /// A small number for the class, which holds among the events of one [`Events`](crate::Events).
    pub kind: usize,
    /// The trace that holds it.
    pub trace: &'a Trace,
    /// That of the trace.
    pub(crate) order: ByteOrder,
    /// Holds the record, and then at least [`SLACK`] other bytes.
    pub(crate) window: &'a [u8],
    /// Where the payload lies in that. It is exactly what `class` and the counts in it call for.
    pub(crate) start: u32,
    pub(crate) end: u32,
}

/// A string from an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Text<'a> {
    /// The bytes before the first NUL. They need not be UTF-8.
    pub bytes: &'a [u8],
    /// Whether the writer cut the string because it was too long.
    pub cut: bool,
}

/// The value of a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// An integer of any kind, a bool or an address.
    Integer(i128),
    /// An array or slice of those.
    Integers(Vec<i128>),
    /// A string.
    Text(Text<'a>),
    /// Binary data.
    Bytes(&'a [u8]),
}

impl<'a> Event<'a> {
    /// The thread and its state, if the channel records them.
    #[inline(always)]
    pub fn context(&self) -> Option<Context> {
        let word = || &self.window[self.start as usize - Context::SIZE..self.start as usize];
        (self.trace.metadata.prelude.context).then(|| Context(self.order.read(word()) as u32))
    }

    /// The payload as it was recorded, in the byte order of the trace.
    #[inline(always)]
    pub fn payload(&self) -> &'a [u8] {
        &self.window[self.start as usize..self.end as usize]
    }

    /// The value of a field that [is an integer](Field::is_integer), sign-extended if signed.
    #[inline(always)]
    pub fn integer(&self, field: &Field) -> u64 {
        self.element(field, &self.window[self.at(field)..self.at(field) + SLACK])
    }

    /// Where `field` starts in the window. A sum of narrow numbers needs no check for overflow.
    #[inline(always)]
    fn at(&self, field: &Field) -> usize {
        self.start as usize + field.offset as u32 as usize
    }

    /// Reads the element of `field` with which `bytes` start.
    #[inline(always)]
    fn element(&self, field: &Field, bytes: &[u8]) -> u64 {
        let word = bytes.first_chunk().copied().unwrap_or_default();
        let unused = field.unused_bits;
        let high = match self.order {
            ByteOrder::Little => u64::from_le_bytes(word) << unused,
            ByteOrder::Big => u64::from_be_bytes(word),
        };
        ((high as i64) >> unused) as u64 & field.value_mask
    }

    /// Where the elements of `field` lie in the window.
    #[inline(always)]
    fn place(&self, field: &Field) -> Range<usize> {
        match field.ty.shape {
            // With a copy, a caller that has no slices need not keep the event in memory.
            Shape::Slice => Self::place_of_slice(*self, field),
            _ => self.at(field)..self.at(field) + field.ty.fixed_size(),
        }
    }

    #[inline]
    fn place_of_slice(self, field: &Field) -> Range<usize> {
        let mut start = self.start as usize + self.class.fixed_size;
        for slice in &self.class.slices {
            let len = slice.len(self.window, self.start as usize, self.order);
            let end = start + len.unwrap_or(0) as usize;
            if slice.offset == field.offset {
                return start..end;
            }
            start = end;
        }
        0..0
    }

    /// The elements of any field, sign-extended if signed.
    #[inline]
    pub fn integers<'b>(&'b self, field: &'b Field) -> impl ExactSizeIterator<Item = u64> + 'b {
        let starts = self.place(field).step_by(field.ty.size.into());
        starts.map(|start| self.element(field, &self.window[start..]))
    }

    /// The bytes of any field's elements.
    #[inline(always)]
    pub fn bytes(&self, field: &Field) -> &'a [u8] {
        &self.window[self.place(field)]
    }

    /// The first `N` of those, and zeros if there are fewer. It is quick for an array of just `N`.
    #[inline(always)]
    pub fn padded<const N: usize>(&self, field: &Field) -> [u8; N] {
        #[cold]
        fn pad<const N: usize>(bytes: &[u8]) -> [u8; N] {
            std::array::from_fn(|i| bytes.get(i).copied().unwrap_or(0))
        }

        let start = self.at(field);
        match self
            .window
            .get(start..start + N)
            .and_then(<[u8]>::first_chunk)
        {
            Some(whole) if field.ty.shape == Shape::Array(N as u32) => *whole,
            _ => pad({ *self }.bytes(field)),
        }
    }

    /// The value of a field that [is a string](Field::is_text).
    #[inline]
    pub fn text(&self, field: &Field) -> Text<'a> {
        let bytes = self.bytes(field);
        let end = memchr::memchr(0, bytes).unwrap_or(bytes.len());
        Text {
            bytes: &bytes[..end.min(MAX_STRING)],
            cut: end > MAX_STRING,
        }
    }

    /// The function in which `address` lay at the time of the event, if that is known for certain.
    #[inline]
    pub fn symbol(&self, address: u64) -> Option<Symbol<'a>> {
        (self.trace.symbols).find(address, self.trace.monotonic(self.time))
    }

    /// The value of any field. This is slower than the methods for one type.
    pub fn value(&self, field: &Field) -> Value<'a> {
        let widen = |value: u64| match field.ty.kind.is_signed() {
            true => i128::from(value as i64),
            false => i128::from(value),
        };
        match field.ty.kind {
            Kind::Text => Value::Text(self.text(field)),
            Kind::Bytes => Value::Bytes(self.bytes(field)),
            _ if field.is_integer() => Value::Integer(widen(self.integer(field))),
            _ => Value::Integers(self.integers(field).map(widen).collect()),
        }
    }
}
