// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Random rings and operations, drawn mostly from the edges.

use super::{origin, Op, Setup};
use evtrace_format::{
    packet::{Cause, Header},
    record::{LONG_GAP, LONG_SIZE, SHORT_SIZE},
};
use evtrace_ring::{Geometry, Mode};
use proptest::{prelude::*, sample::select};

pub fn setup() -> impl Strategy<Value = Setup> {
    // Where the count in a position, the number in an entry, a signed and an unsigned word wrap.
    let wrap = select(&[0u64, 1 << 30, 1 << 32, 1 << 47, 1 << 63]);
    let count = (wrap, 0..12u64).prop_map(|(wrap, below)| wrap.wrapping_sub(below));
    let time = select(&[0, LONG_GAP - 3, (1 << 32) - 3, 1 << 62]);
    let mode = select(&[Mode::Discard, Mode::Overwrite]);
    let size = select(&[Geometry::MIN_SUBBUFFER, 512, 2048]);
    (mode, size, 2..6usize, count, time).prop_map(|(mode, size, subbuffers, count, time)| Setup {
        mode,
        geometry: Geometry::new(size, subbuffers).unwrap(),
        origin: origin(count, time),
    })
}

fn gap() -> impl Strategy<Value = i64> {
    let reach = LONG_GAP as i64;
    prop_oneof![
        4 => Just(0),
        8 => 1..100i64,
        2 => -3..0i64,
        3 => (-1..4i64, -1..2i64).prop_map(move |(times, off)| times * reach + off),
    ]
}

/// An operation of a writer or the clock.
pub fn writer(geometry: Geometry) -> impl Strategy<Value = Op> {
    let (max, room) = (
        geometry.max_body(),
        geometry.subbuffer_size() - Header::SIZE,
    );
    let size = prop_oneof![
        3 => Just(0),
        6 => 0..20usize,
        2 => 0..=max,
        // Alone, or with small records, these fill a packet exactly or miss by a byte.
        3 => max - 2 * LONG_SIZE..=room,
        2 => select(vec![max, max + 1, room / 2 - SHORT_SIZE, room / 2 - LONG_SIZE]),
        1 => select(&[1 << 30, isize::MAX as usize]),
    ];
    let count = prop_oneof![5 => Just(1), 1 => 2..14usize];
    let write = (size, gap(), prop::bool::weighted(0.3), count);
    prop_oneof![
        12 => write.prop_map(|(size, gap, long_id, count)| Op::Write { size, gap, long_id, count }),
        2 => select(&[Cause::Nesting, Cause::Stopped]).prop_map(Op::Lose),
        2 => Just(Op::Flush),
        1 => gap().prop_map(Op::Pass),
    ]
}

/// An operation of the reader that may also interrupt a writer.
pub fn reader() -> impl Strategy<Value = Op> {
    prop_oneof![
        4 => Just(Op::Take),
        1 => Just(Op::CatchUp),
        3 => Just(Op::Split),
        1 => (0..7u64).prop_map(Op::Clear),
        1 => Just(Op::Stats),
        2 => Just(Op::Snapshot),
    ]
}

/// Any operations.
pub fn ops(geometry: Geometry, most: usize) -> impl Strategy<Value = Vec<Op>> {
    let op = prop_oneof![12 => writer(geometry), 5 => reader()];
    prop::collection::vec(op, 0..most)
}
