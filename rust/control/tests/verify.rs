// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What the kernel accepts from user space is safe to run, and the C header agrees with the crate.

use evtrace_control::{
    abi::{self, Action, Command, File, Key},
    attribute::{self, Attributes},
    program::{self, Common, Facts, Instruction, Operator, Place, Program, ACCEPT, REJECT},
};
use evtrace_format::schema::{Kind, Shape, Type};
use proptest::{collection::vec, prelude::*, sample::Index};
use std::{cell::Cell, fmt::Debug};

fn code(targets: &[(u16, u16)]) -> Vec<u8> {
    let mut code = Vec::new();
    for &(if_true, if_false) in targets {
        let instruction = Instruction {
            name: "x",
            fallback: Some(Common::Cpu),
            operator: Operator::Equal,
            number: Some(1),
            text: b"a*",
            if_true,
            if_false,
        };
        instruction.write(&mut code).unwrap();
    }
    code
}

#[test]
fn only_forward_jumps_within_the_program_pass() {
    let verify = |targets: &[_]| Program::verify(&code(targets)).map(drop);
    let end = (ACCEPT, REJECT);
    assert_eq!(verify(&[(1, 2), end, end]), Ok(()));
    assert_eq!(verify(&[end; 256]), Ok(()));
    for (targets, reason) in [
        (&[][..], "must have an instruction"),
        (&[(0, REJECT)], "only jump forward"),
        (&[end, end, (ACCEPT, 1)], "only jump forward"),
        (&[(2, REJECT), end], "past its end"),
        (&[end; 257], "at most 256"),
    ] {
        assert!(verify(targets).unwrap_err().contains(reason), "{reason}");
    }
}

/// An event that counts how often it is looked at.
struct Counted(Vec<u8>, Cell<usize>);

impl Counted {
    fn look(&self) -> &[u8] {
        self.1.set(self.1.get() + 1);
        assert!(self.1.get() <= 4, "an instruction ran twice");
        &self.0
    }
}

impl Facts for Counted {
    type Field = ();

    fn fixed(&self) -> &[u8] {
        self.look()
    }

    fn common(&self, _which: Common) -> u32 {
        self.look().len() as u32
    }

    fn text(&self, _field: Option<&()>, test: impl FnOnce(&[u8]) -> bool) -> bool {
        test(self.look())
    }
}

fn damage(mut bytes: Vec<u8>, changes: Vec<(Index, u8)>) -> Vec<u8> {
    for (place, byte) in changes {
        *place.get_mut(&mut bytes) = byte;
    }
    bytes
}

fn changes() -> impl Strategy<Value = Vec<(Index, u8)>> {
    vec((any::<Index>(), prop_oneof![0..10u8, any::<u8>()]), 1..4)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(5000))]

    #[test]
    fn a_damaged_program_is_refused_or_ends(
        changes in changes(),
        payload in vec(any::<u8>(), 0..12),
        kind in prop::sample::select(vec![Kind::Signed, Kind::Unsigned, Kind::Text]),
        place in prop::option::of((0..4u8, 0..12usize)),
    ) {
        let code = damage(code(&[(1, 2), (2, 3), (3, REJECT), (ACCEPT, REJECT)]), changes);
        if let Ok(program) = Program::verify(&code) {
            let find = |_: &str| place.map(|(shift, offset)| {
                let ty = Type { kind, size: 1 << shift, shape: Shape::Scalar };
                Place { ty, offset, handle: () }
            });
            let steps: Vec<_> = program.link(find).map(|(step, _)| step).collect();
            let passes = program::run(&steps, &code, &Counted(payload, Cell::new(0)));
            prop_assert!(!passes || program::can_pass(&steps));
        }
    }

    #[test]
    fn an_accepted_list_of_attributes_has_no_byte_unread(changes in changes()) {
        let mut bytes = Vec::new();
        attribute::write(&mut bytes, Key::Name, b"flight-recorder");
        attribute::write(&mut bytes, Key::Overwrite, b"");
        attribute::write(&mut bytes, Key::Size, &[1; 8]);
        let bytes = damage(bytes, changes);
        if let Ok(attributes) = Attributes::new(&bytes, Key::ALL) {
            let mut again = Vec::new();
            for key in Key::ALL {
                attributes.all(*key).for_each(|value| attribute::write(&mut again, *key, value));
            }
            let sorted = |mut bytes: Vec<u8>| { bytes.sort(); bytes };
            prop_assert_eq!(sorted(again), sorted(bytes));
        }
    }
}

/// The C header, with each run of white space as one space.
fn header() -> String {
    let words = include_str!("../../../include/uapi/linux/evtrace.h").split_whitespace();
    Vec::from_iter(words).join(" ")
}

/// `NotEqual` as `NOT_EQUAL`.
fn shout(name: impl Debug) -> String {
    let name = format!("{name:?}");
    let letters = name.char_indices().flat_map(|(at, letter)| {
        let gap = (at > 0 && letter.is_uppercase()).then_some('_');
        gap.into_iter().chain(letter.to_uppercase())
    });
    letters.collect()
}

#[test]
fn the_header_has_the_same_numbers() {
    let header = header();
    let has = |text: String| assert!(header.contains(&text), "the header lacks `{text}`");
    macro_rules! same {
        ($($prefix:literal: $ty:ty),*) => {$(
            for value in <$ty>::ALL {
                has(format!("{}{} = {},", $prefix, shout(value), *value as u32));
            }
            assert_eq!(header.matches($prefix).count(), <$ty>::ALL.len(), $prefix);
        )*};
    }
    same!("EVTRACE_KEY_": Key, "EVTRACE_ACTION_": Action, "EVTRACE_FILE_": File);
    same!("EVTRACE_OPERATOR_": Operator, "EVTRACE_COMMON_": Common);
    for command in Command::ALL {
        let (name, number) = (shout(command), *command as u8);
        has(format!(
            "EVTRACE_IOC_{name} _IOW(EVTRACE_IOC_TYPE, {number:#x}, struct evtrace_request)"
        ));
    }
    for (name, value) in [
        ("REQUEST", abi::MAX_REQUEST),
        ("RECORDINGS", abi::MAX_RECORDINGS),
        ("SELECTIONS", abi::MAX_SELECTIONS),
        ("TRIGGERS", abi::MAX_TRIGGERS),
        ("PIDS", abi::MAX_PIDS),
        ("GLOB", abi::MAX_GLOB),
        ("DESCRIPTION", abi::MAX_DESCRIPTION),
        ("MARK", abi::MAX_MARK),
        ("MESSAGE", abi::MAX_MESSAGE),
        ("INSTRUCTIONS", program::MAX_INSTRUCTIONS),
    ] {
        has(format!("#define EVTRACE_MAX_{name} {value} "));
    }
}
