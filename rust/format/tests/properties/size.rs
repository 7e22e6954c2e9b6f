// SPDX-License-Identifier: GPL-2.0-only OR MIT

use evtrace_format::size::parse;
use proptest::prelude::*;

#[test]
fn malformed_and_huge_sizes_are_refused() {
    for text in ["", "M", "-1", "1.5M", "4T", "4MM", "0x10", "1 2", "4é"] {
        assert!(parse(text).unwrap_err().contains("such as 4M"), "{text}");
    }
    for text in ["18446744073709551616", "17179869184G"] {
        assert_eq!(parse(text), Err("the size is too large"));
    }
}

proptest! {
    #[test]
    fn sizes_parse_as_people_write_them(
        number: u32, unit in "(([kKmMgG]([iI]?[bB])?)|[bB])?", space in "[ \t]?", end in "(\r\n)?",
    ) {
        let letter = unit.to_lowercase().chars().next();
        let shift = letter.and_then(|letter| "bkmg".find(letter)).unwrap_or(0) * 10;
        let text = format!("{space}{number}{space}{unit}{end}");
        prop_assert_eq!(parse(&text), Ok(u64::from(number) << shift));
    }

    #[test]
    fn only_text_that_starts_with_a_digit_is_a_size(text in "(?s).*") {
        prop_assert!(parse(&text).is_err() || text.trim().starts_with(|c: char| c.is_ascii_digit()));
    }
}
