// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Resolves a filter's names, and checks its types, for a class of events.

use crate::{Comparison, Error, Expr, Filter, Literal, Operator, suggestion};
use evtrace_format::schema::Kind;
use evtrace_reader::{Class, Field};
use std::convert::Infallible;

/// What a test looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The field with this index in the class.
    Field(usize),
    /// The CPU that logged the event.
    Cpu,
    /// The id of the thread that logged it.
    Pid,
    /// That thread's name.
    Comm,
    /// That thread's priority, as `task_struct` has it: lower is more urgent.
    Priority,
}

/// The names that every event answers to, unless it has a field of that name.
const COMMON: [(&str, Subject); 12] = [
    ("cpu", Subject::Cpu),
    ("CPU", Subject::Cpu),
    ("common_cpu", Subject::Cpu),
    ("pid", Subject::Pid),
    ("tid", Subject::Pid),
    ("common_pid", Subject::Pid),
    ("comm", Subject::Comm),
    ("COMM", Subject::Comm),
    ("common_comm", Subject::Comm),
    ("prio", Subject::Priority),
    ("priority", Subject::Priority),
    ("common_prio", Subject::Priority),
];

impl Subject {
    /// What `name` means for an event that has no field of that name.
    pub fn common(name: &str) -> Option<Self> {
        let known = COMMON.iter().find(|(known, _)| *known == name);
        known.map(|&(_, subject)| subject)
    }
}

/// A comparison whose types agree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// Compares an integer, widened to 64 bits, with `value`.
    Integer {
        /// An integer.
        subject: Subject,
        /// Any but [`Operator::Glob`].
        operator: Operator,
        /// The right-hand side, in two's complement.
        value: u64,
        /// Whether the subject is sign-extended, and the order that of signed numbers.
        signed: bool,
    },
    /// Holds if a string, up to its first NUL, is or matches `pattern`.
    Text {
        /// A string.
        subject: Subject,
        /// The right-hand side.
        pattern: Vec<u8>,
        /// Whether `pattern` is a [`glob`](crate::glob).
        glob: bool,
    },
}

fn find_subject(name: &str, class: &Class) -> Option<Subject> {
    let own = class.fields.iter().position(|field| field.name == name);
    own.map(Subject::Field).or_else(|| Subject::common(name))
}

/// Returns the number that `word` stands for in `field`, or why there is none.
fn label_value(word: &str, field: Option<&Field>) -> Result<i128, String> {
    let Some(field) = field.filter(|f| f.ty.kind == Kind::Bool || f.ty.kind.is_labelled()) else {
        return Err("expected a number".into());
    };
    let labels = || field.labels.iter();
    match (labels().find(|label| label.name == word), field.ty.kind) {
        (Some(label), Kind::SignedEnum) => Ok((label.value as i64).into()),
        (Some(label), _) => Ok(label.value.into()),
        (None, Kind::Bool) => (word.parse::<bool>().map(i128::from))
            .map_err(|_| "expected `true`, `false` or a number".into()),
        (None, _) => {
            let hint = suggestion(word, labels().map(|label| label.name.as_str()));
            Err(format!("`{}` has no such label{hint}", field.name))
        }
    }
}

impl Filter {
    /// Resolves the filter for `class`, which must have every field that it names.
    pub fn bind(&self, class: &Class) -> Result<Expr<Test>, Error> {
        self.expr.try_map(&|comparison| {
            let test = self.bind_one(comparison, class);
            test.unwrap_or_else(|| Err(self.unknown(comparison, &[class])))
        })
    }

    /// Resolves the filter for `class`. A comparison that does not apply to it is false.
    pub fn bind_loosely(&self, class: &Class) -> Expr<Test> {
        let Ok(expr) = self.expr.try_map::<_, Infallible>(&|comparison| {
            let test = self.bind_one(comparison, class).and_then(Result::ok);
            Ok(test.unwrap_or(Expr::Any(Vec::new())))
        });
        expr
    }

    /// Checks that each comparison applies to at least one of `classes`, with a subject that is
    /// `available`. That function gives the reason if one is not.
    pub fn check(
        &self,
        classes: &[&Class],
        available: impl Fn(Subject) -> Result<(), &'static str>,
    ) -> Result<(), Error> {
        self.expr.leaves().into_iter().try_for_each(|comparison| {
            let span = &comparison.name.span;
            let results = classes.iter().filter_map(|class| {
                let subject = find_subject(&comparison.name.value, class)?;
                let test = self.bind_one(comparison, class)?;
                let refusal = |reason| Error::new(&self.text, span.clone(), reason);
                Some(test.and_then(|_| available(subject).map_err(refusal)))
            });
            let best = results.reduce(|best, next| best.or_else(|error| next.or(Err(error))));
            best.unwrap_or_else(|| Err(self.unknown(comparison, classes)))
        })
    }

    fn unknown(&self, comparison: &Comparison, classes: &[&Class]) -> Error {
        let name = &comparison.name;
        let fields = classes.iter().flat_map(|class| &class.fields);
        let names = fields.map(|field| field.name.as_str());
        let hint = suggestion(&name.value, names.chain(COMMON.map(|(name, _)| name)));
        let reason = match classes {
            [class] => format!("{} has no field `{}`{hint}", class.name, name.value),
            _ => format!("no selected event has a field `{}`{hint}", name.value),
        };
        Error::new(&self.text, name.span.clone(), reason)
    }

    /// Returns `None` if the name is unknown.
    fn bind_one(
        &self,
        comparison: &Comparison,
        class: &Class,
    ) -> Option<Result<Expr<Test>, Error>> {
        let subject = find_subject(&comparison.name.value, class)?;
        let field = match subject {
            Subject::Field(index) => Some(&class.fields[index]),
            _ => None,
        };
        Some(
            if subject == Subject::Comm || field.is_some_and(Field::is_text) {
                self.text_test(comparison, subject)
            } else if field.is_none_or(Field::is_integer) {
                self.integer_test(comparison, subject, field)
                    .map(Expr::Leaf)
            } else {
                let reason = "arrays and binary data cannot be compared";
                Err(Error::new(&self.text, comparison.name.span.clone(), reason))
            },
        )
    }

    fn text_test(&self, comparison: &Comparison, subject: Subject) -> Result<Expr<Test>, Error> {
        let Comparison {
            operator, literal, ..
        } = comparison;
        let word = match &literal.value {
            Literal::Word(word) => word,
            Literal::Number(_) => &self.text[literal.span.clone()],
        };
        let (pattern, negated) = match operator.value {
            Operator::Equal => (word, false),
            Operator::NotEqual => (word, true),
            Operator::Glob => word
                .strip_prefix('!')
                .map_or((word, false), |rest| (rest, true)),
            _ => {
                let reason = "strings are compared with ==, != or ~";
                return Err(Error::new(&self.text, operator.span.clone(), reason));
            }
        };
        let test = Expr::Leaf(Test::Text {
            subject,
            pattern: pattern.into(),
            glob: operator.value == Operator::Glob,
        });
        Ok(if negated {
            Expr::Not(Box::new(test))
        } else {
            test
        })
    }

    fn integer_test(
        &self,
        comparison: &Comparison,
        subject: Subject,
        field: Option<&Field>,
    ) -> Result<Test, Error> {
        let Comparison {
            operator, literal, ..
        } = comparison;
        if operator.value == Operator::Glob {
            let reason = "`~` is for strings, and this is a number";
            return Err(Error::new(&self.text, operator.span.clone(), reason));
        }
        let refusal = |reason| Error::new(&self.text, literal.span.clone(), reason);
        let number = match &literal.value {
            Literal::Number(number) => *number,
            Literal::Word(word) => label_value(word, field).map_err(refusal)?,
        };
        let signed = field.map_or(subject == Subject::Priority, |f| f.ty.kind.is_signed());
        let bits = field.map_or(32, |field| 8 * u32::from(field.ty.size));
        let (lowest, half) = (-1i128 << (bits - 1), 1i128 << (bits - 1));
        let range = match (operator.value, signed) {
            (Operator::SharesBits, _) => lowest..=2 * half - 1,
            (_, true) => lowest..=half - 1,
            (_, false) => 0..=2 * half - 1,
        };
        if !range.contains(&number) {
            let (name, low, high) = (&comparison.name.value, range.start(), range.end());
            return Err(refusal(format!(
                "`{name}` holds numbers from {low} to {high}"
            )));
        }
        Ok(Test::Integer {
            subject,
            operator: operator.value,
            value: number as u64,
            signed,
        })
    }
}
