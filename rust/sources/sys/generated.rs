// SPDX-License-Identifier: GPL-2.0

//! The probes that `probes.c` generates from the kernel's headers.

use super::{
    call::Call,
    probe::{self, Hook},
};
use core::{ptr::NonNull, slice};
use evtrace::{
    event::Site,
    format::schema::{Field, Kind, Shape},
    source::Source,
};
use kernel::prelude::*;

/// `struct evtrace_probe_field`.
#[repr(C)]
struct Layout {
    size: u16,
    unit: u8,
    text: bool,
}

/// `struct evtrace_probe`.
#[repr(C)]
struct Raw {
    func: Option<NonNull<c_void>>,
    fields: *const Layout,
    count: usize,
}

unsafe extern "C" {
    fn evtrace_sources_find_probe(wanted: *const c_char, out: *mut Raw);
}

impl Layout {
    fn fits(&self, field: &Field<'_>) -> bool {
        let ty = field.ty;
        let unit = if ty.shape == Shape::Slice { ty.size } else { 0 };
        (usize::from(self.size), self.unit, self.text)
            == (ty.fixed_size(), unit, ty.kind == Kind::Text)
    }
}

/// A generated probe.
///
/// # Invariants
///
/// The tracepoint is built in, and the function is the one generated for it.
pub(crate) struct Generated(Hook);

impl Generated {
    /// Returns the probe for a built-in event, if there is one and it logs exactly `fields`.
    pub(crate) fn find(call: &Call, fields: &[Field<'_>]) -> Option<Self> {
        let tracepoint = call.tracepoint()?;
        let mut raw = Raw {
            func: None,
            fields: core::ptr::null(),
            count: 0,
        };
        // SAFETY: The name is a C string.
        unsafe { evtrace_sources_find_probe(call.name().as_char_ptr(), &mut raw) };
        let func = raw.func?;
        // SAFETY: With a function comes a static array.
        let layouts = unsafe { slice::from_raw_parts(raw.fields, raw.count) };
        let fits = |(layout, field): (&Layout, _)| layout.fits(field);
        // INVARIANT: No two built-in tracepoints have the same name.
        (layouts.len() == fields.len() && layouts.iter().zip(fields).all(fits))
            .then(|| Self(Hook::new(tracepoint, func)))
    }
}

impl Source for Generated {
    fn switch(&self, site: &Site, on: bool) -> Result {
        // SAFETY: By the type invariants the function takes a site, which lasts until `quiesce`.
        unsafe { self.0.switch(site, on) }
    }

    fn get_error(&self) -> Option<Error> {
        self.0.get_error()
    }

    fn quiesce() {
        probe::synchronize();
    }
}
