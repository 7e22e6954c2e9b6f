// SPDX-License-Identifier: GPL-2.0

//! The general route, for tracepoints that have no generated probe.
//!
//! The kernel has compiled a probe for each event, which fills ftrace's record in a per-CPU buffer
//! and offers it to perf. Our one probe passes the tracepoint's arguments on to that, with nobody
//! listening, and then copies the record. Being both before and after it lets us clear the buffer,
//! step around a record that is in use, and see when nothing was written.
//!
//! perf and BPF drop every tracepoint that fires while the buffer of its context level is in use.
//! So the buffer is used only with interrupts disabled, and the event is logged from the copy.

use super::{
    call::{Call, Member},
    probe::{self, Hook},
    transcode::{copy_words, Plan, Pointers, RECORD_SIZE},
};
use core::{
    mem::{self, MaybeUninit},
    ptr::{self, NonNull},
    sync::atomic::{compiler_fence, AtomicPtr, AtomicUsize, Ordering},
};
use evtrace::{
    event::Site,
    format::{
        nul::WORD,
        packet::Cause,
        schema::{Field, MAX_FIELDS},
    },
    source::Source,
};
use kernel::{error::from_err_ptr, prelude::*};

/// `struct evtrace_perf_level`.
#[repr(C)]
struct Level {
    record: *mut u8,
    regs: *mut u8,
    regs_size: u32,
    busy: u8,
}

/// `struct evtrace_hit`.
#[repr(C)]
struct Hit {
    args: [usize; 12],
    call: *mut c_void,
    level: *mut Level,
    recursion: *mut u8,
    taken: usize,
}

#[rustfmt::skip]
type PerfProbe = unsafe extern "C" fn(
    *mut c_void, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
);

unsafe extern "C" {
    fn evtrace_sources_general_init() -> *mut c_void;
    fn evtrace_sources_general_exit();
    fn evtrace_sources_irq_save() -> c_ulong;
    fn evtrace_sources_irq_restore(flags: c_ulong);
    fn evtrace_sources_scratch_take(size: usize, taken: &mut usize) -> Option<NonNull<u8>>;
}

/// The type of `general.c`'s stand-in, with which a record starts once it is complete.
const STAND_IN: u16 = u16::MAX;

/// How often to have a record written, if it outgrows what was cleared.
const ATTEMPTS: usize = 4;

/// What the route needs from perf. There is one at a time.
pub(crate) struct Route(NonNull<c_void>);

// SAFETY: The pointer is to a function.
unsafe impl Send for Route {}
// SAFETY: Likewise.
unsafe impl Sync for Route {}

impl Route {
    /// # Safety
    ///
    /// There is no other, and the result outlives every probe that is on.
    pub(crate) unsafe fn new() -> Result<Self> {
        // SAFETY: By the caller's promise, no probe is on yet.
        let probe = from_err_ptr(unsafe { evtrace_sources_general_init() })?;
        NonNull::new(probe).map(Self).ok_or(EINVAL)
    }

    /// Returns a probe that logs each of `members` of `call`'s record as the field beside it.
    ///
    /// It must be dropped before the module that has `call` is gone.
    pub(crate) fn probe(
        &self,
        call: &Call,
        members: &[Member<'_>],
        fields: &[Field<'_>],
    ) -> Result<General> {
        let (tracepoint, fill) = call.tracepoint().zip(call.perf_probe()).ok_or(ENOTSUPP)?;
        let plan = Plan::new(members, fields)?;
        // This event uses up its `va_list`, so its record must not be filled a second time.
        let once = call.name() == c"ath11k_log_dbg";
        Ok(General {
            hook: Hook::new(tracepoint, self.0),
            // SAFETY: It takes at most these arguments, and the calling conventions for which
            // `general.c` has a probe let a function ignore further ones.
            fill: unsafe { mem::transmute::<NonNull<c_void>, PerfProbe>(fill) },
            longest: AtomicUsize::new(if once {
                RECORD_SIZE
            } else {
                plan.record_size()
            }),
            plan,
            site: AtomicPtr::default(),
        })
    }
}

impl Drop for Route {
    fn drop(&mut self) {
        // SAFETY: By the promise to `new`, no probe is on any more.
        unsafe { evtrace_sources_general_exit() };
    }
}

/// One event on the general route.
///
/// # Invariants
///
/// - `fill` is perf's probe for the hook's tracepoint, and `plan` is for the records that it fills.
/// - `longest` is at most [`RECORD_SIZE`].
/// - `site` is valid while the hook is called.
pub(crate) struct General {
    hook: Hook,
    fill: PerfProbe,
    plan: Plan,
    /// The size of the longest record so far, which is how much is cleared for the next.
    longest: AtomicUsize,
    site: AtomicPtr<Site>,
}

impl Source for General {
    fn switch(&self, site: &Site, on: bool) -> Result {
        // INVARIANT: A site lasts until `quiesce`. Registering the hook publishes it.
        self.site
            .store(ptr::from_ref(site).cast_mut(), Ordering::Relaxed);
        // SAFETY: The function passes `self`, which lasts as long as the site, to `general_hit`.
        unsafe { self.hook.switch(self, on) }
    }

    fn get_error(&self) -> Option<Error> {
        self.hook.get_error()
    }

    fn quiesce() {
        probe::synchronize();
    }
}

/// Stores a flag that only this CPU uses, in order as its interrupts see it.
///
/// # Safety
///
/// `flag` is valid, and an interrupt leaves it as it was.
#[inline(always)]
unsafe fn set_flag(flag: *mut u8, value: u8) {
    compiler_fence(Ordering::SeqCst);
    // SAFETY: The caller vouches for it.
    unsafe { flag.write_volatile(value) };
    compiler_fence(Ordering::SeqCst);
}

impl Hit {
    /// Returns scratch memory that lasts until the end of the hit.
    #[inline(always)]
    fn take(&mut self, size: usize) -> Option<*mut u8> {
        // SAFETY: A hit exists with preemption disabled, and its maker gives `taken` back.
        unsafe { evtrace_sources_scratch_take(size, &mut self.taken) }.map(NonNull::as_ptr)
    }

    /// Copies the level's record and registers to `saved`, or else back from there.
    ///
    /// # Safety
    ///
    /// `saved` has room for both.
    #[cold]
    unsafe fn copy_level(&self, saved: *mut u8, save: bool) {
        // SAFETY: The level is this CPU's, and the caller vouches for `saved`.
        unsafe {
            let level = self.level.read();
            let parts = [
                (level.record, saved, RECORD_SIZE),
                (level.regs, saved.add(RECORD_SIZE), level.regs_size as usize),
            ];
            for (live, saved, size) in parts {
                let (from, to) = if save { (live, saved) } else { (saved, live) };
                ptr::copy_nonoverlapping(from, to, size);
            }
        }
    }
}

impl General {
    /// Fills the record in perf's buffer, and returns a copy in scratch memory.
    ///
    /// The copy has passed [`Plan::measure_record`], and is followed by a spare word.
    ///
    /// # Safety
    ///
    /// `hit` is of this event's tracepoint, and interrupts are disabled. The hit's level has a
    /// buffer, whose contents and recursion flag the caller restores if they are in use.
    #[inline(always)]
    unsafe fn fill_record(&self, hit: &mut Hit) -> Result<*mut u8, Cause> {
        // SAFETY: `hit.level` is per-CPU data of this CPU, and preemption is disabled.
        let record = unsafe { (*hit.level).record };
        for _ in 0..ATTEMPTS {
            let cleared_size = self.longest.load(Ordering::Relaxed);
            // SAFETY: The buffer has `RECORD_SIZE` aligned bytes, which bounds `cleared_size` by
            // the type invariants. `fill` takes the tracepoint's arguments, and needs the recursion
            // flag clear. With interrupts disabled only code that it calls can use the buffer.
            let (is_written, size) = unsafe {
                let mut word = record.cast::<u64>();
                while word.cast() < record.add(cleared_size) {
                    word.write_volatile(0);
                    word = word.add(1);
                }
                set_flag(hit.recursion, 0);
                let [a, b, c, d, e, f, g, h, i, j, k, l] = hit.args;
                (self.fill)(hit.call, a, b, c, d, e, f, g, h, i, j, k, l);
                let is_written = record.cast::<u16>().read() == STAND_IN;
                (is_written, self.plan.measure_record(record))
            };
            let size = size.filter(|_| is_written).ok_or(Cause::Oversize)?;
            if size <= cleared_size {
                let copy = hit.take(size.wrapping_add(WORD)).ok_or(Cause::Nesting)?;
                // SAFETY: `size` rounded up to a word is within the buffer and within `copy`.
                unsafe { copy_words(record, copy, size) };
                return Ok(copy);
            }
            // INVARIANT: `measure_record` returns at most `RECORD_SIZE`.
            self.longest.fetch_max(size, Ordering::Relaxed);
        }
        Err(Cause::Oversize)
    }

    /// Calls [`Self::fill_record`] while the buffer holds another record, which is preserved.
    ///
    /// # Safety
    ///
    /// As for [`Self::fill_record`], but the caller restores only the recursion flag.
    #[cold]
    #[inline(never)]
    unsafe fn fill_nested_record(&self, hit: &mut Hit) -> Result<*mut u8, Cause> {
        // SAFETY: `hit.level` is per-CPU data of this CPU, and preemption is disabled.
        let size = RECORD_SIZE.wrapping_add(unsafe { (*hit.level).regs_size } as usize);
        let saved = hit.take(size).ok_or(Cause::Nesting)?;
        // SAFETY: `saved` has the size of the record and the registers, which it restores.
        unsafe {
            hit.copy_level(saved, true);
            let copy = self.fill_record(hit);
            hit.copy_level(saved, false);
            copy
        }
    }

    /// Logs the event to `site`, or returns why it is lost.
    ///
    /// # Safety
    ///
    /// `hit` is of this event's tracepoint, `site` is this event's, and preemption is disabled.
    #[inline(always)]
    unsafe fn log_event(&self, hit: &mut Hit, site: &Site) -> Result<(), Cause> {
        let (level, recursion) = (hit.level, hit.recursion);
        // SAFETY: `level` and `recursion` belong to this CPU and context level. Both flags are
        // restored before interrupts are, and a buffer that is in use goes the nested way.
        let record = unsafe {
            NonNull::new((*level).record).ok_or(Cause::Oversize)?;
            let irq_flags = evtrace_sources_irq_save();
            let (was_busy, was_held) = ((*level).busy, *recursion);
            set_flag(&raw mut (*level).busy, 1);
            let record = match was_busy | was_held {
                0 => self.fill_record(hit),
                _ => self.fill_nested_record(hit),
            };
            set_flag(recursion, was_held);
            set_flag(&raw mut (*level).busy, was_busy);
            evtrace_sources_irq_restore(irq_flags);
            record?
        };
        let mut pointers: Pointers = [MaybeUninit::uninit(); MAX_FIELDS];
        // SAFETY: `record` is a private copy that has passed `measure_record`, with a spare word.
        // Scratch memory is initialised, and lasts until the end of the hit.
        let fixed = unsafe { self.plan.run(record, |size| hit.take(size), &mut pointers) };
        let fixed = fixed.ok_or(Cause::Oversize)?;
        // SAFETY: `run` has laid out the fixed part and a pointer for each slice of this event.
        unsafe { evtrace::evtrace_log_pinned(site, fixed, pointers.as_ptr().cast()) };
        Ok(())
    }
}

/// Logs one call of a tracepoint. Nothing here may sleep, lock, allocate or panic.
///
/// # Safety
///
/// `hit` is of `probe`'s tracepoint, and preemption is disabled.
#[no_mangle]
unsafe extern "C" fn evtrace_sources_general_hit(probe: &General, hit: &mut Hit) {
    // SAFETY: By the invariants of `General`, the site is valid while the hook is called.
    let site = unsafe { &*probe.site.load(Ordering::Relaxed) };
    // SAFETY: The site is the probe's, and the rest are this function's safety requirements.
    if let Err(cause) = unsafe { probe.log_event(hit, site) } {
        evtrace::count_lost_events(site, cause, 1);
    }
}
