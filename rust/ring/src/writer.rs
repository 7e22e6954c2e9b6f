// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Reserving and writing records. Nothing here may panic, so all arithmetic wraps.

use crate::{
    position::{precedes, Entry, Position},
    Cursor, Host, Memory, Mode, Ring, Word,
};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use evtrace_format::{
    packet::Cause,
    record::{long_header, short_header, LONG_GAP, LONG_ID, LONG_SIZE, SHORT_SIZE},
    ByteOrder,
};

type CursorOf<H> = <<H as Host>::Memory as Memory>::Cursor;

/// The size of the smallest header that `id` can have.
#[inline(always)]
fn header_size(id: u16) -> usize {
    if id < LONG_ID {
        SHORT_SIZE
    } else {
        LONG_SIZE
    }
}

impl<H: Host> Ring<H> {
    /// Writes a record, or counts it as lost.
    ///
    /// `body` puts the `size` bytes that follow the record's header. The record gets the time
    /// `now`, or that of the record before if that is later.
    ///
    /// # Safety
    ///
    /// - The caller is *a writer*: any other call of a writer's method on this ring has returned,
    ///   or is interrupted by the caller and does not go on before this one returns.
    /// - `body` puts exactly `size` bytes, which is at most `isize::MAX`.
    #[inline(always)]
    pub unsafe fn write(&self, id: u16, now: u64, size: usize, body: impl Fn(&mut CursorOf<H>)) {
        // SAFETY: The three methods have this one's contract.
        unsafe {
            if !self.try_write(id, now, size, &body, || self.publish()) {
                self.write_slow(id, now, size, &body);
            }
        }
    }

    /// The fast path of [`Self::write`], for a caller that wants all else out of its own code.
    ///
    /// It does nothing and returns false unless the record simply follows the one before in an open
    /// packet. It calls `publish` if another writer interrupted it.
    ///
    /// # Safety
    ///
    /// As for [`Self::write`], and `publish` calls [`Self::publish`].
    #[inline(always)]
    pub unsafe fn try_write(
        &self,
        id: u16,
        now: u64,
        size: usize,
        body: impl FnOnce(&mut CursorOf<H>),
        publish: impl FnOnce(),
    ) -> bool {
        let head = Position(self.state.head.load(Relaxed));
        // A step back in time wraps, and so is a long gap too.
        if head.0 != self.state.commit.load(Relaxed)
            || now.wrapping_sub(self.last_time.load(Relaxed)) >= LONG_GAP
        {
            return false;
        }
        let header = header_size(id);
        let Some(end) = head.append(size.wrapping_add(header), self.subbuffer_size) else {
            return false;
        };
        // There was no owner above, so this overwrites no time that a nested writer still needs.
        self.owner_time.store(now, Relaxed);
        // Whatever changes `last_time` also moves the head, so success confirms both.
        if !self.state.head.exchange_local(head.0, end.0) {
            return false;
        }
        // Barrier I.
        self.last_time.store(now, Release);
        // SAFETY: The exchange reserved these bytes, and `body` fills the rest of them.
        body(&mut unsafe { self.begin_record(head, header, id, now) });
        // Barrier A.
        self.state.commit.store(end.0, Release);
        // A writer that came after that store was an owner itself, and left nothing pending.
        if Position(self.state.head.load(Relaxed)).is_pending() {
            publish();
        }
        true
    }

    /// Writes a record's header, and returns the cursor for its body.
    ///
    /// # Safety
    ///
    /// The caller has reserved at least `header` bytes after `at`.
    #[inline(always)]
    unsafe fn begin_record(&self, at: Position, header: usize, id: u16, time: u64) -> CursorOf<H> {
        // SAFETY: A reservation lies in the memory and is its writer's alone.
        unsafe {
            let mut cursor = self.memory.cursor(at.next_byte());
            if header == SHORT_SIZE {
                cursor.put(&short_header(id, time, ByteOrder::NATIVE));
            } else {
                cursor.put(&long_header(id, time, ByteOrder::NATIVE));
            }
            cursor
        }
    }

    /// Writes a record that is nested, opens a packet or has a long gap.
    ///
    /// # Safety
    ///
    /// As for [`Self::write`].
    #[cold]
    #[inline(never)]
    unsafe fn write_slow(&self, id: u16, now: u64, size: usize, body: &impl Fn(&mut CursorOf<H>)) {
        if size > self.geometry.max_body() {
            // SAFETY: The caller is a writer.
            return unsafe { self.lose(Cause::Oversize, 1, now) };
        }
        let owner = self.enter();
        let level = self.begin_run();
        let reserved = self.reserve(id, now, size);
        if let Some((at, header, time)) = reserved {
            // SAFETY: These bytes were just reserved, and `body` fills the rest of them.
            body(&mut unsafe { self.begin_record(at, header, id, time) });
        }
        if let Some(level) = level {
            self.end_run(level);
        }
        if owner {
            // SAFETY: `enter` made the caller the owner.
            unsafe { self.publish() };
        }
        // Counting this last keeps it out of the packet that came before it.
        if reserved.is_none() {
            // SAFETY: The caller is a writer.
            unsafe { self.lose(Cause::Full, 1, now) };
        }
    }

    /// Marks the head as pending, and returns whether that made the caller the owner.
    ///
    /// From here until the owner publishes no packet is finished, so nested writers cannot come
    /// round to reuse a slot or an entry that the caller is about to use.
    fn enter(&self) -> bool {
        loop {
            let head = Position(self.state.head.load(Relaxed));
            if self.state.head.exchange_local(head.0, head.pending().0) {
                // Only now can no nested writer move the commit.
                return head.0 == self.state.commit.load(Relaxed);
            }
        }
    }

    /// Returns the head and its packet's sequence number, after [`Self::enter`].
    pub(crate) fn current(&self) -> (Position, u64) {
        loop {
            let head = Position(self.state.head.load(Relaxed));
            let sequence = self
                .slot(self.geometry.slot_of(head))
                .sequence
                .load(Relaxed);
            if self.state.head.load(Relaxed) == head.0 {
                return (head, sequence);
            }
        }
    }

    /// Returns `now`, or the time of the newest reserved record if that is later.
    fn not_before_records(&self, now: u64) -> u64 {
        [&self.owner_time, &self.last_time, &self.slow_time]
            .iter()
            .fold(now, |time, word| time.max(word.load(Relaxed)))
    }

    /// Returns a time for the next record, below which no later writer goes.
    ///
    /// The caller goes on to exchange the head. If it gave up instead, a writer that it has
    /// interrupted could still reserve with an earlier time, which `last_time` would then exceed.
    fn stamp(&self, now: u64) -> u64 {
        let time = self.not_before_records(now);
        self.slow_time.update_local(|old| old.max(time))
    }

    /// Reserves a record, and returns where, its header's size and its time.
    fn reserve(&self, id: u16, now: u64, size: usize) -> Option<(Position, usize, u64)> {
        loop {
            let (head, sequence) = self.current();
            // The time of the record before is not known for sure here, hence the long header.
            if let Some(end) = head.append(size.wrapping_add(LONG_SIZE), self.subbuffer_size) {
                let time = self.stamp(now);
                if self.state.head.exchange_local(head.0, end.0) {
                    return Some((head, LONG_SIZE, time));
                }
            } else if !head.is_closed() {
                self.close(head, self.stamp(now));
            } else {
                let start = self.claim(head, sequence, self.mode)?;
                let header = header_size(id);
                let end = start.append(size.wrapping_add(header), self.subbuffer_size)?;
                let time = self.stamp(now);
                if self.open(head, end, time) {
                    return Some((start, header, time));
                }
            }
        }
    }

    /// Closes the open packet at `time`, unless the head has moved.
    fn close(&self, head: Position, time: u64) -> bool {
        let closed = head.close(self.geometry.subbuffer_size());
        let done = self.state.head.exchange_local(head.0, closed.0);
        if done {
            let slot = self.slot(self.geometry.slot_of(head));
            slot.end.store(time, Relaxed);
            slot.tail.store(head.0, Relaxed);
        }
        done
    }

    /// Moves the closed `head` to `to` in a claimed slot, unless it has moved.
    fn open(&self, head: Position, to: Position, time: u64) -> bool {
        let done = self.state.head.exchange_local(head.0, to.0);
        if done {
            self.slot(self.geometry.slot_of(to))
                .begin
                .store(time, Relaxed);
        }
        done
    }

    /// Gets a slot for the packet after the closed one `previous`, and returns its first position.
    ///
    /// Nested writers that claim the same packet get the same slot and store the same values.
    fn claim(&self, head: Position, previous: u64, mode: Mode) -> Option<Position> {
        let sequence = previous.wrapping_add(1);
        let lap_before = sequence.wrapping_sub(self.geometry.count.get());
        let word = self.entry(sequence);
        let slot = loop {
            let entry = Entry(word.load(Relaxed));
            if entry.ahead_of(sequence) == 0 {
                break entry.slot();
            }
            let finished = precedes(lap_before, self.state.finished.load(Relaxed));
            if !(entry.is_taken() || (mode == Mode::Overwrite && finished)) {
                return None;
            }
            // Barriers C and F. This fails only if the reader or a nested writer came first.
            if word.exchange(entry.0, Entry::new(sequence, entry.slot()).0) {
                break entry.slot();
            }
        };
        // Barriers D and G.
        H::Word::fence(Release);
        self.slot(slot).sequence.store(sequence, Relaxed);
        Some(head.reopen(self.geometry.slot_offset(slot)))
    }

    /// Counts `count` events as lost, for one of the causes before [`Cause::Overwritten`].
    ///
    /// # Safety
    ///
    /// The caller is a writer, as [`Self::write`] defines it.
    #[cold]
    pub unsafe fn lose(&self, cause: Cause, count: u64, now: u64) {
        if let Some(counter) = self.state.lost.get(cause as usize) {
            counter.update_local(|total| total.wrapping_add(count));
            self.state
                .loss_time
                .exchange_local(0, self.not_before_records(now).max(1));
        }
    }

    /// Whether a writer has reserved what is not published yet. Any CPU may ask.
    pub fn has_owner(&self) -> bool {
        self.state.head.load(Relaxed) != self.state.commit.load(Relaxed)
    }

    /// Whether [`Self::flush`] has anything to do. Any CPU may ask.
    ///
    /// If not, all that was written or lost before the call is in packets that the caller sees
    /// as finished.
    pub fn needs_flush(&self) -> bool {
        // Barrier G. The head is pending from before this is reset until the packet is finished.
        if self.state.loss_time.load(Acquire) != 0 {
            return true;
        }
        // Barrier H.
        let head = Position(self.state.head.load(Acquire));
        !head.is_closed() || head.is_pending()
    }

    /// Closes the open packet. If there is none, reports new losses in an empty one, provided
    /// that this overwrites nothing and the packet before is finished.
    ///
    /// Returns the sequence number of the newest packet. If the caller interrupted a writer, that
    /// packet [is finished](Self::is_finished) only when that writer is.
    ///
    /// # Safety
    ///
    /// The caller is a writer, as [`Self::write`] defines it.
    pub unsafe fn flush(&self, now: u64) -> u64 {
        let owner = self.enter();
        let newest = loop {
            let (head, sequence) = self.current();
            let loss_time = self.state.loss_time.load(Relaxed);
            // An empty packet follows only a finished one. Otherwise a lap of them could bring
            // the head back to a value that an interrupted writer is about to exchange.
            let finished = precedes(sequence, self.state.finished.load(Relaxed));
            if head.is_closed() && (loss_time == 0 || !finished) {
                break sequence;
            }
            // A packet reports the losses before its end.
            let now = now.max(loss_time.wrapping_add(1));
            if head.is_closed() {
                match self.claim(head, sequence, Mode::Discard) {
                    Some(start) => self.open(head, start, self.stamp(now)),
                    None => break sequence,
                };
            } else if self.close(head, self.stamp(now)) {
                break sequence;
            }
        };
        if owner {
            // SAFETY: `enter` made the caller the owner.
            unsafe { self.publish() };
        }
        newest
    }
}
