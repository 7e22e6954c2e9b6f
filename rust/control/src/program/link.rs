// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Fits a program to the fields of one type of event.

use super::{
    run::{Form, Interval, Operand},
    Common, Instruction, Operator, Program, Step,
};
use evtrace_format::schema::{Kind, Shape, Type};

/// Where a field is found in an event.
#[derive(Clone, Copy, Debug)]
pub struct Place<F> {
    /// The field's type.
    pub ty: Type,
    /// Its offset in the fixed part.
    pub offset: usize,
    /// What [`Facts::text`](super::Facts::text) knows it by.
    pub handle: F,
}

/// Returns the values of an integer of `size` bytes that pass `instruction`, or, with `true`,
/// those that do not.
fn interval(instruction: &Instruction<'_>, size: u8, signed: bool) -> Option<(Interval, bool)> {
    let half = 1i128.checked_shl(u32::from(size).checked_mul(8)?.checked_sub(1)?)?;
    let mask = u64::try_from(half.checked_mul(2)? - 1).ok()?;
    let (least, most) = match signed {
        true => (-half, half - 1),
        false => (0, mask.into()),
    };
    let number = instruction.number?;
    let (low, high, inverted) = match instruction.operator {
        Operator::SharesBits => {
            let none_shared = Interval {
                low: 0,
                mask: mask & number as u64,
                span: 0,
            };
            let fits = (-half..=mask.into()).contains(&number);
            return fits.then_some((none_shared, true));
        }
        Operator::Equal => (number, number, false),
        Operator::NotEqual => (number, number, true),
        Operator::LessOrEqual => (least, number, false),
        Operator::Greater => (least, number, true),
        Operator::GreaterOrEqual => (number, most, false),
        Operator::Less => (number, most, true),
        Operator::Glob | Operator::NotGlob => return None,
    };
    let interval = Interval {
        low: low as u64,
        mask,
        span: (high - low) as u64,
    };
    let fits = (least..=most).contains(&number);
    fits.then_some((interval, inverted))
}

/// Returns the simplest form of a glob, and how many bytes at its start and end that leaves out.
fn simplify(glob: &[u8]) -> (Form, usize, usize) {
    let (form, literal, before, after) = match glob {
        [b'*', literal @ .., b'*'] => (Form::Anywhere, literal, 1, 1),
        [b'*', literal @ ..] => (Form::End, literal, 1, 0),
        [literal @ .., b'*'] => (Form::Start, literal, 0, 1),
        _ => (Form::Whole, glob, 0, 0),
    };
    match literal.iter().any(|byte| b"*?[\\".contains(byte)) {
        true => (Form::Glob, 0, 0),
        false => (form, before, after),
    }
}

/// Returns the step for `instruction`, which ends at `end`, unless it does not apply.
fn link<F>(instruction: &Instruction<'_>, end: usize, field: Option<Place<F>>) -> Option<Step<F>> {
    let step = |operand, interval, inverted| Step::new(instruction, operand, interval, inverted);
    let integer = |operand, size, signed| {
        let (interval, inverted) = interval(instruction, size, signed)?;
        Some(step(operand, interval, inverted))
    };
    let text = |field| {
        let (glob, inverted) = match instruction.operator {
            Operator::Equal => (false, false),
            Operator::NotEqual => (false, true),
            Operator::Glob => (true, false),
            Operator::NotGlob => (true, true),
            _ => return None,
        };
        let (form, before, after) = match glob {
            true => simplify(instruction.text),
            false => (Form::Whole, 0, 0),
        };
        let operand = Operand::Text {
            field,
            pattern: end - instruction.text.len() + before..end - after,
            form,
        };
        Some(step(operand, Interval::default(), inverted))
    };
    match (field, instruction.fallback) {
        (Some(Place { ty, handle, .. }), _) if ty.kind == Kind::Text => text(Some(handle)),
        (Some(Place { ty, offset, .. }), _) if ty.shape == Shape::Scalar => {
            let (offset, size) = (offset.try_into().ok()?, ty.size);
            integer(Operand::Field { offset, size }, size, ty.kind.is_signed())
        }
        (None, Some(Common::Comm)) => text(None),
        (None, Some(common)) => integer(Operand::Common(common), 4, common == Common::Priority),
        _ => None,
    }
}

impl<'a> Program<'a> {
    /// Returns the steps for the type of event in which `find` looks fields up.
    ///
    /// A comparison does not apply if the field is missing or of the wrong type, or cannot hold
    /// the number. Its step is always false, and comes with the field's name.
    pub fn link<F>(
        self,
        find: impl Fn(&str) -> Option<Place<F>>,
    ) -> impl Iterator<Item = (Step<F>, Option<&'a str>)> {
        self.instructions().map(move |(instruction, end)| {
            let never = || Step::new(&instruction, Operand::Nothing, Interval::default(), false);
            match link(&instruction, end, find(instruction.name)) {
                Some(step) => (step, None),
                None => (never(), Some(instruction.name)),
            }
        })
    }
}
