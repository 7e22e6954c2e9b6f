// SPDX-License-Identifier: GPL-2.0

//! A CPU's file, through which one consumer takes the buffer's packets.

use super::buffer::{Buffer, Held};
use crate::sys::{
    file::{Operations, Readiness},
    wait::WaitQueue,
};
use evtrace_format::{packet::Header, uapi, ByteOrder};
use kernel::{
    ioctl::{_IO, _IOR},
    mm::virt::VmaNew,
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
    uaccess::{UserSlice, UserSliceWriter},
};

const TYPE: u32 = uapi::IOC_TYPE as u32;
const INFO: u32 = _IOR::<uapi::BufferInfo>(TYPE, uapi::IOC_INFO as u32);
const TAKE: u32 = _IOR::<uapi::Packet>(TYPE, uapi::IOC_TAKE as u32);
const GIVE: u32 = _IO(TYPE, uapi::IOC_GIVE as u32);
const FLUSH: u32 = _IO(TYPE, uapi::IOC_FLUSH as u32);

/// What the consumer is being given.
#[derive(Clone, Copy)]
enum Current {
    /// The empty packet [`State::told`].
    Lead,
    /// The packet that the buffer holds.
    Packet(evtrace_ring::Packet),
}

struct State {
    /// The lead that stands for all that the consumer has been given, or is being given.
    told: Header,
    /// Whether the consumer has been given anything.
    started: bool,
    current: Option<Current>,
    /// How much of `current` has been read.
    offset: usize,
    /// If `read` has flushed since it last returned zero, whether the channel was closed by then.
    flushed: Option<bool>,
}

impl State {
    /// Returns the packet that the consumer has, after getting the next if it has none.
    fn take(&mut self, buffer: &Buffer) -> Option<Current> {
        if self.current.is_none() {
            self.current = self.next(buffer);
            self.offset = 0;
        }
        self.current
    }

    fn next(&mut self, buffer: &Buffer) -> Option<Current> {
        let held = buffer.hold();
        let lead = held.map_or_else(|| buffer.peek().0, |held| held.lead);
        // The two differ if the buffer was cleared, which only another empty packet can tell.
        let cleared = lead.lost != self.told.lost;
        if !self.started && (held.is_some() || cleared) {
            self.started = true;
            return Some(Current::Lead);
        }
        if cleared {
            self.told = lead;
            return Some(Current::Lead);
        }
        let Held {
            packet, next_lead, ..
        } = held?;
        self.told = next_lead;
        Some(Current::Packet(packet))
    }

    fn give(&mut self, buffer: &Buffer) -> Result {
        if let Current::Packet(_) = self.current.take().ok_or(EINVAL)? {
            buffer.release();
        }
        Ok(())
    }

    /// Copies what fits of `current`, and gives it back if that was all of it.
    fn copy(
        &mut self,
        buffer: &Buffer,
        current: Current,
        to: &mut UserSliceWriter,
    ) -> Result<usize> {
        let lead;
        let bytes = match current {
            Current::Lead => {
                lead = self.told.encode(ByteOrder::NATIVE);
                &lead[..]
            }
            // SAFETY: The packet is in the reader's spare slot. That does not change until the next
            // packet is taken, which only this consumer does, and only through `&mut self`.
            Current::Packet(packet) => unsafe { buffer.memory().bytes(packet.offset, packet.size) },
        };
        let count = to.write_slice_partial(bytes, self.offset)?;
        self.offset += count;
        if self.offset == bytes.len() {
            self.give(buffer)?;
        }
        Ok(count)
    }
}

/// The right to consume a buffer.
struct Attached(Arc<Buffer>);

impl Drop for Attached {
    fn drop(&mut self) {
        self.0.detach();
    }
}

/// An open per-CPU file.
#[pin_data]
pub(super) struct Consumer {
    buffer: Attached,
    #[pin]
    state: Mutex<State>,
}

/// Copies a structure of the ABI, which has no padding, to user space.
fn put_words(to: UserPtr, words: &[&[u8]]) -> Result {
    let mut to = UserSlice::new(to, words.iter().map(|word| word.len()).sum()).writer();
    words.iter().try_for_each(|word| to.write_slice(word))
}

#[vtable]
impl Operations for Consumer {
    type Subject = Buffer;

    const STREAM: bool = true;

    fn open(buffer: &Arc<Buffer>) -> Result<Pin<KBox<Self>>> {
        buffer.attach()?;
        let attached = Attached(buffer.clone());
        let state = State {
            told: buffer.peek().0,
            started: false,
            current: None,
            offset: 0,
            flushed: None,
        };
        let consumer = pin_init!(Self {
            buffer: attached,
            state <- new_mutex!(state),
        });
        KBox::pin_init(consumer, GFP_KERNEL)
    }

    fn read(&self, to: &mut UserSliceWriter, _offset: usize) -> Result<usize> {
        let (buffer, state) = (&*self.buffer.0, &mut *self.state.lock());
        let mut count = 0;
        while !to.is_empty() {
            match state.take(buffer) {
                Some(current) => match state.copy(buffer, current, to) {
                    Ok(copied) => count += copied,
                    Err(error) if count == 0 => return Err(error),
                    Err(_) => break,
                },
                None if count > 0 => break,
                // Reading makes events of its own, so a reader that flushed each time it ran dry
                // would never see the end. Once the channel is closed, no more can come.
                None if state.flushed == Some(buffer.is_closed()) => {
                    state.flushed = None;
                    break;
                }
                None => {
                    state.flushed = Some(buffer.is_closed());
                    buffer.flush();
                }
            }
        }
        Ok(count)
    }

    fn wait_queue(&self) -> &WaitQueue {
        self.buffer.0.wait_queue()
    }

    fn poll(&self) -> Readiness {
        let state = self.state.lock();
        let closed = self.buffer.0.is_closed();
        let (lead, finished) = self.buffer.0.peek();
        Readiness {
            readable: finished || state.current.is_some() || lead.lost != state.told.lost,
            closed,
        }
    }

    fn ioctl(&self, command: u32, argument: UserPtr) -> Result {
        let (buffer, state) = (&*self.buffer.0, &mut *self.state.lock());
        match command {
            INFO => {
                let map_size = buffer.memory().map_size() as u64;
                let subbuffer_size = buffer.geometry().subbuffer_size() as u32;
                let subbuffers = buffer.geometry().subbuffers() as u32;
                put_words(
                    argument,
                    &[
                        map_size.as_bytes(),
                        subbuffer_size.as_bytes(),
                        subbuffers.as_bytes(),
                    ],
                )
            }
            TAKE => {
                let (offset, size) = match state.take(buffer).ok_or(EAGAIN)? {
                    Current::Packet(packet) => (packet.offset as u64, packet.size as u64),
                    Current::Lead => {
                        buffer
                            .memory()
                            .write_extra(&state.told.encode(ByteOrder::NATIVE))?;
                        (buffer.memory().extra_offset() as u64, Header::SIZE as u64)
                    }
                };
                put_words(argument, &[offset.as_bytes(), size.as_bytes()])
            }
            GIVE => state.give(buffer),
            FLUSH => {
                buffer.flush();
                Ok(())
            }
            _ => Err(ENOTTY),
        }
    }

    fn mmap(&self, vma: &VmaNew) -> Result {
        self.buffer.0.memory().map(vma)
    }
}
