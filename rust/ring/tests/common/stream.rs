// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The checker that every packet goes through, be it taken or part of a snapshot.

use super::ledger::{body, number_of, Counts, Ledger};
use evtrace_format::{
    packet::{Cause, Header, Losses},
    record, ByteOrder,
};

/// A packet's header and its records.
pub type Packet = (Header, Vec<u8>);

/// Splits `bytes` into packets.
pub fn packets(mut bytes: &[u8]) -> Vec<Packet> {
    let mut packets = Vec::new();
    while !bytes.is_empty() {
        let header = Header::decode(bytes.first_chunk().unwrap(), ByteOrder::NATIVE).unwrap();
        let (packet, rest) = bytes.split_at(header.size as usize);
        packets.push((header, packet[Header::SIZE..].to_vec()));
        bytes = rest;
    }
    packets
}

/// The losses of events that the ring never accepted.
pub fn refused(mut lost: Losses) -> Losses {
    lost.0[Cause::Overwritten as usize..].fill(0);
    lost
}

/// A stream as far as it is read.
#[derive(Clone)]
pub struct Stream {
    pub origin: Header,
    pub previous: Header,
    pub read: u64,
    seen: Vec<bool>,
    /// The latest tick at which the write of a record in the stream began.
    began: u64,
}

impl Stream {
    pub fn new(origin: Header) -> Self {
        Self {
            origin,
            previous: origin,
            read: 0,
            seen: Vec::new(),
            began: 0,
        }
    }

    pub fn lost(&self) -> Losses {
        self.previous.lost.since(&self.origin.lost)
    }

    /// Checks that each of the events in `counts` is read or reported as lost.
    pub fn check_covers(&self, counts: &Counts) {
        let lost = self.lost();
        let accepted = self.read + lost[Cause::Overwritten] + lost[Cause::Cleared];
        assert!(accepted >= counts.accepted, "events are missing");
        for (reported, count) in lost.0.iter().zip(counts.refused.0) {
            assert!(*reported >= count, "losses are missing");
        }
    }

    /// Checks the next packet.
    pub fn push(&mut self, (header, records): &Packet, ledger: &Ledger) {
        self.push_after(false, header, records, ledger);
    }

    /// Checks the lead that stands for packets which were cleared.
    pub fn push_cleared(&mut self, lead: &Header, ledger: &Ledger) {
        self.push_after(true, lead, &[], ledger);
    }

    fn push_after(&mut self, clear: bool, header: &Header, records: &[u8], ledger: &Ledger) {
        let previous = self.previous;
        assert_eq!(header.stream, previous.stream);
        assert_eq!(header.wall_offset, -1);
        assert!(previous.end <= header.begin, "{previous:?} {header:?}");

        let new = header.lost.since(&previous.lost);
        let events = ledger.events.len() as u64;
        assert!(new.0.iter().all(|n| *n <= events), "new losses: {new:?}");
        assert_eq!(new[Cause::Transport], 0);
        let dropped = new[Cause::Overwritten] + new[Cause::Cleared];
        assert_eq!(
            header.first_event,
            previous.next_event().wrapping_add(dropped)
        );
        let advance = header.sequence.wrapping_sub(previous.sequence);
        assert!((1..=events + ledger.flushes + ledger.splits + 2).contains(&advance));

        if advance > 1 || clear {
            assert!(header.loss_time <= header.begin, "a gap precedes a packet");
        } else if new.total() != 0 {
            assert_eq!(dropped, 0, "events are dropped, but no packet");
            assert!(header.loss_time <= header.end);
            if ledger.exact() {
                let first = ledger.refusal(refused(self.lost()).total()).unwrap();
                // A split packet ends with its last record, and does not reset the time of losses.
                let earliest = if ledger.splits == 0 { first.now } else { 0 };
                assert!((earliest..=first.latest).contains(&header.loss_time));
            }
        }
        self.push_records(header, records, ledger);
        self.previous = *header;
        if ledger.exact() {
            if let Some(next) = ledger.refusal(refused(self.lost()).total()) {
                assert!(next.latest >= header.end, "a loss is reported too late");
            }
        }
    }

    fn push_records(&mut self, header: &Header, mut records: &[u8], ledger: &Ledger) {
        self.seen.resize(ledger.events.len(), false);
        let reported = refused(self.lost()).total();
        let first_index = header.first_event.wrapping_sub(self.origin.next_event());
        let mut time = header.begin;
        for i in 0..u64::from(header.events) {
            let record = record::Header::decode(records, time, ByteOrder::NATIVE).unwrap();
            let number = number_of(record.id);
            let event = ledger.events[number];
            assert!(event.index.is_some(), "a lost event is read");
            assert!(!std::mem::replace(&mut self.seen[number], true), "repeated");
            assert!(self.began < event.ended, "out of order");
            self.began = self.began.max(event.began);

            let (bytes, rest) = records[record.size..].split_at(event.size);
            assert!(bytes.iter().copied().eq(body(number, event.size)), "torn");
            records = rest;

            let earliest = time.max(event.now);
            assert!(
                (earliest..=event.latest).contains(&record.time),
                "{record:?} follows {time} for {event:?}"
            );
            time = record.time;
            if reported < ledger.early_refusals
                && ledger.refusal(reported).unwrap().ended < event.began
            {
                assert!(header.loss_time <= time, "a loss is shown too late");
            }
            if ledger.exact() {
                assert_eq!(time, earliest);
                assert_eq!(event.index, Some(first_index + i));
                if let Some(last) = ledger.refusal(reported.wrapping_sub(1)) {
                    assert!(last.ended < event.began, "a loss is reported too early");
                }
                if header.loss_time > header.begin && ledger.splits == 0 {
                    let before = event.ended < ledger.refusal(reported).unwrap().began;
                    assert!(!before || time <= header.loss_time, "a loss is misplaced");
                }
            }
        }
        assert!(records.is_empty(), "bytes follow the last record");
        assert!(time <= header.end);
        self.read += u64::from(header.events);
    }
}
