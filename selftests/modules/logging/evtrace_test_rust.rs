// SPDX-License-Identifier: GPL-2.0

//! Logs lines from Rust as it loads and unloads.

use evtrace::{
    event::{Code, Hex},
    log, printf,
};
use kernel::{prelude::*, str::Formatter};

module! {
    type: Test,
    name: "evtrace_test_rust",
    description: "Logs from Rust for evtrace's selftests",
    license: "GPL",
    params: {
        init_error: i32 {
            default: 0,
            description: "The error number with which init fails",
        },
    },
}

evtrace::declare_enum! {
    enum Link: i8 { Down = -1, Up }
}

evtrace::declare_flags! {
    struct Status: u8 { READY = 1, ERROR = 8 }
}

evtrace::declare_event! {
    ORACLE = "oracle" (text: &CStr);
    TWIN = "rust:twin" (len: u32, queue: &str, link: Link, head: &[u8], arg0: i64);
}

/// Logs a line, and then what `format!` makes of it.
macro_rules! line {
    ($format:literal $(, $argument:expr)*) => {{
        printf!("line", $format $(, $argument)*);
        oracle(format_args!($format $(, $argument)*));
    }};
}

#[inline(never)]
fn oracle(arguments: core::fmt::Arguments<'_>) {
    let mut text = [0; 512];
    let written = core::fmt::write(&mut Formatter::new(&mut text), arguments);
    let text = CStr::from_bytes_until_nul(&text).ok();
    log!(ORACLE, written.ok().and(text).unwrap_or(c"too long"));
}

fn integers(v: i64) {
    let (b, h, w) = (v as i8, v as u16, v as i32);
    line!("{} {} {} {} {}", b, h, w, v, v as usize);
    line!("{:x} {:X} {:o} {:b} {:?} {:x?}", b, h, w, b, v, w);
    line!("{:#x} {:#X} {:#o} {:#b} {:#X?}", w, h, b, h, b);
    line!("[{:8}] [{:<8}] [{:^8}] [{:é>8}] [{:}^9}]", w, w, w, w, w);
    line!("[{:08}] [{:+}] [{:+08}] [{:<08}] [{:+x}]", w, h, w, w, b);
    line!("[{:#010x}] [{:*<#10x}] [{:#06b}]", w, w, b);
    line!(
        "{:?} {:02x?} {:4?} {:X?}",
        &[w, 1],
        &[v as u8; 2],
        &[h][..],
        &[b]
    );
}

fn strings(s: &str) {
    line!("[{}] [{:9}] [{:>9}] [{:-^9}] [{:09}]", s, s, s, s, s);
    line!("[{:.2}] [{:5.1}] [{:?}] [{:20?}] [{:.1?}]", s, s, s, s, s);
}

/// The compiler makes copies of this, which must count as one line.
#[inline(always)]
fn life(stage: &str) {
    printf!("rust:life", "in={}", stage);
}

struct Test;

impl kernel::Module for Test {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        life("init");
        kernel::error::to_result(-module_parameters::init_error.value())?;

        for value in [0, 1, -1, 42, -200, 70_000, i64::MAX, i64::MIN] {
            integers(value);
        }
        for text in ["", "a", "héllo, wörld", "\"q\" 'r'\t\\\x1b\n."] {
            strings(text);
        }
        let pointer = core::ptr::without_provenance::<u8>(0x1234);
        line!("no arguments, {{100%}} \"quoted\" é");
        line!("{} {:?} [{:>7}] [{:7?}]", true, false, true, false);
        line!("{:?} [{:9?}] {:?}", Link::Down, Link::Up, &[0u32; 1][..0]);
        line!(
            "{:p} {:?} [{:10p}] {:#p}",
            pointer,
            pointer,
            pointer,
            pointer
        );

        printf!(
            "rust:own",
            "[{:>6}] [{:<12}] {:#04x} {} {} {} {}",
            Link::Up,
            Status::READY | Status::ERROR,
            Status(9),
            Hex(255u8),
            Code(0x2000),
            c"C",
            None::<&CStr>
        );
        let (len, head) = (1500, &[1, 2][..]);
        printf!(
            "rust:twin",
            "len={} queue={:?} link={} head={:x?} ({})",
            len,
            "rx",
            Link::Up,
            head,
            -3i64
        );
        log!(TWIN, len, "rx", Link::Up, head, -3);
        Ok(Self)
    }
}

impl Drop for Test {
    fn drop(&mut self) {
        life("exit");
    }
}
