// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Writes traces in the formats of viewers.

pub mod ctf;
pub mod perfetto;
pub mod svg;
