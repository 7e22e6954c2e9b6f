// SPDX-License-Identifier: GPL-2.0

//! Log lines in C. `include/linux/evtrace/printf.h` has the other side.
//!
//! A macro cannot tell `%s` from `%pI4`, so it passes each argument as a word. When the module
//! loads, the format is turned into a plan, which says how to pack each.

use super::{
    c::{evtrace_measure_string, Literal, Span},
    declaration::define_marker,
    line::event_type,
    EventType, Site,
};
use crate::{
    evtrace_log,
    sys::peek::{self, Fault},
};
use core::{mem::MaybeUninit, ptr};
use evtrace_format::{
    line::{Parser, Piece, Step, MAX_ARGUMENTS, MAX_CAPTURE},
    schema::{Format, Syntax, COUNT_SIZE},
};
use kernel::prelude::*;

define_marker!(
    /// Marks a parameter that points to a [`Line`].
    evtrace_line_marker
);

/// `struct evtrace_line`.
///
/// # Invariants
///
/// `plan` points to room for `nr_args` steps. Once the line is registered, there are at most
/// [`MAX_ARGUMENTS`], they are the steps of `format`, and they no longer change.
#[repr(C)]
pub(super) struct Line {
    pub(super) site: Site,
    plan: *mut Step,
    name: Literal,
    format: Literal,
    file: Literal,
    line: u32,
    nr_args: u32,
}

const _: () = assert!(size_of::<Step>() == size_of::<u32>(), "C reserves a u32");

impl Line {
    /// Makes the plan, and returns the type of the events that it packs.
    ///
    /// # Safety
    ///
    /// The line is not registered yet.
    pub(super) unsafe fn compile(&self) -> Result<EventType> {
        let format = Format {
            syntax: Syntax::Printk,
            text: self.format.get()?,
            file: self.file.get()?,
            line: self.line,
        };
        let Format {
            text, file, line, ..
        } = format;
        let mut steps = KVec::new();
        for piece in Parser::new(Syntax::Printk, text) {
            let piece = piece.map_err(|error| {
                pr_err!("{file}:{line}: {:?}: {}\n", &text[error.at], error.reason);
                EINVAL
            })?;
            if let Piece::Conversion(conversion) = piece {
                (conversion.steps()).try_for_each(|step| steps.push(step, GFP_KERNEL))?;
            }
        }
        let (wanted, given) = (steps.len(), self.nr_args as usize);
        if wanted != given || given > MAX_ARGUMENTS {
            pr_err!("{file}:{line}: the format takes {wanted} arguments, and has {given}\n");
            return Err(EINVAL);
        }
        // SAFETY: By the type invariant there is room, and nobody reads the plan yet.
        unsafe { ptr::copy_nonoverlapping(steps.as_ptr(), self.plan, given) };
        let fields = steps.iter().filter_map(|step| step.field());
        event_type(self.name.get()?, format, fields.map(|ty| (ty, &[][..])))
    }
}

/// Returns what to log for the `size` bytes at `start`, which may be any pointer.
fn capture(start: *const u8, size: usize) -> Span {
    const fn excuse(fault: Fault) -> [u8; MAX_CAPTURE + 1] {
        let (text, mut padded, mut i) = (fault.text().to_bytes(), [0; MAX_CAPTURE + 1], 0);
        while i < text.len() {
            padded[i] = text[i];
            i += 1;
        }
        padded
    }

    match peek::check(start, size) {
        Ok(()) if size == 0 => b"".as_slice().into(),
        Ok(()) => Span {
            bytes: start,
            len: size,
        },
        Err(Fault::Null) => const { &excuse(Fault::Null) }.as_slice().into(),
        Err(_) => const { &excuse(Fault::Bad) }.as_slice().into(),
    }
}

/// Stores the `size` low bytes of `value`, and returns their end.
///
/// # Safety
///
/// `to` has room for a whole `u64`.
#[inline(always)]
unsafe fn put(to: *mut u8, value: u64, size: usize) -> *mut u8 {
    let unused = 8usize.wrapping_sub(size).wrapping_mul(8) as u32;
    let first = if cfg!(target_endian = "big") {
        value.wrapping_shl(unused)
    } else {
        value
    };
    // SAFETY: The caller vouches for the room.
    unsafe { to.cast::<u64>().write_unaligned(first) };
    to.wrapping_add(size)
}

/// Logs a line with any arguments.
///
/// # Safety
///
/// The line is registered, and `args` points to a word for each of its arguments. What those point
/// to is not freed during the call.
#[no_mangle]
#[inline(never)]
unsafe extern "C" fn evtrace_log_line(line: &Line, args: *const u64) {
    let mut fixed = MaybeUninit::<[u64; MAX_ARGUMENTS]>::uninit();
    let mut slices = MaybeUninit::<[*const u8; MAX_ARGUMENTS]>::uninit();
    let (mut to, mut next) = (
        fixed.as_mut_ptr().cast(),
        slices.as_mut_ptr().cast::<*const u8>(),
    );
    let mut limit = usize::MAX;
    // SAFETY: By the line's invariant there are that many steps, and at most as many as the arrays
    // have elements, of which no step fills more than one. The type was made from the same steps.
    unsafe {
        for index in 0..line.nr_args as usize {
            let value = *args.add(index);
            let pointer = ptr::with_exposed_provenance(value as usize);
            let span = match *line.plan.add(index) {
                Step::Number(_, size) => {
                    to = put(to, value, size.into());
                    continue;
                }
                Step::Limit => {
                    limit = (value as i32).max(0) as usize;
                    continue;
                }
                Step::Length => {
                    limit = (value as i32).unsigned_abs() as usize;
                    continue;
                }
                Step::String(most) => evtrace_measure_string(pointer, limit.min(most.into())),
                Step::Bytes(most) => capture(pointer, limit.min(most.into())),
            };
            to = put(to, span.len as u64, COUNT_SIZE);
            next.write(span.bytes);
            (next, limit) = (next.add(1), usize::MAX);
        }
        evtrace_log(&line.site, fixed.as_ptr().cast(), slices.as_ptr().cast());
    }
}

/// Logs a line with at most four arguments, most quickly if they are all numbers.
///
/// # Safety
///
/// As for [`evtrace_log_line`], with the arguments in order and any value for the rest.
#[no_mangle]
unsafe extern "C" fn evtrace_log_short_line(line: &Line, a: u64, b: u64, c: u64, d: u64) {
    // SAFETY: The caller vouches for it.
    unsafe {
        if !log_short::<false>(line, [a, b, c, d]) {
            log_with_strings(line, a, b, c, d);
        }
    }
}

/// # Safety
///
/// As for [`evtrace_log_short_line`].
#[inline(never)]
unsafe fn log_with_strings(line: &Line, a: u64, b: u64, c: u64, d: u64) {
    // SAFETY: The caller vouches for it.
    unsafe {
        if !log_short::<true>(line, [a, b, c, d]) {
            evtrace_log_line(line, [a, b, c, d].as_ptr());
        }
    }
}

/// Logs a line that has only numbers, and ordinary `STRINGS`, and says whether it was one.
///
/// # Safety
///
/// As for [`evtrace_log_short_line`].
#[inline(always)]
unsafe fn log_short<const STRINGS: bool>(line: &Line, args: [u64; 4]) -> bool {
    let mut fixed = MaybeUninit::<[u64; 4]>::uninit();
    let mut slices = MaybeUninit::<[*const u8; 4]>::uninit();
    let mut to = fixed.as_mut_ptr().cast();
    let mut next = slices.as_mut_ptr().cast::<*const u8>();
    let (plan, count) = (line.plan, line.nr_args);
    // A loop would not be unrolled, and so would keep the arguments in memory.
    macro_rules! pack {
        ($done:lifetime, $($index:literal)*) => {$(
            if count == $index {
                break $done;
            }
            match *plan.add($index) {
                Step::Number(_, size) => to = put(to, args[$index], size.into()),
                Step::String(most) if STRINGS => {
                    let string = ptr::with_exposed_provenance(args[$index] as usize);
                    let Some(length) = peek::quick_string_length(string, most.into()) else {
                        return false;
                    };
                    to = put(to, length as u64, COUNT_SIZE);
                    next.write(string);
                    next = next.add(1);
                }
                _ => return false,
            }
        )*};
    }
    // SAFETY: The caller vouches for the arguments. Otherwise as in `evtrace_log_line`.
    unsafe {
        'done: {
            pack!('done, 0 1 2 3);
            let _ = (to, next);
        }
        let slices = if STRINGS {
            slices.as_ptr()
        } else {
            ptr::null()
        };
        evtrace_log(&line.site, fixed.as_ptr().cast(), slices.cast());
    }
    true
}
