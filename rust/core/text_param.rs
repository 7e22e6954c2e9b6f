// SPDX-License-Identifier: GPL-2.0

//! Module parameters that are text, which `module!` lacks.

use core::{cell::UnsafeCell, ptr};
use kernel::{bindings, module_param::KernelParam, prelude::*};

/// A parameter from [`text_param!`](crate::text_param).
///
/// # Invariants
///
/// The pointer is null or to a C string. The kernel sets it before the module's init, and frees it
/// after the module's exit.
#[repr(transparent)]
pub struct TextParam(UnsafeCell<*const c_char>);

// SAFETY: By the type invariant the value does not change while the module's code runs.
unsafe impl Sync for TextParam {}

impl TextParam {
    #[doc(hidden)]
    pub const fn unset() -> Self {
        // INVARIANT: The pointer is null.
        Self(UnsafeCell::new(ptr::null()))
    }

    /// The entry for the section `__param` of `module`.
    #[doc(hidden)]
    pub const fn entry(&'static self, name: &'static CStr, module: &ThisModule) -> KernelParam {
        // INVARIANT: These operations store a C string, and the mode lets nobody write later.
        KernelParam::new(bindings::kernel_param {
            name: kernel::str::as_char_ptr_in_const_context(name),
            mod_: module.as_ptr(),
            ops: &raw const bindings::param_ops_charp,
            perm: 0o444,
            level: -1,
            flags: 0,
            __bindgen_anon_1: bindings::kernel_param__bindgen_ty_1 {
                arg: self.0.get().cast(),
            },
        })
    }

    /// The value, which is empty unless the user gave one.
    pub fn get(&self) -> &CStr {
        // SAFETY: By the type invariant.
        unsafe { self.0.get().read().as_ref() }.map_or(c"", |first| {
            // SAFETY: Likewise.
            unsafe { CStr::from_char_ptr(first) }
        })
    }
}

/// Declares a [`TextParam`], with its name and its description for `modinfo`.
///
/// # Examples
///
/// ```ignore
/// evtrace::text_param!(DEVICE = "device", "The device to watch");
///
/// let device: &str = DEVICE.get().to_str()?;
/// ```
#[macro_export]
macro_rules! text_param {
    ($param:ident = $name:literal, $description:literal) => {
        static $param: $crate::TextParam = $crate::TextParam::unset();

        const _: () = {
            const INFO: &str = ::core::concat!(
                "parmtype=",
                $name,
                ":charp\0parm=",
                $name,
                ":",
                $description,
                "\0"
            );

            #[link_section = ".modinfo"]
            #[used(compiler)]
            static __INFO: [u8; INFO.len()] = *INFO.as_bytes().first_chunk().unwrap();

            #[link_section = "__param"]
            #[used(compiler)]
            static __PARAM: ::kernel::module_param::KernelParam =
                $param.entry(::kernel::c_str!($name), $crate::this_module!());
        };
    };
}
