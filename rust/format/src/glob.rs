// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Globs as the kernel's `glob_match()` understands them, on bytes.
//!
//! `*` matches any bytes and `?` one. `[a-z_]` matches a byte of the set, and `[!a-z_]` any other.
//! `\` takes the next byte literally, and so is a `[` without its `]`.

/// Matches `byte` against the set that `pattern` starts with, after its `[`. Returns the result
/// and the rest of the pattern, unless the set is not closed.
fn match_set(pattern: &[u8], byte: u8) -> Option<(bool, &[u8])> {
    let (inverted, mut rest) = match pattern {
        [b'!', rest @ ..] => (true, rest),
        rest => (false, rest),
    };
    let mut found = false;
    loop {
        let (range, tail) = match rest {
            [low, b'-', high, tail @ ..] if *high != b']' => (*low..=*high, tail),
            [only, tail @ ..] => (*only..=*only, tail),
            [] => return None,
        };
        found |= range.contains(&byte);
        if let [b']', tail @ ..] = tail {
            return Some((found != inverted, tail));
        }
        rest = tail;
    }
}

/// Returns the rest of `pattern` if its first element matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (matched, rest) = match pattern {
        [b'?', rest @ ..] => (true, rest),
        [b'[', rest @ ..] => match_set(rest, byte).unwrap_or((byte == b'[', rest)),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte, rest),
        [] => return None,
    };
    matched.then_some(rest)
}

/// Whether all of `text` matches `pattern`.
pub fn matches(mut pattern: &[u8], mut text: &[u8]) -> bool {
    // Only the last `*` ever needs to take more, so the time is at most quadratic.
    let mut retry = None;
    loop {
        if let [b'*', rest @ ..] = pattern {
            if rest.is_empty() {
                return true;
            }
            pattern = rest;
            retry = Some((pattern, text));
            continue;
        }
        let Some((&byte, tail)) = text.split_first() else {
            return pattern.is_empty();
        };
        (pattern, text) = match (match_one(pattern, byte), retry) {
            (Some(rest), _) => (rest, tail),
            (None, Some((rest, [_, later @ ..]))) => *retry.insert((rest, later)),
            (None, _) => return false,
        };
    }
}

/// Whether `pattern` selects the event `name`.
///
/// A pattern without a colon may also match the subsystem alone, or the event without it.
pub fn selects_event(pattern: &str, name: &str) -> bool {
    let is_match = |text: &str| matches(pattern.as_bytes(), text.as_bytes());
    is_match(name) || (!pattern.contains(':') && name.splitn(2, ':').any(is_match))
}

/// The items of a list with commas or white space between them.
pub fn list(text: &str) -> impl Iterator<Item = &str> + Clone {
    let items = text.split(|c: char| c == ',' || c.is_ascii_whitespace());
    items.filter(|item| !item.is_empty())
}

/// Whether `pattern` selects the function `name`, which is in `module` unless it is built in.
///
/// As in ftrace, `NAME:mod:MODULE` selects only functions of modules, and `NAME` may be left out.
pub fn selects_function(pattern: &str, name: &str, module: Option<&str>) -> bool {
    let is_match = |pattern: &str, text: &str| matches(pattern.as_bytes(), text.as_bytes());
    let Some((function, rest)) = pattern.split_once(':') else {
        return is_match(pattern, name);
    };
    let both = rest.strip_prefix("mod:").zip(module);
    both.is_some_and(|(pattern, module)| is_match(pattern, module))
        && (function.is_empty() || is_match(function, name))
}
