// SPDX-License-Identifier: GPL-2.0

//! Log lines in Rust.
//!
//! A line's site is a static, but the types of its arguments are known only to the code that logs
//! it. So that code lists the line in `__param`, with a function that returns both.

use super::{declaration::define_marker, value::Value, EventType, Site};
use core::{arch::asm, iter, mem::offset_of, mem::MaybeUninit};
use evtrace_format::{
    line::{field_names, Parser, MAX_ARGUMENTS},
    schema::{Field, Format, Label, Schema, Shape, Syntax, Type},
};
use kernel::{bindings::kernel_param, prelude::*};

/// Logs a line, which needs no declaration.
///
/// The format is as for `format!`, and is checked against the arguments at compile time. Only the
/// arguments are recorded, and the reader does the formatting, so they must have
/// [the types of fields](crate::event::value) and follow the format in order. `name=` before a
/// conversion names its field, and the others are `arg0`, `arg1` and so on.
///
/// Any context may call this where a tracepoint could stand. While no mux wants the line, it is one
/// no-op instruction, and the arguments are not evaluated.
///
/// # Examples
///
/// ```ignore
/// evtrace::printf!("drv:rx", "len={} status={:#06x}", len, status);
/// ```
#[macro_export]
macro_rules! printf {
    ($name:literal, $format:literal $(, $argument:expr)* $(,)?) => {{
        static __LINE: $crate::event::line::Line =
            $crate::event::line::Line::new($name, $format, ::core::file!(), ::core::line!());
        const __COUNT: usize = <[&str]>::len(&[$(::core::stringify!($argument)),*]);
        const _: () = $crate::event::line::check($name, $format, __COUNT);

        enum __Place {}

        impl $crate::event::line::Place for __Place {
            const FORMAT: &'static str = $format;

            #[inline(always)]
            fn line() -> &'static $crate::event::line::Line {
                &__LINE
            }
        }

        #[inline(always)]
        fn __is_enabled() -> bool {
            // SAFETY: A line starts with a site, and that with a key.
            unsafe { $crate::__static_branch!(__LINE) }
        }

        if __is_enabled() {
            $crate::event::line::log::<__Place, _, __COUNT>($crate::__arguments!($($argument),*));
        }
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __arguments {
    () => { () };
    ($first:expr $(, $rest:expr)*) => {
        ($crate::event::line::argument($first), $crate::__arguments!($($rest),*))
    };
}

define_marker!(
    /// Marks a parameter that points to a [`Describe`].
    evtrace_rust_line_marker
);

/// What one use of [`printf!`] says in its source.
#[doc(hidden)]
#[repr(C)]
pub struct Line {
    pub(super) site: Site,
    name: &'static str,
    pub(super) format: Format<'static>,
}

impl Line {
    pub const fn new(
        name: &'static str,
        text: &'static str,
        file: &'static str,
        line: u32,
    ) -> Self {
        let syntax = Syntax::Rust;
        Self {
            site: Site::new(),
            name,
            format: Format {
                syntax,
                text,
                file,
                line,
            },
        }
    }

    pub(super) fn event_type(&self, types: Types) -> Result<EventType> {
        let list = iter::successors(types, |types| types.rest);
        event_type(
            self.name,
            self.format,
            list.map(|first| (first.ty, first.labels)),
        )
    }
}

/// Returns the type of a line in either language, given the type and labels of each field.
pub(super) fn event_type<'a>(
    name: &str,
    format: Format<'a>,
    types: impl Iterator<Item = (Type, &'a [Label<'a>])>,
) -> Result<EventType> {
    let mut fields = KVec::new();
    for (name, (ty, labels)) in iter::zip(field_names(format.syntax, format.text), types) {
        fields.push(Field { name, ty, labels }, GFP_KERNEL)?;
    }
    let schema = Schema {
        name,
        fields: &fields,
        format: Some(format),
    };
    EventType::new(&schema, false)
        .inspect_err(|_| pr_err!("that line is at {}:{}\n", format.file, format.line))
}

/// Stands for one use of [`printf!`].
#[doc(hidden)]
pub trait Place {
    const FORMAT: &'static str;

    fn line() -> &'static Line;
}

/// The types of some arguments.
pub(super) type Types = Option<&'static TypeList>;

#[doc(hidden)]
#[derive(PartialEq)]
pub struct TypeList {
    ty: Type,
    labels: &'static [Label<'static>],
    rest: Types,
}

/// A list of values: `()`, or the first and the rest.
///
/// # Safety
///
/// [`Self::pack`] lays out fields of [`Self::TYPES`], and `Fixed` has no padding.
#[doc(hidden)]
pub unsafe trait Arguments: Copy {
    const TYPES: Types;
    type Fixed: Copy;

    /// Returns the fixed part, and writes a pointer for each slice.
    fn pack(self, slices: &mut [MaybeUninit<*const u8>]) -> Self::Fixed;
}

// SAFETY: There is nothing to lay out.
unsafe impl Arguments for () {
    const TYPES: Types = None;
    type Fixed = ();

    #[inline(always)]
    fn pack(self, _slices: &mut [MaybeUninit<*const u8>]) {}
}

#[doc(hidden)]
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Packed<First, Rest>(First, Rest);

// SAFETY: The parts have no padding, and are packed in the order of the types.
unsafe impl<First: Value, Rest: Arguments> Arguments for (First, Rest) {
    const TYPES: Types = Some(&TypeList {
        ty: First::TYPE,
        labels: First::LABELS,
        rest: Rest::TYPES,
    });
    type Fixed = Packed<First::Fixed, Rest::Fixed>;

    #[inline(always)]
    fn pack(self, slices: &mut [MaybeUninit<*const u8>]) -> Self::Fixed {
        const { assert!(size_of::<First::Fixed>() == First::TYPE.fixed_size()) };
        let (fixed, elements) = self.0.split();
        let slices = match (First::TYPE.shape, slices) {
            (Shape::Slice, [first, rest @ ..]) => {
                first.write(elements);
                rest
            }
            (_, slices) => slices,
        };
        Packed(fixed, self.1.pack(slices))
    }
}

/// Makes the compiler point at an argument that cannot be a field.
#[doc(hidden)]
#[inline(always)]
pub fn argument<T: Value>(value: T) -> T {
    value
}

/// Fails the build if a line is wrong whatever the types of its `count` arguments.
#[doc(hidden)]
#[track_caller]
pub const fn check(name: &str, format: &str, mut count: usize) {
    super::declaration::check_name(name);
    assert!(
        count <= MAX_ARGUMENTS,
        "a line can have at most 16 arguments"
    );
    let mut parser = Parser::new(Syntax::Rust, format);
    loop {
        match (parser.conversion(), count) {
            (Err(reason), _) => panic!("{}", reason),
            (Ok(None), 0) => return,
            (Ok(None), _) => panic!("the line has more arguments than its format takes"),
            (Ok(Some(_)), 0) => panic!("the line has fewer arguments than its format takes"),
            (Ok(Some(_)), _) => count -= 1,
        }
    }
}

/// Fails the build if a conversion cannot print its argument.
#[track_caller]
const fn check_types(format: &str, mut types: Types) {
    let mut parser = Parser::new(Syntax::Rust, format);
    while let (Ok(Some(conversion)), Some(first)) = (parser.conversion(), types) {
        if let Err(reason) = conversion.accepts(first.ty) {
            panic!("{}", reason);
        }
        types = first.rest;
    }
}

/// Returns a line and the types that some code logs it with.
pub(super) type Describe = fn() -> (&'static Line, Types);

fn describe<P: Place, A: Arguments>() -> (&'static Line, Types) {
    (P::line(), A::TYPES)
}

// The layout that `log` writes out.
const _: () = assert!(
    offset_of!(kernel_param, name) == 0
        && offset_of!(kernel_param, ops) == 16
        && offset_of!(kernel_param, __bindgen_anon_1) == 32
        && size_of::<kernel_param>() == 40
);

/// Logs a line with `COUNT` arguments.
#[doc(hidden)]
#[inline(always)]
pub fn log<P: Place, A: Arguments, const COUNT: usize>(arguments: A) {
    const {
        check_types(P::FORMAT, A::TYPES);
        let (mut types, mut count) = (A::TYPES, 0);
        while let Some(first) = types {
            (types, count) = (first.rest, count + 1);
        }
        assert!(count == COUNT);
    }
    // SAFETY: This adds no instruction, only a `struct kernel_param` that no user can see or set.
    // Each copy that the compiler makes of this code adds one, which the core allows for.
    unsafe {
        asm!(
            ".pushsection __param, \"a\"",
            ".balign 8",
            ".8byte {name}, 0, {marker}, 0, {describe}",
            ".popsection",
            name = sym crate::version::BUILT_FOR_ANOTHER_EVTRACE,
            marker = sym evtrace_rust_line_marker,
            describe = sym describe::<P, A>,
            options(nomem, nostack, preserves_flags),
        )
    };
    let mut slices = [MaybeUninit::uninit(); COUNT];
    let fixed = arguments.pack(&mut slices);
    // SAFETY: The line was registered with these types, or its module would not have loaded.
    // `slices` had room for every argument, and the values that it points into still live.
    unsafe {
        crate::evtrace_log(
            &P::line().site,
            (&raw const fixed).cast(),
            slices.as_ptr().cast(),
        )
    };
}
