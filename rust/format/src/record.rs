// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Records: a header, the [`Context`] word if the channel has one, and the payload.
//!
//! A record carries no length. That follows from its event's [schema](crate::schema).

use crate::ByteOrder;

/// The size of the usual header: 10 bits of id and the low 22 bits of the time.
pub const SHORT_SIZE: usize = 4;

/// The size of the header for large ids and long gaps: a marker, 16 bits of id and the time.
pub const LONG_SIZE: usize = 12;

/// The width of the id in a short header.
pub const ID_BITS: u32 = 10;

/// The width of the time in a short header.
pub const TIME_BITS: u32 = 22;

/// The id that marks a long header, and the first that needs one.
pub const LONG_ID: u16 = (1 << ID_BITS) - 1;

/// The gap from the previous record, or from the packet's begin, that needs a long header.
pub const LONG_GAP: u64 = 1 << TIME_BITS;

/// Returns the short header for an `id` below [`LONG_ID`].
#[inline(always)]
pub fn short_header(id: u16, time: u64, order: ByteOrder) -> [u8; SHORT_SIZE] {
    let (id, time) = (u32::from(id), time as u32);
    match order {
        ByteOrder::Little => (id | (time << ID_BITS)).to_le_bytes(),
        ByteOrder::Big => ((id << TIME_BITS) | (time & (LONG_GAP as u32 - 1))).to_be_bytes(),
    }
}

/// Returns the long header.
#[inline(always)]
pub fn long_header(id: u16, time: u64, order: ByteOrder) -> [u8; LONG_SIZE] {
    let mut bytes = [0; LONG_SIZE];
    bytes[..SHORT_SIZE].copy_from_slice(&short_header(LONG_ID, 0, order));
    order.write(id.into(), &mut bytes[2..4]);
    order.write(time, &mut bytes[4..]);
    bytes
}

/// A decoded record header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The event's id. No event has id 0.
    pub id: u16,
    /// The whole time.
    pub time: u64,
    /// How many bytes the header took.
    pub size: usize,
}

impl Header {
    /// Decodes the header at the start of `bytes`, unless it is cut off.
    ///
    /// `previous` is the time of the record before, or the packet's begin.
    #[inline(always)]
    pub fn decode(bytes: &[u8], previous: u64, order: ByteOrder) -> Option<Self> {
        let word = order.read(bytes.get(..SHORT_SIZE)?);
        let (id, low) = match order {
            ByteOrder::Little => (word as u16 & LONG_ID, word >> ID_BITS),
            ByteOrder::Big => ((word >> TIME_BITS) as u16, word),
        };
        Some(if id == LONG_ID {
            Self {
                id: order.read(&bytes[2..4]) as u16,
                time: order.read(bytes.get(4..LONG_SIZE)?),
                size: LONG_SIZE,
            }
        } else {
            Self {
                id,
                time: previous.wrapping_add(low.wrapping_sub(previous) & (LONG_GAP - 1)),
                size: SHORT_SIZE,
            }
        })
    }
}

/// What the CPU was running when it logged an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// A thread.
    Task,
    /// A software interrupt.
    Softirq,
    /// An interrupt handler.
    Hardirq,
    /// A non-maskable interrupt.
    Nmi,
}

impl Level {
    /// Every level, in the order of their values.
    pub const ALL: [Self; 4] = [Self::Task, Self::Softirq, Self::Hardirq, Self::Nmi];

    /// The name that users see.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Task => "task",
            Self::Softirq => "softirq",
            Self::Hardirq => "hardirq",
            Self::Nmi => "nmi",
        }
    }
}

/// The context word: which thread logged an event, and in what state.
///
/// The bits lie where x86 has them in its preemption count and flags, which saves the writer
/// from shifting them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Context(pub u32);

impl Context {
    /// The size of the word in a record.
    pub const SIZE: usize = 4;

    /// The greatest preemption depth that the word can hold. Deeper ones are stored as this.
    pub const MAX_DEPTH: u32 = 63;

    /// The names and widths of the word's parts, from the least significant.
    pub const PARTS: [(&'static str, u32); 5] = [
        ("preempt_depth", 6),
        ("softirqs_off", 1),
        ("level", 2),
        ("irqs_off", 1),
        ("tid", 22),
    ];

    /// Packs a context word.
    #[inline(always)]
    pub fn new(tid: u32, level: Level, irqs_off: bool, softirqs_off: bool, depth: u32) -> Self {
        Self(
            depth.min(Self::MAX_DEPTH)
                | (u32::from(softirqs_off) << 6)
                | ((level as u32) << 7)
                | (u32::from(irqs_off) << 9)
                | (tid << 10),
        )
    }

    /// The id of the running, or interrupted, thread in the initial PID namespace.
    #[inline]
    pub fn tid(self) -> u32 {
        self.0 >> 10
    }

    /// Whether interrupts were off.
    #[inline]
    pub fn irqs_off(self) -> bool {
        self.0 & (1 << 9) != 0
    }

    /// Task, softirq, hardirq or NMI.
    #[inline]
    pub fn level(self) -> Level {
        Level::ALL[(self.0 >> 7) as usize & 3]
    }

    /// Whether software interrupts were disabled.
    #[inline]
    pub fn softirqs_off(self) -> bool {
        self.0 & (1 << 6) != 0
    }

    /// How many times preemption was disabled.
    #[inline]
    pub fn preempt_depth(self) -> u32 {
        self.0 & Self::MAX_DEPTH
    }
}
