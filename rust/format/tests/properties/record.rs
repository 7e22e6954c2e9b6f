// SPDX-License-Identifier: GPL-2.0-only OR MIT

use crate::order;
use evtrace_format::{record::*, ByteOrder};
use proptest::prelude::*;

#[test]
fn headers_have_the_documented_bytes() {
    let time = 0x1122_3344_5566_7788;
    assert_eq!(short_header(1, 2, ByteOrder::Little), [1, 8, 0, 0]);
    assert_eq!(short_header(1, 2, ByteOrder::Big), [0, 0x40, 0, 2]);
    let long = |order| long_header(0xabcd, time, order);
    assert_eq!(long(ByteOrder::Little)[..5], [0xff, 0x03, 0xcd, 0xab, 0x88]);
    assert_eq!(long(ByteOrder::Big)[..5], [0xff, 0xc0, 0xab, 0xcd, 0x11]);
}

proptest! {
    #[test]
    fn a_short_header_gives_the_whole_time(
        order in order(),
        id in 1..LONG_ID,
        previous in 0..u64::MAX - LONG_GAP,
        gap in prop_oneof![Just(0), Just(LONG_GAP - 1), 0..LONG_GAP],
    ) {
        let time = previous + gap;
        let bytes = short_header(id, time, order);
        let size = SHORT_SIZE;
        prop_assert_eq!(Header::decode(&bytes, previous, order), Some(Header { id, time, size }));
    }

    #[test]
    fn a_long_header_stands_alone_unless_cut(
        order in order(), id: u16, time: u64, previous: u64, cut in 0..LONG_SIZE,
    ) {
        let bytes = long_header(id, time, order);
        let size = LONG_SIZE;
        prop_assert_eq!(Header::decode(&bytes, previous, order), Some(Header { id, time, size }));
        prop_assert_eq!(Header::decode(&bytes[..cut], previous, order), None);
    }

    #[test]
    fn the_context_word_keeps_its_parts_apart(
        tid in 0..1u32 << 22, level in 0..4usize, irqs: bool, softirqs: bool, depth in 0..300u32,
    ) {
        let word = Context::new(tid, Level::ALL[level], irqs, softirqs, depth);
        prop_assert_eq!(
            (word.tid(), word.level(), word.irqs_off(), word.softirqs_off(), word.preempt_depth()),
            (tid, Level::ALL[level], irqs, softirqs, depth.min(Context::MAX_DEPTH))
        );
    }
}
