// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The time of one write by the size of its payload, with the ring's own copy and with others.

use core::{
    hint::black_box,
    ptr::{self, NonNull},
    sync::atomic::{fence, AtomicU64, Ordering},
};
use criterion::{BenchmarkId, Criterion};
use evtrace_format::packet::Header;
use evtrace_ring::{Clocks, Cursor, Geometry, Host, Memory, Mode, Region, Ring, Slot, Word};
use std::time::Duration;

const SIZES: [usize; 13] = [0, 4, 12, 24, 48, 96, 128, 256, 384, 511, 512, 4096, 65536];

/// A word that costs what the kernel's does.
#[derive(Default)]
struct LocalWord(AtomicU64);

// SAFETY: The benchmark has one thread and no interrupts that write.
unsafe impl Word for LocalWord {
    fn new(value: u64) -> Self {
        Self(value.into())
    }

    fn load(&self, order: Ordering) -> u64 {
        self.0.load(order)
    }

    fn store(&self, value: u64, order: Ordering) {
        self.0.store(value, order);
    }

    #[cfg(target_arch = "x86_64")]
    fn exchange_local(&self, old: u64, new: u64) -> bool {
        let found: u64;
        // SAFETY: The pointer comes from a reference, and no other thread has the word.
        unsafe {
            core::arch::asm!("cmpxchg [{}], {}", in(reg) self.0.as_ptr(), in(reg) new,
                inout("rax") old => found, options(nostack));
        }
        found == old
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn exchange_local(&self, old: u64, new: u64) -> bool {
        let order = Ordering::Relaxed;
        self.0.compare_exchange(old, new, order, order).is_ok()
    }

    fn exchange(&self, old: u64, new: u64) -> bool {
        let (success, failure) = (Ordering::AcqRel, Ordering::Relaxed);
        self.0.compare_exchange(old, new, success, failure).is_ok()
    }

    fn fence(order: Ordering) {
        fence(order);
    }
}

struct Bench<M>(core::marker::PhantomData<M>);

// SAFETY: A `Vec` that is not changed gives the same slice each time.
unsafe impl<M: Memory> Host for Bench<M> {
    type Word = LocalWord;
    type Memory = M;
    type Slots = Vec<Slot<LocalWord>>;

    fn clocks(&self) -> Clocks {
        Clocks::default()
    }

    fn wake(&self) {}
}

/// Memory, and a cursor in it, that leave copies to the compiler and so to `memcpy()`.
struct Plain(*mut u8);

impl Memory for Plain {
    type Cursor = Self;

    unsafe fn cursor(&self, offset: usize) -> Self {
        Self(self.0.wrapping_add(offset))
    }

    unsafe fn read(&self, offset: usize, bytes: &mut [u8]) {
        // SAFETY: The caller keeps the range in the memory.
        unsafe { ptr::copy_nonoverlapping(self.0.add(offset), bytes.as_mut_ptr(), bytes.len()) };
    }
}

impl Cursor for Plain {
    #[inline(always)]
    unsafe fn put(&mut self, bytes: &[u8]) {
        // SAFETY: The caller keeps the bytes in a range that is its own.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.0, bytes.len()) };
        self.0 = self.0.wrapping_add(bytes.len());
    }
}

fn measure<M: Memory>(
    criterion: &mut Criterion,
    name: &str,
    memory: fn(NonNull<u8>) -> M,
    put: impl Fn(&mut M::Cursor, &[u8]),
) {
    // The dimensions of the minimal channel.
    let geometry = Geometry::new(256 << 10, 8).unwrap();
    let mut bytes = vec![1u8; geometry.memory_size()];
    let memory = memory(NonNull::new(bytes.as_mut_ptr()).unwrap());
    let slots = (0..geometry.slots()).map(|_| Slot::default()).collect();
    let (host, origin) = (Bench(Default::default()), Header::default());
    // SAFETY: The memory and the slots were just made for this geometry, and outlive the ring.
    let (ring, mut reader) =
        unsafe { Ring::new(host, memory, slots, geometry, Mode::Overwrite, &origin) };

    let mut now = 0;
    for size in SIZES {
        let payload = vec![7; size];
        let mut group = criterion.benchmark_group("write");
        group.bench_function(BenchmarkId::new(name, size), |bencher| {
            bencher.iter(|| {
                let payload = black_box(&payload[..]);
                now += 1;
                // SAFETY: There is one thread, and `put` puts the payload.
                unsafe { ring.write(1, now, payload.len(), |cursor| put(cursor, payload)) };
            });
        });
    }
    let stats = reader.stats(&ring);
    let overwritten = stats.lost[evtrace_format::packet::Cause::Overwritten];
    assert_eq!((stats.written, stats.lost.total()), (now, overwritten));
}

/// Puts a payload that the ring has reserved room for.
#[inline(always)]
fn put(cursor: &mut impl Cursor, payload: &[u8]) {
    // SAFETY: `measure` calls this once for each reservation, with that many bytes.
    unsafe { cursor.put(payload) };
}

/// Puts a payload as the kernel's `memcpy()` does on a CPU with fast short strings.
#[cfg(target_arch = "x86_64")]
#[inline(never)]
fn put_string(cursor: &mut Plain, payload: &[u8]) {
    // SAFETY: As in `put`.
    unsafe {
        core::arch::asm!("rep movsb", inout("rdi") cursor.0, inout("rsi") payload.as_ptr() => _,
            inout("rcx") payload.len() => _, options(nostack, preserves_flags));
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(800))
        .nresamples(2000)
        .configure_from_args();
    // SAFETY: `measure` keeps the memory for as long as the ring.
    let region = |start| unsafe { Region::new(start) };
    let plain = |start: NonNull<u8>| Plain(start.as_ptr());
    measure(&mut criterion, "ring", region, put);
    measure(&mut criterion, "libc", plain, put);
    #[cfg(target_arch = "x86_64")]
    measure(&mut criterion, "movsb", plain, put_string);
    criterion.final_summary();
}
