// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Property tests of the wire format.

mod metadata;
mod packet;
mod record;
mod size;

use evtrace_format::ByteOrder;
use proptest::prelude::*;

fn order() -> impl Strategy<Value = ByteOrder> {
    prop::sample::select(vec![ByteOrder::Little, ByteOrder::Big])
}

proptest! {
    #[test]
    fn integers_of_every_size_match_the_standard_library(value: u64, size in 1..=8usize) {
        let unused = 64 - 8 * size;
        for (order, expected) in [
            (ByteOrder::Little, &value.to_le_bytes()[..size]),
            (ByteOrder::Big, &value.to_be_bytes()[8 - size..]),
        ] {
            let mut bytes = vec![0; size];
            order.write(value, &mut bytes);
            prop_assert_eq!(&bytes, expected);
            prop_assert_eq!(order.read(&bytes), value << unused >> unused);
            prop_assert_eq!(order.read_signed(&bytes), (value << unused) as i64 >> unused);
        }
    }
}
