// SPDX-License-Identifier: GPL-2.0

//! The events of single system calls, which share the tracepoints `sys_enter` and `sys_exit`.

use super::{
    call::{to_str, Call},
    probe::{self, Hook},
};
use core::{
    iter,
    mem::{offset_of, MaybeUninit},
    num::NonZeroU8,
    ptr::{self, NonNull},
    slice,
    sync::atomic::{AtomicPtr, AtomicUsize, Ordering},
};
use evtrace::{event::Site, format::nul::until_nul, source::Source};
use kernel::{bindings, prelude::*, sync::Arc};

/// More than the highest number of a system call.
const NUMBERS: usize = 1024;

const MAX_ARGS: usize = 6;

/// The most arguments of one call whose targets are recorded.
const MAX_TARGETS: usize = 3;

/// The most bytes that are recorded of a string, and of other data.
const MAX_TEXT: usize = 255;
const MAX_DATA: usize = 63;

/// What ends a string that was cut.
const ELLIPSIS: [u8; 3] = *b"...";

/// `struct evtrace_syscall`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Raw {
    names: *const *const c_char,
    number: i32,
    args: u8,
    is_exit: bool,
    user_mask: u8,
    user_size_arg: i8,
    user_is_text: bool,
}

/// `struct evtrace_syscall_name`.
#[repr(C)]
struct Name {
    name: *const c_char,
    number: c_long,
}

#[allow(improper_ctypes, reason = "some bindings hold empty structures")]
unsafe extern "C" {
    static evtrace_sources_syscall_names: [Name; 0];
    fn evtrace_sources_describe_syscall(call: *mut c_void, out: *mut Raw) -> bool;
    safe fn evtrace_sources_syscall_hook(
        is_exit: bool,
        func: &mut Option<NonNull<c_void>>,
    ) -> Option<NonNull<bindings::tracepoint>>;
}

/// The name and id of each system call, those of 32-bit programs included. See `native.h`.
pub(crate) fn names() -> impl Iterator<Item = (&'static str, c_long)> {
    let first = (&raw const evtrace_sources_syscall_names).cast::<Name>();
    let names = (0..).map_while(move |index| {
        // SAFETY: The array is constant and ends with a null name, which no earlier entry had.
        let Name { name, number } = unsafe { first.add(index).read() };
        // SAFETY: The others are string literals.
        (!name.is_null()).then(|| (unsafe { to_str(name) }, number))
    });
    names.fuse()
}

/// The event for entering or leaving one system call.
///
/// Its fields are the number as an `i32`, and then a `long` for the result, or one for each of
/// [`Self::args`] and a slice of bytes for each of [`Self::targets`].
///
/// # Invariants
///
/// The names are static, and the number and the counts are within their limits.
#[derive(Clone, Copy)]
pub(crate) struct Signature(Raw);

// SAFETY: By the type invariants the pointer is to constants.
unsafe impl Send for Signature {}
// SAFETY: Likewise.
unsafe impl Sync for Signature {}

impl Signature {
    pub(crate) fn of(call: &Call) -> Option<Self> {
        let mut raw = MaybeUninit::uninit();
        // SAFETY: The call is valid, and the function fills `raw` if it returns true.
        let raw = unsafe {
            evtrace_sources_describe_syscall(call.as_raw(), raw.as_mut_ptr()).then_some(())?;
            raw.assume_init()
        };
        let fits = (raw.number as usize) < NUMBERS
            && usize::from(raw.args) <= MAX_ARGS
            && raw.user_mask >> raw.args == 0
            && raw.user_mask.count_ones() as usize <= MAX_TARGETS;
        // INVARIANT: System calls are built in.
        fits.then_some(Self(raw))
    }

    pub(crate) fn is_exit(&self) -> bool {
        self.0.is_exit
    }

    /// The names of the arguments.
    pub(crate) fn args(&self) -> impl Iterator<Item = &'static str> + use<'_> {
        // SAFETY: By the type invariants.
        (0..self.0.args.into()).map(|index| unsafe { to_str(*self.0.names.add(index)) })
    }

    /// The indices of the arguments that point to something which is recorded too.
    pub(crate) fn targets(&self) -> impl Iterator<Item = usize> + use<'_> {
        let mut left = self.0.user_mask;
        iter::from_fn(move || {
            let index = NonZeroU8::new(left)?.trailing_zeros();
            left &= left.wrapping_sub(1);
            Some(index as usize)
        })
    }

    /// Whether those things are text.
    pub(crate) fn targets_are_text(&self) -> bool {
        self.0.user_size_arg < 0 || self.0.user_is_text
    }

    /// Copies what `address` points to. It may fault and sleep.
    #[inline]
    fn fetch<'a>(&self, address: usize, args: &[usize], to: &'a mut Target) -> Result<&'a [u8]> {
        let is_text = self.targets_are_text();
        let (from, start) = (
            ptr::without_provenance(address),
            to.as_mut_ptr().cast::<u8>(),
        );
        // SAFETY: Each function checks its source, and is given at most the size of `to`. They
        // initialise the bytes that they report, and the ellipsis follows as many.
        unsafe {
            let length = match args.get(self.0.user_size_arg as usize) {
                None => {
                    let most = MAX_TEXT as isize + 1;
                    let length = bindings::strncpy_from_user(start.cast(), from, most);
                    usize::try_from(length).map_err(|_| EFAULT)?
                }
                Some(size) => {
                    let size = (*size).min(if is_text { MAX_TEXT + 1 } else { MAX_DATA });
                    if bindings::_copy_from_user(start.cast(), from.cast(), size) != 0 {
                        return Err(EFAULT);
                    }
                    let bytes = slice::from_raw_parts(start, size);
                    if is_text {
                        until_nul(bytes).len()
                    } else {
                        size
                    }
                }
            };
            if length <= MAX_TEXT {
                return Ok(slice::from_raw_parts(start, length));
            }
            start.add(MAX_TEXT).cast::<[u8; 3]>().write(ELLIPSIS);
            Ok(slice::from_raw_parts(start, to.len()))
        }
    }
}

type Target = [MaybeUninit<u8>; MAX_TEXT + ELLIPSIS.len()];

/// The events that are on, of either tracepoint.
///
/// # Invariants
///
/// A slot is null, or points to the probe with that number for as long as the hook may see it.
pub(crate) struct Table {
    hook: Hook,
    users: AtomicUsize,
    slots: KVVec<AtomicPtr<Syscall>>,
}

impl Table {
    pub(crate) fn new(is_exit: bool) -> Result<Arc<Self>> {
        let mut func = None;
        let tracepoint = evtrace_sources_syscall_hook(is_exit, &mut func);
        let (tracepoint, func) = tracepoint.zip(func).ok_or(ENODEV)?;
        let mut slots = KVVec::with_capacity(NUMBERS, GFP_KERNEL)?;
        for _ in 0..NUMBERS {
            slots.push(AtomicPtr::default(), GFP_KERNEL)?;
        }
        let table = Self {
            hook: Hook::new(tracepoint, func),
            users: AtomicUsize::new(0),
            slots,
        };
        Ok(Arc::new(table, GFP_KERNEL)?)
    }

    /// The event of the call `number`, if it is on.
    ///
    /// # Safety
    ///
    /// The result is used within one call of the hook.
    #[inline(always)]
    unsafe fn find(&self, number: i32) -> Option<(&Signature, &Site)> {
        let probe = self.slots.get(number as usize)?.load(Ordering::Acquire);
        // SAFETY: By the invariants of both types.
        unsafe { probe.as_ref() }.map(|probe| {
            // SAFETY: Likewise.
            (&probe.signature, unsafe {
                &*probe.site.load(Ordering::Relaxed)
            })
        })
    }
}

/// The probe for a [`Signature`].
///
/// # Invariants
///
/// The table is for the signature's tracepoint, and `site` is valid while the table has the probe.
pub(crate) struct Syscall {
    signature: Signature,
    table: Arc<Table>,
    site: AtomicPtr<Site>,
}

impl Syscall {
    /// `tables` are those for entering and for leaving.
    pub(crate) fn new(signature: Signature, tables: &[Arc<Table>; 2]) -> Self {
        Self {
            signature,
            table: tables[usize::from(signature.is_exit())].clone(),
            site: AtomicPtr::default(),
        }
    }
}

impl Source for Syscall {
    // The core switches one source at a time.
    fn switch(&self, site: &Site, on: bool) -> Result {
        let table = &*self.table;
        let users = table.users.load(Ordering::Relaxed);
        let users_now = if on { users + 1 } else { users - 1 };
        if users == 0 || users_now == 0 {
            // SAFETY: The function takes a table, which `self` keeps until after `quiesce`.
            unsafe { table.hook.switch(table, on) }?;
        }
        table.users.store(users_now, Ordering::Relaxed);
        self.site
            .store(ptr::from_ref(site).cast_mut(), Ordering::Relaxed);
        let probe = if on { ptr::from_ref(self) } else { ptr::null() };
        // INVARIANT: The probe and its site last until `quiesce`.
        table.slots[self.signature.0.number as usize].store(probe.cast_mut(), Ordering::Release);
        Ok(())
    }

    fn get_error(&self) -> Option<Error> {
        self.table.hook.get_error()
    }

    fn quiesce() {
        probe::synchronize();
    }
}

/// `struct evtrace_syscall_entry`.
#[repr(C)]
struct Entry {
    padding: MaybeUninit<u32>,
    number: i32,
    args: [usize; MAX_ARGS],
    counts: MaybeUninit<[u32; MAX_TARGETS]>,
}

impl Entry {
    /// The number, the arguments, and what follows.
    #[inline(always)]
    fn fixed(&mut self) -> *mut u8 {
        let start = ptr::from_mut(self).cast::<u8>();
        start.wrapping_add(offset_of!(Self, number))
    }
}

/// # Safety
///
/// This is a call of the hook of `table`, which is for entering.
#[no_mangle]
unsafe extern "C" fn evtrace_sources_syscall_entered(table: &Table, entry: &mut Entry) {
    // SAFETY: The caller vouches for the table. Without targets, the event's fields are the
    // number and the first few arguments.
    unsafe {
        match table.find(entry.number) {
            Some((signature, site)) if signature.0.user_mask == 0 => {
                evtrace::evtrace_log(site, entry.fixed(), ptr::dangling());
            }
            Some((signature, site)) => log_with_targets(signature, site, entry),
            None => {}
        }
    }
}

/// # Safety
///
/// `signature` is of the event at `site`, and faults are allowed.
#[inline(never)]
unsafe fn log_with_targets(signature: &Signature, site: &Site, entry: &mut Entry) {
    let mut targets = [[MaybeUninit::uninit(); size_of::<Target>()]; MAX_TARGETS];
    let mut slices = [ptr::dangling::<u8>(); MAX_TARGETS];
    let mut counts = [0u32; MAX_TARGETS];
    let places = targets.iter_mut().zip(&mut slices).zip(&mut counts);
    for (arg, ((target, slice), count)) in signature.targets().zip(places) {
        let address = entry.args.get(arg).copied().unwrap_or(0);
        let bytes = match signature.fetch(address, &entry.args, target) {
            Ok(bytes) => bytes,
            Err(_) if address != 0 && signature.targets_are_text() => b"(efault)",
            Err(_) => b"",
        };
        (*slice, *count) = (bytes.as_ptr(), bytes.len() as u32);
    }
    // SAFETY: By the signature's invariants there is room for the counts after the arguments. Each
    // is the length of the slice at the same index.
    unsafe {
        let fixed = entry.fixed();
        let end = fixed.add(size_of::<i32>() + usize::from(signature.0.args) * size_of::<usize>());
        end.cast::<[u32; MAX_TARGETS]>().write(counts);
        evtrace::evtrace_log(site, fixed, slices.as_ptr());
    }
}

/// The fixed part of a return: the number and the result.
#[repr(C, packed)]
struct Exit(i32, usize);

/// # Safety
///
/// This is a call of the hook of `table`, which is for leaving.
#[no_mangle]
unsafe extern "C" fn evtrace_sources_syscall_returned(table: &Table, number: i32, result: usize) {
    // SAFETY: The caller vouches for the table, whose events have these two fields.
    unsafe {
        if let Some((_, site)) = table.find(number) {
            let fixed = Exit(number, result);
            evtrace::evtrace_log(site, (&raw const fixed).cast(), ptr::dangling());
        }
    }
}
