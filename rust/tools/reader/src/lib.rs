// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Reads evtrace traces, whatever machine wrote them.
//!
//! [`TraceSet::open`] finds the traces under a folder, and [`TraceSet::events`] merges all their
//! CPUs in time order. Events borrow from small windows onto the files, so memory does not grow
//! with the trace.
//!
//! ```no_run
//! use evtrace_reader::{Item, TraceSet};
//!
//! # fn main() -> Result<(), evtrace_reader::Error> {
//! # let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/version1");
//! let traces = TraceSet::open(&[folder])?;
//! let mut events = traces.events(..);
//! while let Some(item) = events.read()? {
//!     match item {
//!         Item::Event(event) => {
//!             if let Some(field) = event.class.field("next_pid") {
//!                 println!("{}: CPU {} runs {}", event.time, event.cpu, event.integer(field));
//!             }
//!         }
//!         Item::Loss(loss) => println!("{}: {} events lost", loss.time, loss.lost.total()),
//!     }
//! }
//! for damage in events.damage().first() {
//!     eprintln!("{damage}");
//! }
//! # Ok(())
//! # }
//! ```
//!
//! No input is trusted. What is intact in a damaged trace is read, and the rest is reported as
//! [`Damage`].
//!
//! | To | Use |
//! |---|---|
//! | Print events | [`render`] |
//! | Name addresses of code | [`TraceSet::load_symbols`], [`Event::symbol`] |
//! | Sum up a large trace quickly | [`Events::analyse`] |
//! | Keep state for each type of event | [`PerClass`] |
//! | Decode packets that are in memory | [`Metadata::parse`], [`Trace::from_packets`] |
//! | Work on whole packets | [`Stream::packets`], [`Records`], [`Splicer`] |

#![forbid(unsafe_code)]

mod analysis;
mod batch;
mod checksum;
mod class;
mod clock;
mod cursor;
mod error;
mod event;
mod folder;
mod history;
mod kinds;
pub mod manifest;
mod merge;
mod metadata;
mod packets;
mod records;
pub mod render;
mod splice;
mod stream;
pub mod symbols;
mod threads;
mod tournament;
mod trace;

pub use analysis::{Analysis, Moment, Sieve};
pub use checksum::{Crc, PacketChecksum, add_checksum};
pub use class::{Class, Field, Format, Label, PerClass};
pub use error::{Damage, DamageLog, Error, Fault};
pub use event::{Event, Item, Loss, Text, Value};
pub use evtrace_format as format;
pub use folder::{METADATA, SIDE_FOLDER, stream_cpu, stream_name};
pub use history::ThreadHistory;
pub use merge::Events;
pub use metadata::{Kernel, Metadata, MetadataError, Prelude, fragments};
pub use packets::Packets;
pub use records::{Record, Records};
pub use splice::Splicer;
pub use stream::{Packet, Stream};
pub use threads::ThreadNames;
pub use trace::{Lane, Trace, TraceSet};
