// SPDX-License-Identifier: GPL-2.0

//! A count for each CPU.

use crate::{sys::percpu::PerCpuWord, Cpu};
use kernel::{cpu::nr_cpu_ids, prelude::*};

/// A 64-bit count for each CPU, which starts at zero and wraps.
///
/// Any context may add and read, an NMI included. A CPU keeps its count while it is offline.
///
/// # Examples
///
/// ```ignore
/// fn route(&self, cpu: &Cpu, event: &Event<'_>, _rule: &()) -> ChannelSet {
///     self.bytes.add(cpu, event.size() as u64);
///     ChannelSet::NONE
/// }
/// ```
#[repr(transparent)]
pub struct Counter(PerCpuWord);

impl Counter {
    /// Creates a counter. It may sleep.
    pub fn new() -> Result<Self> {
        PerCpuWord::new().map(Self)
    }

    /// Adds to the count of the running CPU, without a lock or a shared cache line.
    #[inline]
    pub fn add(&self, cpu: &Cpu, amount: u64) {
        self.0.add(cpu, amount);
    }

    /// The count of one CPU, which is zero if the machine cannot have it.
    pub fn read(&self, cpu: u32) -> u64 {
        self.0.read(cpu)
    }

    /// The sum over all CPUs, which are read one after the other.
    pub fn sum(&self) -> u64 {
        (0..nr_cpu_ids()).fold(0, |sum, cpu| sum.wrapping_add(self.read(cpu)))
    }
}
