// SPDX-License-Identifier: GPL-2.0

//! Static keys that are defined in Rust.

use kernel::{bindings, types::Opaque};

/// A `struct static_key_false`.
#[repr(transparent)]
pub(crate) struct StaticKey(Opaque<bindings::static_key_false>);

// SAFETY: The C side does its own locking.
unsafe impl Sync for StaticKey {}

impl StaticKey {
    /// `STATIC_KEY_FALSE_INIT`, which is all zeros.
    pub(crate) const fn new() -> Self {
        Self(Opaque::zeroed())
    }

    /// Patches the key's branches. It may sleep, and takes the CPU hotplug lock.
    pub(crate) fn set(&'static self, on: bool) {
        let key = self.0.get().cast();
        // SAFETY: The key is initialised, and in a static, where the C side looks for its module.
        unsafe {
            if on {
                bindings::static_key_enable(key);
            } else {
                bindings::static_key_disable(key);
            }
        }
    }
}

/// Tests the static key at the start of the static `$key`.
///
/// # Safety
///
/// The static starts with a key.
#[doc(hidden)]
#[macro_export]
macro_rules! __static_branch {
    ($key:path) => {{
        #[cfg(CONFIG_JUMP_LABEL)]
        let on = ::kernel::jump_label::arch_static_branch! {
            $key, ::kernel::bindings::static_key_false, key, false
        };
        #[cfg(not(CONFIG_JUMP_LABEL))]
        let on = (&raw const $key).cast::<i32>().read_volatile() > 0;
        on
    }};
}

/// Defines a [`StaticKey`], and a type of the same name whose `is_set()` tests it.
macro_rules! static_key {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        static $name: $crate::sys::static_key::StaticKey = $crate::sys::static_key::StaticKey::new();

        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum $name {}

        impl $name {
            #[inline(always)]
            fn is_set() -> bool {
                // SAFETY: The static is a key.
                unsafe { $crate::__static_branch!($name) }
            }
        }
    };
}
pub(crate) use static_key;
