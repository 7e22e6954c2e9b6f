// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What the recorder and the tools that control it share: the ABI of `/dev/evtrace`, and
//! filter programs.
//!
//! The kernel and the tools build this one copy, so it does not allocate.

#![no_std]
#![forbid(unsafe_code)]

pub mod abi;
pub mod attribute;
pub mod program;

/// Why something from user space is refused.
pub type Refusal = &'static str;

/// Defines an enumeration of the ABI, which can be made from its number.
macro_rules! numbered {
    ($(#[$meta:meta])* $name:ident: $repr:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $value:literal,)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr($repr)]
        pub enum $name {
            $($(#[$variant_meta])* $variant = $value,)+
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The value with this number, if there is one.
            pub fn new(number: u64) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| *value as u64 == number)
            }
        }
    };
}
use numbered;
