// SPDX-License-Identifier: GPL-2.0

//! RAM that was set aside at boot, and that a reboot leaves alone.

use core::{
    ops::Range,
    ptr::{self, NonNull},
};
use evtrace_ring::area::{self, Medium, WORD};
use kernel::{
    bindings,
    error::to_result,
    mm::virt::VmaNew,
    page::{Page, PAGE_SIZE},
    prelude::*,
    sync::Arc,
};

#[allow(improper_ctypes, reason = "some bindings hold empty structures")]
unsafe extern "C" {
    fn evtrace_shim_find_reserved(name: *const c_char, start: &mut u64, size: &mut u64) -> bool;
    safe fn evtrace_shim_claim_range(start: u64, size: u64) -> bool;
    fn evtrace_shim_release_range(start: u64, size: u64);
    fn evtrace_shim_map_range(start: u64, size: u64) -> *mut u8;
    fn evtrace_shim_unmap_range(start: *mut u8);
    fn evtrace_shim_mmap_range(
        vma: *mut bindings::vm_area_struct,
        start: u64,
        size: usize,
        last: *mut bindings::page,
    ) -> c_int;
    safe fn evtrace_shim_can_write_back() -> bool;
    fn evtrace_shim_write_back(start: *const u8, size: usize);
    fn evtrace_shim_crc32c(crc: &mut u32, start: *const u8, size: usize) -> bool;
    safe fn evtrace_shim_cpu_present(cpu: u32) -> bool;
}

/// Whether [`write_back`] does anything on this architecture.
pub(crate) fn can_write_back() -> bool {
    evtrace_shim_can_write_back()
}

/// Waits until `object` is in RAM rather than only in a cache. Any context may call this.
#[inline]
pub(crate) fn write_back<T: ?Sized>(object: &T) {
    // SAFETY: The range comes from a reference.
    unsafe { write_back_range(ptr::from_ref(object).cast(), size_of_val(object)) };
}

/// [`write_back`] for a range.
///
/// # Safety
///
/// The range is mapped.
#[inline]
pub(crate) unsafe fn write_back_range(start: *const u8, size: usize) {
    // SAFETY: The caller vouches for the range, whose content does not change.
    unsafe { evtrace_shim_write_back(start, size) };
}

/// [`area::crc32c`] of a range, with the CPU's help if the kernel has that.
///
/// Any context may call this. If the range is written meanwhile, the result means nothing.
///
/// # Safety
///
/// The range is mapped and initialised.
pub(crate) unsafe fn checksum(start: *const u8, size: usize) -> u32 {
    let mut crc = !0;
    // SAFETY: The caller vouches for the range.
    if unsafe { evtrace_shim_crc32c(&mut crc, start, size) } {
        return crc;
    }
    // SAFETY: The byte lies in the range.
    let bytes = (0..size).map(|at| unsafe { start.add(at).read_volatile() });
    bytes.fold(crc, |crc, byte| area::crc32c(crc, &[byte]))
}

/// Whether the machine has `cpu`, online or not.
pub(crate) fn is_present(cpu: u32) -> bool {
    evtrace_shim_cpu_present(cpu)
}

/// The whole region.
///
/// # Invariants
///
/// `size` bytes from the physical `address`, both multiples of the page size, are mapped at
/// `start`. The rest of the kernel does not use them.
pub(crate) struct Reserved {
    start: NonNull<u8>,
    address: u64,
    size: usize,
    is_claimed: bool,
}

// SAFETY: The fields do not change, and any thread may undo the mapping.
unsafe impl Send for Reserved {}
// SAFETY: Likewise. Each use of the memory is `unsafe`, or goes through a window.
unsafe impl Sync for Reserved {}

impl Reserved {
    /// Maps the region that `reserve_mem=` or the device tree calls `name`, if there is one.
    pub(crate) fn by_name(name: &CStr) -> Result<Option<Self>> {
        let (mut address, mut size) = (0, 0);
        // SAFETY: The name is a C string.
        let found =
            unsafe { evtrace_shim_find_reserved(name.as_char_ptr(), &mut address, &mut size) };
        found.then(|| Self::map(address, size, false)).transpose()
    }

    /// Maps a range. Fails with `EBUSY` if the kernel or a driver uses any of it.
    pub(crate) fn by_address(address: u64, size: u64) -> Result<Self> {
        if size == 0 || address.checked_add(size).is_none() {
            return Err(EINVAL);
        }
        if !evtrace_shim_claim_range(address, size) {
            return Err(EBUSY);
        }
        // SAFETY: The range was just claimed.
        let release = |_: &Error| unsafe { evtrace_shim_release_range(address, size) };
        Self::map(address, size, true).inspect_err(release)
    }

    fn map(address: u64, size: u64, is_claimed: bool) -> Result<Self> {
        if size == 0 || (address | size) % PAGE_SIZE as u64 != 0 {
            return Err(EINVAL);
        }
        // SAFETY: The callers pass a range that is set aside for us.
        let start = unsafe { evtrace_shim_map_range(address, size) };
        // INVARIANT: The range is aligned and mapped.
        Ok(Self {
            start: NonNull::new(start).ok_or(ENOMEM)?,
            address,
            size: size as usize,
            is_claimed,
        })
    }

    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// Returns a part of the region, or nothing if `range` is not one.
    ///
    /// # Safety
    ///
    /// No window overlaps `range` while the result is used.
    pub(crate) unsafe fn bytes(&self, range: Range<usize>) -> &[u8] {
        match range.start <= range.end && range.end <= self.size {
            // SAFETY: By the type invariant the range is mapped, and only windows write to it.
            true => unsafe {
                core::slice::from_raw_parts(self.start.as_ptr().add(range.start), range.len())
            },
            false => &[],
        }
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        // SAFETY: By the type invariant this is a mapping, and the flag says whether it was claimed.
        unsafe {
            evtrace_shim_unmap_range(self.start.as_ptr());
            if self.is_claimed {
                evtrace_shim_release_range(self.address, self.size as u64);
            }
        }
    }
}

/// The right to write a part of the region. Accesses beyond that part do nothing.
///
/// # Invariants
///
/// `range` lies in the region, and starts at a multiple of the word size.
pub(crate) struct Window {
    region: Arc<Reserved>,
    range: Range<usize>,
}

impl Window {
    /// # Safety
    ///
    /// While the window lasts, there is no other for any of `range`, and no reference into it.
    pub(crate) unsafe fn new(region: Arc<Reserved>, range: Range<usize>) -> Result<Self> {
        if range.is_empty() || range.end > region.size || range.start % WORD != 0 {
            return Err(EINVAL);
        }
        // INVARIANT: Just checked.
        Ok(Self { region, range })
    }

    /// Where it lies in the region.
    pub(crate) fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The address of `size` bytes at `offset`, if they lie in the window.
    pub(crate) fn pointer(&self, offset: usize, size: usize) -> Option<NonNull<u8>> {
        let fits = offset.checked_add(size)? <= self.range.len();
        // SAFETY: By the type invariant all of the window lies in the mapping.
        fits.then(|| unsafe { self.region.start.add(self.range.start + offset) })
    }

    /// The physical address of `offset`.
    pub(crate) fn address(&self, offset: usize) -> u64 {
        self.region.address + (self.range.start + offset) as u64
    }

    /// [`write_back`] of the whole window.
    pub(crate) fn write_back(&self) {
        if let Some(start) = self.pointer(0, 0) {
            // SAFETY: By the type invariant the window is mapped.
            unsafe { write_back_range(start.as_ptr(), self.range.len()) };
        }
    }

    /// Fills the window with zeros. It may sleep.
    pub(crate) fn wipe(&mut self) {
        static ZEROS: [u8; area::BLOCK] = [0; area::BLOCK];

        // The labels go first, so that a crash leaves no part of an area to be found.
        self.write(self.range.len().saturating_sub(area::BLOCK), &ZEROS);
        for offset in (0..self.range.len()).step_by(area::BLOCK) {
            self.write(offset, &ZEROS);
            super::cpu::cond_resched();
        }
    }

    fn word(&self, offset: usize) -> Option<NonNull<u64>> {
        let word = self.pointer(offset, WORD).filter(|_| offset % WORD == 0);
        word.map(NonNull::cast)
    }
}

/// Those who share a window agree among themselves on who writes what.
impl Medium for Window {
    fn write(&self, offset: usize, bytes: &[u8]) {
        if let Some(to) = self.pointer(offset, bytes.len()) {
            // SAFETY: The range lies in the window, which `bytes` cannot.
            unsafe {
                ptr::copy_nonoverlapping(bytes.as_ptr(), to.as_ptr(), bytes.len());
                write_back_range(to.as_ptr(), bytes.len());
            }
        }
    }

    fn load(&self, offset: usize) -> u64 {
        // SAFETY: The word is aligned, and lies in the window.
        (self.word(offset)).map_or(0, |word| unsafe { word.read_volatile() })
    }

    fn store(&self, offset: usize, value: u64) {
        if let Some(word) = self.word(offset) {
            // SAFETY: The word is aligned, and lies in the window.
            unsafe {
                word.write_volatile(value);
                write_back_range(word.as_ptr().cast(), WORD);
            }
        }
    }
}

/// Maps into `vma` the part that it asks for of `size` bytes at `address`, followed by `last`.
///
/// # Safety
///
/// The range lies in a window. That and `last` outlast the file that is being mapped.
pub(super) unsafe fn map(vma: &VmaNew, address: u64, size: usize, last: &Page) -> Result {
    // SAFETY: `vma` is new, and the caller vouches for the rest. The call checks offset and size.
    to_result(unsafe { evtrace_shim_mmap_range(vma.as_ptr(), address, size, last.as_ptr()) })
}
