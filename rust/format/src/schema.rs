// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What an event is made of.
//!
//! A payload is a packed *fixed part* followed by the elements of each [`Shape::Slice`] field, in
//! the order of the fields. Such a field stands in the fixed part as its number of elements, a
//! `u32`. So every field has a constant offset, and the fixed part gives the payload's size.

use core::fmt;

/// The most bytes in the name of an event, field or label.
pub const MAX_NAME: usize = 127;

/// The most fields in an event.
pub const MAX_FIELDS: usize = 64;

/// The most labels on a field.
pub const MAX_LABELS: usize = 1024;

/// The most bytes in a fixed part. The smallest sub-buffer holds one of this size.
pub const MAX_FIXED: usize = 2048;

/// The most bytes in a format string.
pub const MAX_FORMAT: usize = 1024;

/// The most bytes in a whole string. Writers cut a longer one to one byte more than this, which
/// is how readers know that it was cut.
pub const MAX_STRING: usize = 4095;

/// The size of a slice's element count in the fixed part.
pub const COUNT_SIZE: usize = 4;

/// What the elements of a field mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An unsigned integer.
    Unsigned,
    /// A two's complement integer.
    Signed,
    /// An unsigned integer that is shown in hexadecimal.
    Hex,
    /// False if zero.
    Bool,
    /// The address of data.
    Pointer,
    /// The address of code, which readers may turn into a symbol.
    Code,
    /// An unsigned integer whose labels name values.
    Enum,
    /// A signed integer whose labels name values.
    SignedEnum,
    /// An unsigned integer whose labels name masks.
    Flags,
    /// A byte of a string, which should be UTF-8. The string ends at a NUL, if it has one.
    Text,
    /// A byte of binary data.
    Bytes,
}

impl Kind {
    /// Whether the elements are two's complement integers.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::Signed | Self::SignedEnum)
    }

    /// Whether the field is one run of bytes rather than integers.
    #[inline]
    pub const fn is_bytewise(self) -> bool {
        matches!(self, Self::Text | Self::Bytes)
    }

    /// Whether the field has labels.
    pub const fn is_labelled(self) -> bool {
        matches!(self, Self::Enum | Self::SignedEnum | Self::Flags)
    }
}

/// How many elements a field has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One.
    Scalar,
    /// Always this many.
    Array(u32),
    /// As many as each event says.
    Slice,
}

/// The layout and meaning of a field's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// What the elements mean.
    pub kind: Kind,
    /// The size of an element in bytes: 1, 2, 4 or 8.
    pub size: u8,
    /// How many elements there are.
    pub shape: Shape,
}

impl Type {
    /// How many bytes the field takes in the fixed part.
    #[inline]
    pub const fn fixed_size(&self) -> usize {
        match self.shape {
            Shape::Scalar => self.size as usize,
            Shape::Array(count) => (count as usize).saturating_mul(self.size as usize),
            Shape::Slice => COUNT_SIZE,
        }
    }
}

/// The name of a value of an enumeration, or of a mask of flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label<'a> {
    /// The name.
    pub name: &'a str,
    /// The value or mask; sign-extended for [`Kind::SignedEnum`].
    pub value: u64,
}

/// A named part of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    /// Letters, digits and underscores.
    pub name: &'a str,
    /// The layout and meaning of the value.
    pub ty: Type,
    /// The labels, for the kinds that have them.
    pub labels: &'a [Label<'a>],
}

/// The language of a format string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// That of `printk()`.
    Printk,
    /// That of `format!`.
    Rust,
}

impl Syntax {
    /// The name in the metadata.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Printk => "printk",
            Self::Rust => "rust",
        }
    }
}

/// The format string of a log line, whose conversions take the fields in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format<'a> {
    /// The language of `text`.
    pub syntax: Syntax,
    /// The format string.
    pub text: &'a str,
    /// The source file that holds the line.
    pub file: &'a str,
    /// The line's number in `file`.
    pub line: u32,
}

/// The description of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schema<'a> {
    /// By custom `subsystem:event`, from letters, digits and `_:.-`.
    pub name: &'a str,
    /// The fields, in the order of the fixed part.
    pub fields: &'a [Field<'a>],
    /// How to print the event, if it is a log line.
    pub format: Option<Format<'a>>,
}

/// Why a schema is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    /// The index of the field at fault, if it is one field's.
    pub field: Option<usize>,
    /// The rule that is broken.
    pub reason: &'static str,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(index) = self.field {
            write!(f, "field {}: ", index + 1)?;
        }
        f.write_str(self.reason)
    }
}

impl core::error::Error for Error {}

/// Whether `name` has 1 to [`MAX_NAME`] bytes, each an ASCII letter, a digit or one of `others`.
pub const fn is_name(name: &str, others: &[u8]) -> bool {
    let mut rest = name.as_bytes();
    while let [byte, tail @ ..] = rest {
        let mut allowed = byte.is_ascii_alphanumeric();
        let mut i = 0;
        while i < others.len() {
            allowed |= others[i] == *byte;
            i += 1;
        }
        if !allowed {
            return false;
        }
        rest = tail;
    }
    !name.is_empty() && name.len() <= MAX_NAME
}

/// Whether `name` can be an event's.
pub const fn is_event_name(name: &str) -> bool {
    is_name(name, b"_:.-")
}

/// Returns the name of the slice whose count the metadata calls `member`, if it is such a name.
pub fn counted_field(member: &str) -> Option<&str> {
    member.strip_prefix('_')?.strip_suffix("_length")
}

fn require(rule: bool, reason: &'static str) -> Result<(), &'static str> {
    rule.then_some(()).ok_or(reason)
}

impl Field<'_> {
    fn check(&self, earlier: &[Field<'_>]) -> Result<(), &'static str> {
        let Type { kind, size, shape } = self.ty;
        require(
            is_name(self.name, b"_"),
            "a field's name must be 1 to 127 ASCII letters, digits and underscores",
        )?;
        require(
            counted_field(self.name).is_none(),
            "names of the form _NAME_length are reserved",
        )?;
        require(
            earlier.iter().all(|other| other.name != self.name),
            "another field has the same name",
        )?;
        require(
            matches!(size, 1 | 2 | 4 | 8),
            "an integer must have 1, 2, 4 or 8 bytes",
        )?;
        require(
            !kind.is_bytewise() || (size == 1 && shape != Shape::Scalar),
            "text and binary data must be arrays or slices of bytes",
        )?;
        require(shape != Shape::Array(0), "an array must not be empty")?;
        require(
            kind.is_labelled() != self.labels.is_empty(),
            "enumerations and flags, and only those, must have labels",
        )?;
        require(self.labels.len() <= MAX_LABELS, "more than 1024 labels")?;
        (0..self.labels.len()).try_for_each(|i| self.check_label(i))
    }

    fn check_label(&self, index: usize) -> Result<(), &'static str> {
        let Label { name, value } = self.labels[index];
        require(
            (1..=MAX_NAME).contains(&name.len()) && !name.chars().any(char::is_control),
            "a label must be 1 to 127 bytes without control characters",
        )?;
        require(
            self.labels[..index].iter().all(|other| other.name != name),
            "two labels have the same name",
        )?;
        let unused = 64 - 8 * u32::from(self.ty.size);
        let stored = if self.ty.kind.is_signed() {
            ((value << unused) as i64 >> unused) as u64
        } else {
            (value << unused) >> unused
        };
        require(stored == value, "a label's value does not fit the field")?;
        require(
            self.ty.kind != Kind::Flags || value != 0,
            "a flag must have a bit set",
        )
    }
}

impl Schema<'_> {
    /// The size of the fixed part in bytes.
    pub fn fixed_size(&self) -> usize {
        let sizes = self.fields.iter().map(|field| field.ty.fixed_size());
        sizes.fold(0, usize::saturating_add)
    }

    /// Checks that the schema is within the limits and makes valid metadata.
    ///
    /// CTF readers refuse a whole trace over one bad class, so nothing may be published unchecked.
    pub fn check(&self) -> Result<(), Error> {
        self.check_whole().map_err(|reason| Error {
            field: None,
            reason,
        })?;
        self.fields.iter().enumerate().try_for_each(|(i, field)| {
            field.check(&self.fields[..i]).map_err(|reason| Error {
                field: Some(i),
                reason,
            })
        })
    }

    fn check_whole(&self) -> Result<(), &'static str> {
        require(
            is_event_name(self.name),
            "an event's name must be 1 to 127 ASCII letters, digits and characters of \"_:.-\"",
        )?;
        require(self.fields.len() <= MAX_FIELDS, "more than 64 fields")?;
        require(
            self.fixed_size() <= MAX_FIXED,
            "the fields of fixed size exceed 2048 bytes; use a slice",
        )?;
        let fits = |text: &str| text.len() <= MAX_FORMAT && !text.contains('\0');
        require(
            self.format.is_none_or(|f| fits(f.text) && fits(f.file)),
            "a format string must have at most 1024 bytes and no NUL",
        )
    }
}
