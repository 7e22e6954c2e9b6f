// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Evaluates a bound filter on a decoded event.

use crate::{Expr, Operator, Subject, Test, glob};
use evtrace_reader::Event;

/// What is known, beyond the event itself, of the thread that logged it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Thread<'a> {
    /// The thread's name.
    pub comm: Option<&'a [u8]>,
    /// The thread's priority.
    pub priority: Option<i32>,
}

impl Operator {
    /// Compares two integers that were widened to 64 bits.
    pub fn compare(self, left: u64, right: u64, signed: bool) -> bool {
        let order = match signed {
            true => (left as i64).cmp(&(right as i64)),
            false => left.cmp(&right),
        };
        match self {
            Self::Equal | Self::Glob => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
            Self::SharesBits => left & right != 0,
        }
    }
}

impl Test {
    /// Returns `None` if the subject is not known.
    fn holds(&self, event: &Event<'_>, thread: &Thread<'_>) -> Option<bool> {
        let fields = &event.class.fields;
        Some(match self {
            &Self::Integer {
                subject,
                operator,
                value,
                signed,
            } => {
                let left = match subject {
                    Subject::Field(index) => event.integer(&fields[index]),
                    Subject::Cpu => event.cpu.into(),
                    Subject::Pid => event.context()?.tid().into(),
                    Subject::Priority => i64::from(thread.priority?) as u64,
                    Subject::Comm => return None,
                };
                operator.compare(left, value, signed)
            }
            Self::Text {
                subject,
                pattern,
                glob,
            } => {
                let text = match *subject {
                    Subject::Field(index) => event.text(&fields[index]).bytes,
                    _ => thread.comm?,
                };
                match glob {
                    true => glob::matches(pattern, text),
                    false => pattern == text,
                }
            }
        })
    }
}

impl Expr<Test> {
    /// Whether `event`, of the class that the filter was bound to, passes.
    ///
    /// A test of something that is not known does not hold.
    pub fn matches(&self, event: &Event<'_>, thread: &Thread<'_>) -> bool {
        self.evaluate(&|test| test.holds(event, thread) == Some(true))
    }
}
