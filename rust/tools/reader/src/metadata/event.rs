// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Parses the fragment that describes an event.

use super::{Attributes, MetadataError, malformed, parse_fragment};
use crate::{Class, Field, Format, Label};
use evtrace_format::schema::{Kind, MAX_FIELDS, Shape, Syntax, Type, counted_field};
use indexmap::IndexMap;
use serde::Deserialize;

/// The most bytes in a fragment, which bounds the memory that parsing takes.
const MAX_FRAGMENT: usize = 16 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct EventClass {
    id: u16,
    name: String,
    attributes: Option<Attributes<LogLine>>,
    payload_field_class: Payload,
}

#[derive(Deserialize)]
struct LogLine {
    syntax: String,
    format: String,
    file: String,
    line: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Payload {
    member_classes: Vec<Member>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Member {
    name: String,
    field_class: FieldClass,
}

/// Each label's inclusive ranges of values or bits.
type Ranges = IndexMap<String, Vec<(i128, i128)>>;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct FieldClass {
    r#type: String,
    length: Option<u32>,
    preferred_display_base: Option<u8>,
    attributes: Option<Attributes<FieldAttributes>>,
    mappings: Option<Ranges>,
    flags: Option<Ranges>,
    element_field_class: Option<Box<FieldClass>>,
}

#[derive(Deserialize)]
struct FieldAttributes {
    address: Option<String>,
    /// All labels of a field of flags, in declaration order, if any of them has several bits.
    masks: Option<IndexMap<String, u64>>,
}

fn label(kind: Kind, name: String, ranges: &[(i128, i128)]) -> Option<Label> {
    let value = match (kind, ranges) {
        (Kind::Flags, _) => ranges.iter().try_fold(0, |mask, &(low, high)| {
            (low == high && (0..64).contains(&low)).then(|| mask | (1 << low))
        })?,
        (Kind::Enum, &[(low, high)]) if low == high => low.try_into().ok()?,
        (Kind::SignedEnum, &[(low, high)]) if low == high => i64::try_from(low).ok()? as u64,
        _ => return None,
    };
    Some(Label { name, value })
}

impl FieldClass {
    fn integer_kind(&self) -> Option<Kind> {
        let attributes = self.attributes.as_ref().and_then(|a| a.evtrace.as_ref());
        let address = attributes.and_then(|a| a.address.as_deref());
        Some(match self.r#type.strip_prefix("fixed-length-")? {
            "boolean" => Kind::Bool,
            "bit-map" => Kind::Flags,
            "signed-integer" if self.mappings.is_some() => Kind::SignedEnum,
            "signed-integer" => Kind::Signed,
            "unsigned-integer" => match address {
                Some("code") => Kind::Code,
                Some(_) => Kind::Pointer,
                None if self.mappings.is_some() => Kind::Enum,
                None if self.preferred_display_base == Some(16) => Kind::Hex,
                None => Kind::Unsigned,
            },
            _ => return None,
        })
    }

    fn into_integers(self, name: String, shape: Shape) -> Option<Field> {
        let kind = self.integer_kind()?;
        let bits = self.length.filter(|bits| bits % 8 == 0)?;
        let size = (bits / 8).try_into().ok()?;
        if let Some(masks) = self.attributes.and_then(|a| a.evtrace?.masks) {
            let labels = masks.into_iter().map(|(name, value)| Label { name, value });
            let kind = Kind::Flags;
            let ty = Type { kind, size, shape };
            return Some(Field::new(name, ty, labels.collect()));
        }
        let labels = self.mappings.or(self.flags).unwrap_or_default().into_iter();
        let labels = labels.map(|(name, ranges)| label(kind, name, &ranges));
        let ty = Type { kind, size, shape };
        Some(Field::new(name, ty, labels.collect::<Option<_>>()?))
    }

    fn into_field(self, name: String) -> Option<Field> {
        let (shape, container) = match self.r#type.split_once("-length-")? {
            ("static", container) => (Shape::Array(self.length?), container),
            ("dynamic", container) => (Shape::Slice, container),
            _ => return self.into_integers(name, Shape::Scalar),
        };
        let kind = match container {
            "string" => Kind::Text,
            "blob" => Kind::Bytes,
            "array" => return self.element_field_class?.into_integers(name, shape),
            _ => return None,
        };
        let size = 1;
        Some(Field::new(name, Type { kind, size, shape }, Vec::new()))
    }
}

/// Returns the fields as they were declared, with each slice in the place of its count.
fn declared_fields(members: Vec<Member>) -> Option<Vec<Field>> {
    let members = members.into_iter();
    let mut fields: Vec<_> = members
        .map(|member| member.field_class.into_field(member.name))
        .collect::<Option<_>>()?;
    let fixed = (fields.iter()).take_while(|field| field.ty.shape != Shape::Slice);
    let mut slices = fields.split_off(fixed.count()).into_iter();
    for field in &mut fields {
        if let Some(name) = counted_field(&field.name) {
            *field = (slices.next()).filter(|s| s.name == name && s.ty.shape == Shape::Slice)?;
        }
    }
    slices.next().is_none().then_some(fields)
}

impl LogLine {
    fn into_format(self) -> Option<Format> {
        let known = [Syntax::Printk, Syntax::Rust].into_iter();
        Some(Format {
            syntax: { known }.find(|syntax| syntax.name() == self.syntax)?,
            text: self.format,
            file: self.file,
            line: self.line,
        })
    }
}

impl Class {
    /// Parses one `event-record-class` fragment, as [`fragments`](crate::fragments) gives it.
    pub fn parse(fragment: &[u8]) -> Result<Self, MetadataError> {
        if fragment.len() > MAX_FRAGMENT {
            return Err(malformed("an event's description exceeds 16 MiB"));
        }
        let event: EventClass = parse_fragment(fragment)?;
        let id = event.id;
        let members = Some(event.payload_field_class.member_classes);
        let fields = members
            .filter(|members| members.len() <= 2 * MAX_FIELDS)
            .and_then(declared_fields)
            .ok_or_else(|| malformed(format_args!("event {id} has fields of unknown layout")))?;
        // A syntax that we do not know leaves an event with plain fields.
        let format = event.attributes.and_then(|a| a.evtrace?.into_format());
        Self::new(id, event.name, fields, format)
            .map_err(|error| malformed(format_args!("event {id}: {error}")))
    }
}
