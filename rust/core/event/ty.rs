// SPDX-License-Identifier: GPL-2.0

//! The core's own copy of a schema.

use crate::{metadata::Class, probe::Audience, text::Text};
use evtrace_format::{
    metadata::event_class_body,
    schema::{Kind, Schema, Shape, Syntax, Type},
    ByteOrder,
};
use kernel::{prelude::*, sync::Arc};

/// Where to find a field in the events of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    ty: Type,
    offset: u16,
    slice_index: u8,
}

impl Field {
    /// The layout and meaning of the field's value.
    #[inline]
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Where the value, or a slice's count, lies in [the fixed part](super::Event::fixed).
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset.into()
    }

    #[inline]
    pub(super) fn slice_index(&self) -> usize {
        self.slice_index.into()
    }
}

pub(super) struct SliceLayout {
    pub(super) count_offset: usize,
    pub(super) element_size: usize,
}

/// A name and a NUL after it, so that C can read it too.
struct Name(Text);

impl Name {
    fn new(name: &str) -> Result<Self> {
        Text::from_fn(|out| write!(out, "{name}\0")).map(Self)
    }

    #[inline]
    fn as_str(&self) -> &str {
        self.0.as_str().strip_suffix('\0').unwrap_or_default()
    }

    fn as_char_ptr(&self) -> *const c_char {
        self.0.as_str().as_ptr()
    }
}

/// A type of event.
///
/// # Invariants
///
/// Each slice's count lies within `fixed_size`.
pub struct EventType {
    fixed_size: usize,
    slices: KVec<SliceLayout>,
    name: Name,
    fields: KVec<(Name, Field)>,
    class: Class,
    format: Option<(Syntax, Text)>,
    /// A line `FIELD VALUE LABEL` for each label of an enumeration.
    labels: Text,
    dormant: bool,
    /// The probe that the event is made for, if it is not for all muxes.
    pub(crate) audience: Option<Audience>,
}

impl EventType {
    /// Checks and copies `schema`. If it is refused, the kernel log says why.
    pub(crate) fn new(schema: &Schema<'_>, dormant: bool) -> Result<Self> {
        if let Err(error) = schema.check() {
            let (name, reason) = (schema.name, error.reason);
            match error.field.map(|index| schema.fields[index].name) {
                Some(field) => pr_err!("event {name:?}, field {field:?}: {reason}\n"),
                None => pr_err!("event {name:?}: {reason}\n"),
            }
            return Err(EINVAL);
        }
        let class = Text::from_fn(|out| event_class_body(out, schema, ByteOrder::NATIVE))?;
        let format = (schema.format).map(|f| Text::copy(f.text).map(|text| (f.syntax, text)));
        let labels = Text::from_fn(|out| {
            for field in schema.fields.iter().filter(|f| f.ty.kind != Kind::Flags) {
                for label in field.labels {
                    writeln!(out, "{} {} {}", field.name, label.value, label.name)?;
                }
            }
            Ok(())
        });
        let mut ty = Self {
            format: format.transpose()?,
            labels: labels?,
            fixed_size: 0,
            slices: KVec::new(),
            name: Name::new(schema.name)?,
            fields: KVec::with_capacity(schema.fields.len(), GFP_KERNEL)?,
            class: Class(Arc::new(class, GFP_KERNEL)?),
            dormant,
            audience: None,
        };
        for field in schema.fields {
            // The check has bounded the size of the fixed part and the number of fields.
            let place = Field {
                ty: field.ty,
                offset: ty.fixed_size as u16,
                slice_index: ty.slices.len() as u8,
            };
            if field.ty.shape == Shape::Slice {
                // INVARIANT: `fixed_size` grows by the count's size below.
                let layout = SliceLayout {
                    count_offset: ty.fixed_size,
                    element_size: field.ty.size.into(),
                };
                ty.slices.push(layout, GFP_KERNEL)?;
            }
            ty.fields
                .push((Name::new(field.name)?, place), GFP_KERNEL)?;
            ty.fixed_size += field.ty.fixed_size();
        }
        Ok(ty)
    }

    /// The name, such as `sched:sched_switch`. Several types may share one.
    #[inline]
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// The fields and their names, in order.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = (&str, Field)> {
        self.fields
            .iter()
            .map(|(name, field)| (name.as_str(), *field))
    }

    /// Looks a field up. Any context may call this, but it is quicker to do it once, in
    /// [`subscribe`](crate::Mux::subscribe).
    pub fn field(&self, name: &str) -> Option<Field> {
        self.fields()
            .find_map(|(other, field)| (other == name).then_some(field))
    }

    /// Whether only muxes that [ask for such events](crate::Mux::WANTS_DORMANT) are offered it.
    pub fn is_dormant(&self) -> bool {
        self.dormant
    }

    /// The size of the fixed part in bytes.
    #[inline(always)]
    pub fn fixed_size(&self) -> usize {
        self.fixed_size
    }

    #[inline(always)]
    pub(super) fn slices(&self) -> &[SliceLayout] {
        &self.slices
    }

    /// The name as a C string.
    pub(crate) fn c_name(&self) -> *const c_char {
        self.name.as_char_ptr()
    }

    /// A field by its position, with its name as a C string.
    pub(crate) fn c_field(&self, index: usize) -> Option<(*const c_char, &Field)> {
        let (name, field) = self.fields.get(index)?;
        Some((name.as_char_ptr(), field))
    }

    /// The format string, if the event is a log line.
    pub(crate) fn format(&self) -> Option<(Syntax, &str)> {
        (self.format.as_ref()).map(|(syntax, text)| (*syntax, text.as_str()))
    }

    /// The name of the value in `bytes`, if the field `name` of type `ty` is an enumeration with one.
    pub(crate) fn label(&self, name: &str, ty: Type, bytes: &[u8]) -> Option<&str> {
        let value = match (ty.kind, ty.shape) {
            (Kind::Enum, Shape::Scalar) => ByteOrder::NATIVE.read(bytes),
            (Kind::SignedEnum, Shape::Scalar) => ByteOrder::NATIVE.read_signed(bytes) as u64,
            _ => return None,
        };
        self.labels.as_str().lines().find_map(|line| {
            let (number, label) = line
                .strip_prefix(name)?
                .strip_prefix(' ')?
                .split_once(' ')?;
            (number.parse() == Ok(value)).then_some(label)
        })
    }

    pub(crate) fn has_slices(&self) -> bool {
        !self.slices.is_empty()
    }

    pub(crate) fn class(&self) -> &Class {
        &self.class
    }
}
