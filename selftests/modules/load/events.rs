// SPDX-License-Identifier: GPL-2.0

//! Logs test events, on command or from every context at once.
//!
//! Commands are written to the parameter `command`:
//!
//! | Command | Logs |
//! |---|---|
//! | `count N` | `test:count` with the values 0 to N - 1 |
//! | `burst N` | the same with interrupts off |
//! | `blob SIZE…` | `test:blob`, a raw event whose payload has SIZE bytes in all, for each |
//! | `gaps NS…` | `test:clock` at once and after each of these times, and once more |
//! | `declare N` | nothing, but declares and withdraws N events `filler:*` of new names |
//! | `routed MASK` | `test:routed`, for `evtrace_test_mux` |
//! | `types` | `test:types`, which has a field of each type |
//! | `freeze` | nothing, but calls `evtrace_freeze()` |
//!
//! `contexts.c` has the parameters for the load.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use evtrace::{
    event::{Code, Hex, Site},
    format::schema::{Schema, COUNT_SIZE},
    log,
    source::{Provider, Source},
};
use kernel::{
    error::from_result,
    prelude::*,
    str::CString,
    time::{delay::fsleep, ClockSource, Delta, Monotonic, NSEC_PER_MSEC},
};

module! {
    type: Test,
    name: "evtrace_test",
    description: "Events for evtrace's selftests",
    license: "GPL",
}

evtrace::declare_enum! {
    enum Colour: i8 { Red = -1, Green, Blue }
}

evtrace::declare_flags! {
    struct Access: u16 { READ = 1, WRITE = 2, APPEND = 0x100 }
}

evtrace::declare_event! {
    COUNT = "test:count" (value: u32);
    BLOB = "test:blob" raw;
    ROUTED = "test:routed" (tag: &str, mask: u64, evaluations: u32);
    FIXED = "test:fixed" (level: u8, sequence: u64, check: u64);
    SIZED = "test:sized" (level: u8, sequence: u64, data: &[u8], check: u64);
    CLOCK = "test:clock" (previous_ended: i64, began: i64);
    LIFE = "test:life" (r#in: &str);
    TYPES = "test:types" (
        small: i8, large: u64, hex: Hex<u32>, yes: bool, colour: Colour, access: Access,
        pointer: *const u8, code: Code, text: &str, absent: Option<&CStr>, mac: &[u8; 6],
        pair: &[i16; 2], words: &[u32],
    );
}

extern "C" {
    fn evtrace_test_stop_load();
}

struct Test;

impl kernel::Module for Test {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        log!(LIFE, "init");
        Ok(Self)
    }
}

impl Drop for Test {
    fn drop(&mut self) {
        // SAFETY: This may sleep, as the module's exit may.
        unsafe { evtrace_test_stop_load() };
        log!(LIFE, "exit");
    }
}

/// Scrambles the identity of an event of the load. The checker has the same function.
fn check(cpu: u32, level: u8, sequence: u64) -> u64 {
    (sequence ^ (u64::from(cpu) << 48) ^ (u64::from(level) << 40))
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Logs event number `sequence` of the load on `cpu` at `level`.
#[no_mangle]
extern "C" fn evtrace_test_log(cpu: u32, level: u8, sequence: u64) {
    let check = check(cpu, level, sequence);
    if check >> 62 != 0 {
        log!(FIXED, level, sequence, check);
    } else {
        let data: [u8; 127] = core::array::from_fn(|i| (check as u8).wrapping_add(i as u8));
        log!(
            SIZED,
            level,
            sequence,
            &data[..(check >> 32) as usize % 128],
            check
        );
    }
}

/// Logs a blob of each size, one right after the other.
fn log_blobs(sizes: &[usize]) -> Result {
    let length = |size: &usize| size.saturating_sub(COUNT_SIZE);
    let most = sizes.iter().map(length).max().unwrap_or(0);
    let mut data = KVVec::from_elem(0, most, GFP_KERNEL)?;
    data.iter_mut()
        .enumerate()
        .for_each(|(i, byte)| *byte = (i % 251) as u8);
    for size in sizes {
        log!(BLOB, &data[..length(size)]);
    }
    Ok(())
}

/// Logs events with these gaps between them. The fields bound the time of each.
fn log_gaps(gaps: &[usize]) {
    const SPIN: i64 = 20 * NSEC_PER_MSEC;

    let (mut began, mut ended) = (Monotonic::ktime_get(), 0);
    for gap in [&[0], gaps, &[0]].into_iter().flatten() {
        let (gap, due) = (*gap as i64, began + *gap as i64);
        if gap > SPIN {
            fsleep(Delta::from_nanos(gap - SPIN));
        }
        began = Monotonic::ktime_get();
        while began < due {
            began = Monotonic::ktime_get();
        }
        log!(CLOCK, ended, began);
        ended = Monotonic::ktime_get();
    }
}

/// The source of an event that never happens.
struct Silent;

impl Source for Silent {
    fn switch(&self, _site: &Site, _on: bool) -> Result {
        Ok(())
    }

    fn quiesce() {}
}

fn declare(count: usize) -> Result {
    static DECLARED: AtomicU32 = AtomicU32::new(0);

    let mut provider = Provider::new();
    (0..count).try_for_each(|_| {
        let name = CString::try_from_fmt(fmt!("filler:e{}", DECLARED.fetch_add(1, Relaxed)))?;
        let schema = Schema {
            name: name.to_str()?,
            fields: &[],
            format: None,
        };
        provider.declare(&schema, false, Silent)
    })
}

fn run(command: &str) -> Result {
    static EVALUATIONS: AtomicU32 = AtomicU32::new(0);

    let (verb, argument) = command.split_once(' ').unwrap_or((command, ""));
    let parse = |word: &str| word.parse::<usize>().map_err(|_| EINVAL);
    let number = || parse(argument);
    let numbers = || -> Result<KVec<usize>> {
        let mut numbers = KVec::new();
        for word in argument.split(' ') {
            numbers.push(parse(word)?, GFP_KERNEL)?;
        }
        Ok(numbers)
    };
    match verb {
        "count" | "burst" => (0..number()? as u32).for_each(|value| log!(COUNT, value)),
        "blob" => log_blobs(&numbers()?)?,
        "gaps" => log_gaps(&numbers()?),
        "declare" => declare(number()?)?,
        "routed" => log!(
            ROUTED,
            "by mask",
            number()? as u64,
            EVALUATIONS.fetch_add(1, Relaxed)
        ),
        "types" => log!(
            TYPES,
            -128,
            u64::MAX,
            Hex(0xbeef),
            true,
            Colour::Red,
            Access::READ | Access::APPEND,
            core::ptr::without_provenance(0x1000),
            Code(0x2000),
            "tab\t \"quoted\" é",
            None,
            &[2, 0, 0, 0, 0, 0xff],
            &[-1, 2],
            &[1, 2, 3],
        ),
        "freeze" => evtrace::channel::evtrace_freeze(),
        _ => return Err(EINVAL),
    }
    Ok(())
}

/// # Safety
///
/// `command` is a C string.
#[no_mangle]
unsafe extern "C" fn evtrace_test_command(command: *const c_char) -> c_int {
    // SAFETY: The caller vouches for it.
    let command = unsafe { CStr::from_char_ptr(command) };
    from_result(|| run(command.to_str()?.trim()).map(|()| 0))
}
