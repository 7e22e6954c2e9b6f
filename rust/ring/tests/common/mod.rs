// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What all tests of the ring share: a [`Rig`] that runs operations and checks every result.

#![allow(dead_code, unused_imports, reason = "each test uses its own part")]

mod consumer;
mod host;
mod ledger;
pub mod random;
pub mod remains;
mod rig;
pub mod steps;
mod stream;

pub use host::Allocate;
pub use ledger::Overlap;
pub use rig::{origin, Op, Rig, Setup};

use evtrace_format::{packet::Header, record::LONG_SIZE};

/// The size of the sub-buffers in exhaustive tests.
pub const SIZE: usize = evtrace_ring::Geometry::MIN_SUBBUFFER;
/// An event of which three fit in a packet, but none beside a [`LARGE`] one.
pub const SMALL: Op = Op::write(5, 1);
/// The largest event.
pub const LARGE: Op = Op::write(MAX_BODY, 1);
pub const MAX_BODY: usize = SIZE - Header::SIZE - LONG_SIZE;
pub const LOSE: Op = Op::Lose(evtrace_format::packet::Cause::Nesting);
