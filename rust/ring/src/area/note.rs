// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Notes: the parts of an area's description that change.
//!
//! A note has two copies. Each is a *head* word, with the size in its high half and the checksum in
//! its low half, and then the bytes. A change is made to the first copy and then to the second, and
//! takes effect when the head is stored. So one copy is valid at every moment, and the first valid
//! one is the newest. At rest both are the same, and either can stand in for the other.

use super::{crc32c, words, Label, Layout, Medium, WORD};

/// The notes, in the order of their places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// A `u32` for each buffer, which is the number of its CPU.
    Cpus,
    /// The trace's metadata, [shortened](super::phrases).
    Metadata,
    /// Text that says where the kernel and its modules lay, and which builds they were.
    Images,
    /// An [`Ending`](super::Ending) for each crash.
    Endings,
    /// The lines that the kernel printed about a crash, after the channel was frozen.
    Report,
}

/// A note has no room for a change, and is as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Full;

/// What was read of a note.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Content<'a> {
    /// The newest valid copy, if there is one.
    pub bytes: Option<&'a [u8]>,
    /// Whether a copy is damaged, or was being replaced.
    pub lacks_a_copy: bool,
}

/// The place of a note in one area.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    heads: [usize; 2],
    room: usize,
    /// What the checksum starts as. It depends on the area and the note, and is never zero, so
    /// neither zeroed memory nor another note is valid.
    seed: u32,
}

impl Note {
    /// How many notes an area can have.
    pub const MAX: usize = 8;

    /// Every note of this version.
    pub const ALL: [Self; 5] = [
        Self::Cpus,
        Self::Metadata,
        Self::Images,
        Self::Endings,
        Self::Report,
    ];

    /// What messages call it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Cpus => "the list of CPUs",
            Self::Metadata => "the metadata",
            Self::Images => "the list of modules",
            Self::Endings => "the reason of the crash",
            Self::Report => "the kernel's report",
        }
    }

    /// Finds the note in an area, unless that has none.
    pub fn place(self, label: &Label) -> Option<Place> {
        let notes = &label.layout.as_ref()?.notes;
        let first = Layout::end_size(&notes[..self as usize]);
        let second = label.size - first - notes[self as usize];
        Some(Place {
            heads: [first, second],
            room: notes[self as usize].checked_sub(WORD)?,
            seed: crc32c(crc32c(!0, &label.id.to_le_bytes()), &[self as u8]) | 1,
        })
    }

    /// Reads the note from the bytes of its area.
    pub fn read<'a>(self, label: &Label, area: &'a [u8]) -> Content<'a> {
        let copy = |index: usize| {
            let place = self.place(label)?;
            let copy = area.get(place.heads[index]..)?.get(..WORD + place.room)?;
            let head = words(copy, label.order)();
            let bytes = copy[WORD..].get(..(head >> 32) as usize)?;
            (crc32c(place.seed, bytes) == head as u32).then_some(bytes)
        };
        let (first, second) = (copy(0), copy(1));
        Content {
            bytes: first.or(second),
            lacks_a_copy: first.is_none() || second.is_none(),
        }
    }
}

impl Place {
    /// The most bytes that the note can hold.
    pub fn room(&self) -> usize {
        self.room
    }

    /// Writes `parts` after what `head` stands for in the copy at `at`, and makes them count.
    fn extend(&self, medium: &impl Medium, at: usize, head: u64, parts: &[&[u8]]) {
        let (mut size, mut sum) = ((head >> 32) as usize, head as u32);
        for part in parts {
            medium.write(at + WORD + size, part);
            (size, sum) = (size + part.len(), crc32c(sum, part));
        }
        medium.store(at, ((size as u64) << 32) | u64::from(sum));
    }

    /// Makes `bytes` the content.
    pub fn replace(&self, medium: &impl Medium, bytes: &[u8]) -> Result<(), Full> {
        if bytes.len() > self.room {
            return Err(Full);
        }
        for at in self.heads {
            medium.store(at, 0);
            self.extend(medium, at, self.seed.into(), &[bytes]);
        }
        Ok(())
    }

    /// Whether `more` bytes can be added to the content.
    pub fn fits(&self, medium: &impl Medium, more: usize) -> bool {
        let fits = |at: &usize| (medium.load(*at) >> 32) as usize + more <= self.room;
        self.heads.iter().all(fits)
    }

    /// Adds all of `parts` to the content, or none.
    pub fn append(&self, medium: &impl Medium, parts: &[&[u8]]) -> Result<(), Full> {
        if !self.fits(medium, parts.iter().map(|part| part.len()).sum()) {
            return Err(Full);
        }
        for at in self.heads {
            self.extend(medium, at, medium.load(at), parts);
        }
        Ok(())
    }
}
