// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The tables that the running kernel has.

use super::write_table;
use crate::{kernel, output};
use anyhow::{Result, ensure};
use evtrace_format::symbols::{BuildId, Function, KERNEL_NOTES, Line, Part, function_name};
use evtrace_reader::{fragments, symbols::kernel_part};
use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

/// Where the kernel's table is kept until the next boot, as the kernel is slow to list it.
const CACHE: &str = "/run/evtrace";

/// Makes the table of the lines of `/proc/kallsyms`, which lists the kernel's text first.
fn from_kallsyms(build: BuildId, kallsyms: impl BufRead) -> Result<Vec<u8>> {
    let mut symbols = Vec::new();
    for line in kallsyms.lines() {
        let line = line?;
        let mut words = line.split_ascii_whitespace();
        let (Some(address), Some(kind), Some(name), None) =
            (words.next(), words.next(), words.next(), words.next())
        else {
            continue;
        };
        // On some architectures, the end of the text belongs to the data that follows.
        if !["t", "T", "w", "W"].contains(&kind) && name != "_etext" {
            continue;
        }
        let address = u64::from_str_radix(address, 16)?;
        ensure!(
            address != 0,
            "the kernel hides its addresses (kernel.kptr_restrict)"
        );
        if symbols.last().is_none_or(|&(last, _)| address > last) {
            symbols.push((address, name.to_owned()));
        }
        if name == "_etext" {
            break;
        }
    }
    let functions = symbols.windows(2).filter_map(|pair| {
        Some(Function {
            offset: pair[0].0,
            size: pair[1].0 - pair[0].0,
            name: function_name(pair[0].1.as_bytes())?,
        })
    });
    let mut lines = Vec::new();
    write_table(&mut lines, kernel_part(build), &Vec::from_iter(functions))?;
    Ok(lines)
}

fn cached(build: BuildId) -> PathBuf {
    Path::new(CACHE).join(build.to_string())
}

/// Whether [`kernel_table`] will be quick.
pub(super) fn is_prepared(build: BuildId) -> bool {
    cached(build).exists()
}

/// Makes the kernel's table now, rather than while events are recorded.
pub fn prepare() {
    if let Some(build) = kernel_build().filter(|&build| !is_prepared(build)) {
        // Whoever needs the table tries again, and says what is wrong.
        let _ = kernel_table(build);
    }
}

/// Returns the table of the running kernel, which is known as `build`.
pub(super) fn kernel_table(build: BuildId) -> Result<Vec<u8>> {
    let cached = cached(build);
    if let Ok(lines) = fs::read(&cached) {
        return Ok(lines);
    }
    let lines = from_kallsyms(build, BufReader::new(File::open("/proc/kallsyms")?))?;
    // Without the copy, the next time is as slow as this one.
    let _ = output::create_folder(CACHE.as_ref())
        .and_then(|()| output::write_file(&cached, true, |out| Ok(out.write_all(&lines)?)));
    Ok(lines)
}

fn kernel_build() -> Option<BuildId> {
    BuildId::find(&fs::read(KERNEL_NOTES.to_str().ok()?).ok()?)
}

/// Returns those tables of `wanted` that can be had here. It loads no module.
pub(super) fn tables(wanted: &[Part]) -> Vec<u8> {
    let build = kernel_build().filter(|&build| wanted.contains(&kernel_part(build)));
    let mut lines = (build.and_then(|build| kernel_table(build).ok())).unwrap_or_default();
    let mut all = Vec::new();
    if let Ok(mut file) = kernel::open_symbols() {
        // A table that is cut off is not used.
        let _ = file.read_to_end(&mut all);
    }
    let mut is_wanted = false;
    for line in fragments(&all) {
        is_wanted = match std::str::from_utf8(line).ok().and_then(Line::parse) {
            Some(Line::Table(part)) => wanted.contains(&part),
            other => is_wanted && matches!(other, Some(Line::Function(_))),
        };
        if is_wanted {
            lines.extend_from_slice(line);
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_ends_where_the_next_symbol_of_the_text_begins() {
        let kallsyms = "0 A percpu\n1000 T first\n1000 T _stext\n1030 t __pfx_second\n\
                        1040 W second\n1050 D _etext\n2000 t init\n3000 t other\t[module]\n";
        let lines = from_kallsyms(BuildId([0; 20]), kallsyms.as_bytes()).unwrap();
        let expected = format!("table {} text\n0 30 first\n40 10 second\n", "0".repeat(40));
        assert_eq!(String::from_utf8(lines).unwrap(), expected);

        let error = from_kallsyms(BuildId([0; 20]), &b"0000 T first\n"[..]).unwrap_err();
        assert!(error.to_string().contains("kptr_restrict"));
    }
}
