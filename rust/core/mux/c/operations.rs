// SPDX-License-Identifier: GPL-2.0

//! A table of operations as a [`Mux`].
//!
//! The types have their C names, which CFI compares in an indirect call.

use super::{assert_layout, destroy};
use crate::{Channel, ChannelSet, Cpu, Event, EventType, Mux, Registration, Subscription};
use core::{ptr, slice};
use kernel::{
    error::{from_err_ptr, from_result},
    prelude::*,
};

/// An [`EventType`].
#[repr(C)]
struct evtrace_event_type([u8; 0]);

/// An [`Event`].
#[repr(C)]
struct evtrace_record([u8; 0]);

#[repr(C)]
struct evtrace_mux {
    registration: *mut Registration<Adapter>,
}

#[repr(C)]
struct evtrace_subscription {
    channels: u64,
    rule: *const c_void,
}

/// `enum evtrace_answer`
const NEVER: c_int = 0;
const ALWAYS: c_int = 1;
const ASK: c_int = 2;

type Subscribe = unsafe extern "C" fn(
    *mut evtrace_mux,
    *const evtrace_event_type,
    *mut evtrace_subscription,
) -> c_int;
type OnEvent<R> = unsafe extern "C" fn(*mut evtrace_mux, *const evtrace_record, *const c_void) -> R;
type OnRule<R> = unsafe extern "C" fn(*mut evtrace_mux, *const c_void) -> R;

#[derive(Clone, Copy)]
#[repr(C)]
struct evtrace_mux_ops {
    subscribe: Option<Subscribe>,
    route: Option<OnEvent<u64>>,
    after: Option<OnEvent<()>>,
    needs_after: Option<OnRule<bool>>,
    free_rule: Option<OnRule<()>>,
    wants_dormant: bool,
}

assert_layout!(evtrace_mux, 8);
assert_layout!(evtrace_subscription, 16, rule: 8);
assert_layout!(evtrace_mux_ops, 48, route: 8, after: 16, needs_after: 24, free_rule: 32);

/// A mux that is written in C.
///
/// # Invariants
///
/// `route` and `ops` may be called with `mux`, from any thread, as the header describes.
pub(crate) struct Adapter {
    mux: *mut evtrace_mux,
    route: OnEvent<u64>,
    ops: evtrace_mux_ops,
}

// SAFETY: By the type invariant.
unsafe impl Send for Adapter {}
// SAFETY: Likewise.
unsafe impl Sync for Adapter {}

/// A rule of a C mux.
///
/// # Invariants
///
/// `data` is null or from the mux's `subscribe`, and `free` is for the same mux.
pub(crate) struct Rule {
    data: *const c_void,
    free: Option<(OnRule<()>, *mut evtrace_mux)>,
}

// SAFETY: The header says that any thread may be given a rule.
unsafe impl Send for Rule {}
// SAFETY: Likewise.
unsafe impl Sync for Rule {}

impl Default for Rule {
    fn default() -> Self {
        // INVARIANT: The rule is null.
        Self {
            data: ptr::null(),
            free: None,
        }
    }
}

impl Drop for Rule {
    fn drop(&mut self) {
        if let Some((free, mux)) = self.free.filter(|_| !self.data.is_null()) {
            // SAFETY: The rule is the mux's by the type invariant, and a mux outlives its rules.
            unsafe { free(mux, self.data) };
        }
    }
}

#[vtable]
impl Mux for Adapter {
    type Rule = Rule;

    const WANTS_DORMANT: bool = true;

    fn subscribe(&self, ty: &EventType) -> Result<Subscription<Rule>> {
        if ty.is_dormant() && !self.ops.wants_dormant {
            return Ok(Subscription::Never);
        }
        let mut details = evtrace_subscription {
            channels: 0,
            rule: ptr::null(),
        };
        let answer = self.ops.subscribe.map_or(ASK, |subscribe| {
            // SAFETY: By the type invariant.
            unsafe { subscribe(self.mux, ptr::from_ref(ty).cast(), &mut details) }
        });
        // INVARIANT: The rule is from `subscribe`.
        let rule = Rule {
            data: details.rule,
            free: self.ops.free_rule.map(|free| (free, self.mux)),
        };
        match answer {
            NEVER => Ok(Subscription::Never),
            ALWAYS => Ok(Subscription::Always(ChannelSet(details.channels))),
            ASK => Ok(Subscription::Ask(rule)),
            ..0 => Err(Error::from_errno(answer)),
            _ => {
                pr_err!("a mux's subscribe() returned {answer}, which is no enum evtrace_answer\n");
                Err(EINVAL)
            }
        }
    }

    #[inline]
    fn route(&self, _cpu: &Cpu, event: &Event<'_>, rule: &Rule) -> ChannelSet {
        // SAFETY: By the invariants of the mux and the rule.
        ChannelSet(unsafe { (self.route)(self.mux, ptr::from_ref(event).cast(), rule.data) })
    }

    fn after(&self, _cpu: &Cpu, event: &Event<'_>, rule: &Rule) {
        if let Some(after) = self.ops.after {
            // SAFETY: By the invariants of the mux and the rule.
            unsafe { after(self.mux, ptr::from_ref(event).cast(), rule.data) };
        }
    }

    fn needs_after(&self, rule: &Rule) -> bool {
        // SAFETY: By the invariants of the mux and the rule.
        let ask = |needs: OnRule<bool>| unsafe { needs(self.mux, rule.data) };
        self.ops.after.is_some() && self.ops.needs_after.is_none_or(ask)
    }
}

fn refuse(error: Error, reason: &str) -> Error {
    pr_err!("cannot register a mux: {reason}\n");
    error
}

/// # Safety
///
/// See the header.
#[no_mangle]
unsafe extern "C" fn evtrace_mux_register(
    mux: *mut evtrace_mux,
    ops: &evtrace_mux_ops,
    channels: *const *mut Channel,
    count: usize,
) -> c_int {
    from_result(|| {
        // SAFETY: The caller vouches for `mux`.
        if !unsafe { (*mux).registration }.is_null() {
            return Err(refuse(EBUSY, "it is registered already, or not zeroed"));
        }
        let route = ops
            .route
            .ok_or_else(|| refuse(EINVAL, "it has no route()"))?;
        let pointers = match count {
            0 => &[],
            // SAFETY: The caller vouches that there are this many.
            _ => unsafe { slice::from_raw_parts(channels, count) },
        };
        let mut channels = KVec::new();
        for &pointer in pointers {
            // SAFETY: The caller vouches that a pointer that is not an error is null or a channel.
            let channel = unsafe { from_err_ptr(pointer)?.as_ref() };
            let channel = channel.ok_or_else(|| refuse(EINVAL, "one of its channels is NULL"))?;
            channels.push(channel.clone(), GFP_KERNEL)?;
        }
        let ops = *ops;
        // INVARIANT: The caller vouches for the operations until it unregisters the mux.
        let registration = Registration::new(Adapter { mux, route, ops }, &channels)?;
        let registration = KBox::into_raw(KBox::new(registration, GFP_KERNEL)?);
        // SAFETY: The caller vouches for `mux`, of which the operations do not use this field.
        unsafe { (*mux).registration = registration };
        Ok(0)
    })
}

/// # Safety
///
/// See the header.
#[no_mangle]
unsafe extern "C" fn evtrace_mux_unregister(mux: *mut evtrace_mux) {
    // SAFETY: The caller vouches for `mux`, whose field is null or a box.
    unsafe { destroy((&raw mut (*mux).registration).replace(ptr::null_mut())) };
}

/// # Safety
///
/// See the header.
#[no_mangle]
unsafe extern "C" fn evtrace_mux_resubscribe(mux: *mut evtrace_mux) -> c_int {
    // SAFETY: The caller vouches for `mux`, whose field is null or a box that stays for the call.
    let registration = unsafe { (*mux).registration.as_ref() };
    from_result(|| registration.ok_or(EINVAL)?.resubscribe().map(|()| 0))
}
