// SPDX-License-Identifier: GPL-2.0

//! The macros that declare and log typed and raw events.

/// Declares events, which need no other set-up.
///
/// A field may have any of [these types](crate::event::value). A `raw` event has one field, `data`,
/// of bytes. The module's events are checked when it loads, and can be logged from the start of its
/// init to the end of its exit.
///
/// # Examples
///
/// ```ignore
/// evtrace::declare_event! {
///     /// A frame has arrived.
///     pub(crate) RX = "drv:rx" (len: u32, queue: &str);
///     DESCRIPTOR = "drv:descriptor" raw;
/// }
///
/// evtrace::log!(RX, 1500, "default");
/// evtrace::log!(DESCRIPTOR, &[0xde, 0xad]);
/// ```
#[macro_export]
macro_rules! declare_event {
    ($($(#[$meta:meta])* $vis:vis $event:ident = $name:literal $fields:tt;)*) => {$(
        $crate::__declare_event!($(#[$meta])* $vis $event = $name $fields);
    )*};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __declare_event {
    ($(#[$meta:meta])* $vis:vis $event:ident = $name:literal raw) => {
        $crate::__declare_event!($(#[$meta])* $vis $event = $name (data: &[u8]));
    };
    ($(#[$meta:meta])* $vis:vis $event:ident = $name:literal ($($field:ident: $ty:ty),* $(,)?)) => {
        $(#[$meta])*
        $vis static $event: $crate::event::declaration::Declaration =
            $crate::event::declaration::Declaration::new(&$crate::format::schema::Schema {
                name: $name,
                fields: &[$($crate::format::schema::Field {
                    name: $crate::event::declaration::field_name(::core::stringify!($field)),
                    ty: <$ty as $crate::event::value::Value>::TYPE,
                    labels: <$ty as $crate::event::value::Value>::LABELS,
                }),*],
                format: None,
            });

        #[doc(hidden)]
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        $vis enum $event {}

        const _: () = {
            use $crate::event::{declaration::Declaration, value};

            $crate::event::declaration::check_name($name);

            #[link_section = "__param"]
            #[used(compiler)]
            static __PARAM: ::kernel::module_param::KernelParam = Declaration::param(&raw const $event);

            #[allow(dead_code, clippy::too_many_arguments)]
            impl $event {
                /// Whether any mux wants the event.
                #[inline(always)]
                $vis fn is_enabled() -> bool {
                    // SAFETY: A declaration starts with a site, and that with a key.
                    unsafe { $crate::__static_branch!($event) }
                }

                #[inline(always)]
                $vis fn log($($field: $ty),*) {
                    const __FIXED: usize = 0 $(+ <$ty as value::Value>::TYPE.fixed_size())*;
                    const __SLICES: usize = 0 $(+ value::slice_count::<$ty>())*;
                    let _packer = &mut { value::Packer::<__FIXED, __SLICES>::EMPTY };
                    let _filled = &mut value::Filled::default();
                    // SAFETY: The constants, the values and the schema come from one list.
                    unsafe {
                        $(_packer.put(_filled, $field);)*
                        _packer.log($event.site());
                    }
                }
            }
        };
    };
}

/// Logs an event from [`declare_event!`], with a value for each field.
///
/// Any context may call this where a tracepoint could stand. While no mux wants the event, it is
/// one no-op instruction, and the values are not evaluated.
#[macro_export]
macro_rules! log {
    ($event:ty $(, $value:expr)* $(,)?) => {
        if <$event>::is_enabled() {
            <$event>::log($($value),*);
        }
    };
}

/// Declares an enumeration that can be a field, and whose variants readers show by name.
///
/// # Examples
///
/// ```ignore
/// evtrace::declare_enum! {
///     pub(crate) enum Link: u8 { Down, Up, Testing = 7 }
/// }
/// ```
#[macro_export]
macro_rules! declare_enum {
    ($(#[$meta:meta])* $vis:vis enum $name:ident: $repr:ident {
        $($(#[$variant_meta:meta])* $variant:ident $(= $value:expr)?),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr($repr)]
        $vis enum $name {
            $($(#[$variant_meta])* $variant $(= $value)?),+
        }

        impl $crate::event::value::Scalar for $name {
            type Element = $repr;
            const KIND: $crate::format::schema::Kind = match $repr::MIN {
                0 => $crate::format::schema::Kind::Enum,
                _ => $crate::format::schema::Kind::SignedEnum,
            };
            const LABELS: &'static [$crate::format::schema::Label<'static>] =
                &[$($crate::format::schema::Label {
                    name: ::core::stringify!($variant),
                    value: Self::$variant as $repr as u64,
                }),+];

            #[inline(always)]
            fn element(self) -> $repr {
                self as $repr
            }
        }
    };
}

/// Declares a set of flags that can be a field, and that readers show by name.
///
/// # Examples
///
/// ```ignore
/// evtrace::declare_flags! {
///     pub(crate) struct Status: u32 { READY = 1 << 0, ERROR = 1 << 3 }
/// }
///
/// let from_hardware = Status(9);
/// assert_eq!(from_hardware, Status::READY | Status::ERROR);
/// ```
#[macro_export]
macro_rules! declare_flags {
    ($(#[$meta:meta])* $vis:vis struct $name:ident: $repr:ty {
        $($(#[$flag_meta:meta])* $flag:ident = $value:expr),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        $vis struct $name($vis $repr);

        impl $name {
            $($(#[$flag_meta])* $vis const $flag: Self = Self($value);)+
        }

        impl ::core::ops::BitOr for $name {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl $crate::event::value::Scalar for $name {
            type Element = $repr;
            const KIND: $crate::format::schema::Kind = $crate::format::schema::Kind::Flags;
            const LABELS: &'static [$crate::format::schema::Label<'static>] =
                &[$($crate::format::schema::Label {
                    name: ::core::stringify!($flag),
                    value: Self::$flag.0 as u64,
                }),+];

            #[inline(always)]
            fn element(self) -> $repr {
                self.0
            }
        }
    };
}
