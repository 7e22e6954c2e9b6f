// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Packets: a [`Header`], then whole records, and no padding.

use crate::{ByteOrder, VERSION};

/// The first word of every CTF packet.
pub const MAGIC: u32 = 0xC1FC_1FC1;

/// The `version` of a packet that counts [`Cause::Untracked`] losses.
///
/// That cause has no counter of its own: it is what `events_discarded` has beyond the other
/// counters. In a packet of [`VERSION`], any such difference is damage.
const VERSION_WITH_UNTRACKED: u32 = 2;

/// The size of the largest packet in bytes.
pub const MAX_SIZE: usize = 64 << 20;

/// Why events that were routed to a channel are missing from its trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The buffer had no room.
    Full,
    /// The event was larger than a sub-buffer.
    Oversize,
    /// The event nested too deeply in calls to muxes.
    Nesting,
    /// The channel was stopped.
    Stopped,
    /// The event's source had no free entry in its table of threads.
    Untracked,
    /// Newer events took its place.
    Overwritten,
    /// The buffer was cleared.
    Cleared,
    /// Its packet was dropped after it had left the kernel.
    Transport,
}

impl Cause {
    /// Every cause, in the order of the counters in [`Losses`].
    pub const ALL: [Self; 8] = [
        Self::Full,
        Self::Oversize,
        Self::Nesting,
        Self::Stopped,
        Self::Untracked,
        Self::Overwritten,
        Self::Cleared,
        Self::Transport,
    ];

    /// The name that users see.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Oversize => "oversize",
            Self::Nesting => "nesting",
            Self::Stopped => "stopped",
            Self::Untracked => "untracked",
            Self::Overwritten => "overwritten",
            Self::Cleared => "cleared",
            Self::Transport => "transport",
        }
    }
}

/// Counts of lost events, indexed by [`Cause`]. They wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses(pub [u64; Cause::ALL.len()]);

impl Losses {
    /// The sum over all causes.
    #[inline]
    pub fn total(&self) -> u64 {
        self.0.iter().fold(0, |sum, n| sum.wrapping_add(*n))
    }

    /// The name and count of each cause that has any.
    pub fn causes(&self) -> impl Iterator<Item = (&'static str, u64)> + '_ {
        let causes = Cause::ALL.into_iter().filter(|&cause| self[cause] != 0);
        causes.map(|cause| (cause.name(), self[cause]))
    }

    /// What was lost after `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        Self(core::array::from_fn(|i| {
            self.0[i].wrapping_sub(earlier.0[i])
        }))
    }
}

impl core::ops::AddAssign for Losses {
    fn add_assign(&mut self, more: Self) {
        for (sum, count) in self.0.iter_mut().zip(more.0) {
            *sum = sum.wrapping_add(count);
        }
    }
}

impl core::ops::Index<Cause> for Losses {
    type Output = u64;

    #[inline]
    fn index(&self, cause: Cause) -> &u64 {
        &self.0[cause as usize]
    }
}

impl core::ops::IndexMut<Cause> for Losses {
    #[inline]
    fn index_mut(&mut self, cause: Cause) -> &mut u64 {
        &mut self.0[cause as usize]
    }
}

/// The trace's clock and `CLOCK_MONOTONIC`, read at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClockPair {
    /// The clock that stamps events.
    pub counter: u64,
    /// `CLOCK_MONOTONIC` in nanoseconds.
    pub monotonic: u64,
}

/// Which stream a packet belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stream {
    /// A random number, drawn when the core loads. Event ids hold for one value of it.
    pub boot: u64,
    /// A random number, drawn when the channel is created.
    pub channel: u64,
    /// The CPU that logged the events.
    pub cpu: u32,
}

/// What precedes the records of a packet.
///
/// Times are in the unit of the trace's clock, and keep the order: previous `end`, `begin`, the
/// records' times, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// The stream that the packet belongs to.
    pub stream: Stream,
    /// The packet's place in its stream.
    pub sequence: u64,
    /// The packet's size in bytes, this header included.
    pub size: u32,
    /// The number of records.
    pub events: u32,
    /// How many events the buffer had accepted before this packet.
    pub first_event: u64,
    /// The time against which the first record's is decoded.
    pub begin: u64,
    /// The time at which the packet was finished.
    pub end: u64,
    /// The stream's losses so far. A file's first packet, if it is empty, gives the count that
    /// was reported before the file began.
    pub lost: Losses,
    /// When the first event was lost that this packet counts and the one before it does not.
    /// Up to `begin`, the loss precedes all records; otherwise it follows those of this time.
    pub loss_time: u64,
    /// Nanoseconds from the Unix epoch to the zero of `CLOCK_MONOTONIC`.
    pub wall_offset: i64,
    /// The clocks near `begin`.
    pub opened: ClockPair,
    /// The clocks near `end`.
    pub closed: ClockPair,
    /// Zero, or a checksum that was added after the packet was finished.
    pub checksum: u32,
}

/// Why bytes are not a packet header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The magic number is wrong.
    Magic,
    /// The packet is of this format version, which is not ours.
    Version(u32),
    /// The members contradict each other, or the size is out of range.
    Inconsistent,
}

impl core::fmt::Display for Error {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match self {
            Self::Magic => f.write_str("no packet starts here"),
            Self::Version(version) => write!(f, "the packet has unknown format version {version}"),
            Self::Inconsistent => f.write_str("the packet's header is damaged"),
        }
    }
}

impl core::error::Error for Error {}

/// One integer of the header, as the metadata declares it.
pub struct Member {
    /// The name, which is the one that CTF 1.8 gives meaning to if there is a role.
    pub name: &'static str,
    /// The size in bytes.
    pub size: usize,
    /// Whether it is in two's complement.
    pub signed: bool,
    /// What it means to a reader of CTF 2.
    pub role: Option<&'static str>,
}

/// Gives the wire layout once, and derives the metadata, the encoder and the decoder from it.
///
/// A member is `= place` in [`Header`], or `is value` computed from it.
macro_rules! layout {
    (@role) => { None };
    (@role $role:literal) => { Some($role) };
    ($header:ident; $(
        $name:literal: $ty:ident $(as $role:literal)? $(= $place:expr)? $(=> $value:expr)?,
    )*) => {
        /// The members of an encoded header, in order.
        pub const MEMBERS: &[Member] = &[$(Member {
            name: $name,
            size: size_of::<$ty>(),
            signed: $ty::MIN != 0,
            role: layout!(@role $($role)?),
        }),*];

        impl Header {
            /// The size of an encoded header in bytes.
            pub const SIZE: usize = 0 $(+ size_of::<$ty>())*;

            /// Returns the header as it stands in a trace.
            pub fn encode(&self, order: ByteOrder) -> [u8; Self::SIZE] {
                let $header = self;
                let mut bytes = [0; Self::SIZE];
                let mut rest = &mut bytes[..];
                $(
                    let value: $ty = $($place)? $($value)?;
                    let (member, tail) = rest.split_at_mut(size_of::<$ty>());
                    order.write(i128::from(value) as u64, member);
                    rest = tail;
                )*
                debug_assert!(rest.is_empty());
                bytes
            }

            /// Reads a header that is known to be sound.
            pub fn decode_trusted(bytes: &[u8; Self::SIZE], order: ByteOrder) -> Self {
                let mut $header = Self::default();
                let mut rest = &bytes[..];
                $(
                    let (_member, tail) = rest.split_at(size_of::<$ty>());
                    $($place = order.read(_member) as $ty;)?
                    if $name == "content_size" {
                        $header.size = (order.read(_member) >> 3) as u32;
                    }
                    if $name == "events_discarded" {
                        let remainder = order.read(_member).wrapping_sub($header.lost.total());
                        $header.lost[Cause::Untracked] = remainder;
                    }
                    rest = tail;
                )*
                debug_assert!(rest.is_empty());
                $header
            }
        }
    };
}

/// How many members CTF's packet header has. The others form its packet context, of which
/// readers print those without a role beside every event.
pub const HIDDEN_MEMBERS: usize = MEMBERS.len() - 7;

layout! {
    h;
    "magic": u32 as "packet-magic-number" => MAGIC,
    "version": u32 => h.version(),
    "stream_id": u32 as "data-stream-class-id" => 0,
    "stream_instance_id": u32 as "data-stream-id" => h.stream.cpu,
    "boot": u64 = h.stream.boot,
    "channel": u64 = h.stream.channel,
    "checksum": u32 = h.checksum,
    "events": u32 = h.events,
    "first_event": u64 = h.first_event,
    "lost_full": u64 = h.lost[Cause::Full],
    "lost_oversize": u64 = h.lost[Cause::Oversize],
    "lost_nesting": u64 = h.lost[Cause::Nesting],
    "lost_stopped": u64 = h.lost[Cause::Stopped],
    "lost_overwritten": u64 = h.lost[Cause::Overwritten],
    "lost_cleared": u64 = h.lost[Cause::Cleared],
    "lost_transport": u64 = h.lost[Cause::Transport],
    "loss_time": u64 = h.loss_time,
    "wall_offset": i64 = h.wall_offset,
    "opened_counter": u64 = h.opened.counter,
    "opened_monotonic": u64 = h.opened.monotonic,
    "closed_counter": u64 = h.closed.counter,
    "closed_monotonic": u64 = h.closed.monotonic,
    "timestamp_begin": u64 as "default-clock-timestamp" = h.begin,
    "timestamp_end": u64 as "packet-end-default-clock-timestamp" = h.end,
    "content_size": u64 as "packet-content-length" => u64::from(h.size) << 3,
    "packet_size": u64 as "packet-total-length" => u64::from(h.size) << 3,
    "packet_seq_num": u64 as "packet-sequence-number" = h.sequence,
    "events_discarded": u64 as "discarded-event-record-counter-snapshot" => h.lost.total(),
    "cpu_id": u32 = h.stream.cpu,
}

impl Header {
    /// Reads and checks a header.
    pub fn decode(bytes: &[u8; Self::SIZE], order: ByteOrder) -> Result<Self, Error> {
        if order.read(&bytes[..4]) != u64::from(MAGIC) {
            return Err(Error::Magic);
        }
        match order.read(&bytes[4..8]) as u32 {
            VERSION | VERSION_WITH_UNTRACKED => {}
            other => return Err(Error::Version(other)),
        }
        let header = Self::decode_trusted(bytes, order);
        // Encoding again checks every member that repeats another.
        let sound = (Self::SIZE..=MAX_SIZE).contains(&(header.size as usize))
            && header.begin <= header.end
            && header.encode(order) == *bytes;
        sound.then_some(header).ok_or(Error::Inconsistent)
    }

    /// The lowest packet version that can hold this header.
    fn version(&self) -> u32 {
        match self.lost[Cause::Untracked] {
            0 => VERSION,
            _ => VERSION_WITH_UNTRACKED,
        }
    }

    /// The index of the first event after this packet.
    #[inline]
    pub fn next_event(&self) -> u64 {
        self.first_event.wrapping_add(self.events.into())
    }

    /// The losses that this packet reports, given the one before it in its file.
    pub fn lost_since(&self, previous: Option<&Self>) -> Losses {
        match previous {
            Some(previous) => self.lost.since(&previous.lost),
            None if self.events == 0 => Losses::default(),
            None => self.lost,
        }
    }

    /// Returns an empty packet that stands for this one at the start of a file which continues
    /// the stream. Readers count only the losses that come after it.
    pub fn lead(&self) -> Self {
        Self {
            size: Self::SIZE as u32,
            events: 0,
            first_event: self.next_event(),
            begin: self.end,
            opened: self.closed,
            loss_time: 0,
            checksum: 0,
            ..*self
        }
    }
}
