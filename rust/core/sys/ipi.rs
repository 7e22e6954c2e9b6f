// SPDX-License-Identifier: GPL-2.0

//! Calls on another CPU that time out if it has interrupts disabled for too long.
//!
//! A synchronous `smp_call_function_single()` would spin until that CPU recovers. An asynchronous
//! one cannot be cancelled, so its handler only looks for a request, which can be withdrawn.

use super::{
    cpu::{synchronize_rcu, Cpu},
    hotplug, shim,
    timeout::wait_until,
    word::{full_fence, Published, Word},
    work::wrap_fn_mut,
};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use evtrace_ring::Word as _;
use kernel::{prelude::*, time::Delta};

/// How long a CPU may leave an interrupt unanswered before it counts as locked up.
pub(crate) const LOCKUP_TIMEOUT: Delta = Delta::from_secs(5);

/// The CPU that is to run [`FUNCTION`], or one of the two values below.
static STATE: Word = Word::zero();
const RUNNING: u64 = u64::MAX - 1;
const IDLE: u64 = u64::MAX;

/// Points to the `Function` of the request while [`STATE`] is not [`IDLE`].
static FUNCTION: Published<()> = Published::null();

type Function<'a> = &'a mut (dyn FnMut() + Send);

kernel::sync::global_lock! {
    // SAFETY: `Support::new` initialises it before anything else in this module runs.
    unsafe(uninit) static REQUEST_LOCK: Mutex<()> = ();
}

/// Waits for the interrupts of withdrawn requests when it is dropped.
pub(crate) struct Support(());

impl Support {
    /// # Safety
    ///
    /// This is called once, before anything else in this module.
    pub(crate) unsafe fn new() -> Self {
        // SAFETY: This is the first use of the lock, by this function's safety requirements.
        unsafe { REQUEST_LOCK.init() };
        STATE.store(IDLE, Relaxed);
        Self(())
    }
}

impl Drop for Support {
    fn drop(&mut self) {
        // Each CPU has begun its pending handler once it has answered a later call, and a hard
        // interrupt is an RCU read-side critical section.
        shim::evtrace_shim_kick_all_cpus();
        synchronize_rcu();
    }
}

extern "C" fn handle_interrupt(_info: *mut c_void) {
    // Pairs with the exchange in `run_on`: either that finds this call no longer pending and sends
    // another, or this sees the request. A failed exchange orders nothing.
    full_fence();
    if STATE.exchange(shim::evtrace_shim_cpu().into(), RUNNING) {
        // SAFETY: `run_on` stored a pointer to its `Function` before the state that the fully
        // ordered exchange has read. It neither uses nor drops that until the state is `IDLE`.
        unsafe { (*FUNCTION.load().cast_mut().cast::<Function<'_>>())() };
        // Pairs with the acquire in `run_on`, which then sees what the function has written.
        STATE.store(IDLE, Release);
    }
}

impl hotplug::Guard {
    /// Runs `function` on `cpu` with interrupts disabled, or on this CPU if `cpu` is offline.
    ///
    /// It may sleep. Fails with `ETIMEDOUT`, and never runs `function`, if `cpu` has not begun
    /// within `timeout`. No two calls overlap.
    pub(crate) fn run_on(
        &self,
        cpu: u32,
        timeout: Delta,
        mut function: impl FnMut() + Send,
    ) -> Result {
        let _lock = REQUEST_LOCK.lock();
        if !self.is_online(cpu) {
            let _cpu = Cpu::pin();
            function();
            return Ok(());
        }
        let mut function = wrap_fn_mut(function);
        let mut function: Function<'_> = &mut function;
        FUNCTION.store((&raw mut function).cast());
        // This is fully ordered, so an interrupt that is still pending below will see the request.
        STATE.exchange(IDLE, cpu.into());
        // SAFETY: `cpu` is online, and `REQUEST_LOCK` serialises the calls.
        unsafe { shim::evtrace_shim_call_async(cpu, handle_interrupt) };
        while !wait_until(timeout, || STATE.load(Acquire) == IDLE) {
            if STATE.exchange(cpu.into(), IDLE) {
                return Err(ETIMEDOUT);
            }
        }
        Ok(())
    }
}
