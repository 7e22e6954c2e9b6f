// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Finds the names of code: to save them with a trace, and to read one that lacks some.

mod elf;
mod follow;
mod installed;
mod running;

pub use follow::Follower;
pub use running::prepare;

use crate::{output::SIDE_FOLDER, say, units::count};
use anyhow::{Context, Result, ensure};
use evtrace_format::symbols::{FILE, Function, Line, Part};
use evtrace_reader::{
    TraceSet,
    render::printable,
    symbols::{Symbols, Tables},
};
use std::{
    collections::BTreeSet,
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

/// Appends the table of `part`, whose `functions` have addresses for offsets.
fn write_table(out: &mut Vec<u8>, part: Part, functions: &[Function<'_>]) -> Result<()> {
    let Some(start) = functions.iter().map(|function| function.offset).min() else {
        return Ok(());
    };
    write!(out, "{}", Line::Table(part))?;
    for &function in functions {
        let offset = function.offset - start;
        write!(out, "{}", Line::Function(Function { offset, ..function }))?;
    }
    Ok(())
}

/// Says which of the images of `all` have no table, if any.
fn shortfall<'a>(all: impl Iterator<Item = &'a Symbols>) -> Option<String> {
    const SHOWN: usize = 3;

    let missing = all
        .flat_map(Symbols::missing)
        .filter(|(_, part)| !part.is_init);
    let missing: BTreeSet<_> = missing
        .map(|(name, part)| (name != "vmlinux", name, part.build.0))
        .collect();
    let name = |&(_, name, build)| {
        let build = evtrace_format::symbols::BuildId(build);
        format!("{} (build id {build})", printable(name))
    };
    let mut names = Vec::from_iter(missing.iter().take(SHOWN).map(name)).join(", ");
    if missing.len() > SHOWN {
        names += &format!(
            " and {}",
            count((missing.len() - SHOWN) as u64, "more module")
        );
    }
    (!missing.is_empty()).then(|| {
        format!(
            "addresses stay numbers for lack of the symbols of {names}; \
             give `evtrace report` the matching vmlinux or .ko with --symbols"
        )
    })
}

/// Returns the tables that `symbols` lacks and that are installed for the kernel `release`.
fn find_installed_tables(symbols: &Symbols, release: &str) -> Vec<u8> {
    let directory = Path::new(installed::MODULES_DIRECTORY);
    installed::find_tables(directory, release, symbols.missing())
}

/// Returns the tables that this machine has for the module map `images` of the kernel `release`,
/// and a message if some are missing.
pub fn find_tables(images: &[u8], release: &str) -> (Vec<u8>, Option<String>) {
    let (mut symbols, mut tables) = (Symbols::default(), Tables::default());
    symbols.extend(images, &mut tables);
    symbols.bind(&tables);
    let loaded = running::tables(&Vec::from_iter(symbols.missing().map(|(_, part)| part)));
    tables.extend(&loaded);
    symbols.bind(&tables);
    let installed = find_installed_tables(&symbols, release);
    tables.extend(&installed);
    symbols.bind(&tables);
    (
        [loaded, installed].concat(),
        shortfall([&symbols].into_iter()),
    )
}

/// The options of every verb that shows recorded addresses.
#[derive(Debug, clap::Args)]
#[group(id = "names")]
pub struct Args {
    /// Name addresses with this vmlinux, .ko or other trace too, where the build ids match; may be
    /// repeated
    #[arg(long, value_name = "FILE")]
    symbols: Vec<PathBuf>,

    /// Leave addresses of code as numbers
    #[arg(long, conflicts_with = "symbols")]
    no_symbols: bool,
}

fn supply(path: &Path, tables: &mut Tables) -> Result<()> {
    let file = match path.is_dir() {
        true => {
            evtrace_reader::manifest::verify_sidecar(path, FILE)?;
            File::open(path.join(SIDE_FOLDER).join(FILE)).context("it is no trace with symbols")
        }
        false => Ok(File::open(path)?),
    };
    // SAFETY: A program that changes the file meanwhile can end this one, or spoil what is parsed.
    let bytes = unsafe { memmap2::Mmap::map(&file?) }?;
    let bytes = elf::decompress(&bytes)?;
    let is_taken = match bytes.starts_with(&object::elf::ELFMAG) {
        true => tables.extend(&elf::tables(&bytes, |_| true)?),
        false => tables.extend(&bytes),
    };
    ensure!(
        is_taken,
        "it has no symbols; this needs a vmlinux or .ko that is not stripped"
    );
    Ok(())
}

impl Args {
    /// Lets `set` name its addresses, and warns of what is missing for that.
    pub fn load(&self, set: &mut TraceSet) -> Result<()> {
        if self.no_symbols {
            return Ok(());
        }
        let mut tables = Tables::default();
        for path in &self.symbols {
            supply(path, &mut tables).with_context(|| format!("cannot use {path:?}"))?;
        }
        set.load_symbols(&mut tables);
        let missing = set
            .traces()
            .iter()
            .flat_map(|trace| trace.symbols.missing());
        let missing: Vec<_> = missing.map(|(_, part)| part).collect();
        if !missing.is_empty() && tables.extend(&running::tables(&missing)) {
            set.bind_symbols(&tables);
        }
        for index in 0..set.traces().len() {
            let trace = &set.traces()[index];
            let release = &trace.metadata.prelude.kernel.release;
            if tables.extend(&find_installed_tables(&trace.symbols, release)) {
                set.bind_symbols(&tables);
            }
        }
        if let Some(message) = shortfall(set.traces().iter().map(|trace| &*trace.symbols)) {
            say(format_args!("warning: {message}"));
        }
        Ok(())
    }
}
