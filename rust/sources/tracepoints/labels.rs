// SPDX-License-Identifier: GPL-2.0

//! The words for a field's values.

use super::{
    constant::{evaluate, Names},
    print::{items, Style},
};
use crate::sys::syscalls;
use evtrace::format::schema::{Kind, Label, Shape, Type, MAX_LABELS, MAX_NAME};
use kernel::prelude::*;

/// Labels that a schema accepts for one field.
pub(super) struct Labels<'a> {
    ty: Type,
    list: KVec<Label<'a>>,
}

impl<'a> Labels<'a> {
    /// Finds the labels of `field`, which is of `ty`, in an event of the subsystem `system`.
    pub(super) fn new(
        (system, field): (&str, &str),
        ty: Type,
        style: Option<Style<'a>>,
        names: Names<'_>,
    ) -> Result<Self> {
        let mut labels = Self {
            ty,
            list: KVec::new(),
        };
        if ty.shape != Shape::Scalar {
            return Ok(labels);
        }
        let as_enum = if ty.kind.is_signed() {
            Kind::SignedEnum
        } else {
            Kind::Enum
        };
        labels.ty.kind = as_enum;
        match (system, field, style) {
            ("raw_syscalls", "id", _) => {
                syscalls::names().try_for_each(|(name, nr)| labels.add(name, nr as u64))?;
            }
            // A task has one state at a time. The print format spells out the two that have no flag.
            ("sched", "prev_state", Some(Style::Flags(list))) => {
                labels.add("R", 0)?;
                labels.add_list(list, names)?;
                let highest = labels.list.iter().map(|label| label.value).max();
                labels.add("R+", highest.unwrap_or(0) << 1)?;
            }
            (_, _, Some(Style::Symbols(list))) => labels.add_list(list, names)?,
            (_, _, Some(Style::Flags(list))) => {
                labels.ty.kind = Kind::Flags;
                labels.add_list(list, names)?;
            }
            _ => {}
        }
        if labels.list.is_empty() {
            labels.ty = ty;
        }
        Ok(labels)
    }

    /// The field's type, now that it has these labels.
    pub(super) fn ty(&self) -> Type {
        self.ty
    }

    pub(super) fn list(&self) -> &[Label<'a>] {
        &self.list
    }

    /// Adds those of a list of `{ value, "name" }` that can be worked out.
    fn add_list(&mut self, list: &'a str, names: Names<'_>) -> Result {
        let entries = items(list).filter_map(|entry| {
            let mut parts = items(entry.strip_prefix('{')?);
            let (value, name) = (parts.next()?, parts.next()?);
            let name = name.strip_prefix('"')?.strip_suffix('"')?;
            Some((name.trim_ascii(), evaluate(value, names)?))
        });
        entries
            .into_iter()
            .try_for_each(|(name, value)| self.add(name, value))
    }

    /// Adds a label, unless a schema cannot have it.
    fn add(&mut self, name: &'a str, value: u64) -> Result {
        let unused = 64 - 8 * u32::from(self.ty.size);
        let signed = ((value << unused) as i64 >> unused) as u64;
        let unsigned = (value << unused) >> unused;
        let fits = value == signed || value == unsigned;
        let value = if self.ty.kind.is_signed() {
            signed
        } else {
            unsigned
        };
        let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte);
        let is_taken = |other: &Label<'_>| other.value == value || other.name == name;
        if fits
            && (value != 0 || self.ty.kind != Kind::Flags)
            && (1..=MAX_NAME).contains(&name.len())
            && name.bytes().all(is_plain)
            && self.list.len() < MAX_LABELS
            && !self.list.iter().any(is_taken)
        {
            self.list.push(Label { name, value }, GFP_KERNEL)?;
        }
        Ok(())
    }
}
