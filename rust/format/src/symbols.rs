// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The lines that say where code lay, and what its functions are called.
//!
//! An *image* is the kernel or a module. Its place changes with each load, and its table of
//! functions only with each build. `Documentation/format.md` describes the lines.

use crate::ByteOrder;
use core::fmt;

/// The side file of a trace that holds the lines, and the core's file that gives them.
pub const FILE: &str = "symbols";

/// Where a running kernel shows its ELF notes.
pub const KERNEL_NOTES: &core::ffi::CStr = c"/sys/kernel/notes";

/// What tells one build of an image from all others: the linker's SHA-1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BuildId(pub [u8; 20]);

impl BuildId {
    /// Finds the ELF note in `bytes`, which are aligned as notes are and may hold anything else.
    ///
    /// There is no answer if they hold several, as a module with a program inside it does.
    pub fn find(bytes: &[u8]) -> Option<Self> {
        const NT_GNU_BUILD_ID: u64 = 3;

        let id = |note: &[u8]| {
            let word = |at: usize| ByteOrder::NATIVE.read(&note[at..at + 4]);
            let is_id = word(0) == 4 && word(4) == 20 && word(8) == NT_GNU_BUILD_ID;
            (is_id && note[12..16] == *b"GNU\0").then_some(Self(*note.last_chunk()?))
        };
        let mut ids = bytes.windows(36).step_by(4).filter_map(id);
        ids.next().filter(|_| ids.next().is_none())
    }

    fn parse(text: &str) -> Option<Self> {
        let mut id = [0; 20];
        for (index, byte) in id.iter_mut().enumerate() {
            *byte = u8::from_str_radix(text.get(2 * index..2 * index + 2)?, 16).ok()?;
        }
        (text.len() == 40).then_some(Self(id))
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// The code of an image that comes and goes together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    /// The image.
    pub build: BuildId,
    /// Whether this is the code that is freed after a module's init.
    pub is_init: bool,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_init { "init" } else { "text" };
        write!(f, "{} {kind}", self.build)
    }
}

/// Where a part of a module lay, and when, in nanoseconds of `CLOCK_MONOTONIC`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// What lay there.
    pub part: Part,
    /// The address of its first function.
    pub start: u64,
    /// How far it is from there to the end of its last.
    pub size: u64,
    /// When it came.
    pub from: u64,
    /// When it went, if it has.
    pub until: Option<u64>,
}

/// A function in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function<'a> {
    /// Where it starts, counted from the table's first function.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
    /// Its name, as [`function_name`] gives it.
    pub name: &'a str,
}

/// Returns the name of a symbol of code, unless tables leave that symbol out.
pub fn function_name(symbol: &[u8]) -> Option<&str> {
    // These stand for the padding before a function.
    let is_padding = symbol.starts_with(b"__pfx_") || symbol.starts_with(b"__cfi_");
    let is_word = !symbol.is_empty() && symbol.iter().all(u8::is_ascii_graphic);
    (core::str::from_utf8(symbol).ok()).filter(|_| is_word && !is_padding)
}

/// One line. It is displayed with its newline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// The kernel, and the address of one of its functions. A list of all modules follows.
    Kernel(BuildId, &'a str, u64),
    /// A part of the module with this name. It replaces a line with the same start and `from`.
    Module(Place, &'a str),
    /// The functions of this part follow.
    Table(Part),
    /// A function of the last table.
    Function(Function<'a>),
}

impl<'a> Line<'a> {
    /// Parses a line, with or without its end.
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        let mut word = || words.next();
        let hex = |word| u64::from_str_radix(word, 16).ok();
        let part = |build, kind| {
            Some(Part {
                build: BuildId::parse(build)?,
                is_init: [("text", false), ("init", true)]
                    .into_iter()
                    .find(|known| known.0 == kind)?
                    .1,
            })
        };
        let parsed = match word()? {
            "kernel" => Self::Kernel(BuildId::parse(word()?)?, word()?, hex(word()?)?),
            "module" => {
                let place = Place {
                    part: part(word()?, word()?)?,
                    start: hex(word()?)?,
                    size: hex(word()?)?,
                    from: word()?.parse().ok()?,
                    until: match word()? {
                        "-" => None,
                        time => Some(time.parse().ok()?),
                    },
                };
                Self::Module(place, word()?)
            }
            "table" => Self::Table(part(word()?, word()?)?),
            offset => Self::Function(Function {
                offset: hex(offset)?,
                size: hex(word()?)?,
                name: word()?,
            }),
        };
        word().is_none().then_some(parsed)
    }
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Kernel(build, anchor, address) => {
                writeln!(f, "kernel {build} {anchor} {address:x}")
            }
            Self::Module(place, name) => {
                let (part, start, size, from) = (place.part, place.start, place.size, place.from);
                write!(f, "module {part} {start:x} {size:x} {from} ")?;
                match place.until {
                    Some(until) => writeln!(f, "{until} {name}"),
                    None => writeln!(f, "- {name}"),
                }
            }
            Self::Table(part) => writeln!(f, "table {part}"),
            Self::Function(Function { offset, size, name }) => {
                writeln!(f, "{offset:x} {size:x} {name}")
            }
        }
    }
}
