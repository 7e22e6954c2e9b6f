// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The thread table: eviction, and a crash within any write.

mod common;

use common::steps::StepWord;
use evtrace_format::ByteOrder;
use evtrace_ring::{
    area::{Label, Layout, Medium, ThreadEntry, ThreadTable, THREAD_WAYS, VERSION, WORD},
    Geometry,
};
use std::cell::RefCell;

const SLOT_COUNT: usize = 2 * THREAD_WAYS;

/// Memory that checks, after each byte written, that no entry has a wrong name.
struct CheckedMemory(RefCell<Vec<u8>>);

impl CheckedMemory {
    fn read_entries(&self) -> Vec<ThreadEntry> {
        let layout = Layout {
            boot: 0,
            geometry: Geometry::new(256, 2).unwrap(),
            buffers: 0,
            first_buffer: 0,
            buffer_size: 0,
            state: 0,
            slots: 0,
            packets: 0,
            notes: [0; 8],
            thread_table: 0,
            thread_slots: SLOT_COUNT,
        };
        let label = Label {
            order: ByteOrder::NATIVE,
            version: VERSION,
            size: 0,
            id: 0,
            layout: Some(layout),
        };
        ThreadEntry::read_all(&label, &self.0.borrow()).collect()
    }

    /// The `(from, until)` of each entry of `tid`.
    fn list_intervals(&self, tid: u32) -> Vec<(u64, u64)> {
        let entries = self.read_entries().into_iter().filter(|e| e.tid == tid);
        entries.map(|entry| (entry.from, entry.until)).collect()
    }
}

impl Medium for CheckedMemory {
    fn write(&self, offset: usize, bytes: &[u8]) {
        for (index, byte) in (offset..).zip(bytes) {
            self.0.borrow_mut()[index] = *byte;
            for entry in self.read_entries() {
                assert_eq!(entry.name, make_name(entry.tid, entry.from));
            }
        }
    }

    fn load(&self, offset: usize) -> u64 {
        ByteOrder::NATIVE.read(&self.0.borrow()[offset..][..WORD])
    }

    fn store(&self, offset: usize, value: u64) {
        self.write(offset, &value.to_ne_bytes());
    }
}

fn make_name(tid: u32, from: u64) -> [u8; 16] {
    ((u128::from(tid) << 64) | u128::from(from)).to_le_bytes()
}

fn run_with_table(test: impl FnOnce(ThreadTable<'_, StepWord, CheckedMemory>)) {
    test(ThreadTable {
        medium: &CheckedMemory(RefCell::new(vec![0; SLOT_COUNT * ThreadEntry::SIZE])),
        offset: 0,
        states: &Vec::from_iter((0..SLOT_COUNT).map(|_| StepWord::default())),
    });
}

#[test]
fn rename_and_id_reuse_end_an_interval_but_exit_does_not() {
    run_with_table(|table| {
        for now in [10, 20] {
            table.close(7, now);
            assert!(!table.contains(7) && table.insert(7, make_name(7, now), now));
        }
        table.mark_exited(7, 30);
        assert_eq!(
            table.medium.list_intervals(7),
            [(10, 20), (20, ThreadEntry::OPEN)]
        );
        table.close(7, 40);
        assert_eq!(table.medium.list_intervals(7), [(10, 20), (20, 40)]);
    });
}

#[test]
fn oldest_exited_thread_is_evicted_and_running_one_is_not() {
    run_with_table(|table| {
        for tid in 1..200 {
            let now = u64::from(tid);
            assert!(table.insert(tid, make_name(tid, now), now));
            if tid > 2 {
                table.mark_exited(tid, now);
            }
        }
        let mut tids = Vec::from_iter(table.medium.read_entries().iter().map(|e| e.tid));
        tids.sort();
        assert_eq!(tids, Vec::from_iter((1..3).chain(170..200)));

        let insert = |tid: &u32| table.insert(*tid, make_name(*tid, 300), 300);
        let inserted_count = (300..400).filter(insert).count();
        assert_eq!(inserted_count, SLOT_COUNT - 2);
        assert!(table.contains(1) && table.contains(2));
    });
}
