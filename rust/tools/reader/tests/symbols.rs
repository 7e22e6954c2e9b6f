// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! An address gets the name of what lay there at the time, or none.

use evtrace_reader::symbols::{Symbols, Tables};
use proptest::{prelude::*, sample::Index};

const LINES: &str = "\
kernel K anchor 1020
module A text 9000 30 100 200 one
table A text
20 10 one_last
0 10 one_first
module B text 9010 40 300 - two
table B text
0 40 _RNvCs1234_3two4main
table K text
0 10 first
20 10 anchor
";

/// Makes build ids of the letters that stand for them.
fn with_ids(lines: &str) -> String {
    let id = |lines: String, (letter, digit): (&str, &str)| {
        lines.replace(&format!(" {letter} "), &format!(" {} ", digit.repeat(40)))
    };
    [("K", "0"), ("A", "a"), ("B", "b"), ("C", "c")]
        .into_iter()
        .fold(lines.into(), id)
}

fn parse(bytes: &[u8]) -> Symbols {
    let (mut symbols, mut tables) = (Symbols::default(), Tables::default());
    symbols.extend(bytes, &mut tables);
    symbols.bind(&tables);
    symbols
}

fn name(lines: &str, address: u64, time: u64) -> Option<String> {
    let symbols = parse(with_ids(lines).as_bytes());
    let found = symbols.find(address, time)?;
    let module = found.module.unwrap_or("kernel");
    Some(format!("{module}:{}+{}", found.name, found.offset))
}

#[test]
fn names_follow_place_and_time() {
    for (address, time, expected) in [
        (0xfff, 0, None),
        (0x1000, 0, Some("kernel:first+0")),
        (0x1010, 0, None),
        (0x102f, 0, Some("kernel:anchor+15")),
        (0x1030, 0, None),
        (0x9021, 99, None),
        (0x9021, 100, Some("one:one_last+1")),
        (0x9011, 150, None),
        (0x9021, 201, None),
        (0x9021, 300, Some("two:two::main+17")),
        (0x9001, 300, None),
        (0x9050, 300, None),
    ] {
        for lines in [LINES, &LINES.replace('\n', " \r\n\n")] {
            assert_eq!(name(lines, address, time).as_deref(), expected);
        }
    }
}

#[test]
fn a_module_that_a_later_list_lacks_has_gone() {
    let later = format!("{LINES}kernel K anchor 1020\n");
    assert!(name(&later, 0x9021, 300).is_some());
    assert_eq!(name(&later, 0x9021, 301), None);
    let again = format!("{later}module B text 9010 40 300 - two\n");
    assert!(name(&again, 0x9021, 301).is_some());
}

#[test]
fn a_table_of_another_build_or_size_is_not_used() {
    for (from, to) in [("table B", "table C"), ("0 40 _R", "0 41 _R")] {
        let lines = LINES.replace(from, to);
        assert_eq!(name(&lines, 0x9021, 300), None);
        let symbols = parse(with_ids(&lines).as_bytes());
        assert_eq!(Vec::from_iter(symbols.missing().map(|m| m.0)), ["two"]);
    }
}

proptest! {
    #[test]
    fn a_file_that_is_cut_off_gives_no_other_name(
        end in any::<Index>(), address in 0x9000..0x9060u64, time in 0..400u64,
    ) {
        let lines = with_ids(LINES).into_bytes();
        let (whole, part) = (parse(&lines), parse(&lines[..end.index(lines.len())]));
        let found = part.find(address, time);
        prop_assert!(found.is_none() || found == whole.find(address, time));
    }

    #[test]
    fn whatever_the_numbers_an_address_is_inside_its_function(
        changes in prop::collection::vec((any::<Index>(), "[0-9a-f]{1,16}|f{8}|f{16}|-"), 1..6),
        address in prop_oneof![0x1000..0x1040u64, 0x9000..0x9060u64, any::<u64>()],
    ) {
        let lines = with_ids(LINES).replace('\n', " \n ");
        let mut words: Vec<_> = lines.split(' ').collect();
        for (place, word) in &changes {
            *place.get_mut(&mut words) = word;
        }
        let symbols = parse(words.join(" ").as_bytes());
        prop_assert!(symbols.find(address, 300).is_none_or(|found| found.offset < found.size));
    }
}
