// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Makes up requests and filter programs: mostly sound, so that they get far, and then damaged.

use crate::{device::Request, random::Random};
use evtrace_control::{
    abi::{Command, Key},
    program::{ACCEPT, Common, Instruction, MAX_INSTRUCTIONS, Operator, REJECT},
};

pub const NAMES: &[&str] = &["fuzz0", "fuzz1", "fuzz2"];

const GLOBS: &[&str] = &[
    "test:types",
    "test:count",
    "test:sized",
    "evtrace:mark",
    "t*t:[bl]*",
    "[",
    "\\",
    "x",
];

const FUNCTIONS: &[&str] = &[
    "vfs_read",
    "vfs_*,!vfs_read",
    ":mod:evtrace_test",
    ":mod:",
    "[",
    ",,",
    "x",
];

/// Those of `test:types`, and some that other events have or that none has.
const FIELDS: &[&str] = &[
    "small", "large", "hex", "yes", "colour", "access", "pointer", "code", "text", "absent", "mac",
    "pair", "words", "value", "sequence", "data", "missing",
];

fn number(random: &mut Random) -> u64 {
    match random.below(4) {
        0 => (1u64 << random.below(64)).wrapping_sub(random.within(0..=1)),
        1 => random.within(0..=3).wrapping_neg(),
        _ => random.within(0..=9),
    }
}

fn text(random: &mut Random) -> Vec<u8> {
    let size = random.pick(&[0, 1, 2, 5, 30, 255]);
    (0..size)
        .map(|_| random.pick(b"***??[]!^-\\tab \"\xc3\xa9\0"))
        .collect()
}

/// Overwrites, inserts or cuts off bytes.
pub fn damage(random: &mut Random, bytes: &mut Vec<u8>) {
    for _ in 0..random.within(1..=3) {
        let at = random.below(bytes.len() + 1);
        match random.below(6) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, random.any() as u8),
            _ if at == bytes.len() => bytes.extend(number(random).to_ne_bytes()),
            2 => bytes[at] ^= 1 << random.below(8),
            _ => bytes[at] = number(random) as u8,
        }
    }
}

pub fn program(random: &mut Random) -> Vec<u8> {
    let count = random.pick(&[1, 1, 2, 3, 8, 40, MAX_INSTRUCTIONS, MAX_INSTRUCTIONS + 1]);
    let is_wild = random.one_in(6);
    let mut bytes = Vec::new();
    for index in 0..count {
        let mut target = || match random.below(8) {
            0 if is_wild => random.below(count + 2) as u16,
            1..=6 if index + 1 < count => (index + 1 + random.below(3)).min(count - 1) as u16,
            _ => random.pick(&[ACCEPT, REJECT]),
        };
        let (if_true, if_false) = (target(), target());
        let (value, text) = (number(random), text(random));
        let instruction = Instruction {
            name: random.pick(FIELDS),
            fallback: random.one_in(3).then(|| random.pick(Common::ALL)),
            operator: random.pick(Operator::ALL),
            number: random.pick(&[None, Some(value.into()), Some((value as i64).into())]),
            text: &text,
            if_true,
            if_false,
        };
        instruction
            .write(&mut bytes)
            .expect("it is within the limits");
    }
    if random.one_in(3) {
        damage(random, &mut bytes);
    }
    bytes
}

/// Adds an attribute, with a value that suits the key or one of any kind.
fn add(random: &mut Random, request: Request, key: Key) -> Request {
    let inside = |random: &mut Random, keys: &[Key]| {
        let request = Request::default().bytes(Key::Event, random.pick(GLOBS));
        some_of(random, request, keys).0
    };
    let value = match key {
        Key::Name => random.pick(NAMES).into(),
        Key::Description | Key::Event | Key::KeepOwn => random.pick(GLOBS).into(),
        Key::Functions | Key::Graph => random.pick(FUNCTIONS).into(),
        Key::Filter => program(random),
        Key::Select => inside(random, &[Key::Filter, Key::AnyThread, Key::Stack]),
        Key::Trigger => {
            let inside = Request(inside(random, &[Key::Filter, Key::Count, Key::After]));
            inside.number(Key::Action, random.within(1..=3)).0
        }
        Key::Cpu
        | Key::Pid
        | Key::Count
        | Key::After
        | Key::Cursor
        | Key::SubbufferSize
        | Key::Dump => number(random).to_ne_bytes().into(),
        _ => match random.below(8) {
            0 => number(random).to_ne_bytes().into(),
            1 => text(random),
            _ => Vec::new(),
        },
    };
    request.bytes(key, value)
}

fn some_of(random: &mut Random, mut request: Request, keys: &[Key]) -> Request {
    for &key in keys {
        if random.one_in(if keys.len() > 3 { 6 } else { 2 }) {
            request = add(random, request, key);
        }
    }
    request
}

pub fn request(random: &mut Random, command: Command) -> Request {
    use Key::*;

    let mut request = add(random, Request::default(), Name);
    request = match command {
        Command::Create => {
            let request = some_of(random, request, &[Select, Select, Trigger]);
            let options = [
                Description,
                Overwrite,
                NoContext,
                Cpu,
                Detached,
                Pid,
                Children,
                OwnChildren,
                IgnoreOwn,
                KeepOwn,
                Functions,
                Graph,
                AllowUnknown,
                Persistent,
                Flush,
                Dump,
            ];
            some_of(random, request, &options)
        }
        Command::Open => match random.within(0..=15) {
            file @ 0..=11 => some_of(
                random,
                request.number(File, file),
                &[Cpu, Cursor, Alive, Saved],
            ),
            _ => request
                .number(File, evtrace_control::abi::File::Cpu as u64)
                .number(Cpu, 0),
        },
        Command::Discard => Request::default().number(Trace, number(random)),
        Command::Clear => some_of(random, request, &[Cpu]),
        Command::Release => some_of(random, request, &[Saved]),
        _ => request,
    };
    if random.one_in(8) {
        let key = random.pick(Key::ALL);
        request = add(random, request, key);
    }
    if random.one_in(5) {
        damage(random, &mut request.0);
    }
    // These come after the damage, which could make them take all memory or all time.
    match command {
        Command::Create => request.number(
            Size,
            random.pick(&[0, 1 << 14, 1 << 14, 1 << 14, 20_000, 1 << 40, u64::MAX]),
        ),
        Command::Wait => request.number(Timeout, random.within(0..=2)),
        _ => request,
    }
}
