// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Consumes one CPU's buffer in place, by the ABI of `include/uapi/linux/evtrace.h`.

use evtrace_format::uapi::{self, BufferInfo, Packet};
use memmap2::{MmapOptions, MmapRaw};
use rustix::{
    io::{Errno, retry_on_intr},
    ioctl::{Getter, NoArg, Opcode, ioctl, opcode},
};
use std::{
    io,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
};

const INFO: Opcode = opcode::read::<BufferInfo>(uapi::IOC_TYPE, uapi::IOC_INFO);
const TAKE: Opcode = opcode::read::<Packet>(uapi::IOC_TYPE, uapi::IOC_TAKE);
const GIVE: Opcode = opcode::none(uapi::IOC_TYPE, uapi::IOC_GIVE);
const FLUSH: Opcode = opcode::none(uapi::IOC_TYPE, uapi::IOC_FLUSH);

/// A CPU's buffer, of which we are the consumer.
#[derive(Debug)]
pub struct Buffer {
    descriptor: OwnedFd,
    map: MmapRaw,
    info: BufferInfo,
}

impl Buffer {
    /// Maps the buffer that `descriptor` stands for.
    pub fn new(descriptor: OwnedFd) -> io::Result<Self> {
        // SAFETY: The opcode encodes the size of `BufferInfo`, which is all that the kernel
        // writes, and for which any bits are valid.
        let get_info = || unsafe { ioctl(&descriptor, Getter::<INFO, BufferInfo>::new()) };
        let info = retry_on_intr(get_info)?;
        let size = usize::try_from(info.map_size).map_err(io::Error::other)?;
        let map = MmapOptions::new()
            .len(size)
            .map_raw_read_only(&descriptor)?;
        Ok(Self {
            descriptor,
            map,
            info,
        })
    }

    pub fn info(&self) -> BufferInfo {
        self.info
    }

    /// Holds the oldest finished packet, if there is one. It comes again until it is given back.
    pub fn take(&mut self) -> io::Result<Option<&[u8]>> {
        // SAFETY: The opcode encodes the size of `Packet`, which is all that the kernel writes,
        // and for which any bits are valid.
        let take = || unsafe { ioctl(&self.descriptor, Getter::<TAKE, Packet>::new()) };
        let Packet { offset, size } = match retry_on_intr(take) {
            Err(Errno::AGAIN) => return Ok(None),
            taken => taken?,
        };
        if offset.saturating_add(size) > self.map.len() as u64 {
            return Err(io::Error::other(
                "the kernel placed a packet outside its buffer",
            ));
        }
        let start = self.map.as_ptr().wrapping_add(offset as usize);
        // SAFETY: The bytes lie inside the mapping, as just checked. The kernel leaves them alone
        // until `give_back()`, which cannot be called while the slice borrows `self`.
        Ok(Some(unsafe {
            std::slice::from_raw_parts(start, size as usize)
        }))
    }

    /// Gives back the packet that is held.
    pub fn give_back(&mut self) -> io::Result<()> {
        self.command::<GIVE>()
    }

    /// Makes all that was logged so far ready to be taken.
    pub fn flush(&mut self) -> io::Result<()> {
        self.command::<FLUSH>()
    }

    fn command<const OPCODE: Opcode>(&mut self) -> io::Result<()> {
        // SAFETY: Both callers name an ioctl without an argument, and no packet is borrowed.
        Ok(retry_on_intr(|| unsafe {
            ioctl(&self.descriptor, NoArg::<OPCODE>::new())
        })?)
    }
}

impl AsFd for Buffer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}
