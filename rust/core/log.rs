// SPDX-License-Identifier: GPL-2.0

//! The entry point. Nothing here may sleep, lock, allocate or panic.
//!
//! [`general`] does all that muxes can ask for. The other functions are short cuts to the same
//! result for an event that one mux sends to one channel, as nearly all are. An event crosses from
//! one to the next as the three arguments of the entry point, which so stay in their registers.
//! All of them run with preemption off, which only [`evtrace_log`] turns on again.

use crate::{
    channel::{Buffers, ANY, RAW},
    event::Site,
    mux::Route,
    sys::clock,
    Cpu, Event,
};
use core::{iter, ptr};
use evtrace_format::{packet::Cause, record::LONG_ID, schema::MAX_FIELDS};

/// How deeply events may nest in calls of muxes: a task, a softirq, a hardirq and an NMI.
const MAX_NESTING: u32 = 4;

type Fixed = *const u8;
type Slices = *const *const u8;

/// Logs an event. Every way of logging ends here.
///
/// Any context may call this in which a tracepoint fires: on a CPU that is online and that RCU
/// watches.
///
/// # Safety
///
/// `fixed` points to the fixed part of the event at `site`. `slices` points to one pointer for each
/// of its slices, to as many elements as the fixed part says. None is null, all those bytes are
/// initialised, and the fixed part does not change during the call.
#[no_mangle]
pub unsafe extern "C" fn evtrace_log(site: &Site, fixed: Fixed, slices: Slices) {
    // SAFETY: The caller vouches for the arguments.
    unsafe { log(site, fixed, slices, &Cpu::pin()) }
}

/// Logs an event for a source that has disabled preemption to gather it.
///
/// That one level is left out of the event's context.
///
/// # Safety
///
/// As for [`evtrace_log`], and preemption is disabled.
#[no_mangle]
pub unsafe extern "C" fn evtrace_log_pinned(site: &Site, fixed: Fixed, slices: Slices) {
    // SAFETY: The caller vouches for the arguments and for preemption.
    unsafe { log(site, fixed, slices, &Cpu::assume_pinned()) }
}

/// Counts an event that a source could not gather as lost, in each channel that might have got it.
///
/// It was too large for the source if `oversize`, and otherwise nested too deeply. Any context may
/// call this where a tracepoint could stand.
#[no_mangle]
pub extern "C" fn evtrace_lose(site: &Site, oversize: bool) {
    let cause = if oversize {
        Cause::Oversize
    } else {
        Cause::Nesting
    };
    count_lost_events(site, cause, 1);
}

/// Counts `count` events of `site` as lost on this CPU, in each channel that might have got them.
///
/// `cause` precedes [`Cause::Overwritten`] in [`Cause::ALL`]; the later ones belong to readers, and
/// are ignored. Any context may call this where a tracepoint could stand.
pub fn count_lost_events(site: &Site, cause: Cause, count: u64) {
    let cpu = Cpu::pin();
    let routes = iter::successors(first_route(site, &cpu), |route| route.next(&cpu));
    for channel in routes.flat_map(Route::candidates) {
        channel.lose(&cpu, cause, count, clock::now());
    }
}

/// # Safety
///
/// As for [`evtrace_log`].
#[inline(always)]
unsafe fn log(site: &Site, fixed: Fixed, slices: Slices, _cpu: &Cpu) {
    // SAFETY: By the site's invariants each pointer holds for a grace period, which `_cpu` holds
    // up, and is set only for the kind of event that the function after it requires.
    unsafe {
        if let Some(channel) = site.direct.load().as_ref() {
            write_quickly::<0>(site, fixed, slices, channel);
        } else if let Some(channel) = site.direct_with_slices.load().as_ref() {
            write_with_slices(site, fixed, slices, channel);
        } else if let Some(route) = site.sole_route.load().as_ref() {
            match Event::new(site, fixed, slices).identity().slices {
                0 => follow::<false>(site, fixed, slices, route),
                _ => follow::<true>(site, fixed, slices, route),
            }
        } else {
            general(site, fixed, slices);
        }
    }
}

/// Writes an event to a channel.
///
/// # Safety
///
/// As for [`Event::new`]. The event has a short id, and the slices that `SLICES` says.
#[inline(never)]
unsafe fn write_quickly<const SLICES: u8>(site: &Site, fixed: Fixed, slices: Slices, to: &Buffers) {
    let now = clock::now();
    let slices = if SLICES == 0 { ptr::null() } else { slices };
    // SAFETY: The caller vouches for the event, and so for preemption.
    unsafe {
        let event = Event::new(site, fixed, slices);
        if !to.try_write::<SLICES>(&Cpu::assume_pinned(), now, &event) {
            write_slowly(site, fixed, slices, to, now);
        }
    }
}

/// # Safety
///
/// As for [`Event::new`], and the event has a short id.
#[inline(always)]
unsafe fn write_with_slices(site: &Site, fixed: Fixed, slices: Slices, to: &Buffers) {
    // SAFETY: The caller vouches for the event, whose identity says which slices it has.
    unsafe {
        // Only `RAW` exceeds the limit. The compiler would put a test for equality last.
        let count = Event::new(site, fixed, slices).identity().slices;
        if usize::from(count) > MAX_FIELDS {
            write_quickly::<RAW>(site, fixed, slices, to);
        } else if count == 1 {
            write_quickly::<1>(site, fixed, slices, to);
        } else {
            write_quickly::<ANY>(site, fixed, slices, to);
        }
    }
}

/// # Safety
///
/// As for [`Event::new`].
#[cold]
#[inline(never)]
unsafe fn write_slowly(site: &Site, fixed: Fixed, slices: Slices, to: &Buffers, now: u64) {
    // SAFETY: The caller vouches for the event, and so for preemption.
    unsafe { to.write(&Cpu::assume_pinned(), now, &Event::new(site, fixed, slices)) };
}

/// Follows an event's only route.
///
/// # Safety
///
/// As for [`Event::new`]. The event has a short id, and slices only if `SLICES`. The route
/// [is a question](Route::is_question).
#[inline(never)]
unsafe fn follow<const SLICES: bool>(site: &Site, fixed: Fixed, slices: Slices, route: &Route) {
    let slices = if SLICES { slices } else { ptr::null() };
    // SAFETY: The caller vouches for the route and the event, and so for preemption.
    unsafe {
        let (cpu, event) = (Cpu::assume_pinned(), Event::new(site, fixed, slices));
        if cpu.nest() >= MAX_NESTING {
            cpu.unnest();
            return general(site, fixed, slices);
        }
        let chosen = route.decide_one(&event);
        cpu.unnest();
        match chosen {
            Some(to) if SLICES => write_with_slices(site, fixed, slices, to),
            Some(to) => write_quickly::<0>(site, fixed, slices, to),
            None => {}
        }
    }
}

/// Does all that the muxes want for an event.
///
/// # Safety
///
/// As for [`evtrace_log_pinned`].
#[inline(never)]
unsafe fn general(site: &Site, fixed: Fixed, slices: Slices) {
    // SAFETY: The caller vouches for preemption.
    let cpu = &*unsafe { Cpu::assume_pinned() };
    let Some(first) = first_route(site, cpu) else {
        return;
    };
    // SAFETY: The site has a route, and the caller vouches for the payload.
    let event = || unsafe { Event::new(site, fixed, slices) };
    if cpu.nest() >= MAX_NESTING {
        cpu.unnest();
        return evtrace_lose(site, false);
    }

    let (mut now, mut count, mut with_after, mut next) = (0, 0usize, 0, Some(first));
    while let Some(route) = next {
        count = count.wrapping_add(1);
        if route.has_after() {
            with_after = count;
        }
        for channel in route.decide(&event()) {
            if now == 0 {
                now = clock::now();
            }
            let identity = event().identity();
            let is_plain = identity.slices == 0 && identity.id < LONG_ID;
            // SAFETY: That is the kind of event which this takes.
            if !(is_plain && unsafe { channel.try_write::<0>(cpu, now, &event()) }) {
                channel.write(cpu, now, &event());
            }
        }
        next = route.next(cpu);
    }
    // A mux that has registered meanwhile is at the end, and has not had the event.
    let routes = iter::successors(Some(first), |route| route.next(cpu));
    for route in routes.take(with_after).filter(|route| route.has_after()) {
        route.after(&event());
    }
    cpu.unnest();
}

/// A site's first route.
#[inline(always)]
fn first_route<'a>(site: &Site, _cpu: &'a Cpu) -> Option<&'a Route> {
    // SAFETY: By the site's invariants each route lasts for a grace period after it is unlinked,
    // which `_cpu` holds up.
    unsafe { site.routes.load().as_ref() }
}
