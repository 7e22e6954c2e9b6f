// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Selects physical addresses that firmware, boot loaders and early allocations do not use.

use anyhow::{Result, ensure};
use std::ops::Range;

const MIB: u64 = 1 << 20;

/// Most firmware and boot loaders allocate only below this address.
const HIGH_MEMORY_START: u64 = 1 << 32;

/// The machine's RAM. Nothing in it depends on where KASLR has put the running kernel.
#[derive(Debug)]
pub struct MemoryMap {
    /// The RAM that the firmware reports, in ascending order.
    ram: Vec<Range<u64>>,
    /// The parts of `ram` that other reservations occupy.
    occupied: Vec<Range<u64>>,
}

pub fn overlaps(first: &Range<u64>, second: &Range<u64>) -> bool {
    first.start < second.end && second.start < first.end
}

/// Yields the range of each resource called `name` in the text of `/proc/iomem`.
pub fn find_resources<'a>(iomem: &'a str, name: &'a str) -> impl Iterator<Item = Range<u64>> {
    iomem.lines().filter_map(move |line| {
        let (range, _) = line.split_once(" : ").filter(|(_, label)| *label == name)?;
        let (first, last) = range.trim().split_once('-')?;
        let parse = |digits| u64::from_str_radix(digits, 16).ok();
        Some(parse(first)?..parse(last)?.checked_add(1)?)
    })
}

/// Yields the powers of two from 1 PiB down to 2 MiB.
fn list_alignments() -> impl Iterator<Item = u64> {
    (21..=50).rev().map(|shift| 1 << shift)
}

impl MemoryMap {
    /// Parses `iomem`, and undoes the effect of `memmap=` on it.
    ///
    /// Of `memmap_ranges`, those for which `is_replaced` is true count as free RAM.
    pub fn new(
        iomem: &str,
        memmap_ranges: &[Range<u64>],
        is_replaced: impl Fn(&Range<u64>) -> bool,
    ) -> Result<Self> {
        let system_ram = Vec::from_iter(find_resources(iomem, "System RAM"));
        ensure!(
            system_ram.iter().any(|range| range.end > 1),
            "/proc/iomem shows no address of System RAM; run this with sudo"
        );
        let mut ranges = [&system_ram, memmap_ranges].concat();
        ranges.sort_by_key(|range| range.start);
        let mut ram: Vec<Range<u64>> = Vec::new();
        for range in ranges {
            match ram.last_mut().filter(|last| last.end >= range.start) {
                Some(last) => last.end = last.end.max(range.end),
                None => ram.push(range),
            }
        }
        // A range of `memmap=` that touches no RAM may never have been RAM.
        ram.retain(|range| system_ram.iter().any(|other| overlaps(range, other)));
        let others = memmap_ranges.iter().filter(|range| !is_replaced(range));
        let occupied = others.cloned().chain(find_resources(iomem, "Crash kernel"));
        let occupied = occupied.collect();
        Ok(Self { ram, occupied })
    }

    pub fn get_total_size(&self) -> u64 {
        self.ram.iter().map(|range| range.end - range.start).sum()
    }

    pub fn contains(&self, address: u64) -> bool {
        self.ram.iter().any(|range| range.contains(&address))
    }

    /// The RAM without the parts that are written early in a boot.
    ///
    /// The kernel is loaded near the lowest address. Firmware, the initramfs and memblock's
    /// allocations, of which `struct page` takes 1/64 of RAM, fill each range from its end.
    fn list_safe_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        let total_size = self.get_total_size();
        let ram_start = self.ram.first().map_or(0, |range| range.start / MIB * MIB);
        let lowest = ram_start + (total_size / 2).min(256 * MIB);
        let margin = (total_size / 32).max(64 * MIB);
        let trim = move |r: &Range<u64>| r.start.max(lowest)..r.end.saturating_sub(margin);
        self.ram.iter().map(trim)
    }

    fn is_safe(&self, start: u64, size: u64) -> bool {
        let range = start..start.saturating_add(size);
        (self.list_safe_ranges()).any(|safe| safe.start <= range.start && range.end <= safe.end)
            && !self.occupied.iter().any(|other| overlaps(&range, other))
    }

    /// Selects an address for `size` bytes: 4 GiB, or else the safe one that is most aligned.
    pub fn select_address(&self, size: u64) -> Option<u64> {
        let starts = self.list_safe_ranges().map(|range| range.start);
        let starts = Vec::from_iter(starts.chain(self.occupied.iter().map(|range| range.end)));
        let candidates = list_alignments().flat_map(|alignment| {
            (starts.iter()).filter_map(move |start| start.checked_next_multiple_of(alignment))
        });
        let mut candidates = [HIGH_MEMORY_START].into_iter().chain(candidates);
        candidates.find(|start| self.is_safe(*start, size))
    }

    /// Selects the largest alignment with which `reserve_mem=` gets a safe address.
    ///
    /// Returns the alignment and that address, which is the highest multiple that fits.
    pub fn select_alignment(&self, size: u64) -> Option<(u64, u64)> {
        list_alignments().find_map(|alignment| {
            let address = self.ram.iter().rev().find_map(|range| {
                let start = range.end.checked_sub(size)? / alignment * alignment;
                (start >= range.start).then_some(start)
            })?;
            self.is_safe(address, size).then_some((alignment, address))
        })
    }
}
