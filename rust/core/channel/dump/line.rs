// SPDX-License-Identifier: GPL-2.0

//! One event as a line for the console.

use crate::{sys::crash::symbol, EventType};
use core::fmt::{self, Write};
use evtrace_format::{
    line::{Parser, Piece, Radix, Step, Style},
    record::Context,
    schema::{Kind, Shape, Syntax, Type},
    ByteOrder,
};

const NSEC_PER_SEC: u64 = 1_000_000_000;

/// Yields each field's name, type and bytes, as far as `payload` has them.
fn values<'a>(
    ty: &'a EventType,
    payload: &'a [u8],
) -> impl Iterator<Item = (&'a str, Type, &'a [u8])> {
    let mut rest = payload.get(ty.fixed_size()..).unwrap_or_default();
    ty.fields().map_while(move |(name, field)| {
        let ty = field.ty();
        let mut bytes = payload.get(field.offset()..)?.get(..ty.fixed_size())?;
        if ty.shape == Shape::Slice {
            let size = ByteOrder::NATIVE.read(bytes) as usize * usize::from(ty.size);
            (bytes, rest) = rest.split_at_checked(size)?;
        }
        Some((name, ty, bytes))
    })
}

/// The size of the payload at the start of `bytes`, unless it is cut off.
pub(super) fn size(ty: &EventType, bytes: &[u8]) -> Option<usize> {
    let (mut fields, mut size) = (0, ty.fixed_size());
    for (_, ty, bytes) in values(ty, bytes) {
        fields += 1;
        size += usize::from(ty.shape == Shape::Slice) * bytes.len();
    }
    (fields == ty.fields().count()).then_some(size)
}

/// Printable ASCII. Writing fails once it is full.
pub(super) struct Line {
    bytes: [u8; 400],
    size: usize,
    /// Whether the names that modules give to addresses now are those of the event's time.
    names_modules: bool,
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text(text.as_bytes())
    }
}

impl Line {
    pub(super) fn new(names_modules: bool) -> Self {
        Self {
            bytes: [0; 400],
            size: 0,
            names_modules,
        }
    }

    pub(super) fn as_str(&self) -> &str {
        core::str::from_utf8(&self.bytes[..self.size]).unwrap_or_default()
    }

    fn push(&mut self, byte: u8) -> fmt::Result {
        *self.bytes.get_mut(self.size).ok_or(fmt::Error)? = byte;
        self.size += 1;
        Ok(())
    }

    fn text(&mut self, text: &[u8]) -> fmt::Result {
        let mut text = text.iter().take_while(|byte| **byte != 0);
        text.try_for_each(|byte| match byte {
            b' '..=b'~' => self.push(*byte),
            _ => byte.escape_ascii().try_for_each(|byte| self.push(byte)),
        })
    }

    fn code(&mut self, address: u64) -> fmt::Result {
        let room = &mut self.bytes[self.size..];
        let size = symbol(room, address);
        // A module's name follows in brackets, unless it is cut off.
        let is_kernel = size + 1 < room.len() && !room[..size].contains(&b'[');
        if !is_kernel && !self.names_modules {
            return write!(self, "{address:#x}");
        }
        self.size += size;
        Ok(())
    }

    /// `radix` is that of a log line's conversion, which gives no prefix.
    fn element(&mut self, kind: Kind, bytes: &[u8], radix: Option<Radix>) -> fmt::Result {
        let value = ByteOrder::NATIVE.read(bytes);
        match (kind, radix) {
            (_, Some(Radix::LowerHex)) => write!(self, "{value:x}"),
            (_, Some(Radix::UpperHex)) => write!(self, "{value:X}"),
            (_, Some(Radix::Octal)) => write!(self, "{value:o}"),
            (_, Some(Radix::Binary)) => write!(self, "{value:b}"),
            (Kind::Bytes, _) => write!(self, "{value:02x}"),
            (Kind::Bool, _) => write!(self, "{}", value != 0),
            (Kind::Hex | Kind::Flags | Kind::Pointer, _) => write!(self, "{value:#x}"),
            (Kind::Code, _) => self.code(value),
            _ if kind.is_signed() => write!(self, "{}", ByteOrder::NATIVE.read_signed(bytes)),
            _ => write!(self, "{value}"),
        }
    }

    fn value(&mut self, ty: Type, bytes: &[u8], radix: Option<Radix>) -> fmt::Result {
        if ty.kind == Kind::Text {
            return self.text(bytes);
        }
        let is_list = ty.shape != Shape::Scalar && ty.kind != Kind::Bytes;
        let [open, between, close] = if is_list { ["[", ",", "]"] } else { [""; 3] };
        self.write_str(open)?;
        for (index, element) in bytes.chunks(usize::from(ty.size).max(1)).enumerate() {
            self.write_str(if index == 0 { "" } else { between })?;
            self.element(ty.kind, element, radix)?;
        }
        self.write_str(close)
    }

    /// Writes a log line's message, without padding.
    fn message(&mut self, ty: &EventType, payload: &[u8]) -> fmt::Result {
        let (syntax, format) = ty.format().ok_or(fmt::Error)?;
        let (format, mut values) = (format.trim_end_matches('\n'), values(ty, payload));
        self.write_char(' ')?;
        for piece in Parser::new(syntax, format).flatten() {
            let conversion = match piece {
                Piece::Literal(range) => {
                    self.write_str(format.get(range).unwrap_or_default())?;
                    continue;
                }
                Piece::Conversion(conversion) => conversion,
            };
            let fields = match syntax {
                Syntax::Printk => conversion.steps().filter_map(Step::field).count(),
                Syntax::Rust => 1,
            };
            let radix = match conversion.style {
                Style::Integer { radix, .. } | Style::Display(radix) | Style::Debug(radix) => {
                    Some(radix)
                }
                _ => None,
            };
            if let Some((_, ty, bytes)) = values.by_ref().take(fields).last() {
                self.value(ty, bytes, radix)?;
            }
        }
        Ok(())
    }

    /// Writes an event that came at `time`, in nanoseconds.
    pub(super) fn event(
        &mut self,
        cpu: u32,
        time: u64,
        context: Option<Context>,
        ty: &EventType,
        payload: &[u8],
    ) -> fmt::Result {
        if let Some(context) = context {
            write!(self, "{:7} {:7} ", context.tid(), context.level().name())?;
        }
        let (seconds, nanos) = (time / NSEC_PER_SEC, time % NSEC_PER_SEC);
        write!(self, "[{cpu:03}] {seconds}.{nanos:09}: {}:", ty.name())?;
        if ty.format().is_some() {
            return self.message(ty, payload);
        }
        values(ty, payload).try_for_each(|(name, field, bytes)| {
            write!(self, " {name}=")?;
            match ty.label(name, field, bytes) {
                Some(label) => self.write_str(label),
                None => self.value(field, bytes, None),
            }
        })
    }
}
