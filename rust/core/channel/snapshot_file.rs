// SPDX-License-Identifier: GPL-2.0

//! The file `snapshot`, whose memory does not grow with the channel.

use super::{buffer::Buffer, snapshot::allocate_zeroed, Buffers, Snapshot};
use crate::sys::{cpu::cond_resched, file::Operations};
use evtrace_ring::SnapshotCursor;
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
    uaccess::UserSliceWriter,
};

/// The largest channel that is copied at `open`, so that no writer can overtake a slow reader.
const MAX_COPIED_SIZE: usize = 32 << 20;

/// Reads each CPU's packets from its ring buffer, one at a time.
struct PacketReader {
    /// The CPUs that are left, the next one last.
    cursors: KVVec<(Arc<Buffer>, SnapshotCursor)>,
    /// Whether the last of `cursors` has yielded a packet.
    has_started: bool,
    packet: KVVec<u8>,
    size: usize,
}

impl PacketReader {
    fn new(buffers: &Buffers) -> Result<Self> {
        let packet = allocate_zeroed(buffers.shape.geometry.snapshot_step_size())?;
        let mut cursors = KVVec::new();
        for buffer in buffers.iter() {
            cursors.push((buffer.clone(), buffer.begin_snapshot()), GFP_KERNEL)?;
        }
        cursors.reverse();
        Ok(Self {
            cursors,
            has_started: false,
            packet,
            size: 0,
        })
    }

    /// Copies the next packet to `self.packet`. After the last, `self.size` is 0.
    fn copy_next(&mut self) {
        while let Some((buffer, cursor)) = self.cursors.last_mut() {
            // Newer events are of more use than a count of those that they have overwritten.
            if !self.has_started && buffer.has_overtaken(cursor) {
                *cursor = buffer.begin_snapshot();
            }
            self.size = buffer.copy_next(cursor, &mut self.packet);
            self.has_started = self.size > 0;
            if self.has_started {
                return;
            }
            self.cursors.pop();
        }
    }
}

enum Content {
    Copied(Snapshot),
    Streamed(PacketReader),
}

struct State {
    content: Content,
    /// How much of the copy, or of the current packet, has been read.
    offset: usize,
}

impl State {
    /// Reads what fits of the copy or of one packet. Returns 0 only at the end, or if `to` is full.
    fn read_part(&mut self, to: &mut UserSliceWriter) -> Result<usize> {
        let count = match &mut self.content {
            Content::Copied(snapshot) => snapshot.read_at(to, self.offset)?,
            Content::Streamed(reader) => {
                if self.offset == reader.size {
                    self.offset = 0;
                    reader.copy_next();
                }
                to.write_slice_partial(&reader.packet[..reader.size], self.offset)?
            }
        };
        self.offset += count;
        Ok(count)
    }
}

/// An open file `snapshot`. It ends with the events that were committed when it was opened.
#[pin_data]
pub(super) struct SnapshotFile {
    #[pin]
    state: Mutex<State>,
}

#[vtable]
impl Operations for SnapshotFile {
    type Subject = Buffers;

    const STREAM: bool = true;

    fn open(buffers: &Arc<Buffers>) -> Result<Pin<KBox<Self>>> {
        let size = buffers.iter().count() * buffers.shape.geometry.snapshot_size();
        let copy = (size <= MAX_COPIED_SIZE).then(|| Snapshot::new(buffers));
        let content = match copy {
            Some(Ok(snapshot)) => Content::Copied(snapshot),
            _ => Content::Streamed(PacketReader::new(buffers)?),
        };
        let state = State { content, offset: 0 };
        KBox::pin_init(pin_init!(Self { state <- new_mutex!(state) }), GFP_KERNEL)
    }

    fn read(&self, to: &mut UserSliceWriter, _offset: usize) -> Result<usize> {
        let (state, mut total) = (&mut *self.state.lock(), 0);
        while !to.is_empty() {
            match state.read_part(to) {
                Err(error) if total == 0 => return Err(error),
                Ok(0) | Err(_) => break,
                Ok(count) => total += count,
            }
            cond_resched();
        }
        Ok(total)
    }
}
