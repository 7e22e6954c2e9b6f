// SPDX-License-Identifier: GPL-2.0

//! Events that are declared in C. `include/linux/evtrace/event.h` has the other side.

use super::{declaration::define_marker, EventType, Site};
use crate::sys::{peek, static_key::StaticKey};
use core::slice;
use evtrace_format::schema::{Field, Kind, Label, Schema, Shape, Type, MAX_STRING};
use kernel::prelude::*;

const _: () = assert!(
    size_of::<Site>() == size_of::<StaticKey>() + size_of::<[u64; 6]>(),
    "struct evtrace_site in include/linux/evtrace/types.h must have the size of a site"
);

define_marker!(
    /// Marks a parameter that points to a [`Declaration`].
    evtrace_event_marker
);

/// `enum evtrace_kind`.
const KINDS: [Kind; 11] = [
    Kind::Unsigned,
    Kind::Signed,
    Kind::Hex,
    Kind::Bool,
    Kind::Pointer,
    Kind::Code,
    Kind::Enum,
    Kind::SignedEnum,
    Kind::Flags,
    Kind::Text,
    Kind::Bytes,
];

/// A `const char *` in a declaration.
///
/// # Invariants
///
/// It is null, or points to a string that lasts as long as it does.
#[repr(transparent)]
pub(super) struct Literal(*const c_char);

impl Literal {
    /// The string. Null is taken for an empty one, which is no valid name.
    pub(super) fn get(&self) -> Result<&str> {
        if self.0.is_null() {
            return Ok("");
        }
        // SAFETY: By the type invariant.
        let text = unsafe { CStr::from_char_ptr(self.0) };
        text.to_str().map_err(|_| {
            pr_err!("{text:?}: names, labels and formats must be UTF-8\n");
            EINVAL
        })
    }
}

/// `struct evtrace_label`.
#[repr(C)]
struct DeclaredLabel {
    name: Literal,
    value: u64,
}

/// `struct evtrace_declared_field`.
///
/// # Invariants
///
/// `labels` is null or points to `nr_labels` labels.
#[repr(C)]
struct DeclaredField {
    name: Literal,
    labels: *const DeclaredLabel,
    nr_labels: u32,
    count: u32,
    kind: u8,
    shape: u8,
    size: u8,
}

impl DeclaredField {
    fn labels(&self) -> Result<KVec<Label<'_>>> {
        let mut labels = KVec::new();
        if !self.labels.is_null() {
            // SAFETY: By the type invariant.
            for label in unsafe { slice::from_raw_parts(self.labels, self.nr_labels as usize) } {
                let (name, value) = (label.name.get()?, label.value);
                labels.push(Label { name, value }, GFP_KERNEL)?;
            }
        }
        Ok(labels)
    }

    fn ty(&self) -> Option<Type> {
        // `enum evtrace_shape`.
        let shapes = [Shape::Scalar, Shape::Array(self.count), Shape::Slice];
        Some(Type {
            kind: *KINDS.get(usize::from(self.kind))?,
            size: self.size,
            shape: *shapes.get(usize::from(self.shape))?,
        })
    }
}

/// `struct evtrace_declaration`.
///
/// # Invariants
///
/// `fields` points to `nr_fields` fields, which are those that are logged at `site`.
#[repr(C)]
pub(super) struct Declaration {
    pub(super) site: &'static Site,
    name: Literal,
    fields: *const DeclaredField,
    nr_fields: usize,
}

impl Declaration {
    pub(super) fn event_type(&self) -> Result<EventType> {
        // SAFETY: By the type invariant.
        let declared = unsafe { slice::from_raw_parts(self.fields, self.nr_fields) };
        let mut labels = KVec::new();
        for field in declared {
            labels.push(field.labels()?, GFP_KERNEL)?;
        }
        let mut fields = KVec::new();
        for (field, labels) in declared.iter().zip(&labels) {
            let (name, ty) = (field.name.get()?, field.ty().ok_or(EINVAL)?);
            fields.push(Field { name, ty, labels }, GFP_KERNEL)?;
        }
        let schema = Schema {
            name: self.name.get()?,
            fields: &fields,
            format: None,
        };
        EventType::new(&schema, false)
    }
}

/// `struct evtrace_text`: bytes that can be read.
#[repr(C)]
pub(super) struct Span {
    pub(super) bytes: *const u8,
    pub(super) len: usize,
}

impl From<&'static [u8]> for Span {
    fn from(bytes: &'static [u8]) -> Self {
        Self {
            bytes: bytes.as_ptr(),
            len: bytes.len(),
        }
    }
}

/// Returns what to log for at most `limit` bytes of `string`, which may be any pointer.
///
/// Any context may call this.
///
/// # Safety
///
/// As for [`peek::string_length`].
#[no_mangle]
pub(super) unsafe extern "C" fn evtrace_measure_string(string: *const u8, limit: usize) -> Span {
    let limit = limit.min(MAX_STRING + 1);
    // SAFETY: The caller vouches for it.
    unsafe {
        match peek::quick_string_length(string, limit) {
            Some(len) => Span { bytes: string, len },
            None => measure_slowly(string, limit),
        }
    }
}

/// # Safety
///
/// As for [`peek::string_length`].
#[cold]
#[inline(never)]
unsafe extern "C" fn measure_slowly(string: *const u8, limit: usize) -> Span {
    // SAFETY: The caller vouches for it.
    match unsafe { peek::string_length(string, limit) } {
        // With a limit of zero the pointer has not been tried.
        Ok(0) => b"".as_slice().into(),
        Ok(len) => Span { bytes: string, len },
        Err(fault) => fault.text().to_bytes().into(),
    }
}
