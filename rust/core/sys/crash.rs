// SPDX-License-Identifier: GPL-2.0

//! Hooks for crashes and shutdowns, and what can be used in them.

use super::{cpu::Cpu, shim, word::Word};
use core::{
    cell::UnsafeCell,
    marker::PhantomData,
    sync::atomic::Ordering::{Relaxed, Release},
};
use evtrace_ring::Word as _;
use kernel::{cpu::nr_cpu_ids, error::to_result, prelude::*, types::NotThreadSafe};

/// `struct evtrace_shim_hooks`
#[repr(C)]
struct RawHooks {
    message: unsafe extern "C" fn(*const u8, usize, bool),
    warning: unsafe extern "C" fn(*const c_char, usize),
    oops: unsafe extern "C" fn(*const c_char, usize),
    panic: unsafe extern "C" fn(*const c_char),
    prepare_shutdown: extern "C" fn(),
    shutdown: extern "C" fn(),
}

unsafe extern "C" {
    fn evtrace_shim_hook(hooks: &'static RawHooks) -> c_int;
    fn evtrace_shim_unhook();
    safe fn evtrace_shim_freeze_on_warning() -> bool;
    fn evtrace_shim_symbol(text: *mut u8, size: usize, address: usize) -> usize;
}

/// The parameter `freeze_on_warning`, as it is now.
pub(crate) fn freezes_on_warning() -> bool {
    evtrace_shim_freeze_on_warning()
}

/// Writes `%pS` of `address` to `text`, and returns how many bytes that took.
pub(crate) fn symbol(text: &mut [u8], address: u64) -> usize {
    // SAFETY: The range comes from a reference.
    unsafe { evtrace_shim_symbol(text.as_mut_ptr(), text.len(), address as usize) }
}

/// Proof that the kernel has panicked, and has stopped the other CPUs if it could. Nothing that
/// was running will go on, unless its CPU is still online.
pub(crate) struct Panicked(NotThreadSafe);

impl Panicked {
    /// Whether nothing but the caller will ever run for `cpu`.
    pub(crate) fn has_stopped(&self, here: &Cpu, cpu: u32) -> bool {
        // SAFETY: The number is in range.
        cpu == here.id() || cpu >= nr_cpu_ids() || !unsafe { shim::evtrace_shim_cpu_online(cpu) }
    }
}

/// What to do at a crash. Unless it says otherwise, each method may run in any context.
pub(crate) trait Handler {
    /// The kernel logs `text`, during an oops or a panic if `is_dying`.
    fn message(text: &[u8], is_dying: bool);

    /// The kernel has printed a warning, about the code at `address` unless that is zero.
    fn warning(kind: &[u8], address: u64);

    /// The kernel has printed an oops, or on arm64 its first lines.
    fn oops(kind: &[u8], address: u64);

    /// The kernel has printed a panic.
    fn panic(message: &[u8], panicked: &Panicked);

    /// The machine is about to be shut down or restarted. This may sleep.
    fn prepare_shutdown();

    /// The devices have been shut down.
    fn shutdown();
}

/// Each callback takes what `crash.c` passes: a C string or a range that lasts for the call.
struct Vtable<T>(PhantomData<T>);

impl<T: Handler> Vtable<T> {
    const HOOKS: &'static RawHooks = &RawHooks {
        message: Self::message,
        warning: Self::warning,
        oops: Self::oops,
        panic: Self::panic,
        prepare_shutdown: Self::prepare_shutdown,
        shutdown: Self::shutdown,
    };

    /// # Safety
    ///
    /// See the type.
    unsafe extern "C" fn message(text: *const u8, size: usize, is_dying: bool) {
        // SAFETY: The caller vouches for the range.
        T::message(unsafe { core::slice::from_raw_parts(text, size) }, is_dying);
    }

    /// # Safety
    ///
    /// See the type.
    unsafe extern "C" fn warning(kind: *const c_char, address: usize) {
        // SAFETY: The caller vouches for the string.
        let kind = unsafe { CStr::from_char_ptr(kind) };
        T::warning(kind.to_bytes(), address as u64);
    }

    /// # Safety
    ///
    /// See the type.
    unsafe extern "C" fn oops(kind: *const c_char, address: usize) {
        // SAFETY: The caller vouches for the string.
        let kind = unsafe { CStr::from_char_ptr(kind) };
        T::oops(kind.to_bytes(), address as u64);
    }

    /// # Safety
    ///
    /// See the type. The caller is the panic notifier.
    unsafe extern "C" fn panic(message: *const c_char) {
        // SAFETY: The caller vouches for the string.
        let message = unsafe { CStr::from_char_ptr(message) };
        T::panic(message.to_bytes(), &Panicked(NotThreadSafe));
    }

    extern "C" fn prepare_shutdown() {
        T::prepare_shutdown();
    }

    extern "C" fn shutdown() {
        T::shutdown();
    }
}

/// The hooks, which are removed when this is dropped.
pub(crate) struct Hooks(());

impl Hooks {
    /// # Safety
    ///
    /// There are no others.
    pub(crate) unsafe fn new<T: Handler>() -> Result<Self> {
        // SAFETY: The caller vouches that the notifiers are not registered.
        to_result(unsafe { evtrace_shim_hook(Vtable::<T>::HOOKS) })?;
        Ok(Self(()))
    }
}

impl Drop for Hooks {
    fn drop(&mut self) {
        // SAFETY: `new` has registered them.
        unsafe { evtrace_shim_unhook() };
    }
}

/// A lock for any context. It gives up rather than wait for a holder that has crashed.
///
/// # Invariants
///
/// `holder` is one more than the number of the CPU that may use `value`, or zero.
pub(crate) struct CrashLock<T> {
    holder: Word,
    value: UnsafeCell<T>,
}

// SAFETY: By the type invariant one CPU uses the value at a time.
unsafe impl<T: Send> Sync for CrashLock<T> {}

impl<T> CrashLock<T> {
    const ATTEMPTS: u32 = 1 << 22;

    pub(crate) const fn new(value: T) -> Self {
        Self {
            holder: Word::zero(),
            value: UnsafeCell::new(value),
        }
    }

    /// Runs `f` on the value, unless the caller has interrupted the holder or that takes too long.
    pub(crate) fn with<R>(&self, cpu: &Cpu, f: impl FnOnce(&mut T) -> R) -> Option<R> {
        let us = u64::from(cpu.id()) + 1;
        (0..Self::ATTEMPTS)
            .take_while(|_| self.holder.load(Relaxed) != us)
            .inspect(|_| kernel::processor::cpu_relax())
            .find(|_| self.holder.exchange(0, us))?;
        // SAFETY: The exchange has made the caller the holder.
        let result = f(unsafe { &mut *self.value.get() });
        self.holder.store(0, Release);
        Some(result)
    }

    /// Frees the lock if its holder will never go on.
    pub(crate) fn reclaim(&self, cpu: &Cpu, panicked: &Panicked) {
        let holder = self.holder.load(Relaxed);
        if holder != 0 && panicked.has_stopped(cpu, holder as u32 - 1) {
            // INVARIANT: The holder no longer uses the value.
            self.holder.exchange(holder, 0);
        }
    }
}
