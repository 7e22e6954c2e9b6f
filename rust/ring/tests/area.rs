// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Labels and notes: they read back, survive a crash within any write, and trust no bytes.

use evtrace_format::ByteOrder;
use evtrace_ring::{
    area::{crc32c, note::Full, phrases, scan, Label, Layout, Medium, Note, BLOCK, VERSION, WORD},
    Geometry,
};
use proptest::prelude::*;
use std::cell::RefCell;

/// Memory that calls `look` after each byte or word that changes.
struct Watched<F> {
    bytes: RefCell<Vec<u8>>,
    order: ByteOrder,
    look: F,
}

impl<F: Fn(&[u8])> Medium for Watched<F> {
    fn write(&self, offset: usize, bytes: &[u8]) {
        for (at, byte) in (offset..).zip(bytes) {
            self.bytes.borrow_mut()[at] = *byte;
            (self.look)(&self.bytes.borrow());
        }
    }

    fn load(&self, offset: usize) -> u64 {
        self.order.read(&self.bytes.borrow()[offset..][..WORD])
    }

    fn store(&self, offset: usize, value: u64) {
        (self.order).write(value, &mut self.bytes.borrow_mut()[offset..][..WORD]);
        (self.look)(&self.bytes.borrow());
    }
}

fn label(order: ByteOrder) -> Label {
    let layout = Layout {
        boot: 7,
        geometry: Geometry::new(256, 2).unwrap(),
        buffers: 2,
        first_buffer: 2 * BLOCK,
        buffer_size: 2048,
        state: 32,
        slots: 512,
        packets: 1024,
        notes: [16, 64, 64, 0, 0, 0, 0, 8],
        thread_table: 0,
        thread_slots: 0,
    };
    Label {
        order,
        version: VERSION,
        size: 5 * BLOCK,
        id: 9,
        layout: Some(layout),
    }
}

/// Applies `change` to `bytes`, while `look` sees each state in between.
fn watch<F: Fn(&[u8])>(
    bytes: Vec<u8>,
    order: ByteOrder,
    look: F,
    change: impl FnOnce(&Watched<F>),
) -> Vec<u8> {
    let bytes = RefCell::new(bytes);
    let medium = Watched { bytes, order, look };
    change(&medium);
    medium.bytes.into_inner()
}

fn labelled(label: &Label, size: usize) -> Vec<u8> {
    watch(vec![0; size], label.order, |_| {}, |m| label.write(m))
}

#[test]
fn the_checksum_is_crc32c() {
    assert_eq!(!crc32c(!0, b"123456789"), 0xe306_9283);
}

#[test]
fn a_crash_within_a_change_leaves_the_note_as_before_or_after() {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let label = label(order);
        let place = Note::Images.place(&label).unwrap();
        let read = |bytes: &[u8]| Note::Images.read(&label, bytes).bytes.map(Vec::from);
        let mut bytes = vec![0; label.size];
        assert_eq!(read(&bytes), None);
        for (more, content) in [(0, "first"), (4, "first too"), (0, "second"), (0, "")] {
            let (before, after) = (read(&bytes), Some(Vec::from(content)));
            let look = |bytes: &[u8]| assert!([&before, &after].contains(&&read(bytes)));
            bytes = watch(bytes, order, look, |medium| {
                let content = content.as_bytes();
                match more {
                    0 => place.replace(medium, content).unwrap(),
                    _ => (place.append(medium, &[&content[content.len() - more..]])).unwrap(),
                }
                assert_eq!(place.append(medium, &[&[1; 50], &[2; 7]]), Err(Full));
            });
            assert_eq!(read(&bytes), after);
            assert!(!Note::Images.read(&label, &bytes).lacks_a_copy);
        }
    }
}

#[test]
fn either_label_finds_the_area_and_damage_never_makes_it_free() {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let label = label(order);
        let area = labelled(&label, label.size);
        let area = watch(area, order, |_| {}, |m| label.set_shut_down(m, true));
        for at in (0..264).chain(4 * BLOCK..4 * BLOCK + 256) {
            let mut region = [&[0xff; BLOCK], &area[..]].concat();
            region[BLOCK + at] ^= 4;
            let [found] = Vec::from_iter(scan(&region)).try_into().unwrap();
            assert_eq!((found.offset, found.label), (BLOCK, label));
            let is_status = (256..264).contains(&at);
            assert_eq!(found.has_both_labels, is_status);
            assert_eq!(found.is_shut_down, !is_status);
        }
    }
}

#[test]
fn the_area_of_a_later_version_is_found_and_not_read() {
    let label = Label {
        version: VERSION + 1,
        layout: None,
        ..label(ByteOrder::Little)
    };
    let region = labelled(&label, label.size);
    assert_eq!(Vec::from_iter(scan(&region).map(|f| f.label)), [label]);
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn shortened_metadata_expands_to_itself(
        text in r#"([ -~é\n\x1e]|\{"name":"|_length|string|\}\}\]\}\}|\}\},)*"#
    ) {
        let short = Vec::from_iter(phrases::shorten(&text));
        prop_assert!(short.len() <= text.len());
        prop_assert!(phrases::expand(&short).flatten().eq(text.as_bytes()));
    }

    /// The labels have sound checksums, whatever they say.
    #[test]
    fn no_label_puts_a_part_outside_its_area(
        member in 0..14usize,
        value in prop_oneof![0..30_000usize, any::<usize>(), Just(usize::MAX - 7)],
    ) {
        let mut label = label(ByteOrder::Little);
        let Layout { buffers, first_buffer, buffer_size, state, slots, packets, notes, .. } =
            label.layout.as_mut().unwrap();
        let members = [buffers, first_buffer, buffer_size, state, slots, packets];
        *members.into_iter().chain(notes).nth(member).unwrap() = value;
        let region = labelled(&label, label.size);
        for found in scan(&region) {
            let layout = found.label.layout.unwrap();
            prop_assert!(layout.buffer(layout.buffers) <= label.size - BLOCK);
            prop_assert!(layout.packets + 768 <= layout.buffer_size);
            for note in Note::ALL {
                prop_assert_eq!(note.read(&found.label, &region).bytes, None);
            }
        }
    }
}
