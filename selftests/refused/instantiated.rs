// SPDX-License-Identifier: GPL-2.0

//! Mistakes that the compiler finds as it generates code.

use evtrace::printf;

#[no_mangle]
fn misuse(name: &str, data: &[u8]) {
    // error: a string takes `\{\}` or
    printf!("drv:rx", "name={:x}", name);
    // error: an array or slice takes
    printf!("drv:rx", "data={}", data);
}
