// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The recordings behind `/dev/evtrace`.

mod crashes;
mod events;
mod functions;
mod names;
mod options;
mod recording;
mod status;
mod triggers;

pub use names::Names;
pub use options::{Mode, Options, Purpose};
pub use recording::Recording;
pub use status::Status;
