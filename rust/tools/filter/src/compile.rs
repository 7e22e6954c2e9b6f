// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Compiles filters to the programs that the recorder runs.

use crate::{Comparison, Error, Expr, Filter, Literal, Operator, Subject, Test};
use evtrace_control::program::{self, ACCEPT, Common, Instruction, MAX_INSTRUCTIONS, REJECT};
use evtrace_reader::Class;

/// Returns the program that lets an event pass if all of `filters` do.
///
/// It selects what [`Filter::bind_loosely`] does, for `classes` and for any that come later. Labels
/// are turned into numbers here, so they must mean the same in all of `classes`.
pub fn compile(filters: &[Filter], classes: &[&Class]) -> Result<Vec<u8>, Error> {
    let mut code = Vec::new();
    let mut end = 0;
    for (index, filter) in filters.iter().enumerate() {
        let leaves = filter.expr.leaves();
        if let Some(excess) = leaves.get(MAX_INSTRUCTIONS - end) {
            let reason = format!("filters may have at most {MAX_INSTRUCTIONS} comparisons");
            return Err(Error::new(&filter.text, excess.name.span.clone(), reason));
        }
        let start = end;
        end += leaves.len();
        let is_last = index + 1 == filters.len();
        let next = if is_last { ACCEPT } else { end as u16 };
        let mut compiler = Compiler {
            filter,
            classes,
            code: &mut code,
            count: start,
        };
        compiler.emit(&filter.expr, next, REJECT)?;
    }
    Ok(code)
}

struct Compiler<'a> {
    filter: &'a Filter,
    classes: &'a [&'a Class],
    code: &'a mut Vec<u8>,
    /// How many instructions `code` has.
    count: usize,
}

impl Compiler<'_> {
    /// Appends an instruction for each comparison, such that the last one run goes to a target.
    fn emit(&mut self, expr: &Expr<Comparison>, if_true: u16, if_false: u16) -> Result<(), Error> {
        let operands = match expr {
            Expr::Leaf(comparison) => return self.emit_one(comparison, if_true, if_false),
            Expr::Not(operand) => return self.emit(operand, if_false, if_true),
            Expr::All(operands) | Expr::Any(operands) => operands,
        };
        for (index, operand) in operands.iter().enumerate() {
            let next = (self.count + operand.leaves().len()) as u16;
            match expr {
                _ if index + 1 == operands.len() => self.emit(operand, if_true, if_false),
                Expr::All(_) => self.emit(operand, next, if_false),
                _ => self.emit(operand, if_true, next),
            }?;
        }
        Ok(())
    }

    fn emit_one(&mut self, test: &Comparison, if_true: u16, if_false: u16) -> Result<(), Error> {
        let (name, literal) = (&test.name.value, &test.literal);
        let (text, number) = match &literal.value {
            Literal::Number(number) => (&self.filter.text[literal.span.clone()], Some(*number)),
            Literal::Word(word) => (&word[..], self.label(test)?),
        };
        let (operator, text) = match (test.operator.value, text.strip_prefix('!')) {
            (Operator::Glob, Some(rest)) => (program::Operator::NotGlob, rest),
            (Operator::Glob, None) => (program::Operator::Glob, text),
            (Operator::Equal, _) => (program::Operator::Equal, text),
            (Operator::NotEqual, _) => (program::Operator::NotEqual, text),
            (Operator::Less, _) => (program::Operator::Less, text),
            (Operator::LessOrEqual, _) => (program::Operator::LessOrEqual, text),
            (Operator::Greater, _) => (program::Operator::Greater, text),
            (Operator::GreaterOrEqual, _) => (program::Operator::GreaterOrEqual, text),
            (Operator::SharesBits, _) => (program::Operator::SharesBits, text),
        };
        let instruction = Instruction {
            name,
            fallback: Subject::common(name).and_then(|subject| match subject {
                Subject::Cpu => Some(Common::Cpu),
                Subject::Pid => Some(Common::Pid),
                Subject::Comm => Some(Common::Comm),
                Subject::Priority => Some(Common::Priority),
                Subject::Field(_) => None,
            }),
            operator,
            // No field holds a number beyond these.
            number: number.filter(|number| (i64::MIN.into()..=u64::MAX.into()).contains(number)),
            text: text.as_bytes(),
            if_true,
            if_false,
        };
        self.count += 1;
        let refusal = |reason| Error::new(&self.filter.text, literal.span.clone(), reason);
        instruction.write(self.code).map_err(refusal)
    }

    /// The number that the word in `test` stands for in the classes that compare it as an integer.
    fn label(&self, test: &Comparison) -> Result<Option<i128>, Error> {
        let alone = Filter {
            text: self.filter.text.clone(),
            expr: Expr::Leaf(test.clone()),
        };
        let name = &test.name.value;
        let is_integer = |class: &&&Class| match class.field(name) {
            Some(field) => field.is_integer(),
            None => Subject::common(name).is_some_and(|subject| subject != Subject::Comm),
        };
        let meaning = |class: &Class| match alone.bind(class) {
            Ok(Expr::Leaf(Test::Integer { value, signed, .. })) => Some(match signed {
                true => i128::from(value as i64),
                false => value.into(),
            }),
            _ => None,
        };
        let mut classes = self.classes.iter().filter(is_integer);
        let Some(first) = classes.next() else {
            return Ok(None);
        };
        let number = meaning(first);
        classes
            .find(|other| meaning(other) != number)
            .map_or(Ok(number), |other| {
                let reason = format!(
                    "this does not mean the same for {} and {}; give each its own -e",
                    first.name, other.name
                );
                Err(Error::new(&alone.text, test.literal.span.clone(), reason))
            })
    }
}
