// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The interpreter. It runs wherever events are logged, so nothing here may panic.
//!
//! Every comparison of integers has been turned into one form, an [`Interval`], so there is no
//! dispatch on the operator.

use super::{Common, Instruction, ACCEPT, MAX_INSTRUCTIONS, REJECT};
use core::ops::Range;
use evtrace_format::{glob, ByteOrder};

/// An event, as a filter sees it.
pub trait Facts {
    /// What a field of text is known by.
    type Field;

    /// The fixed part of the payload.
    fn fixed(&self) -> &[u8];

    /// The CPU, or the thread's id or priority.
    fn common(&self, which: Common) -> u32;

    /// Returns what `test` says of a field's text, or of the thread's name, without any NUL.
    fn text(&self, field: Option<&Self::Field>, test: impl FnOnce(&[u8]) -> bool) -> bool;
}

/// The integers from `low` to `low + span`, in arithmetic on the bits of `mask`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Interval {
    pub(super) low: u64,
    pub(super) mask: u64,
    pub(super) span: u64,
}

impl Interval {
    #[inline(always)]
    fn contains(&self, value: u64) -> bool {
        value.wrapping_sub(self.low) & self.mask <= self.span
    }
}

/// How a pattern applies to a text. Most globs are a literal with a `*` at either end.
#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    Whole,
    Start,
    End,
    Anywhere,
    Glob,
}

impl Form {
    #[inline(always)]
    fn matches(self, pattern: &[u8], mut text: &[u8]) -> bool {
        // The strings are too short for a call of `memcmp()` to pay.
        let leads = |text: &[u8]| pattern.iter().zip(text).all(|(a, b)| a == b);
        match (self, text.len().checked_sub(pattern.len())) {
            (Self::Glob, _) => glob::matches(pattern, text),
            (_, None) => false,
            (Self::Whole, Some(spare)) => spare == 0 && leads(text),
            (Self::Start, _) => leads(text),
            (Self::End, Some(spare)) => text.get(spare..).is_some_and(leads),
            (Self::Anywhere, _) => loop {
                match text {
                    _ if leads(text) => break true,
                    [_, rest @ ..] if rest.len() >= pattern.len() => text = rest,
                    _ => break false,
                }
            },
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Operand<F> {
    Field {
        offset: u16,
        size: u8,
    },
    Common(Common),
    Text {
        /// `None` stands for the thread's name.
        field: Option<F>,
        /// A part of the program.
        pattern: Range<usize>,
        form: Form,
    },
    Nothing,
}

/// An instruction that has been linked.
#[derive(Clone, Debug)]
pub struct Step<F> {
    operand: Operand<F>,
    interval: Interval,
    if_true: u16,
    if_false: u16,
}

impl<F> Step<F> {
    pub(super) fn new(
        instruction: &Instruction<'_>,
        operand: Operand<F>,
        interval: Interval,
        inverted: bool,
    ) -> Self {
        let (if_true, if_false) = match inverted {
            false => (instruction.if_true, instruction.if_false),
            true => (instruction.if_false, instruction.if_true),
        };
        Self {
            operand,
            interval,
            if_true,
            if_false,
        }
    }

    /// Whether [`run_quickly`] can run this step.
    pub fn is_quick(&self) -> bool {
        !matches!(self.operand, Operand::Text { .. })
    }

    /// Compares an integer. Any other operand fails.
    #[inline(always)]
    fn integer_holds(&self, event: &impl Facts) -> bool {
        let Operand::Field { offset, size } = self.operand else {
            return matches!(self.operand, Operand::Common(which)
                if self.interval.contains(event.common(which).into()));
        };
        let fixed = event.fixed();
        let at = usize::from(offset);
        let load = |size: usize| Some(ByteOrder::NATIVE.read(fixed.get(at..at + size)?));
        let value = if size & 4 != 0 {
            load(4)
        } else if size & 8 != 0 {
            load(8)
        } else if size & 2 != 0 {
            load(2)
        } else {
            load(1)
        };
        value.is_some_and(|value| self.interval.contains(value))
    }
}

/// Follows the steps to a verdict. They only jump forward, and both verdicts lie past their end.
#[inline(always)]
fn follow<F>(steps: &[Step<F>], holds: impl Fn(&Step<F>) -> bool) -> bool {
    let mut next = 0;
    while let Some(step) = steps.get(usize::from(next)) {
        next = match holds(step) {
            true => step.if_true,
            false => step.if_false,
        };
    }
    next == ACCEPT
}

/// Whether an event passes `steps`, which were linked from `program` for its type.
#[inline(always)]
pub fn run<E: Facts>(steps: &[Step<E::Field>], program: &[u8], event: &E) -> bool {
    follow(
        steps,
        #[inline(always)]
        |step| match &step.operand {
            Operand::Text {
                field,
                pattern,
                form,
            } => program.get(pattern.clone()).is_some_and(
                #[inline(always)]
                |pattern| event.text(field.as_ref(), |text| form.matches(pattern, text)),
            ),
            _ => step.integer_holds(event),
        },
    )
}

/// Does what [`run`] does, without a call, if all steps [are quick](Step::is_quick).
#[inline(always)]
pub fn run_quickly<E: Facts>(steps: &[Step<E::Field>], event: &E) -> bool {
    follow(steps, |step| step.integer_holds(event))
}

/// Whether `steps` may let any event pass, given that some comparisons never hold.
pub fn can_pass<F>(steps: &[Step<F>]) -> bool {
    let mut reached = [false; MAX_INSTRUCTIONS];
    for (index, step) in steps.iter().enumerate() {
        if index > 0 && reached.get(index) != Some(&true) {
            continue;
        }
        let may_hold = !matches!(step.operand, Operand::Nothing);
        let if_true = if may_hold { step.if_true } else { REJECT };
        for target in [if_true, step.if_false] {
            match reached.get_mut(usize::from(target)) {
                Some(reached) => *reached = true,
                None if target == ACCEPT => return true,
                None => {}
            }
        }
    }
    false
}
