// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! System calls, some with arguments that no sound wrapper would pass.

use evtrace_reader::format::uapi::{self, BufferInfo, Packet};
use std::{
    ffi::CString,
    fs::File,
    io::{Error, Result},
    os::fd::AsRawFd,
    ptr, slice,
};

const TYPE: u32 = uapi::IOC_TYPE as u32;
pub const INFO: libc::Ioctl = libc::_IOR::<BufferInfo>(TYPE, uapi::IOC_INFO as u32);
pub const TAKE: libc::Ioctl = libc::_IOR::<Packet>(TYPE, uapi::IOC_TAKE as u32);
pub const GIVE: libc::Ioctl = libc::_IO(TYPE, uapi::IOC_GIVE as u32);
pub const FLUSH: libc::Ioctl = libc::_IO(TYPE, uapi::IOC_FLUSH as u32);

/// Addresses that this process can neither read nor write.
pub const BAD_ADDRESSES: [usize; 5] = [0, 8, 1 << 60, 0xffff_ffff_8100_0000, usize::MAX - 3];

fn check(result: impl Into<i64>) -> Result<usize> {
    usize::try_from(result.into()).map_err(|_| Error::last_os_error())
}

pub fn is<T>(result: &Result<T>, errno: i32) -> bool {
    result.as_ref().err().and_then(Error::raw_os_error) == Some(errno)
}

pub fn page_size() -> usize {
    // SAFETY: This takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// # Safety
///
/// Whatever `code` writes at `argument`, or through it, is the caller's or cannot be written.
pub unsafe fn ioctl(file: &File, code: libc::Ioctl, argument: usize) -> Result<usize> {
    // SAFETY: The caller vouches for it.
    check(unsafe { libc::ioctl(file.as_raw_fd(), code, argument) })
}

/// Makes an ioctl whose argument is no address of ours.
pub fn ioctl_blindly(file: &File, code: libc::Ioctl, address: usize) -> Result<usize> {
    assert!(BAD_ADDRESSES.contains(&address));
    // SAFETY: Nothing can be written there.
    unsafe { ioctl(file, code, address) }
}

pub fn command(file: &File, code: libc::Ioctl) -> Result<()> {
    ioctl_blindly(file, code, 0).map(drop)
}

/// Whether the file is readable within the time.
pub fn poll(file: &File, milliseconds: i32) -> Result<bool> {
    let mut waiter = libc::pollfd {
        fd: file.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: There is one element.
    check(unsafe { libc::poll(&mut waiter, 1, milliseconds) })?;
    Ok(waiter.revents & libc::POLLIN != 0)
}

/// # Invariants
///
/// The range is mapped, and its first `readable` bytes can be read.
pub struct Mapping {
    start: *mut u8,
    size: usize,
    readable: usize,
}

impl Mapping {
    /// Maps `file`, or else zeros, wherever the kernel likes.
    pub fn new(
        file: Option<&File>,
        offset: i64,
        size: usize,
        protection: i32,
        flags: i32,
    ) -> Result<Self> {
        let flags = (flags & !libc::MAP_FIXED) | file.map_or(libc::MAP_ANONYMOUS, |_| 0);
        let file = file.map_or(-1, File::as_raw_fd);
        // SAFETY: Without `MAP_FIXED` this replaces nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), size, protection, flags, file, offset) };
        check(start as i64)?;
        let readable = if protection & libc::PROT_READ != 0 {
            size
        } else {
            0
        };
        Ok(Self {
            start: start.cast(),
            size,
            readable,
        })
    }

    /// Maps all of a CPU's buffer.
    pub fn of_buffer(file: &File) -> Result<Self> {
        let mut info = BufferInfo::default();
        // SAFETY: This writes a `BufferInfo`.
        unsafe { ioctl(file, INFO, (&raw mut info).expose_provenance()) }?;
        Self::new(
            Some(file),
            0,
            info.map_size as usize,
            libc::PROT_READ,
            libc::MAP_SHARED,
        )
    }

    /// A page of zeros, with one after it that cannot be touched.
    pub fn with_cliff() -> Result<Self> {
        let (page, access) = (page_size(), libc::PROT_READ | libc::PROT_WRITE);
        let mut map = Self::new(None, 0, 2 * page, access, libc::MAP_PRIVATE)?;
        map.readable = page;
        // SAFETY: The page is the mapping's, and no longer counts as readable.
        check(unsafe { libc::mprotect(map.start.add(page).cast(), page, libc::PROT_NONE) })?;
        Ok(map)
    }

    /// Asks `file` for a page more than the `room` that is left before the cliff.
    pub fn read_over_cliff(&mut self, file: &File, room: usize) -> Result<Vec<u8>> {
        let offset = self.readable - room;
        let (start, size) = (self.start.wrapping_add(offset), self.size - offset);
        // SAFETY: The range is the mapping's, to which there is no reference.
        let count = check(unsafe { libc::read(file.as_raw_fd(), start.cast(), size) } as i64)?;
        Ok(self.copy(offset, count))
    }

    /// Copies a part, which the kernel may be writing.
    pub fn copy(&self, offset: usize, size: usize) -> Vec<u8> {
        assert!(
            offset + size <= self.readable,
            "{size} bytes at {offset} are outside"
        );
        // SAFETY: By the type invariant the bytes can be read. Any value of them will do.
        unsafe { slice::from_raw_parts(self.start.add(offset), size) }.to_vec()
    }

    pub fn copy_all(&self) -> Vec<u8> {
        self.copy(0, self.readable)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: By the type invariant the range is mapped, and nothing borrows it.
        unsafe { libc::munmap(self.start.cast(), self.size) };
    }
}

/// Holds the oldest finished packet of a CPU's buffer, if there is one, and copies it.
pub fn take(file: &File, map: &Mapping) -> Result<Option<Vec<u8>>> {
    let mut packet = Packet::default();
    // SAFETY: This writes a `Packet`.
    match unsafe { ioctl(file, TAKE, (&raw mut packet).expose_provenance()) } {
        result if is(&result, libc::EAGAIN) => Ok(None),
        result => result.map(|_| Some(map.copy(packet.offset as usize, packet.size as usize))),
    }
}

pub fn load_module(file: &File, parameters: &str) -> Result<()> {
    let parameters = CString::new(parameters)?;
    // SAFETY: The parameters are a C string.
    check(unsafe {
        libc::syscall(
            libc::SYS_finit_module,
            file.as_raw_fd(),
            parameters.as_ptr(),
            0,
        )
    })
    .map(drop)
}

pub fn unload_module(name: &str) -> Result<()> {
    let name = CString::new(name)?;
    // SAFETY: The name is a C string.
    check(unsafe { libc::syscall(libc::SYS_delete_module, name.as_ptr(), libc::O_NONBLOCK) })
        .map(drop)
}

/// Sends a signal to a child that has not been waited for.
pub fn signal(child: &std::process::Child, signal: i32) -> Result<()> {
    // SAFETY: This takes no pointer.
    check(unsafe { libc::kill(child.id() as i32, signal) }).map(drop)
}

/// Moves this thread to `cpu`.
pub fn pin(cpu: u32) -> Result<()> {
    let mut mask = [0u64; 128];
    mask[cpu as usize / 64] = 1 << (cpu % 64);
    // SAFETY: The mask has that size.
    check(unsafe { libc::sched_setaffinity(0, size_of_val(&mask), mask.as_ptr().cast()) }).map(drop)
}

/// Keeps the files that this thread opens out of the programs that other threads start, which
/// would hold them open for a moment.
///
/// # Safety
///
/// From now on this thread shares no descriptor with another, but for the standard ones.
pub unsafe fn keep_files_apart() -> Result<()> {
    // SAFETY: The caller vouches for it.
    check(unsafe { libc::unshare(libc::CLONE_FILES) }).map(drop)
}
