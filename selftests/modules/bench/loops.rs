// SPDX-License-Identifier: GPL-2.0

//! The loops that log from Rust. `bench.h` describes their arguments.

use evtrace::log;
use kernel::{prelude::*, str::BStr};

module! {
    type: Bench,
    name: "evtrace_bench",
    description: "Loops for evtrace's benchmarks",
    license: "GPL",
}

evtrace::declare_event! {
    TYPED = "bench:rust_typed" (value: u32);
    RAW = "bench:rust_raw" raw;
    STRING = "bench:rust_string" (text: &BStr);
}

struct Bench;

impl kernel::Module for Bench {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        Ok(Self)
    }
}

macro_rules! loops {
    ($($name:ident: |$index:pat_param, $data:pat_param| $body:expr;)*) => {$(
        /// # Safety
        ///
        /// `data` points to `size` bytes.
        #[no_mangle]
        unsafe extern "C" fn $name(count: u32, data: *const u8, size: usize) {
            // SAFETY: The caller vouches for it.
            let $data = unsafe { core::slice::from_raw_parts(data, size) };
            for $index in 0..count {
                $body
            }
        }
    )*};
}

loops! {
    bench_rust_typed: |i, _| log!(TYPED, i);
    bench_rust_line: |i, _| evtrace::printf!("bench:rust_line", "value={}", i);
    bench_rust_raw: |_, data| log!(RAW, data);
    bench_rust_string: |_, data| log!(STRING, BStr::from_bytes(data));
}
