// SPDX-License-Identifier: GPL-2.0

//! The code of the kernel and of modules: its build, its place and its functions.
//!
//! All of it needs a context that may sleep.

use super::{modules::Module, shim};
use core::ptr::NonNull;
use evtrace_format::symbols::{function_name, BuildId, Function, KERNEL_NOTES};
use kernel::{bindings, error::from_err_ptr, prelude::*};

/// A function that every kernel exports, and its address. The start of the text is not exported.
pub(crate) fn anchor() -> (&'static str, u64) {
    let address = bindings::ktime_get_mono_fast_ns as *const ();
    ("ktime_get_mono_fast_ns", address.addr() as u64)
}

/// The kernel's build id. Only sysfs has it, so that must be mounted.
pub(crate) fn kernel_build() -> Option<BuildId> {
    let mut notes = KVec::from_elem(0u8, 4096, GFP_KERNEL).ok()?;
    let flags = (bindings::O_RDONLY | bindings::O_NONBLOCK) as c_int;
    // SAFETY: The path is a C string.
    let file = unsafe { bindings::filp_open(KERNEL_NOTES.as_char_ptr(), flags, 0) };
    let file = from_err_ptr(file).ok()?;
    // SAFETY: The file is open until the second call, and `notes` has room for what is read.
    unsafe {
        bindings::kernel_read(file, notes.as_mut_ptr().cast(), notes.len(), &mut 0);
        bindings::filp_close(file, core::ptr::null_mut());
    }
    BuildId::find(&notes)
}

/// The symbols of one part of a module.
///
/// # Invariants
///
/// `table` is a module's table of symbols, which stays for `'a`. It is empty without kallsyms.
#[derive(Clone, Copy)]
pub(crate) struct Functions<'a> {
    table: (&'a [bindings::Elf64_Sym], *const c_char),
    /// The base and size of the part.
    memory: (u64, u64),
}

impl<'a> Functions<'a> {
    /// Each function, in no order, with its address as its offset.
    pub(crate) fn iter(self) -> impl Iterator<Item = Function<'a>> + Clone {
        let ((symbols, names), (base, size)) = (self.table, self.memory);
        let functions = symbols.iter().filter(move |symbol| {
            let is_function = u32::from(symbol.st_info & 0xf) == bindings::STT_FUNC;
            is_function && symbol.st_size > 0 && symbol.st_value.wrapping_sub(base) < size
        });
        functions.filter_map(move |symbol| {
            // SAFETY: By the type invariant the names stay. The loader has checked that each
            // symbol's lies among them, and that they end with a NUL.
            let name = unsafe { CStr::from_char_ptr(names.add(symbol.st_name as usize)) };
            Some(Function {
                offset: symbol.st_value,
                size: symbol.st_size,
                name: function_name(name.to_bytes())?,
            })
        })
    }
}

impl Module {
    /// The module's build id, which the kernel does not keep apart from its other constants.
    pub(crate) fn build(&self) -> Option<BuildId> {
        let (base, size) = self.memory(bindings::mod_mem_type_MOD_RODATA);
        let mut copy = KVVec::from_elem(0u8, size, GFP_KERNEL).ok()?;
        // Reading them in place would touch what KASAN keeps between them.
        // SAFETY: `copy` has room, and a source that cannot be read is an error.
        let status =
            unsafe { bindings::copy_from_kernel_nofault(copy.as_mut_ptr().cast(), base, size) };
        BuildId::find(&copy).filter(|_| status == 0)
    }

    /// # Safety
    ///
    /// `table` is one of this module's, and stays for as long as `self` is borrowed.
    #[cfg(CONFIG_KALLSYMS)]
    unsafe fn functions_in(
        &self,
        table: *const bindings::mod_kallsyms,
        part: bindings::mod_mem_type,
    ) -> Functions<'_> {
        let (base, size) = self.memory(part);
        // SAFETY: The caller vouches for the table, which does not change.
        let table = unsafe {
            let symbols =
                core::slice::from_raw_parts((*table).symtab, (*table).num_symtab as usize);
            (symbols, (*table).strtab.cast_const())
        };
        // INVARIANT: The caller vouches for the table.
        Functions {
            table,
            memory: (base.addr() as u64, size as u64),
        }
    }

    /// The functions that stay for as long as the module does.
    #[cfg(CONFIG_KALLSYMS)]
    pub(crate) fn functions(&self) -> Functions<'_> {
        // SAFETY: This table is filled before the module is announced, and lies in its data.
        unsafe {
            let table = &raw const (*self.as_ptr()).core_kallsyms;
            self.functions_in(table, bindings::mod_mem_type_MOD_TEXT)
        }
    }

    /// The functions that are freed after the module's init.
    ///
    /// # Safety
    ///
    /// The module's init does not start while `self` is borrowed.
    #[cfg(CONFIG_KALLSYMS)]
    pub(crate) unsafe fn init_functions(&self) -> Functions<'_> {
        // SAFETY: The whole table is replaced and freed only after the init.
        unsafe {
            let table = (*self.as_ptr()).kallsyms;
            self.functions_in(table, bindings::mod_mem_type_MOD_INIT_TEXT)
        }
    }

    /// There are none that have a name.
    #[cfg(not(CONFIG_KALLSYMS))]
    pub(crate) fn functions(&self) -> Functions<'_> {
        // INVARIANT: The table is empty.
        Functions {
            table: (&[], core::ptr::null()),
            memory: (0, 0),
        }
    }

    /// # Safety
    ///
    /// As with kallsyms.
    #[cfg(not(CONFIG_KALLSYMS))]
    pub(crate) unsafe fn init_functions(&self) -> Functions<'_> {
        self.functions()
    }
}

/// A module that is known to stay, without the reference that would make `rmmod` fail.
///
/// # Invariants
///
/// The module has been announced, and is not freed while this can still be used.
pub(crate) struct Kept(NonNull<Module>);

// SAFETY: `Module` only reads what does not change, which any thread may do.
unsafe impl Send for Kept {}

impl Kept {
    /// # Safety
    ///
    /// The result is not used once the notifiers have all been told that `module` is going.
    pub(crate) unsafe fn new(module: &Module) -> Self {
        // INVARIANT: A module is freed only after that.
        Self(module.into())
    }

    pub(crate) fn get(&self) -> &Module {
        // SAFETY: By the type invariant the module is there.
        unsafe { self.0.as_ref() }
    }

    /// Lists the other modules whose init has ended and which are not going.
    ///
    /// # Safety
    ///
    /// A notifier that does not return until this call has is registered, and each element is
    /// then treated as [`Self::new`] requires.
    pub(crate) unsafe fn list() -> Result<KVec<Self>> {
        let mut found = KVec::new();
        loop {
            // SAFETY: `found` has room for as many pointers.
            let count = unsafe { shim::evtrace_shim_modules(found.as_mut_ptr(), found.len()) };
            if count <= found.len() {
                let mut all = KVec::new();
                for module in found[..count].iter().filter_map(|&raw| NonNull::new(raw)) {
                    // INVARIANT: It was live, so the caller's notifier has yet to see it go.
                    all.push(Self(module.cast()), GFP_KERNEL)?;
                }
                return Ok(all);
            }
            found = KVec::from_elem(core::ptr::null_mut(), count, GFP_KERNEL)?;
        }
    }
}
