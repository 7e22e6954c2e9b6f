// SPDX-License-Identifier: GPL-2.0

//! Connects the latency events to the tracepoints that they are computed from.

use super::{
    outlet::Pinned,
    probe::{self, Hook},
};
use crate::latency::{Handlers, Syscalls, Threads, Wakeups};
use core::{marker::PhantomData, ptr::NonNull};
use kernel::{bindings, prelude::*, str::CString, sync::Arc};

unsafe extern "C" {
    fn evtrace_sources_find_tracepoint(name: *const c_char) -> Option<NonNull<c_void>>;
    fn evtrace_sources_timing_probe(name: *const c_char) -> Option<NonNull<c_void>>;
}

/// A thread that a tracepoint is about.
///
/// # Invariants
///
/// The pointer is valid for `'a`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Task<'a>(*const bindings::task_struct, PhantomData<&'a ()>);

impl Task<'_> {
    /// Is not 0, and tells the thread from all others until it is freed. Its id can change.
    #[inline]
    pub(crate) fn key(self) -> u64 {
        self.0.addr() as u64
    }

    /// Its name, id and priority.
    #[inline]
    pub(crate) fn describe(self) -> ([u8; 16], i32, i32) {
        // SAFETY: By the type invariant the task exists. The members are plain data.
        unsafe {
            (
                (&raw const (*self.0).comm).read_volatile(),
                (&raw const (*self.0).pid).read_volatile(),
                (&raw const (*self.0).prio).read_volatile(),
            )
        }
    }
}

/// Defines functions that the probes in `timing.c` call.
macro_rules! callbacks {
    ($($name:ident => $ty:ident::$method:ident($($argument:ident: $type:ty),*);)*) => {$(
        /// # Safety
        ///
        /// The caller is a probe that has disabled preemption. It passes the data that [`Hooks`]
        /// has registered it with, and arguments that its tracepoint keeps valid for the call.
        #[no_mangle]
        unsafe extern "C" fn $name(this: &$ty, $($argument: $type),*) {
            // SAFETY: The caller is a probe that has disabled preemption.
            this.$method(&unsafe { Pinned::new() }, $($argument),*);
        }
    )*};
}

callbacks! {
    evtrace_sources_waking => Wakeups::waking(task: Task<'_>);
    evtrace_sources_woken => Wakeups::woken(task: Task<'_>);
    evtrace_sources_switching => Wakeups::switching(prev: Task<'_>, next: Task<'_>);
    evtrace_sources_freeing => Threads::forget(task: Task<'_>);
    evtrace_sources_calling => Syscalls::calling(task: Task<'_>, id: i64);
    evtrace_sources_returning => Syscalls::returning(task: Task<'_>, ret: i64);
    evtrace_sources_interrupted => Handlers::interrupted(cpu: u32);
    evtrace_sources_handled => Handlers::handled(cpu: u32, irq: i32, name: Name<'_>);
}

/// The name of an interrupt's handler.
///
/// # Invariants
///
/// The pointer is null, or to a C string that lasts for `'a`.
#[repr(transparent)]
pub(crate) struct Name<'a>(*const u8, PhantomData<&'a ()>);

impl Name<'_> {
    /// Its bytes, if there is a name.
    #[inline]
    pub(crate) fn bytes(&self) -> impl Iterator<Item = u8> + '_ {
        // SAFETY: By the type invariant. No byte before this one was the NUL.
        let read = |index| (!self.0.is_null()).then(|| unsafe { self.0.add(index).read() });
        (0..usize::MAX)
            .map_while(move |index| read(index).filter(|byte| *byte != 0))
            .fuse()
    }
}

fn find_tracepoint(name: &CStr) -> Option<NonNull<bindings::tracepoint>> {
    // SAFETY: The name is a C string.
    unsafe { evtrace_sources_find_tracepoint(name.as_char_ptr()) }.map(NonNull::cast)
}

/// The interrupts of x86's own, which have tracepoints of the subsystem `irq_vectors`.
const VECTORS: [&str; 11] = [
    "call_function",
    "call_function_single",
    "deferred_error_apic",
    "error_apic",
    "irq_work",
    "local_timer",
    "reschedule",
    "spurious_apic",
    "thermal_apic",
    "threshold_apic",
    "x86_platform_ipi",
];

/// Probes that are on, each with what it is given. Dropping them waits for the calls in flight.
///
/// The probe that ends a measurement goes on before the one that starts it, so that no start is
/// left over from an end that was missed.
#[derive(Default)]
pub(crate) struct Hooks(KVec<(Hook, Arc<dyn Send + Sync>)>);

impl Hooks {
    /// # Safety
    ///
    /// The tracepoint has the arguments of the probe, which takes `data`.
    unsafe fn add(
        &mut self,
        tracepoint: &CStr,
        probe: &CStr,
        data: Arc<dyn Send + Sync>,
    ) -> Result {
        // SAFETY: The name is a C string.
        let probe = unsafe { evtrace_sources_timing_probe(probe.as_char_ptr()) };
        let hook = Hook::new(
            find_tracepoint(tracepoint).ok_or(ENOENT)?,
            probe.ok_or(ENOENT)?,
        );
        self.0.reserve(1, GFP_KERNEL)?;
        // SAFETY: The tracepoint is built in. The caller vouches for `data`, which stays until
        // `drop` has waited.
        unsafe { hook.switch(Arc::as_ptr(&data).cast::<()>(), true) }?;
        hook.get_error().map_or(Ok(()), Err)?;
        Ok(self.0.push((hook, data), GFP_KERNEL)?)
    }

    /// # Safety
    ///
    /// The probes of these names take `data`.
    unsafe fn add_all(&mut self, names: &[&CStr], data: Arc<dyn Send + Sync>) -> Result {
        // SAFETY: `timing.c` checks each probe against the tracepoint of its name.
        (names.iter()).try_for_each(|name| unsafe { self.add(name, name, data.clone()) })
    }

    fn for_threads(threads: &Arc<Threads>) -> Result<Self> {
        let mut hooks = Self::default();
        // SAFETY: This probe passes its data to `evtrace_sources_freeing`, which takes `Threads`.
        unsafe { hooks.add_all(&[c"sched_process_free"], threads.clone()) }?;
        Ok(hooks)
    }

    pub(crate) fn for_wakeups(wakeups: Wakeups) -> Result<Self> {
        let mut hooks = Self::for_threads(&wakeups.threads)?;
        let names = [
            c"sched_switch",
            c"sched_wakeup",
            c"sched_wakeup_new",
            c"sched_waking",
        ];
        // SAFETY: These probes pass their data only to the callbacks that take `Wakeups`.
        unsafe { hooks.add_all(&names, Arc::new(wakeups, GFP_KERNEL)?) }?;
        Ok(hooks)
    }

    pub(crate) fn for_syscalls(syscalls: Syscalls) -> Result<Self> {
        let mut hooks = Self::for_threads(&syscalls.threads)?;
        // SAFETY: These probes pass their data only to the callbacks that take `Syscalls`.
        unsafe {
            hooks.add_all(
                &[c"sys_exit", c"sys_enter"],
                Arc::new(syscalls, GFP_KERNEL)?,
            )
        }?;
        Ok(hooks)
    }

    /// Times the handlers of devices, and of each vector, with what `make` returns for its name.
    pub(crate) fn for_interrupts(make: impl Fn(&'static str) -> Result<Handlers>) -> Result<Self> {
        let mut hooks = Self::default();
        let names = [c"irq_handler_exit", c"irq_handler_entry"];
        // SAFETY: These probes pass their data only to the callbacks that take `Handlers`.
        unsafe { hooks.add_all(&names, Arc::new(make("")?, GFP_KERNEL)?) }?;
        for vector in VECTORS.into_iter().filter(|_| cfg!(CONFIG_X86)) {
            let handlers = Arc::new(make(vector)?, GFP_KERNEL)?;
            for (side, probe) in [("exit", c"vector_exit"), ("entry", c"vector_entry")] {
                let name = CString::try_from_fmt(fmt!("{vector}_{side}"))?;
                // SAFETY: These tracepoints pass the vector's number, as the probes expect. Those
                // pass their data only to the callbacks that take `Handlers`.
                match unsafe { hooks.add(&name, probe, handlers.clone()) } {
                    // The kernel is configured without this interrupt.
                    Err(error) if error == ENOENT => {}
                    result => result?,
                }
            }
        }
        Ok(hooks)
    }
}

impl Drop for Hooks {
    fn drop(&mut self) {
        for (hook, data) in self.0.iter().rev() {
            // SAFETY: The tracepoint is built in.
            let _ = unsafe { hook.switch(Arc::as_ptr(data).cast::<()>(), false) };
        }
        probe::synchronize();
    }
}
