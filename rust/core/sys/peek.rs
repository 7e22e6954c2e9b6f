// SPDX-License-Identifier: GPL-2.0

//! Looks at memory through pointers that may be bad. Any context may do so.

use super::shim;
use core::ffi::CStr;
use evtrace_format::nul::{first_nul, WORD};
use kernel::bindings;

/// Why memory cannot be read.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    Null,
    Bad,
    /// A string runs into memory that cannot be read.
    Unterminated,
}

impl Fault {
    fn at(pointer: *const u8) -> Self {
        if pointer.is_null() {
            Self::Null
        } else {
            Self::Bad
        }
    }

    /// What to log instead. The first two are `printk()`'s words.
    pub(crate) const fn text(self) -> &'static CStr {
        match self {
            Self::Null => c"(null)",
            Self::Bad => c"(efault)",
            Self::Unterminated => c"(unterminated)",
        }
    }
}

/// Says, without a call, that the page with `address` can be read. If not, it still may be.
#[cfg(all(CONFIG_X86_64, not(CONFIG_KASAN)))]
#[inline(always)]
fn is_mapped(address: *const u8) -> bool {
    // SAFETY: The variable does not change after the boot.
    let kernel = unsafe { bindings::page_offset_base }..bindings::VSYSCALL_ADDR as usize;
    if !kernel.contains(&address.addr()) {
        return false;
    }
    // SAFETY: This is `__get_kernel_nofault()`, with an address that it allows. A fault at such an
    // address takes no lock, and goes on at the label that the table of exceptions has.
    unsafe {
        core::arch::asm!(
            "2: cmp byte ptr [{address}], 0",
            ".pushsection __ex_table, \"a\"",
            ".balign 4",
            ".long 2b - .",
            ".long {fault} - .",
            ".long {kind}",
            ".popsection",
            address = in(reg) address,
            kind = const bindings::EX_TYPE_DEFAULT,
            fault = label { return false },
            options(nostack, readonly),
        )
    };
    true
}

#[cfg(not(all(CONFIG_X86_64, not(CONFIG_KASAN))))]
fn is_mapped(_address: *const u8) -> bool {
    false
}

/// Checks that the `size` bytes at `start` can be read.
pub(crate) fn check(start: *const u8, size: usize) -> Result<(), Fault> {
    let mut done = if size > 0 && is_mapped(start) {
        bindings::PAGE_SIZE - start.addr() % bindings::PAGE_SIZE
    } else {
        0
    };
    while done < size {
        match shim::evtrace_shim_readable(start.wrapping_add(done), size.wrapping_sub(done)) {
            0 => return Err(Fault::at(start)),
            count => done = done.wrapping_add(count),
        }
    }
    Ok(())
}

/// [`string_length`] without a call, for most strings that end in their first page.
///
/// # Safety
///
/// As for that.
#[inline(always)]
pub(crate) unsafe fn quick_string_length(string: *const u8, limit: usize) -> Option<usize> {
    #[repr(C, packed)]
    struct Unaligned(u64);

    let last_word = (string.addr() | (bindings::PAGE_SIZE - 1)).wrapping_sub(WORD - 1);
    let (mut at, end) = (string, string.addr().wrapping_add(limit).min(last_word));
    if !is_mapped(string) {
        return None;
    }
    while at.addr() < end {
        // SAFETY: The word lies in a page that can be read, and the caller vouches that this stays
        // so. The read is volatile, as it may reach past the string.
        let word = unsafe { at.cast::<Unaligned>().read_volatile() }.0;
        if let Some(index) = first_nul(u64::from_le(word)) {
            let before = at.addr().wrapping_sub(string.addr());
            return Some(before.wrapping_add(index).min(limit));
        }
        at = at.wrapping_add(WORD);
    }
    // Short of the page's end, it was the limit that ended the loop.
    (at.addr().wrapping_sub(string.addr()) >= limit).then_some(limit)
}

/// `strnlen()`, for any pointer.
///
/// # Safety
///
/// Memory at `string` that can be read is not freed during the call, and is no device's.
pub(crate) unsafe fn string_length(string: *const u8, limit: usize) -> Result<usize, Fault> {
    let mut length = 0;
    while length < limit {
        let rest = string.wrapping_add(length);
        let readable = match shim::evtrace_shim_readable(rest, limit.wrapping_sub(length)) {
            0 if length == 0 => return Err(Fault::at(string)),
            0 => return Err(Fault::Unterminated),
            count => count,
        };
        // SAFETY: That many bytes can be read, and the caller vouches that this stays so.
        match unsafe { find_nul(rest, readable) } {
            Some(found) => return Ok(length.wrapping_add(found)),
            None => length = length.wrapping_add(readable),
        }
    }
    Ok(length)
}

/// Returns the index of the first NUL in `size` bytes.
///
/// The reads are volatile, as a word may reach beyond the string at either end. It is aligned, and
/// so never reaches into another page, or into memory with another tag.
///
/// # Safety
///
/// The bytes can be read, and there is at least one.
#[inline(always)]
unsafe fn find_nul(start: *const u8, size: usize) -> Option<usize> {
    if cfg!(CONFIG_KASAN) {
        // SAFETY: The byte is one of those.
        return (0..size).find(|at| unsafe { start.add(*at).read_volatile() } == 0);
    }
    // SAFETY: Each word that is read has one of the bytes.
    let read = |at: isize| unsafe { start.wrapping_offset(at).cast::<u64>().read_volatile() };
    let before = start.addr() % WORD;
    let mut at = (before as isize).wrapping_neg();
    let mut word = u64::from_le(read(at)) | !(u64::MAX << (before * 8));
    loop {
        if let Some(index) = first_nul(word) {
            return Some(index.wrapping_add_signed(at)).filter(|found| *found < size);
        }
        at = at.wrapping_add(WORD as isize);
        if at as usize >= size {
            return None;
        }
        word = u64::from_le(read(at));
    }
}
