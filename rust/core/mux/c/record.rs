// SPDX-License-Identifier: GPL-2.0

//! `<linux/evtrace/record.h>`

use super::{assert_layout, lend};
use crate::{Event, EventType, Field};
use core::mem::MaybeUninit;
use evtrace_format::schema::{Kind, Shape, Type};
use kernel::prelude::*;

/// `struct evtrace_field_info`
#[repr(C)]
struct FieldInfo {
    name: *const c_char,
    kind: u32,
    shape: u32,
    size: u32,
    count: u32,
}

assert_layout!(FieldInfo, 24, kind: 8, shape: 12, size: 16);
kernel::static_assert!(Kind::Bytes as u32 == 10);

#[no_mangle]
extern "C" fn evtrace_type_name(ty: &EventType) -> *const c_char {
    ty.c_name()
}

#[no_mangle]
extern "C" fn evtrace_type_is_dormant(ty: &EventType) -> bool {
    ty.is_dormant()
}

/// # Safety
///
/// `name` is a C string.
#[no_mangle]
unsafe extern "C" fn evtrace_type_field(ty: &EventType, name: *const c_char) -> Option<&Field> {
    // SAFETY: The caller vouches for it.
    let name = unsafe { CStr::from_char_ptr(name) }.to_bytes();
    let index = ty
        .fields()
        .position(|(other, _)| other.as_bytes() == name)?;
    evtrace_type_field_at(ty, index, None)
}

#[no_mangle]
extern "C" fn evtrace_type_field_at<'a>(
    ty: &'a EventType,
    index: usize,
    info: Option<&mut MaybeUninit<FieldInfo>>,
) -> Option<&'a Field> {
    let (name, field) = ty.c_field(index)?;
    let Type { kind, size, shape } = field.ty();
    let (shape, count) = match shape {
        Shape::Scalar => (0, 1),
        Shape::Array(count) => (1, count),
        Shape::Slice => (2, 0),
    };
    if let Some(info) = info {
        info.write(FieldInfo {
            name,
            kind: kind as u32,
            shape,
            size: size.into(),
            count,
        });
    }
    Some(field)
}

#[no_mangle]
extern "C" fn evtrace_record_type<'a>(event: &Event<'a>) -> &'a EventType {
    event.ty()
}

#[no_mangle]
extern "C" fn evtrace_record_size(event: &Event<'_>) -> usize {
    event.size()
}

fn give(number: Option<i64>, to: &mut MaybeUninit<i64>) -> bool {
    number.map(|number| to.write(number)).is_some()
}

#[no_mangle]
extern "C" fn evtrace_record_integer(
    event: &Event<'_>,
    field: Option<&Field>,
    value: &mut MaybeUninit<i64>,
) -> bool {
    give(field.and_then(|field| event.integer(*field)), value)
}

#[no_mangle]
extern "C" fn evtrace_record_element(
    event: &Event<'_>,
    field: Option<&Field>,
    index: usize,
    value: &mut MaybeUninit<i64>,
) -> bool {
    give(field.and_then(|field| event.element(*field, index)), value)
}

#[no_mangle]
extern "C" fn evtrace_record_text(
    event: &Event<'_>,
    field: Option<&Field>,
    length: &mut MaybeUninit<usize>,
) -> *const u8 {
    lend(field.and_then(|field| event.text(*field)), length)
}

#[no_mangle]
extern "C" fn evtrace_record_bytes(
    event: &Event<'_>,
    field: Option<&Field>,
    size: &mut MaybeUninit<usize>,
) -> *const u8 {
    lend(field.and_then(|field| event.bytes(*field)), size)
}
