// SPDX-License-Identifier: GPL-2.0

//! From the C type of a member of ftrace's record to the type of a field.

use super::print::Style;
use crate::sys::call::Member;
use evtrace::format::schema::{Kind, Shape, Type};

/// The size of the elements of a dynamic array, which the kernel gives only by their type's name.
fn element_size(name: &str) -> Option<usize> {
    let name = name.strip_prefix("unsigned ").unwrap_or(name);
    let bits = name.trim_start_matches('_').trim_end_matches("_t");
    let bits = ["uint", "int", "le", "be", "u", "s"]
        .into_iter()
        .find_map(|prefix| bits.strip_prefix(prefix)?.parse::<usize>().ok());
    match name {
        _ if name.ends_with('*') => Some(size_of::<usize>()),
        "short" => Some(2),
        "int" | "unsigned" => Some(4),
        "long" | "long long" | "size_t" | "cpumask_t" | "dma_addr_t" => Some(8),
        _ => bits.map(|bits| bits / 8),
    }
}

/// The type of the field that holds `member`, which is printed in `style`, unless it has no bytes.
pub(super) fn type_of(member: &Member<'_>, style: Option<Style<'_>>) -> Option<Type> {
    let dynamic = member.dynamic_type();
    let element = dynamic.unwrap_or(member.ty).split('[').next()?.trim();
    let element = element.strip_prefix("const ").unwrap_or(element);
    let is_pointer = element.ends_with('*');
    let is_struct =
        !is_pointer && (element.starts_with("struct ") || element.starts_with("union "));

    let (size, shape) = match (dynamic, member.len) {
        (Some(_), _) => (element_size(element).unwrap_or(1), Shape::Slice),
        (None, _) if member.size == 0 => return None,
        // The record points to a string, which would mean nothing outside this kernel.
        (None, 0) if is_pointer && style == Some(Style::Text) => (1, Shape::Slice),
        (None, 0) => (member.size, Shape::Scalar),
        (None, len) => (member.size / len, Shape::Array(len as u32)),
    };
    let (size, shape) = match shape {
        Shape::Slice if !matches!(size, 2 | 4 | 8) => (1, shape),
        Shape::Slice => (size, shape),
        _ if is_struct || !matches!(size, 1 | 2 | 4 | 8) => (1, Shape::Array(member.size as u32)),
        _ => (size, shape),
    };
    let is_bytewise = size == 1 && shape != Shape::Scalar;
    let kind = match (element, style) {
        ("bool" | "_Bool", _) => Kind::Bool,
        (_, Some(Style::Data)) if is_bytewise => Kind::Bytes,
        ("char", _) | (_, Some(Style::Text)) if is_bytewise => Kind::Text,
        _ if is_bytewise => Kind::Bytes,
        (_, Some(Style::Code)) if size == size_of::<usize>() => Kind::Code,
        (_, Some(Style::Pointer)) if size == size_of::<usize>() => Kind::Pointer,
        _ if is_pointer => Kind::Pointer,
        ("cpumask_t", _) | (_, Some(Style::Hex)) => Kind::Hex,
        ("unsigned long", Some(Style::Data)) => Kind::Hex,
        _ if member.is_signed => Kind::Signed,
        _ => Kind::Unsigned,
    };
    Some(Type {
        kind,
        size: size as u8,
        shape,
    })
}
