// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Generates the kernel arguments that reserve a region.

use super::{
    DEFAULT_NAME, Platform, Reservation,
    cmdline::{Cmdline, format_size},
    memory_map::{MemoryMap, find_resources, overlaps},
};
use crate::units::Bytes;
use anyhow::{Context, Result, ensure};
use std::ops::Range;

const DEFAULT_SIZE: u64 = 32 << 20;
const MIN_SIZE: u64 = 1 << 20;

/// The largest page size of a supported architecture. Sizes are rounded up to it.
const SIZE_GRANULARITY: u64 = 64 << 10;

/// The size of a guard page: a `memmap=` range at either end of a `reserve_mem=` region.
const GUARD_SIZE: u64 = 4 << 10;

/// How many `memmap=` ranges KASLR avoids on x86 (`MAX_MEMMAP_REGIONS`).
const MAX_AVOIDED_RANGES: usize = 4;

#[derive(Debug)]
pub struct Recommendation {
    /// The arguments, separated by spaces. It is empty if the machine needs none.
    pub arguments: String,
    /// How to apply them, and which risks remain.
    pub notes: Vec<String>,
}

fn describe_shortage(map: &MemoryMap, size: u64) -> String {
    let (size, total_size) = (format_size(size), Bytes(map.get_total_size()));
    format!("SIZE {size} fits in no safe range of this machine's {total_size} of RAM; reduce it")
}

/// The arguments for a region that the kernel allocates, and its address if that is predictable.
fn make_reserve_mem(map: &MemoryMap, size: u64, is_x86: bool) -> (String, Option<u64>) {
    let selected = map.select_alignment(size);
    let alignment = selected.map_or(DEFAULT_SIZE, |(alignment, _)| alignment);
    let (size_text, alignment) = (format_size(size), format_size(alignment));
    let mut arguments = format!("reserve_mem={size_text}:{alignment}:{DEFAULT_NAME}");
    let address = selected.map(|(_, address)| address);
    // KASLR avoids the guard pages, and a kernel image does not fit between them.
    if let Some(address) = address.filter(|_| is_x86) {
        let guards = [address - GUARD_SIZE, address + size].into_iter();
        let guards = guards.filter(|guard| map.contains(*guard));
        let guards = guards.map(|guard| format!("{}${guard:#x}", format_size(GUARD_SIZE)));
        arguments += &format!(" memmap={}", Vec::from_iter(guards).join(","));
    }
    (arguments, address)
}

impl Platform {
    /// Whether `range` of `memmap=` is the current region, which new arguments replace.
    fn is_current_region(&self, range: &Range<u64>) -> bool {
        matches!(self.get_reservation(), Reservation::Address(region) if overlaps(&region, range))
    }

    fn parse_memory_map(&self) -> Result<MemoryMap> {
        let memmap_ranges = self.cmdline.get_memmap_ranges();
        MemoryMap::new(&self.iomem, &memmap_ranges, |range| {
            self.is_current_region(range)
        })
    }

    /// Whether guard pages keep KASLR out of the current `reserve_mem=` region of `size` bytes.
    pub(super) fn is_pinned(&self, size: u64) -> bool {
        self.is_x86
            && self.parse_memory_map().is_ok_and(|map| {
                let (arguments, address) = make_reserve_mem(&map, size, true);
                address.is_some() && self.cmdline.contains_all(&arguments)
            })
    }

    /// The current region, if it has an explicit address outside the kernel's RAM, and `size`.
    fn find_current_address(&self, size: u64) -> Option<u64> {
        let Reservation::Address(region) = self.get_reservation() else {
            return None;
        };
        let mut ram = find_resources(&self.iomem, "System RAM");
        (region.end - region.start == size && !ram.any(|range| overlaps(&range, &region)))
            .then_some(region.start)
    }

    fn recommend_address(&self, address: u64, size: u64) -> Recommendation {
        let size = format_size(size);
        let memmap = self.is_x86.then(|| format!("memmap={size}${address:#x} "));
        let memmap = memmap.unwrap_or_default();
        Recommendation {
            arguments: format!("{memmap}evtrace.region={size}@{address:#x}"),
            notes: Vec::new(),
        }
    }

    fn recommend_reserve_mem(&self, map: &MemoryMap, size: u64) -> Result<Recommendation> {
        let safe_address = map.select_address(size);
        let safe_address = safe_address.with_context(|| describe_shortage(map, size))?;
        let (arguments, address) = make_reserve_mem(map, size, self.is_x86);
        let reason = match self.is_x86 {
            true => "in lockdown the kernel refuses an explicit address",
            false => "this architecture has no memmap=",
        };
        let triggers = match address {
            Some(_) if self.is_x86 => format!(
                "if the memory map changes, or if a kernel image of at most {} is placed there",
                format_size(size)
            ),
            Some(_) if self.is_uefi => "if the memory map changes, or if KASLR places the kernel \
                                        there"
                .into(),
            Some(_) => "if the memory map changes, or if the boot loader uses that RAM".into(),
            None => "if KASLR places the kernel near the end of RAM, or with another kernel or \
                     initramfs"
                .into(),
        };
        let mut notes = vec![format!(
            "{reason}, so the kernel allocates the region at each boot; it moves, and its trace \
             is lost, {triggers}"
        )];
        if !self.is_x86 {
            notes.push(format!(
                "for a fixed address, add to the device tree instead: /reserved-memory/\
                 {DEFAULT_NAME}@{safe_address:x}, with reg = /bits/ 64 <{safe_address:#x} {size:#x}>"
            ));
        }
        Ok(Recommendation { arguments, notes })
    }

    /// Notes the side effects of the `memmap=` in `arguments`, if there is one.
    fn list_memmap_notes(&self, arguments: &str) -> Vec<String> {
        let mut ranges = Cmdline::parse(arguments).get_memmap_ranges();
        if ranges.is_empty() {
            return Vec::new();
        }
        let mut notes = vec![
            r#"escape each $ for GRUB: as \\\$ within the double quotes of /etc/default/grub, or as \$ in grub.cfg; unescaped, it leaves the kernel too little RAM to boot"#
                .into(),
        ];
        for range in self.cmdline.get_memmap_ranges() {
            if !self.is_current_region(&range) && !ranges.contains(&range) {
                ranges.push(range);
            }
        }
        if self.is_uefi {
            notes.push(
                "with any memmap=, the kernel's EFI stub randomizes only its virtual address"
                    .into(),
            );
        } else if ranges.len() > MAX_AVOIDED_RANGES {
            notes.push(format!(
                "put these arguments before any other memmap=: KASLR avoids only the first \
                 {MAX_AVOIDED_RANGES} of {} ranges",
                ranges.len()
            ));
        }
        notes
    }

    /// Generates the arguments for a region of `size` bytes, by default the current size or 32M.
    ///
    /// A machine that was booted with the result gets the same result again.
    pub fn recommend(&self, size: Option<u64>) -> Result<Recommendation> {
        let reservation = self.get_reservation();
        let size = match (size, &reservation) {
            (_, Reservation::DeviceTree) => {
                let note = "the device tree reserves the region at a fixed address, so no \
                            arguments are needed; its reg property sets the size";
                let (arguments, notes) = (String::new(), vec![note.into()]);
                return Ok(Recommendation { arguments, notes });
            }
            (Some(size), _) => {
                ensure!(
                    size >= MIN_SIZE,
                    "SIZE is {size} bytes, but must be at least 1M"
                );
                let rounded = size.checked_next_multiple_of(SIZE_GRANULARITY);
                rounded.with_context(|| format!("SIZE {size} exceeds the address space"))?
            }
            (None, Reservation::Address(region)) => region.end - region.start,
            (None, Reservation::ReserveMem { size, .. }) => *size,
            (None, Reservation::None) => DEFAULT_SIZE,
        };
        let map = self.parse_memory_map()?;
        let mut result = match self.find_current_address(size) {
            Some(address) if !self.is_locked_down => self.recommend_address(address, size),
            None if self.is_x86 && !self.is_locked_down => {
                let address = map.select_address(size);
                self.recommend_address(
                    address.with_context(|| describe_shortage(&map, size))?,
                    size,
                )
            }
            _ => self.recommend_reserve_mem(&map, size)?,
        };
        if reservation != Reservation::None {
            let note = match self.cmdline.contains_all(&result.arguments) {
                true => "the running kernel already has these arguments",
                false => {
                    "remove the arguments that reserve the current region, after saving its \
                          traces with `evtrace recover`"
                }
            };
            result.notes.push(note.into());
        }
        result
            .notes
            .extend(self.list_memmap_notes(&result.arguments));
        Ok(result)
    }
}
