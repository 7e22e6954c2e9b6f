// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The manifest: an append-only list of what was written to a trace directory.
//!
//! A writer appends an entry after the data that it describes, and a reader loads the manifest
//! before any other file. So each entry is a lower bound, also for a trace that is being written.

use crate::{Crc, Damage, Fault, METADATA, SIDE_FOLDER};
use evtrace_format::packet::Header;
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

/// The name of the manifest in [`SIDE_FOLDER`].
pub const FILE: &str = "manifest";

/// An upper bound on the size of an encoded [`Entry::Stream`] or [`Entry::Sibling`].
pub const MAX_ENTRY_SIZE: u64 = 512;

/// An upper bound on the size of an encoded [`Entry::Data`] or [`Entry::Incomplete`].
pub const MAX_DATA_ENTRY_SIZE: u64 = 80;

/// The maximum number of bytes that are read from a manifest.
const MAX_SIZE: u64 = 256 << 20;

/// A byte range of a file, and its CRC-32C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The offset of the first byte.
    pub offset: u64,
    /// The number of bytes.
    pub size: u64,
    /// The CRC-32C of those bytes.
    pub crc: u32,
}

impl Segment {
    fn end(&self) -> u64 {
        self.offset.saturating_add(self.size)
    }
}

/// A position in a stream, between two packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// The offset in the stream's file.
    pub offset: u64,
    /// An encoded empty packet with the stream's counters and time at `offset`.
    pub header: [u8; Header::SIZE],
}

/// One line of a manifest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry<'a> {
    /// The metadata, or the sidecar file with this name, contains the segment.
    Data(&'a str, Segment),
    /// The stream of this CPU reaches the checkpoint.
    Stream(u32, &'a Checkpoint),
    /// The writer had no space for all of the sidecar file with this name.
    Incomplete(&'a str),
    /// The directory this many levels up contains a chunk or channel with this name.
    Sibling(usize, &'a str),
}

impl Entry<'_> {
    /// Returns the line, which starts with the CRC-32C of its other words.
    pub fn encode(&self) -> String {
        let words = match self {
            Self::Data(name, Segment { offset, size, crc }) => {
                format!("data {name} {offset} {size} {crc:08x}")
            }
            Self::Stream(cpu, Checkpoint { offset, header }) => {
                let mut words = format!("stream {cpu} {offset} ");
                for byte in header {
                    // Writing to a `String` cannot fail.
                    let _ = write!(words, "{byte:02x}");
                }
                words
            }
            Self::Incomplete(name) => format!("incomplete {name}"),
            Self::Sibling(levels, name) => format!("sibling {levels} {name}"),
        };
        format!("{:08x} {words}\n", Crc::compute(words.as_bytes()))
    }
}

/// The first and the last checkpoint of a stream.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bounds {
    pub(crate) start: Option<Checkpoint>,
    pub(crate) end: Option<Checkpoint>,
}

/// The parsed manifest of one directory. It is empty if the directory has none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Manifest {
    directory: PathBuf,
    pub(crate) exists: bool,
    /// The segments of each file, sorted by offset and without overlap.
    pub(crate) files: BTreeMap<String, Vec<Segment>>,
    pub(crate) streams: BTreeMap<u32, Bounds>,
    pub(crate) incomplete_files: BTreeSet<String>,
    pub(crate) siblings: BTreeSet<(usize, String)>,
}

/// Returns `name` if it is a single path component.
fn parse_name(name: &str) -> Option<String> {
    (Path::new(name).file_name()? == name).then(|| name.into())
}

fn parse_header(digits: &str) -> Option<[u8; Header::SIZE]> {
    let mut header = [0; Header::SIZE];
    for (index, byte) in header.iter_mut().enumerate() {
        *byte = u8::from_str_radix(digits.get(2 * index..2 * index + 2)?, 16).ok()?;
    }
    Some(header)
}

impl Manifest {
    /// Loads the manifest of `directory`, and appends its own damage to `damage`.
    pub(crate) fn load(directory: &Path, damage: &mut Vec<Damage>) -> Self {
        let mut manifest = Self {
            directory: directory.into(),
            ..Self::default()
        };
        let path = manifest.get_path(FILE);
        let result = open_regular_file(&path).and_then(|file| {
            let mut input = BufReader::new(file.take(MAX_SIZE));
            let (mut line, mut offset, mut is_damaged) = (Vec::new(), 0, false);
            while input.read_until(b'\n', &mut line)? > 0 {
                // An unterminated last line is still being written.
                if line.ends_with(b"\n") && manifest.add_line(&line).is_none() && !is_damaged {
                    is_damaged = true;
                    damage.push(Damage::new(&path, offset, Fault::ManifestEntry));
                }
                offset += line.len() as u64;
                line.clear();
            }
            Ok(())
        });
        manifest.exists = !matches!(&result, Err(error) if error.kind() == io::ErrorKind::NotFound);
        if let Some(error) = result.err().filter(|_| manifest.exists) {
            damage.push(Damage::new(&path, 0, Fault::Unreadable(error.kind())));
        }
        manifest
    }

    /// Returns `None` if `line` is damaged. Entries of unknown kinds are ignored.
    fn add_line(&mut self, line: &[u8]) -> Option<()> {
        let line = str::from_utf8(line).ok()?.strip_suffix('\n')?;
        let (crc, words) = line.split_once(' ')?;
        (crc == format!("{:08x}", Crc::compute(words.as_bytes()))).then_some(())?;
        match Vec::from_iter(words.splitn(6, ' '))[..] {
            ["data", name, offset, size, crc] => {
                let segment = Segment {
                    offset: offset.parse().ok()?,
                    size: size.parse().ok()?,
                    crc: u32::from_str_radix(crc, 16).ok()?,
                };
                let segments = self.files.entry(parse_name(name)?).or_default();
                // A collector rewrites the end of a file after a crash.
                segments.truncate(segments.partition_point(|s| s.end() <= segment.offset));
                segments.push(segment);
            }
            ["stream", cpu, offset, header] => {
                let checkpoint = Checkpoint {
                    offset: offset.parse().ok()?,
                    header: parse_header(header)?,
                };
                let bounds = self.streams.entry(cpu.parse().ok()?).or_default();
                if checkpoint.offset == 0 {
                    bounds.start = Some(checkpoint);
                }
                bounds.end = Some(checkpoint);
            }
            ["incomplete", name] => _ = self.incomplete_files.insert(parse_name(name)?),
            ["sibling", levels, name] => {
                (self.siblings).insert((levels.parse().ok()?, parse_name(name)?));
            }
            _ => {}
        }
        Some(())
    }

    /// Returns the path of the metadata or of the sidecar file `name`.
    pub(crate) fn get_path(&self, name: &str) -> PathBuf {
        match name {
            METADATA => self.directory.join(name),
            _ => self.directory.join(SIDE_FOLDER).join(name),
        }
    }

    /// Compares `contents` with the segments that are listed for the file `name`.
    pub(crate) fn verify_contents(
        &self,
        name: &str,
        mut contents: impl BufRead,
    ) -> Result<(), Damage> {
        let segments = self.files.get(name).map_or(&[][..], Vec::as_slice);
        let expected_size = segments.last().map_or(0, Segment::end);
        let path = self.get_path(name);
        let mut offset = 0;
        for segment in segments {
            let (mut crc, input) = (Crc::default(), &mut contents);
            let gap_size = segment.offset.saturating_sub(offset);
            let copied = io::copy(&mut input.take(gap_size), &mut io::sink())
                .and_then(|gap| Ok(gap + io::copy(&mut input.take(segment.size), &mut crc)?));
            offset += copied.map_err(|e| Damage::new(&path, offset, Fault::from_io(&e)))?;
            if offset < segment.end() {
                return Err(Damage::new(&path, offset, Fault::Truncated(expected_size)));
            }
            if crc.finalize() != segment.crc {
                return Err(Damage::new(&path, segment.offset, Fault::FileChecksum));
            }
        }
        Ok(())
    }

    /// Opens the sidecar file `name`, which the manifest lists, and checks its size.
    pub(crate) fn open_sidecar(&self, name: &str) -> Result<File, Damage> {
        let path = self.get_path(name);
        let opened = open_regular_file(&path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (size, file) = opened.map_err(|e| Damage::new(&path, 0, Fault::from_io(&e)))?;
        match self.files.get(name).and_then(|segments| segments.last()) {
            Some(last) if size < last.end() => {
                Err(Damage::new(&path, size, Fault::Truncated(last.end())))
            }
            _ => Ok(file),
        }
    }

    /// Compares the sidecar file `name` with the manifest, if that lists it.
    pub(crate) fn verify_sidecar(&self, name: &str) -> Result<(), Damage> {
        if !self.files.contains_key(name) {
            return Ok(());
        }
        let contents = BufReader::with_capacity(64 << 10, self.open_sidecar(name)?);
        self.verify_contents(name, contents)
    }
}

/// Compares the sidecar file `name` of the trace in `directory` with that trace's manifest.
pub fn verify_sidecar(directory: &Path, name: &str) -> Result<(), Damage> {
    Manifest::load(directory, &mut Vec::new()).verify_sidecar(name)
}

/// Opens `path` unless it is a special file, such as a FIFO, which could block.
fn open_regular_file(path: &Path) -> io::Result<File> {
    match path.metadata()?.is_file() {
        true => File::open(path),
        false => Err(io::ErrorKind::InvalidInput.into()),
    }
}
