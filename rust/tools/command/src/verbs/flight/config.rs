// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `flight.conf`: an INI file whose keys are long options.

use crate::{recorder::Options, units::parse_size};
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{CommandFactory, Parser};
use ini_roundtrip::Item;
use std::path::PathBuf;

/// The only section. Its header is optional.
const SECTION: &str = "flight";

const QUOTES: [char; 2] = ['"', '\''];

#[derive(Debug, Parser)]
#[command(
    no_binary_name = true,
    args_override_self = true,
    disable_help_flag = true
)]
pub struct Config {
    #[arg(long, default_value = "flight")]
    pub name: String,

    #[arg(long, default_value = "/var/log/evtrace/crashes")]
    pub output: PathBuf,

    #[arg(long, default_value = "1G", value_parser = parse_size)]
    pub max_size: u64,

    #[command(flatten)]
    pub options: Options,
}

/// A command-line argument, and the number of the line that it comes from.
type Setting = (u32, String);

/// Removes the comment of `line`: a `#` or `;` that starts a word outside quotes, and the rest.
fn strip_comment(line: &str) -> &str {
    let (mut quoted_until, mut previous) = (0, ' ');
    for (index, character) in line.char_indices() {
        if index >= quoted_until {
            if matches!(character, '#' | ';') && previous.is_whitespace() {
                return line[..index].trim();
            }
            if QUOTES.contains(&character) && !previous.is_alphanumeric() {
                let length = line[index + 1..].find(character);
                quoted_until = length.map_or(0, |length| index + length + 2);
            }
        }
        previous = character;
    }
    line.trim()
}

/// Removes a pair of quotes around all of `value`.
fn strip_quotes(value: &str) -> &str {
    let strip = |quote| {
        let inner = value.strip_prefix(quote)?.strip_suffix(quote)?;
        (!inner.contains(quote)).then_some(inner)
    };
    QUOTES.into_iter().find_map(strip).unwrap_or(value)
}

/// Appends the argument for `key = value` to `settings`.
fn add_setting(
    settings: &mut Vec<Setting>,
    line_number: u32,
    key: &str,
    value: &str,
) -> Result<()> {
    let key = key.trim_start_matches('-').to_lowercase().replace('_', "-");
    let value = strip_quotes(value.trim_start_matches(['=', ' ', '\t']));
    let command = Config::command();
    let mut arguments = command.get_arguments();
    let flag = arguments.find(|argument| {
        let takes_values = argument.get_action().takes_values()
            && argument.get_num_args().is_none_or(|n| n.takes_values());
        argument.get_long() == Some(&key) && !takes_values
    });
    let Some(flag) = flag else {
        settings.push((line_number, format!("--{key}={value}")));
        return Ok(());
    };
    let argument = format!("--{key}");
    match &value.to_lowercase()[..] {
        "" | "yes" | "true" | "on" | "1" => settings.push((line_number, argument)),
        // `stack` applies to the event above it, so it does not override an earlier line.
        "no" | "false" | "off" | "0" if flag.get_action().takes_values() => {}
        "no" | "false" | "off" | "0" => settings.retain(|(_, other)| *other != argument),
        _ => bail!("the value of `{key}` is {value:?}, but must be yes or no"),
    }
    Ok(())
}

fn add_item(settings: &mut Vec<Setting>, line_number: u32, item: Item<'_>) -> Result<()> {
    match item {
        Item::Error(header) => bail!("the section header {header:?} does not end with `]`"),
        Item::Section { name, .. } if !name.eq_ignore_ascii_case(SECTION) => {
            bail!("the section is {name:?}, but only [{SECTION}] exists")
        }
        Item::Property { raw, .. } if raw.contains([char::REPLACEMENT_CHARACTER, '\0']) => {
            bail!("it is not valid UTF-8; convert the file")
        }
        Item::Property { key, val, raw } => {
            // White space may stand for `=`, as on a command line.
            let spaced = raw.split_once(char::is_whitespace);
            let spaced = spaced.filter(|_| key.contains(char::is_whitespace));
            let (key, value) = spaced.unwrap_or((key, val.unwrap_or_default()));
            ensure!(!key.is_empty(), "there is no key before `=`");
            add_setting(settings, line_number, key, value)
        }
        _ => Ok(()),
    }
}

fn parse_settings(text: &str) -> Result<Vec<Setting>> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    let text = Vec::from_iter(lines.map(strip_comment)).join("\n");
    let (mut parser, mut settings) = (ini_roundtrip::Parser::new(&text), Vec::new());
    while let (line_number, Some(item)) = (parser.line() + 1, parser.next()) {
        add_item(&mut settings, line_number, item)
            .with_context(|| format!("line {line_number}"))?;
    }
    Ok(settings)
}

impl Config {
    /// Returns clap's message, without its usage text, if it rejects `settings`.
    fn from_settings(settings: &[Setting]) -> Result<Self, String> {
        let arguments = settings.iter().map(|(_, argument)| argument.as_str());
        Self::try_parse_from(arguments.chain(["--persistent"])).map_err(|error| {
            let text = error.to_string();
            let cause = text.split("\n\nUsage:").next().unwrap_or_default();
            cause.trim_start_matches("error: ").trim_end().into()
        })
    }

    /// Parses the text of the file. An error in a line starts with its number.
    pub fn parse(text: &str) -> Result<Self> {
        let settings = parse_settings(text)?;
        let config = Self::from_settings(&settings).map_err(|message| {
            // The line at fault ends the shortest prefix that has the same error.
            let has_error = |last_index: &usize| {
                Self::from_settings(&settings[..=*last_index]).is_err_and(|other| other == message)
            };
            match (0..settings.len()).find(has_error) {
                Some(index) => anyhow!("line {}: {message}", settings[index].0),
                None => anyhow!(message),
            }
        })?;
        ensure!(
            config.options.selects_events().unwrap_or(false),
            "it names no events; add a line such as `event = sched:*`"
        );
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_arguments(text: &str) -> Vec<String> {
        Config::parse(text).unwrap();
        let settings = parse_settings(text).unwrap().into_iter();
        settings.map(|(_, argument)| argument).collect()
    }

    #[test]
    fn example_keeps_order_of_repeated_keys() {
        let text = include_str!("../../../../../../Documentation/examples/flight.conf");
        let expected = [
            "--event=sched:sched_switch,sched:sched_waking",
            "--event=irq:*",
            "--event=signal:signal_generate",
            "--filter=sig == 9",
            "--output=/var/log/evtrace/crashes",
            "--max-size=1G",
        ];
        assert_eq!(get_arguments(text), expected);
        let windows_text = format!("\u{feff}[Flight] ; all\n{text}").replace('\n', "\r\n");
        assert_eq!(get_arguments(&windows_text), expected);
    }

    #[test]
    fn spellings_of_one_setting_are_equivalent() {
        for (line, expected) in [
            (
                "output = /tmp/crashes   # big disk",
                "--output=/tmp/crashes",
            ),
            ("  OUTPUT=/tmp/a#1;b\t; it's big", "--output=/tmp/a#1;b"),
            ("output = \"/tmp/a #1\" # \"big\"", "--output=/tmp/a #1"),
            ("output = /tmp/jo's # it's big", "--output=/tmp/jo's"),
            ("--max_size '2 GiB'", "--max-size=2 GiB"),
            ("filter comm == \"a #b\" # c", "--filter=comm == \"a #b\""),
            ("filter = 'irq == 9'", "--filter=irq == 9"),
            ("no-context", "--no-context"),
            ("no-context = Yes", "--no-context"),
            ("no-context = \"ON\" # small", "--no-context"),
            ("stack", "--stack"),
            ("entries = true", "--entries"),
            ("stack\nevent = a:b\nstack = no", "--stack --event=a:b"),
            ("no-context = off", ""),
            ("no-context\nno-context = No", ""),
            ("  # output = /tmp", ""),
        ] {
            let arguments = get_arguments(&format!("event = irq:*\n{line}"));
            assert_eq!(arguments[1..].join(" "), expected, "{line}");
        }
    }

    #[test]
    fn errors_have_line_numbers() {
        for (line, expected) in [
            ("[other]", "the section is \"other\""),
            ("[flight", "does not end with `]`"),
            ("= 1", "no key"),
            ("evnet = irq:*", "--evnet"),
            ("max-size = big", "'big'"),
            ("no-context = maybe", "must be yes or no"),
            ("filter = irq ==", "irq =="),
            ("children", "--pid"),
            ("output =", "--output"),
            ("output = /caf\u{fffd}", "UTF-8"),
        ] {
            let text = format!("# caf\u{fffd}\r\n\r\n[flight]\nevent = irq:*\n{line}\nname = a\n");
            let message = format!("{:#}", Config::parse(&text).unwrap_err());
            assert!(
                message.starts_with("line 5: ") && message.contains(expected),
                "{message}"
            );
        }
    }
}
