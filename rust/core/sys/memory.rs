// SPDX-License-Identifier: GPL-2.0

//! The memory of buffers.

use super::{
    reserved::{self, Window},
    shim,
};
use core::{
    alloc::Layout,
    ops::Range,
    ptr::{self, NonNull},
    slice,
};
use kernel::{
    alloc::{allocator::KVmalloc, Allocator, NumaNode},
    bindings,
    cpu::nr_cpu_ids,
    error::to_result,
    mm::virt::VmaNew,
    page::{Page, PAGE_SIZE},
    prelude::*,
};

extern "C" {
    fn relay_close(channel: *mut c_void);
}

/// How many bytes can be allocated without pressing the machine hard.
pub(crate) fn available() -> usize {
    // SAFETY: This only reads counters.
    let pages = unsafe { bindings::si_mem_available() };
    pages.max(0) as usize / 8 * 7 * PAGE_SIZE
}

/// Returns the NUMA node of `cpu`, or `NUMA_NO_NODE`.
fn find_node(cpu: u32) -> c_int {
    match cpu < nr_cpu_ids() {
        // SAFETY: `cpu` is in range.
        true => unsafe { shim::evtrace_shim_cpu_node(cpu) },
        false => bindings::NUMA_NO_NODE,
    }
}

/// Returns an empty vector with capacity for `count` elements on the NUMA node of `cpu`.
pub(crate) fn allocate_near<T>(count: usize, cpu: u32) -> Result<KVVec<T>> {
    let layout = Layout::array::<T>(count).map_err(|_| ENOMEM)?;
    let node = NumaNode::new(find_node(cpu)).unwrap_or(NumaNode::NO_NODE);
    let memory = KVmalloc::alloc(layout, GFP_KERNEL, node)?;
    // SAFETY: `KVmalloc` has just allocated this with the layout of `count` elements.
    Ok(unsafe { KVVec::from_raw_parts(memory.cast().as_ptr(), 0, count) })
}

/// Where a buffer's bytes come from.
enum Origin {
    /// An open relay channel with one buffer, which lies in `pages`.
    ///
    /// Each CPU gets a relay channel of its own. One channel for all would spend memory on the CPUs
    /// that an evtrace channel leaves out, and relay forgets CPU 0's buffer when it fails to
    /// allocate another's.
    Relay {
        channel: NonNull<c_void>,
        pages: *const *mut bindings::page,
    },
    /// Reserved RAM at this physical address, in a window that outlasts the buffer.
    Reserved(u64),
}

/// The bytes of one buffer, and one more page that follows them in mappings.
///
/// # Invariants
///
/// `origin` has `size` initialised bytes, a multiple of the page size, that are mapped at `start`.
pub(crate) struct Memory {
    origin: Origin,
    start: NonNull<u8>,
    size: usize,
    extra: Page,
}

// SAFETY: The fields do not change, and any thread may close the channel.
unsafe impl Send for Memory {}
// SAFETY: Likewise. Those who use the memory synchronise that themselves.
unsafe impl Sync for Memory {}

impl Memory {
    /// Allocates `count` zeroed sub-buffers of `subbuffer_size` bytes, a multiple of the page size,
    /// on the NUMA node of `cpu`.
    pub(crate) fn relay(subbuffer_size: usize, count: usize, cpu: u32) -> Result<Self> {
        let size = subbuffer_size.checked_mul(count).ok_or(EINVAL)?;
        if size % PAGE_SIZE != 0 {
            return Err(EINVAL);
        }
        // Relay allocates page by page, which would wake the OOM killer rather than fail.
        if size > available() {
            return Err(ENOMEM);
        }
        let extra = Page::alloc_page(GFP_KERNEL | __GFP_ZERO)?;
        let (mut start, mut pages) = (ptr::null_mut(), ptr::null_mut());
        let node = find_node(cpu);
        // SAFETY: The two pointers are valid for writes, and `node` is online or `NUMA_NO_NODE`.
        let channel = unsafe {
            shim::evtrace_shim_relay_open(subbuffer_size, count, node, &mut start, &mut pages)
        };
        // INVARIANT: The shim has set `start` and `pages` if it returns a channel.
        Ok(Self {
            origin: Origin::Relay {
                channel: NonNull::new(channel).ok_or(ENOMEM)?,
                pages,
            },
            start: NonNull::new(start.cast()).ok_or(ENOMEM)?,
            size,
            extra,
        })
    }

    /// Uses the whole pages from `offset` in `window`.
    ///
    /// # Safety
    ///
    /// The window outlasts the result.
    pub(crate) unsafe fn reserved(window: &Window, offset: usize, size: usize) -> Result<Self> {
        let address = window.address(offset);
        if (address as usize | size) % PAGE_SIZE != 0 {
            return Err(EINVAL);
        }
        // INVARIANT: The range is checked to lie in the window.
        Ok(Self {
            origin: Origin::Reserved(address),
            start: window.pointer(offset, size).ok_or(EINVAL)?,
            size,
            extra: Page::alloc_page(GFP_KERNEL | __GFP_ZERO)?,
        })
    }

    /// The first byte of the buffer.
    pub(crate) fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// Where the extra page lies in a mapping.
    pub(crate) fn extra_offset(&self) -> usize {
        self.size
    }

    /// The size of a whole mapping.
    pub(crate) fn map_size(&self) -> usize {
        self.size + PAGE_SIZE
    }

    /// Copies `bytes` to the start of the extra page, which only mappings read.
    pub(crate) fn write_extra(&self, bytes: &[u8]) -> Result {
        // SAFETY: `bytes` is valid for reads, and the kernel makes no use of what the page holds.
        unsafe { self.extra.write_raw(bytes.as_ptr(), 0, bytes.len()) }
    }

    /// Returns a part of the buffer.
    ///
    /// # Safety
    ///
    /// The part lies in the buffer, and nothing writes it while the result is used.
    pub(crate) unsafe fn bytes(&self, offset: usize, size: usize) -> &[u8] {
        // SAFETY: The caller vouches for the range, which is initialised by the type invariant.
        unsafe { slice::from_raw_parts(self.start.as_ptr().add(offset), size) }
    }

    /// Copies `range` of the buffer to the start of `into`, and returns that, unless either is too
    /// small. A writer may tear the copy, as under a seqlock. Any context may call this.
    pub(crate) fn peek<'a>(&self, range: Range<usize>, into: &'a mut [u8]) -> Option<&'a [u8]> {
        let size = range.end.checked_sub(range.start)?;
        let into = into.get_mut(..size).filter(|_| range.end <= self.size)?;
        for (offset, byte) in range.zip(&mut *into) {
            // SAFETY: The byte lies in the buffer, which is initialised by the type invariant. To
            // the kernel's memory model this is `READ_ONCE()`, which may race with a store.
            *byte = unsafe { self.start.add(offset).read_volatile() };
        }
        Some(into)
    }

    /// Maps the part that `vma` asks for, such that it can never be written or grown.
    pub(crate) fn map(&self, vma: &VmaNew) -> Result {
        vma.try_clear_maywrite().map_err(|_| EACCES)?;
        vma.try_clear_mayexec().map_err(|_| EACCES)?;
        vma.set_dontexpand();
        vma.set_dontdump();
        // SAFETY: By the type invariant the origin has this many bytes. The mapping keeps its file
        // open, and that keeps `self`.
        let buffer = unsafe {
            match self.origin {
                Origin::Relay { pages, .. } => slice::from_raw_parts(pages, self.size / PAGE_SIZE),
                Origin::Reserved(at) => return reserved::map(vma, at, self.size, &self.extra),
            }
        };
        let mut pages = KVVec::with_capacity(buffer.len() + 1, GFP_KERNEL)?;
        pages.extend_from_slice(buffer, GFP_KERNEL)?;
        pages.push(self.extra.as_ptr(), GFP_KERNEL)?;
        // SAFETY: The pages are valid, and `vma` is new. The call checks its offset and size.
        to_result(unsafe { bindings::vm_map_pages(vma.as_ptr(), pages.as_mut_ptr(), pages.len()) })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Origin::Relay { channel, .. } = self.origin {
            // SAFETY: By the type invariant the channel is open.
            unsafe { relay_close(channel.as_ptr()) };
        }
    }
}
