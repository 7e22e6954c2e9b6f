// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The protocol between `evtrace record` and `evtrace collect`, and its sending side.
//!
//! A sender writes [`HELLO`] and then [`Frame`]s. On every connection it sends each channel's
//! metadata from the start, and every packet that was not acknowledged. The collector drops what
//! it already has, and works out from packet headers what never came; see
//! [`Splicer`](evtrace_reader::Splicer). `Documentation/network.md` has the details.

#![forbid(unsafe_code)]

mod backlog;
mod connection;
mod sender;

pub use sender::{Outcome, Sender};

use evtrace_format::packet;
use std::{
    io::{self, Read},
    net::TcpStream,
    time::Duration,
};

/// What a sender starts with. The last byte is the version of the protocol.
pub const HELLO: [u8; 8] = *b"evtrace1";

/// Where a collector listens unless it is told otherwise.
pub const DEFAULT_PORT: u16 = 7317;

/// The most channels on one connection.
pub const MAX_CHANNELS: usize = 64;

/// The most bytes in a frame of metadata.
pub const MAX_TEXT: usize = 1 << 20;

/// What a frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The first four fragments of a channel's metadata.
    Prelude = 1,
    /// One more fragment.
    Class,
    /// A packet.
    Packet,
    /// Nothing. The collector has dealt with one more packet, or frame for a side file.
    Acknowledgement,
    /// Text that says why the collector hangs up.
    Refusal,
    /// Lines for the side file of threads.
    Threads,
    /// Lines for the side file of symbols.
    Symbols,
}

/// The kinds of frame that add to a side file, and its name.
pub const SIDE_FILES: [(Kind, &str); 2] = [
    (Kind::Threads, evtrace_reader::ThreadHistory::FILE),
    (Kind::Symbols, evtrace_format::symbols::FILE),
];

/// What precedes a frame's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// What the contents are.
    pub kind: Kind,
    /// The sender's number for the channel, below [`MAX_CHANNELS`].
    pub channel: usize,
    /// How many bytes follow.
    pub size: usize,
}

impl Frame {
    /// The size of an encoded frame header.
    pub const SIZE: usize = 8;

    /// Returns a whole frame whose contents are `parts`.
    pub fn encode(kind: Kind, channel: usize, parts: &[&[u8]]) -> Vec<u8> {
        let size: usize = parts.iter().map(|part| part.len()).sum();
        let mut bytes = Vec::with_capacity(Self::SIZE + size);
        bytes.extend((kind as u16).to_le_bytes());
        bytes.extend((channel as u16).to_le_bytes());
        bytes.extend((size as u32).to_le_bytes());
        parts.iter().for_each(|part| bytes.extend_from_slice(part));
        bytes
    }

    /// Reads and checks a frame's header. Returns `None` if `input` ends before it.
    pub fn read(input: &mut impl Read) -> io::Result<Option<Self>> {
        let mut bytes = [0; Self::SIZE];
        match input.read_exact(&mut bytes[..1]) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            result => result.and_then(|()| input.read_exact(&mut bytes[1..]))?,
        }
        let word = u64::from_le_bytes(bytes);
        let (channel, size) = (usize::from((word >> 16) as u16), (word >> 32) as usize);
        let (kind, sizes) = match word as u16 {
            1 => (Kind::Prelude, 1..=MAX_TEXT),
            2 => (Kind::Class, 1..=MAX_TEXT),
            3 => (Kind::Packet, packet::Header::SIZE..=packet::MAX_SIZE),
            4 => (Kind::Acknowledgement, 0..=0),
            5 => (Kind::Refusal, 0..=MAX_TEXT),
            6 => (Kind::Threads, 1..=packet::MAX_SIZE),
            7 => (Kind::Symbols, 1..=packet::MAX_SIZE),
            _ => return Err(io::Error::other("a frame is of an unknown kind")),
        };
        if channel >= MAX_CHANNELS || !sizes.contains(&size) {
            return Err(io::Error::other(
                "a frame's size or channel is out of range",
            ));
        }
        Ok(Some(Self {
            kind,
            channel,
            size,
        }))
    }

    /// Reads the frame's contents. Memory is taken only as they arrive.
    pub fn read_contents(&self, input: &mut impl Read) -> io::Result<Vec<u8>> {
        let mut contents = Vec::new();
        match input.take(self.size as u64).read_to_end(&mut contents)? == self.size {
            true => Ok(contents),
            false => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}

/// Makes either end of a connection notice, within a minute, that the other has vanished.
pub fn watch_peer(socket: &TcpStream) -> io::Result<()> {
    use rustix::net::sockopt;

    socket.set_nodelay(true)?;
    sockopt::set_socket_keepalive(socket, true)?;
    sockopt::set_tcp_keepidle(socket, Duration::from_secs(10))?;
    sockopt::set_tcp_keepintvl(socket, Duration::from_secs(5))?;
    Ok(sockopt::set_tcp_user_timeout(socket, 45_000)?)
}
