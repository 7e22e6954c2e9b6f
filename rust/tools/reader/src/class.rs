// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Types of events: the owned form of [`schema::Schema`], laid out for decoding.

use crate::Event;
use evtrace_format::{
    ByteOrder,
    schema::{self, COUNT_SIZE, Shape, Syntax, Type},
};

/// The name of a value of an enumeration, or of a mask of flags.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The name, which has no control characters.
    pub name: String,
    /// The value or mask; sign-extended for a signed enumeration.
    pub value: u64,
}

/// A named part of an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// ASCII letters, digits and underscores.
    pub name: String,
    /// The layout and meaning of the value.
    pub ty: Type,
    /// The labels, as declared.
    pub labels: Vec<Label>,
    /// Where the value, or a slice's count, lies in the payload.
    pub offset: usize,
    /// Indices into `labels`, in the order of their values.
    by_value: Vec<usize>,
    /// By how much an element falls short of 64 bits, and which of those to keep after extending
    /// its sign.
    pub(crate) unused_bits: u32,
    pub(crate) value_mask: u64,
}

impl Field {
    pub(crate) fn new(name: String, ty: Type, labels: Vec<Label>) -> Self {
        let mut by_value: Vec<_> = (0..labels.len()).collect();
        by_value.sort_by_key(|&i| labels[i].value);
        let unused_bits = 64u32.wrapping_sub(8 * u32::from(ty.size)) % 64;
        Self {
            unused_bits,
            value_mask: u64::MAX >> if ty.kind.is_signed() { 0 } else { unused_bits },
            name,
            ty,
            labels,
            offset: 0,
            by_value,
        }
    }

    /// The name of the first label that has exactly this value.
    pub fn label(&self, value: u64) -> Option<&str> {
        let place = (self.by_value).partition_point(|&i| self.labels[i].value < value);
        let label = &self.labels[*self.by_value.get(place)?];
        (label.value == value).then_some(&label.name)
    }

    /// Whether the field is a single integer, of whatever kind.
    pub fn is_integer(&self) -> bool {
        self.ty.shape == Shape::Scalar
    }

    /// Whether the field is a string.
    pub fn is_text(&self) -> bool {
        self.ty.kind == schema::Kind::Text
    }
}

/// The format string of a log line, whose conversions take the fields in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format {
    /// The language of `text`.
    pub syntax: Syntax,
    /// The format string.
    pub text: String,
    /// The source file that holds the line.
    pub file: String,
    /// The line's number in `file`.
    pub line: u32,
}

/// Where a slice's count lies in the fixed part, and the size of its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slice {
    pub(crate) offset: usize,
    size: u8,
}

impl Slice {
    /// How many bytes the elements take, if `bytes` has the count. The payload starts at `start`.
    #[inline(always)]
    pub(crate) fn len(self, bytes: &[u8], start: usize, order: ByteOrder) -> Option<u64> {
        let at = start + self.offset as u32 as usize;
        Some(order.read(bytes.get(at..at + COUNT_SIZE)?) * u64::from(self.size))
    }
}

/// A type of event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class {
    /// The id in records. It is 0 for an event that is on offer and has never been enabled.
    pub id: u16,
    /// ASCII letters, digits and `_:.-`. Several classes may have one name.
    pub name: String,
    /// The fields, as declared.
    pub fields: Vec<Field>,
    /// How to print the event, if it is a log line.
    pub format: Option<Format>,
    pub(crate) fixed_size: usize,
    pub(crate) slices: Vec<Slice>,
}

impl Class {
    /// Lays the fields out, and holds them to the rules that writers follow.
    pub(crate) fn new(
        id: u16,
        name: String,
        fields: Vec<Field>,
        format: Option<Format>,
    ) -> Result<Self, schema::Error> {
        let mut class = Self {
            id,
            name,
            fields,
            format,
            fixed_size: 0,
            slices: Vec::new(),
        };
        class.with_schema(|schema| schema.check())?;
        for field in &mut class.fields {
            field.offset = class.fixed_size;
            class.fixed_size += field.ty.fixed_size();
            if field.ty.shape == Shape::Slice {
                class.slices.push(Slice {
                    offset: field.offset,
                    size: field.ty.size,
                });
            }
        }
        Ok(class)
    }

    /// The field with this name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The field with this name, if it is a single integer.
    pub fn integer_field(&self, name: &str) -> Option<&Field> {
        self.field(name).filter(|field| field.is_integer())
    }

    /// The field with this name, if it is a string.
    pub fn text_field(&self, name: &str) -> Option<&Field> {
        self.field(name).filter(|field| field.is_text())
    }

    /// Whether a field holds addresses of code.
    pub fn has_code(&self) -> bool {
        (self.fields.iter()).any(|field| field.ty.kind == schema::Kind::Code)
    }

    /// Calls `use_it` with the class in the form that the kernel has.
    pub fn with_schema<T>(&self, use_it: impl FnOnce(&schema::Schema<'_>) -> T) -> T {
        fn label(label: &Label) -> schema::Label<'_> {
            schema::Label {
                name: &label.name,
                value: label.value,
            }
        }

        let labels: Vec<Vec<_>> = (self.fields.iter())
            .map(|field| field.labels.iter().map(label).collect())
            .collect();
        let fields: Vec<_> = (self.fields.iter().zip(&labels))
            .map(|(field, labels)| schema::Field {
                name: &field.name,
                ty: field.ty,
                labels,
            })
            .collect();
        use_it(&schema::Schema {
            name: &self.name,
            fields: &fields,
            format: self.format.as_ref().map(|format| schema::Format {
                syntax: format.syntax,
                text: &format.text,
                file: &format.file,
                line: format.line,
            }),
        })
    }
}

/// A value for each class of each trace, made when its first event is met.
///
/// This is how a reader looks up names and fields once rather than for every event.
#[derive(Debug)]
pub struct PerClass<T> {
    /// By trace and id, an index into `values` or else one beyond it.
    places: Vec<Vec<u32>>,
    values: Vec<T>,
}

impl<T> Default for PerClass<T> {
    fn default() -> Self {
        Self {
            places: Vec::new(),
            values: Vec::new(),
        }
    }
}

impl<T> PerClass<T> {
    /// Returns the value for the class of `event`, calling `make` if there is none yet.
    #[inline(always)]
    pub fn get(&mut self, event: &Event<'_>, make: impl FnOnce() -> T) -> &mut T {
        let (trace, id) = (event.trace.index(), usize::from(event.class.id));
        match self.places.get(trace).and_then(|ids| ids.get(id)) {
            Some(&place) if (place as usize) < self.values.len() => {
                &mut self.values[place as usize]
            }
            _ => self.add(trace, id, make),
        }
    }

    #[cold]
    fn add(&mut self, trace: usize, id: usize, make: impl FnOnce() -> T) -> &mut T {
        self.places
            .resize(self.places.len().max(trace + 1), Vec::new());
        let (ids, place) = (&mut self.places[trace], self.values.len());
        ids.resize(ids.len().max(id + 1), u32::MAX);
        ids[id] = place as u32;
        self.values.push(make());
        &mut self.values[place]
    }
}
