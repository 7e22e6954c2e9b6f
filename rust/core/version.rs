// SPDX-License-Identifier: GPL-2.0

//! Ties a Rust module to the evtrace that it was built for.
//!
//! Such a module has the core's layouts compiled into it. Kbuild mixes the version and a digest of
//! the sources into the names of the core's Rust symbols, so with another core the kernel refuses
//! the module for unknown symbols. One of them is there to say why.

/// The name of the entries that events have in a module's table of parameters.
pub(crate) static BUILT_FOR_ANOTHER_EVTRACE: [u8; 14] = *b"evtrace event\0";

/// Makes the calling module, into which this is inlined, need the symbol.
#[inline(always)]
pub(crate) fn require() {
    core::hint::black_box(&BUILT_FOR_ANOTHER_EVTRACE);
}
