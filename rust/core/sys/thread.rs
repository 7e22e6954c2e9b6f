// SPDX-License-Identifier: GPL-2.0

//! What a mux may know of threads. Ids are those of the initial PID namespace, as in a trace.

use super::{arch, cpu::cond_resched};
use crate::Cpu;
use core::{iter, marker::PhantomData};
use kernel::{bindings, sync::rcu};

/// A thread's name, which ends at the first NUL.
pub type Name = [u8; 16];

/// A thread that cannot be freed during `'a`. Its methods may be called in any context.
///
/// # Invariants
///
/// The pointer is valid for `'a`.
#[derive(Clone, Copy)]
pub struct Thread<'a>(*const bindings::task_struct, PhantomData<&'a ()>);

impl Cpu {
    /// The thread that is running, or that was interrupted.
    #[inline(always)]
    pub fn thread(&self) -> Thread<'_> {
        // INVARIANT: The running task exists, and a `Cpu` cannot leave it.
        Thread(arch::current().cast(), PhantomData)
    }
}

/// `READ_ONCE()` of a member of a thread's `task_struct`.
macro_rules! read_once {
    ($thread:expr, $member:ident) => {
        // SAFETY: By the type invariant the task exists. The member is plain data.
        unsafe { (&raw const (*$thread.0).$member).read_volatile() }
    };
}

impl Thread<'_> {
    /// The thread's id.
    #[inline(always)]
    pub fn id(self) -> u32 {
        read_once!(self, pid) as u32
    }

    /// The id of its process.
    #[inline(always)]
    pub fn process(self) -> u32 {
        read_once!(self, tgid) as u32
    }

    /// Its priority as the scheduler's events give it: -1 for deadline threads, 0 to 99 for
    /// real-time ones, and 120 plus the nice value for others.
    #[inline(always)]
    pub fn priority(self) -> i32 {
        read_once!(self, prio)
    }

    /// Its name. One that is being changed may come out mixed.
    #[inline]
    pub fn name(self) -> Name {
        /// The compiler reads this in one go, and an array a byte at a time.
        #[repr(C, packed)]
        struct Whole(u128);

        // SAFETY: By the type invariant the task exists. Its name is plain data of that size.
        let name = unsafe { (&raw const (*self.0).comm).cast::<Whole>().read_volatile() };
        name.0.to_ne_bytes()
    }

    /// When it began, in nanoseconds of the monotonic clock.
    #[inline]
    pub fn start_time(self) -> u64 {
        read_once!(self, start_time)
    }
}

/// # Safety
///
/// `pid` is null, or was looked up under `_guard`.
unsafe fn thread_of(pid: *mut bindings::pid, _guard: &rcu::Guard) -> Option<Thread<'_>> {
    // SAFETY: The caller vouches for `pid`.
    let task = unsafe { bindings::pid_task(pid, bindings::pid_type_PIDTYPE_PID) };
    // INVARIANT: A task that is found under RCU lasts for the critical section.
    (!task.is_null()).then_some(Thread(task, PhantomData))
}

/// Returns what `look` makes of the thread that the calling process knows by `id`.
///
/// `look` must not sleep.
pub fn find<T>(id: u32, look: impl FnOnce(Thread<'_>) -> T) -> Option<T> {
    let guard = rcu::read_lock();
    // SAFETY: The look-up is under `guard`.
    unsafe { thread_of(bindings::find_vpid(id.try_into().ok()?), &guard) }.map(look)
}

/// As [`find`], for an `id` of the initial PID namespace.
pub fn find_global<T>(id: u32, look: impl FnOnce(Thread<'_>) -> T) -> Option<T> {
    let (guard, id) = (rcu::read_lock(), id.try_into().ok()?);
    // SAFETY: The initial namespace always exists, and the look-up is under `guard`.
    unsafe {
        thread_of(
            bindings::find_pid_ns(id, &raw mut bindings::init_pid_ns),
            &guard,
        )
    }
    .map(look)
}

/// Yields what `look` makes of each thread, by id. The iterator may sleep, and `look` must not.
pub fn each<T>(mut look: impl FnMut(Thread<'_>) -> T) -> impl Iterator<Item = T> {
    let mut next = 1;
    iter::from_fn(move || loop {
        cond_resched();
        let guard = rcu::read_lock();
        // SAFETY: The initial namespace always exists, and the look-up is under `guard`.
        let pid = unsafe { bindings::find_ge_pid(next, &raw mut bindings::init_pid_ns) };
        if pid.is_null() {
            return None;
        }
        // SAFETY: Every `pid` has a number in the initial namespace, which comes first.
        next = unsafe { (*(&raw const (*pid).numbers).cast::<bindings::upid>()).nr } + 1;
        // SAFETY: It was looked up under `guard`.
        if let Some(thread) = unsafe { thread_of(pid, &guard) } {
            return Some(look(thread));
        }
    })
}
