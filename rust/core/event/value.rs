// SPDX-License-Identifier: GPL-2.0

//! The Rust types that can be fields of an event.
//!
//! | Rust type | Field |
//! |---|---|
//! | `u8` to `u64`, `i8` to `i64`, `usize`, `isize` | an integer |
//! | [`Hex<T>`] | an integer shown in hexadecimal |
//! | `bool` | a boolean |
//! | `*const T`, `*mut T` | a pointer |
//! | [`Code`] | a code address |
//! | a type from [`declare_enum!`](crate::declare_enum) | an enumeration |
//! | a type from [`declare_flags!`](crate::declare_flags) | flags |
//! | `&str`, `&CStr`, `Option<&CStr>`, `&BStr` | a string |
//! | `&[u8]`, `&[u8; N]` | binary data |
//! | `&[T]`, `&[T; N]` for an integer, [`Hex`] or [`Code`] | an array |

use core::{ffi::CStr, mem::MaybeUninit, ptr};
use evtrace_format::schema::{Kind, Label, Shape, Type, MAX_STRING};
use kernel::str::BStr;

/// A type whose bytes in memory are its bytes in a trace.
///
/// # Safety
///
/// The type is an integer of 1, 2, 4 or 8 bytes, or a transparent wrapper of one.
pub unsafe trait Element: Copy {
    /// What a single one means.
    const KIND: Kind;

    /// What they mean in an array.
    const KIND_IN_ARRAY: Kind = Self::KIND;
}

/// A type that is logged as a single number.
pub trait Scalar: Copy {
    /// The number.
    type Element: Element;

    /// What the number means.
    const KIND: Kind = <Self::Element as Element>::KIND;

    /// The names of its values, for the kinds that have them.
    const LABELS: &'static [Label<'static>] = &[];

    /// Returns the number.
    fn element(self) -> Self::Element;
}

/// A type that can be a field of an event.
///
/// # Safety
///
/// [`Self::Fixed`] has no padding. For a slice it is a `u32`, and [`Self::split`] returns at least
/// that many elements, which last as long as the value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of an event",
    note = "a field is an integer, a bool, a pointer, a string, or a borrowed array or slice of integers",
    note = "use `declare_enum!` or `declare_flags!` for a type of your own"
)]
pub unsafe trait Value: Copy {
    /// The field's type.
    const TYPE: Type;

    /// The field's labels.
    const LABELS: &'static [Label<'static>] = &[];

    /// What stands for the value in the fixed part.
    type Fixed: Copy;

    /// Returns that, and the elements if the field is a slice.
    fn split(self) -> (Self::Fixed, *const u8);
}

/// An unsigned integer that is shown in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Hex<T>(pub T);

/// The address of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Code(pub usize);

macro_rules! elements {
    ($($kind:ident $(in_array $array_kind:ident)?: [$($ty:ty),*];)*) => {$(
        elements!(@each $kind, [$($array_kind,)? $kind], $($ty),*);
    )*};
    (@each $kind:ident, $array_kinds:tt, $($ty:ty),*) => {$(
        elements!(@one $kind, $array_kinds, $ty);
    )*};
    (@one $kind:ident, [$array_kind:ident $(, $_default:ident)?], $ty:ty) => {
        // SAFETY: The list below has only integers and transparent wrappers of them.
        unsafe impl Element for $ty {
            const KIND: Kind = Kind::$kind;
            const KIND_IN_ARRAY: Kind = Kind::$array_kind;
        }

        impl Scalar for $ty {
            type Element = Self;

            #[inline(always)]
            fn element(self) -> Self {
                self
            }
        }
    };
}

elements! {
    Unsigned in_array Bytes: [u8];
    Unsigned: [u16, u32, u64, usize];
    Signed: [i8, i16, i32, i64, isize];
    Hex: [Hex<u8>, Hex<u16>, Hex<u32>, Hex<u64>, Hex<usize>];
    Code: [Code];
}

impl Scalar for bool {
    type Element = u8;
    const KIND: Kind = Kind::Bool;

    #[inline(always)]
    fn element(self) -> u8 {
        self.into()
    }
}

macro_rules! pointers {
    ($($ty:ty),*) => {$(
        impl<T: ?Sized> Scalar for $ty {
            type Element = usize;
            const KIND: Kind = Kind::Pointer;

            #[inline(always)]
            fn element(self) -> usize {
                self.addr()
            }
        }
    )*};
}

pointers!(*const T, *mut T);

const fn type_of<T: Element>(kind: Kind, shape: Shape) -> Type {
    Type {
        kind,
        size: size_of::<T>() as u8,
        shape,
    }
}

// SAFETY: An element has no padding, and its size is the type's.
unsafe impl<T: Scalar> Value for T {
    const TYPE: Type = type_of::<T::Element>(T::KIND, Shape::Scalar);
    const LABELS: &'static [Label<'static>] = T::LABELS;
    type Fixed = T::Element;

    #[inline(always)]
    fn split(self) -> (T::Element, *const u8) {
        (self.element(), ptr::null())
    }
}

// SAFETY: An array of elements has no padding. One whose length does not fit a `u32` is larger
// than any fixed part, and `Packer` checks the size.
unsafe impl<T: Element, const N: usize> Value for &[T; N] {
    const TYPE: Type = type_of::<T>(T::KIND_IN_ARRAY, Shape::Array(N as u32));
    type Fixed = [T; N];

    #[inline(always)]
    fn split(self) -> ([T; N], *const u8) {
        (*self, ptr::null())
    }
}

// SAFETY: The count is at most the slice's length. If it is less, the event is oversize anyway.
unsafe impl<T: Element> Value for &[T] {
    const TYPE: Type = type_of::<T>(T::KIND_IN_ARRAY, Shape::Slice);
    type Fixed = u32;

    #[inline(always)]
    fn split(self) -> (u32, *const u8) {
        (
            self.len().try_into().unwrap_or(u32::MAX),
            self.as_ptr().cast(),
        )
    }
}

macro_rules! strings {
    ($($ty:ty: |$text:ident| $bytes:expr;)*) => {$(
        // SAFETY: The count is at most the string's length.
        unsafe impl Value for $ty {
            const TYPE: Type = type_of::<u8>(Kind::Text, Shape::Slice);
            type Fixed = u32;

            #[inline(always)]
            fn split(self) -> (u32, *const u8) {
                let $text = self;
                let bytes: &[u8] = $bytes;
                (bytes.len().min(MAX_STRING + 1) as u32, bytes.as_ptr())
            }
        }
    )*};
}

strings! {
    &str: |text| text.as_bytes();
    &BStr: |text| text;
    &CStr: |text| text.to_bytes();
    Option<&CStr>: |text| text.unwrap_or(c"(null)").to_bytes();
}

/// Lays values out for the entry point, in `FIXED` bytes and `SLICES` pointers.
///
/// Once inlined, all of it is stores at constant offsets.
#[doc(hidden)]
pub struct Packer<const FIXED: usize, const SLICES: usize> {
    fixed: MaybeUninit<[u8; FIXED]>,
    slices: MaybeUninit<[*const u8; SLICES]>,
}

/// How much of a [`Packer`] is filled.
#[doc(hidden)]
#[derive(Default)]
pub struct Filled(usize, usize);

impl<const FIXED: usize, const SLICES: usize> Packer<FIXED, SLICES> {
    pub const EMPTY: Self = Self {
        fixed: MaybeUninit::uninit(),
        slices: MaybeUninit::uninit(),
    };

    /// Appends a value.
    ///
    /// # Safety
    ///
    /// The constants leave room for it after `filled`.
    #[inline(always)]
    pub unsafe fn put<T: Value>(&mut self, filled: &mut Filled, value: T) {
        const { assert!(size_of::<T::Fixed>() == T::TYPE.fixed_size()) };
        let (fixed, elements) = value.split();
        // SAFETY: The caller vouches for the room.
        unsafe {
            let to = self.fixed.as_mut_ptr().byte_add(filled.0);
            to.cast::<T::Fixed>().write_unaligned(fixed);
            filled.0 += size_of::<T::Fixed>();
            if matches!(T::TYPE.shape, Shape::Slice) {
                self.slices
                    .as_mut_ptr()
                    .cast::<*const u8>()
                    .add(filled.1)
                    .write(elements);
                filled.1 += 1;
            }
        }
    }

    /// Logs the values.
    ///
    /// # Safety
    ///
    /// They are the fields of the event at `site`, and still live.
    #[inline(always)]
    pub unsafe fn log(&self, site: &super::Site) {
        // SAFETY: The caller vouches for the values, which `put` has laid out.
        unsafe {
            crate::evtrace_log(
                site,
                self.fixed.as_ptr().cast(),
                self.slices.as_ptr().cast(),
            )
        }
    }
}

/// How many slices a value adds to a [`Packer`].
#[doc(hidden)]
pub const fn slice_count<T: Value>() -> usize {
    matches!(T::TYPE.shape, Shape::Slice) as usize
}
