// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The ABI of a channel's per-CPU files, as `include/uapi/linux/evtrace.h` documents it.
//!
//! A selftest drives the files through that header, which checks that the two agree.

/// The type byte of evtrace's ioctls.
pub const IOC_TYPE: u8 = 0xE7;

/// The number of `EVTRACE_IOC_INFO`, which reads a [`BufferInfo`].
pub const IOC_INFO: u8 = 0x01;

/// The number of `EVTRACE_IOC_TAKE`, which reads a [`Packet`].
pub const IOC_TAKE: u8 = 0x02;

/// The number of `EVTRACE_IOC_GIVE`, which has no argument.
pub const IOC_GIVE: u8 = 0x03;

/// The number of `EVTRACE_IOC_FLUSH`, which has no argument.
pub const IOC_FLUSH: u8 = 0x04;

/// `struct evtrace_buffer_info`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct BufferInfo {
    /// How many bytes can be mapped.
    pub map_size: u64,
    /// The size of the largest packet.
    pub subbuffer_size: u32,
    /// How many finished packets can wait in the buffer.
    pub subbuffers: u32,
}

/// `struct evtrace_packet`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Packet {
    /// Where the packet starts in the mapping.
    pub offset: u64,
    /// The packet's size in bytes.
    pub size: u64,
}
