// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The parser of format strings. The selftests compare what it means with `printk()` and `format!`.

use evtrace_format::{
    line::{field_names, Parser, Piece},
    schema::{is_name, Syntax},
};
use proptest::prelude::*;

fn refused(syntax: Syntax, text: &str) -> Option<&str> {
    Parser::new(syntax, text).find_map(|piece| Some(&text[piece.err()?.at]))
}

#[test]
fn what_is_not_supported_is_named() {
    let conversions = "%f %n %ls %5% %pe %pISpc %pI6x %pMX %pSR %pxx %.3pI4 %4097 %é";
    for conversion in conversions.split(' ') {
        let text = format!("a=%d {conversion} b");
        assert_eq!(refused(Syntax::Printk, &text), Some(conversion));
    }
    assert_eq!(refused(Syntax::Printk, "100%"), Some("%"));
    for conversion in ["{a", "{0", "{:e", "{:1$", "{:.*", "{:-", "}", "{"] {
        let text = format!("a={{}} {conversion}");
        assert_eq!(refused(Syntax::Rust, &text), Some(conversion));
    }
}

#[test]
fn fields_are_named_by_what_precedes_them() {
    let names = |syntax, text, count| field_names(syntax, text)[..count].join(" ");
    let text = "rx len=%u,é_to=0x%x %d q=\"%.*s\" w=%*d len=%d arg1=%d =%d n=%%%d";
    assert_eq!(
        names(Syntax::Printk, text, 10),
        "len _to arg0 q arg2 w arg3 arg1 arg4 arg5"
    );
    assert_eq!(names(Syntax::Rust, "a={}{} b={{{}", 3), "a arg0 arg1");
}

proptest! {
    #[test]
    fn any_text_parses_to_whole_characters_and_distinct_names(
        text in "(%|%d|%p|[{}:<.*0#=é🦀 ]|\\{\\}|arg[01]=|[a-z4I])*",
        syntax in prop::sample::select(vec![Syntax::Printk, Syntax::Rust]),
    ) {
        for piece in Parser::new(syntax, &text) {
            match piece {
                Ok(Piece::Literal(range)) => prop_assert!(text.get(range).is_some()),
                Ok(Piece::Conversion(_)) => {}
                Err(error) => prop_assert!(text.get(error.at).is_some()),
            }
        }
        let names = field_names(syntax, &text);
        for (index, name) in names.iter().enumerate() {
            prop_assert!(is_name(name, b"_") && !names[..index].contains(name));
        }
    }
}
