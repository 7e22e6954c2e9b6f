// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Filter programs.
//!
//! A program is a list of [`Instruction`]s. Each compares one value with a constant and goes on to
//! one of two later instructions or to a verdict, so a program has no loop and no state. User
//! space compiles it, and the kernel [verifies](Program::verify) it.
//!
//! Instructions name their fields, so one program serves all events that a glob selects, those of
//! modules that come later too. [`Program::link`] makes [`Step`]s of it for one type of event, and
//! [`run`] runs those.

mod link;
mod run;

pub use link::Place;
pub use run::{can_pass, run, run_quickly, Facts, Step};

use crate::{numbered, Refusal};
use evtrace_format::schema::is_name;

/// The most instructions in a program.
pub const MAX_INSTRUCTIONS: usize = 256;

/// The most bytes in an instruction's text.
pub const MAX_TEXT: usize = 255;

/// The target that lets the event pass.
pub const ACCEPT: u16 = 0xFFFF;

/// The target that rejects the event.
pub const REJECT: u16 = 0xFFFE;

/// The size of `struct evtrace_instruction`, which the name and the text follow.
const HEADER: usize = 24;

numbered! {
    /// How a value is compared.
    Operator: u8 {
        /// `==`
        Equal = 1,
        /// `!=`
        NotEqual = 2,
        /// `<`
        Less = 3,
        /// `<=`
        LessOrEqual = 4,
        /// `>`
        Greater = 5,
        /// `>=`
        GreaterOrEqual = 6,
        /// `&`
        SharesBits = 7,
        /// The string matches a glob.
        Glob = 8,
        /// The string does not match a glob.
        NotGlob = 9,
    }
}

numbered! {
    /// What is known of every event.
    Common: u8 {
        /// The CPU.
        Cpu = 1,
        /// The thread's id.
        Pid = 2,
        /// The thread's name.
        Comm = 3,
        /// The thread's priority.
        Priority = 4,
    }
}

/// One comparison. For an event that it does not apply to, it is false.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction<'a> {
    /// The name of the field on the left.
    pub name: &'a str,
    /// What is on the left if the event has no such field.
    pub fallback: Option<Common>,
    /// The operator.
    pub operator: Operator,
    /// What is on the right of an integer: from `i64::MIN` to `u64::MAX`.
    pub number: Option<i128>,
    /// What is on the right of a string.
    pub text: &'a [u8],
    /// Where to go on if the comparison holds: an instruction's index, [`ACCEPT`] or [`REJECT`].
    pub if_true: u16,
    /// Where to go on if it does not.
    pub if_false: u16,
}

impl<'a> Instruction<'a> {
    /// Appends the instruction to a program.
    pub fn write(&self, out: &mut impl Extend<u8>) -> Result<(), Refusal> {
        let name = u8::try_from(self.name.len()).map_err(|_| "the name is too long")?;
        let text = u8::try_from(self.text.len());
        let text = text.map_err(|_| "a string may have at most 255 bytes")?;
        let (sign, number) = match self.number {
            None => (0, 0),
            Some(number) if u64::try_from(number).is_ok() => (1, number as u64),
            Some(number) if i64::try_from(number).is_ok() => (2, number as u64),
            Some(_) => return Err("the number does not fit in 64 bits"),
        };
        let fallback = self.fallback.map_or(0, |common| common as u8);
        out.extend(number.to_ne_bytes());
        out.extend(self.if_true.to_ne_bytes());
        out.extend(self.if_false.to_ne_bytes());
        out.extend([self.operator as u8, fallback, sign, name, text]);
        out.extend([0; 7]);
        out.extend(self.name.bytes().chain(self.text.iter().copied()));
        Ok(())
    }

    /// Splits off the first instruction.
    fn split(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Refusal> {
        const CUT: Refusal = "a filter's instruction is cut off";

        let (header, rest) = bytes.split_first_chunk::<HEADER>().ok_or(CUT)?;
        let (number, header) = header.split_first_chunk().ok_or(CUT)?;
        let [t0, t1, f0, f1, operator, fallback, sign, name, text, 0, 0, 0, 0, 0, 0, 0] = *header
        else {
            return Err("a filter's reserved bytes are not zero");
        };
        let (name, rest) = rest.split_at_checked(name.into()).ok_or(CUT)?;
        let (text, rest) = rest.split_at_checked(text.into()).ok_or(CUT)?;
        let name = core::str::from_utf8(name).ok();
        let instruction = Self {
            name: (name.filter(|name| is_name(name, b"_"))).ok_or("a filter names no field")?,
            fallback: match fallback {
                0 => None,
                _ => Some(Common::new(fallback.into()).ok_or("a filter's fallback is unknown")?),
            },
            operator: Operator::new(operator.into()).ok_or("a filter's operator is unknown")?,
            number: match (sign, u64::from_ne_bytes(*number)) {
                (0, 0) => None,
                (1, number) => Some(number.into()),
                (2, number) => Some((number as i64).into()),
                _ => return Err("a filter's number is of no known kind"),
            },
            text,
            if_true: u16::from_ne_bytes([t0, t1]),
            if_false: u16::from_ne_bytes([f0, f1]),
        };
        Ok((instruction, rest))
    }
}

/// A program that has been verified.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a>(&'a [u8]);

impl<'a> Program<'a> {
    /// Checks that `bytes` are well-formed instructions, all of which jump forward.
    pub fn verify(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let (mut rest, mut count, mut farthest) = (bytes, 0, 0);
        while !rest.is_empty() {
            if count == MAX_INSTRUCTIONS {
                return Err("a filter may have at most 256 comparisons");
            }
            let (instruction, tail) = Instruction::split(rest)?;
            for target in [instruction.if_true, instruction.if_false] {
                if usize::from(target) <= count {
                    return Err("a filter may only jump forward");
                }
                if target < REJECT {
                    farthest = farthest.max(target.into());
                }
            }
            (rest, count) = (tail, count + 1);
        }
        match count {
            0 => Err("a filter must have an instruction"),
            _ if farthest >= count => Err("a filter jumps past its end"),
            _ => Ok(Self(bytes)),
        }
    }

    /// The instructions, each with the offset of its end.
    fn instructions(self) -> impl Iterator<Item = (Instruction<'a>, usize)> {
        let mut rest = self.0;
        core::iter::from_fn(move || {
            let (instruction, tail) = Instruction::split(rest).ok()?;
            rest = tail;
            Some((instruction, self.0.len() - rest.len()))
        })
    }
}
