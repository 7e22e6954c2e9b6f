// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Messages that show where a mistake is, and what may have been meant.

use std::{fmt, ops::Range};

/// A mistake in a filter. It is shown as the reason, then the filter with carets under the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// What is wrong.
    pub reason: String,
    /// The bytes at fault, which lie on boundaries of characters.
    pub span: Range<usize>,
    text: String,
}

impl Error {
    /// Blames the bytes `span` of the filter `text`.
    pub fn new(text: &str, span: Range<usize>, reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            span,
            text: text.into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |range: Range<usize>| self.text.get(range).map_or(0, |s| s.chars().count());
        let (indent, carets) = (width(0..self.span.start), width(self.span.clone()).max(1));
        let line = self.text.replace(char::is_control, " ");
        let reason = self.reason.replace(char::is_control, " ");
        write!(f, "{reason}\n  {line}\n  {:indent$}{:^<carets$}", "", "")
    }
}

impl std::error::Error for Error {}

/// Returns ``; did you mean `NAME`?`` with the nearest of `names`, or nothing if none is near.
pub fn suggestion<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let wrong = wrong.to_lowercase();
    let score = |name: &str| {
        let name = name.to_lowercase();
        let short = name.rsplit(':').next().unwrap_or_default();
        let similarity = |name| strsim::normalized_damerau_levenshtein(&wrong, name);
        similarity(&name).max(similarity(short))
    };
    let scored = names.into_iter().map(|name| (score(name), name));
    let nearest = scored.reduce(|best, next| if next.0 > best.0 { next } else { best });
    match nearest {
        Some((0.4.., name)) => format!("; did you mean `{name}`?"),
        _ => String::new(),
    }
}
