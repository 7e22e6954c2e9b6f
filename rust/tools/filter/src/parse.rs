// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The parser, by recursive descent.
//!
//! ```text
//! any        = all { "||" all }
//! all        = factor { "&&" factor }
//! factor     = "!" factor | "(" any ")" | comparison
//! comparison = name operator literal
//! ```

use crate::{
    Comparison, Error, Expr, Filter, Literal, MAX_DEPTH, MAX_LENGTH, Operator, Spanned,
    quantity::parse_number,
};

/// An operator comes before those that it starts with.
const OPERATORS: [(&str, Operator); 8] = [
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<=", Operator::LessOrEqual),
    (">=", Operator::GreaterOrEqual),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("&", Operator::SharesBits),
    ("~", Operator::Glob),
];

type Parsed = Result<Expr<Comparison>, Error>;

struct Parser<'a> {
    text: &'a str,
    /// Never at white space.
    position: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// Moves over `length` bytes, which mean `value`, and the white space after them.
    fn take<T>(&mut self, length: usize, value: T) -> Spanned<T> {
        let span = self.position..self.position + length;
        self.position = self.text.len() - self.text[span.end..].trim_start().len();
        Spanned { value, span }
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> Spanned<&'a str> {
        let rest = self.rest();
        let length = rest.len() - rest.trim_start_matches(wanted).len();
        self.take(length, &rest[..length])
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        if found {
            self.take(token.len(), ());
        }
        found
    }

    fn error(&self, reason: impl Into<String>) -> Error {
        Error::new(self.text, self.position..self.position, reason)
    }

    fn list(
        &mut self,
        separator: &str,
        operand: fn(&mut Self) -> Parsed,
        join: fn(Vec<Expr<Comparison>>) -> Expr<Comparison>,
    ) -> Parsed {
        let mut operands = vec![operand(self)?];
        while self.eat(separator) {
            operands.push(operand(self)?);
        }
        Ok(<[_; 1]>::try_from(operands).map_or_else(join, |[only]| only))
    }

    fn any(&mut self) -> Parsed {
        self.list("||", Self::all, Expr::Any)
    }

    fn all(&mut self) -> Parsed {
        self.list("&&", Self::factor, Expr::All)
    }

    fn factor(&mut self) -> Parsed {
        if self.depth > MAX_DEPTH {
            return Err(self.error(format!("the filter nests deeper than {MAX_DEPTH} levels")));
        }
        self.depth += 1;
        let start = self.position;
        let expr = if self.eat("!") {
            Expr::Not(Box::new(self.factor()?))
        } else if self.eat("(") {
            let inner = self.any()?;
            if self.rest().is_empty() {
                return Err(Error::new(
                    self.text,
                    start..start + 1,
                    "this `(` is not closed",
                ));
            }
            if !self.eat(")") {
                return Err(self.error("expected `&&`, `||` or `)`"));
            }
            inner
        } else {
            Expr::Leaf(self.comparison()?)
        };
        self.depth -= 1;
        Ok(expr)
    }

    fn comparison(&mut self) -> Result<Comparison, Error> {
        let Spanned { value, span } = self.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
        if value.is_empty() {
            return Err(self.error("expected the name of a field"));
        }
        let rest = self.rest();
        let known = OPERATORS.iter().find(|(token, _)| rest.starts_with(token));
        let Some(&(token, operator)) = known.filter(|_| !rest.starts_with("&&")) else {
            return Err(self.error("expected one of == != < <= > >= & ~"));
        };
        let value = value.into();
        Ok(Comparison {
            name: Spanned { value, span },
            operator: self.take(token.len(), operator),
            literal: self.literal()?,
        })
    }

    fn literal(&mut self) -> Result<Spanned<Literal>, Error> {
        let rest = self.rest();
        if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '"' | '\'')) {
            let Some((inside, _)) = rest[1..].split_once(quote) else {
                return Err(self.error("this quote is not closed"));
            };
            return Ok(self.take(inside.len() + 2, Literal::Word(inside.into())));
        }
        let is_bare = |c: char| !c.is_whitespace() && !"()&|=<>~\"'".contains(c);
        let Spanned { value, span } = self.take_while(is_bare);
        let value = match value.as_bytes() {
            [] => return Err(self.error("expected a number, a string or a label")),
            [b'0'..=b'9' | b'-', ..] => match parse_number(value) {
                Ok(number) => Literal::Number(number),
                Err(reason) => return Err(Error::new(self.text, span, reason)),
            },
            _ => Literal::Word(value.into()),
        };
        Ok(Spanned { value, span })
    }
}

impl Filter {
    /// Checks the syntax of `text`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_LENGTH {
            let start: String = text.chars().take(60).collect();
            let reason = format!("the filter is longer than {MAX_LENGTH} bytes");
            return Err(Error::new(&format!("{start}..."), 0..0, reason));
        }
        let mut parser = Parser {
            text,
            position: text.len() - text.trim_start().len(),
            depth: 0,
        };
        let expr = parser.any()?;
        match parser.rest().chars().next() {
            None => Ok(Self {
                text: text.into(),
                expr,
            }),
            Some(')') => Err(parser.error("this `)` closes nothing")),
            Some(_) => Err(parser.error("expected `&&`, `||` or the end of the filter")),
        }
    }
}
