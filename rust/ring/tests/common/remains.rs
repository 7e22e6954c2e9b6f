// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The check of what a ring would leave if the machine stopped at this very step.

use super::{
    host::TestHost,
    ledger::{body, number_of, Ledger},
};
use evtrace_format::{packet::Header, record, ByteOrder};
use evtrace_ring::{area::crc32c, Memory, Piece, Ring, Verdict, Word};

fn read<W: Word, M: Memory>(ring: &Ring<TestHost<W, M>>, offset: usize, size: usize) -> Vec<u8> {
    assert!(offset + size <= ring.geometry().memory_size());
    let mut bytes = vec![0; size];
    // SAFETY: The range is checked above.
    unsafe { ring.memory().read(offset, &mut bytes) };
    bytes
}

pub fn add_checksums<W: Word, M: Memory>(ring: &Ring<TestHost<W, M>>) {
    ring.add_checksums(|p| crc32c(!0, &read(ring, p.offset, p.size)), |_| ());
}

/// How many finished packets a crash would leave.
pub fn intact<W: Word, M: Memory>(ring: &Ring<TestHost<W, M>>) -> usize {
    let (remains, size) = (ring.remains(), ring.geometry().subbuffer_size());
    let judge = |slot| remains.judge(slot, &read(ring, slot * size, size), ByteOrder::NATIVE);
    let verdicts = (0..ring.geometry().slots()).map(judge);
    verdicts.filter(|v| matches!(v, Verdict::Intact(_))).count()
}

/// The finished packets and then the pieces, in order.
fn pieces<W: Word, M: Memory>(ring: &Ring<TestHost<W, M>>) -> Vec<Piece> {
    let (remains, size) = (ring.remains(), ring.geometry().subbuffer_size());
    assert!(remains.is_sound());
    let mut pieces = Vec::new();
    for slot in 0..ring.geometry().slots() {
        let packet = slot * size;
        match remains.judge(slot, &read(ring, packet, size), ByteOrder::NATIVE) {
            Verdict::Nothing => {}
            Verdict::Damaged(sequence) => panic!("packet {sequence} seems damaged"),
            Verdict::Intact(header) => pieces.push(Piece {
                packet,
                records: packet + Header::SIZE..packet + header.size as usize,
                first_event: header.first_event,
                events: header.events,
                begin: Some(header.begin),
                is_committed: true,
            }),
        }
    }
    pieces.retain(|piece| piece.events > 0);
    pieces.sort_by_key(|piece| piece.first_event.wrapping_sub(remains.accepted()) as i64);
    remains.pieces(|piece| pieces.push(piece));
    pieces
}

/// Whether the ring has given up the packet of `piece`, after finishing the next one.
fn is_claimed<W: Word, M: Memory>(ring: &Ring<TestHost<W, M>>, piece: &Piece) -> bool {
    let bytes = read(ring, piece.packet, Header::SIZE);
    let header = Header::decode_trusted(bytes.first_chunk().unwrap(), ByteOrder::NATIVE);
    let mut held = ring.finished_packets();
    piece.is_committed
        && ring.is_finished(header.sequence.wrapping_add(1))
        && held.all(|(packet, _)| packet.offset != piece.packet)
}

/// Checks that only whole events are found, in order, and that none is missing after the first.
///
/// Unless `all`, those of nested writers may be missing until they are committed. `is_unread` says
/// that no reader has been at work, so that only newer events can have displaced any.
pub fn check<W: Word, M: Memory>(
    ring: &Ring<TestHost<W, M>>,
    ledger: &Ledger,
    all: bool,
    is_unread: bool,
) {
    let (mut found, mut time, mut next) = (Vec::new(), 0, None);
    let pieces = pieces(ring);
    let claimed = pieces.iter().take_while(|piece| is_claimed(ring, piece));
    let claimed: usize = claimed.map(|piece| piece.events as usize).sum();
    for piece in pieces {
        let gap = piece
            .first_event
            .wrapping_sub(next.unwrap_or(piece.first_event));
        assert!(gap as i64 >= 0, "{piece:?} overlaps");
        next = Some(piece.first_event.wrapping_add(piece.events.into()));
        let bytes = read(ring, piece.records.start, piece.records.len());
        let mut rest = &bytes[..];
        time = piece.begin.unwrap_or(0).max(time);
        for _ in 0..piece.events {
            let record = record::Header::decode(rest, time, ByteOrder::NATIVE).unwrap();
            let number = number_of(record.id);
            let event = ledger.events[number];
            let payload;
            (payload, rest) = rest[record.size..].split_at(event.size);
            assert!(payload.iter().copied().eq(body(number, event.size)), "torn");
            assert!((time.max(event.now)..=event.latest).contains(&record.time));
            assert!(!found.contains(&number), "repeated");
            found.push(number);
            time = record.time;
        }
        assert!(rest.is_empty(), "bytes follow the last record");
    }

    let is_due = |index: u64| all || index < ledger.settled.accepted;
    let due = |number: &usize| {
        let event = ledger.events[*number];
        event.ended != u64::MAX && event.index.is_some_and(is_due)
    };
    let due = Vec::from_iter((0..ledger.events.len()).filter(due));
    // A slot that a writer has claimed and not yet touched keeps its packet for longer than the
    // slot that a nested writer has claimed after it.
    let is_writing = ledger.events.iter().any(|event| event.ended == u64::MAX);
    let oldest = if is_writing { claimed } else { 0 };
    let since = (found.get(oldest)).map_or(u64::MAX, |n| ledger.events[*n].ended);
    for number in due.iter().filter(|n| ledger.events[**n].began > since) {
        assert!(found.contains(number), "event {number} is missing");
    }
    // Among empty packets, the slot that a writer has claimed may have held the only events.
    let is_displaced = ledger.counts.accepted > due.len() as u64 || (is_writing && !all);
    assert!(!found.is_empty() || !is_unread || due.is_empty() || is_displaced);
}
