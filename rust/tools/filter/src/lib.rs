// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The language in which users choose events: globs for names, and ftrace's filters for values.
//!
//! [`Filter::parse`] checks the syntax. [`Filter::bind`] then resolves names and types for one
//! class of events, which gives an [`Expr`] of [`Test`]s. That can be
//! [evaluated](Expr::matches) on decoded events, or [compiled](compile()) for the kernel.
//! `Documentation/filters.md` describes the language.

#![forbid(unsafe_code)]

mod bind;
mod compile;
mod error;
mod eval;
mod parse;
mod quantity;

pub use bind::{Subject, Test};
pub use compile::compile;
pub use error::{Error, suggestion};
pub use eval::Thread;
pub use evtrace_format::glob;
pub use quantity::parse_duration;

use std::ops::Range;

/// The most bytes in a filter.
pub const MAX_LENGTH: usize = 4096;

/// How deeply brackets and `!` may nest.
pub const MAX_DEPTH: usize = 32;

/// A Boolean expression whose leaves are `T`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr<T> {
    /// True if the leaf is.
    Leaf(T),
    /// True if the operand is not.
    Not(Box<Self>),
    /// True if all operands are.
    All(Vec<Self>),
    /// True if some operand is, and so false if there are none.
    Any(Vec<Self>),
}

impl<T> Expr<T> {
    /// The leaves, from left to right.
    pub fn leaves(&self) -> Vec<&T> {
        match self {
            Self::Leaf(leaf) => vec![leaf],
            Self::Not(operand) => operand.leaves(),
            Self::All(list) | Self::Any(list) => list.iter().flat_map(Self::leaves).collect(),
        }
    }

    /// The value of the expression, given that of each leaf.
    pub fn evaluate(&self, leaf: &impl Fn(&T) -> bool) -> bool {
        match self {
            Self::Leaf(test) => leaf(test),
            Self::Not(operand) => !operand.evaluate(leaf),
            Self::All(list) => list.iter().all(|operand| operand.evaluate(leaf)),
            Self::Any(list) => list.iter().any(|operand| operand.evaluate(leaf)),
        }
    }

    /// Replaces each leaf with an expression.
    fn try_map<U, E>(&self, leaf: &impl Fn(&T) -> Result<Expr<U>, E>) -> Result<Expr<U>, E> {
        let each = |list: &[Self]| {
            list.iter()
                .map(|e| e.try_map(leaf))
                .collect::<Result<_, E>>()
        };
        Ok(match self {
            Self::Leaf(test) => leaf(test)?,
            Self::Not(operand) => Expr::Not(Box::new(operand.try_map(leaf)?)),
            Self::All(list) => Expr::All(each(list)?),
            Self::Any(list) => Expr::Any(each(list)?),
        })
    }
}

/// How a value is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `&`: some bit is set on both sides.
    SharesBits,
    /// `~`: the string matches a [`glob`].
    Glob,
}

/// What a value is compared with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Literal {
    /// A number, or a duration in nanoseconds.
    Number(i128),
    /// A string or a label, quoted or bare.
    Word(String),
}

/// Part of a filter, and the bytes of the text that it was read from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spanned<T> {
    /// The part.
    pub value: T,
    /// Its place.
    pub span: Range<usize>,
}

/// A comparison as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// The name on the left.
    pub name: Spanned<String>,
    /// The operator.
    pub operator: Spanned<Operator>,
    /// The value on the right.
    pub literal: Spanned<Literal>,
}

/// A filter whose syntax is right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    /// What the user wrote.
    pub text: String,
    /// What that says.
    pub expr: Expr<Comparison>,
}
