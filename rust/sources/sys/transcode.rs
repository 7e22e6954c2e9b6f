// SPDX-License-Identifier: GPL-2.0

//! From ftrace's record of an event to its fixed part and slices, in place.
//!
//! Each member that locates a slice is replaced by its count, and then the padding is squeezed out.

use super::call::{Member, HEADER_SIZE};
use core::{mem::MaybeUninit, ptr, slice};
use evtrace::format::{
    nul::{until_nul, WORD},
    schema::{Field, Kind, Shape, COUNT_SIZE, MAX_FIELDS, MAX_STRING},
};
use kernel::{bindings, prelude::*};

/// The size of the buffer that holds a record: `PERF_MAX_TRACE_SIZE`.
pub(super) const RECORD_SIZE: usize = 8192;

/// The buffer sizes to try for a string that a record points to. Readers mark one that fills the
/// last as cut.
const STRING_CAPACITIES: [usize; 2] = [256, MAX_STRING + 1];

/// Room for a pointer to each slice.
pub(super) type Pointers = [MaybeUninit<*const u8>; MAX_FIELDS];

/// Bytes that move within the record.
struct Run {
    from: usize,
    to: usize,
    size: usize,
}

/// Where the elements of a slice are.
enum Place {
    /// In the record: the member has their size, and their offset from `base`.
    Record { base: usize },
    /// Elsewhere: the member points to a C string.
    Pointer,
}

struct Slice {
    member: usize,
    place: Place,
    unit_shift: u32,
    is_text: bool,
}

/// How to convert the records of one event.
///
/// # Invariants
///
/// - The members lie in order between the header and `record_size`, which is a word or more below
///   [`RECORD_SIZE`].
/// - The runs are in ascending order, and each moves down by a word or more. Afterwards the fixed
///   part lies at `fixed`.
/// - There are at most [`MAX_FIELDS`] slices.
pub(super) struct Plan {
    runs: KVec<Run>,
    /// The offset and size of each array of text.
    texts: KVec<(usize, usize)>,
    slices: KVec<Slice>,
    record_size: usize,
    fixed: usize,
}

/// Copies `size` bytes, rounded up to at least one whole word, in ascending order.
///
/// # Safety
///
/// `from` and `to` are valid for that many bytes.
#[inline(always)]
pub(super) unsafe fn copy_words(from: *const u8, to: *mut u8, size: usize) {
    #[repr(C, packed)]
    struct Word(u64);

    let mut at = 0;
    loop {
        // SAFETY: The caller vouches for the room, and a `Word` needs no alignment. Volatile keeps
        // the loop from becoming a call of `memmove`, which is slow for a few words.
        unsafe {
            let word = from.add(at).cast::<Word>().read_volatile();
            to.add(at).cast::<Word>().write(word);
        }
        at = at.wrapping_add(WORD);
        if at >= size {
            break;
        }
    }
}

/// Copies the C string at `address` until `to` is full, and returns the number of bytes copied.
///
/// The error is the placeholder that log lines have for a string that cannot be read.
fn copy_string(address: usize, to: &mut [u8]) -> Result<usize, &'static str> {
    // A piece is short, as most strings are, and lies within one page.
    const PIECE: usize = 32;

    let mut length = 0usize;
    while let Some(rest) = to.get_mut(length..).filter(|rest| !rest.is_empty()) {
        let from = address.wrapping_add(length);
        let size = (PIECE - from % PIECE).min(rest.len());
        let (piece, from) = (&mut rest[..size], ptr::without_provenance(from));
        // SAFETY: The function checks its source, and `piece` has `size` bytes.
        if unsafe { bindings::copy_from_kernel_nofault(piece.as_mut_ptr().cast(), from, size) } != 0
        {
            return Err(match (address, length) {
                (0, _) => "(null)",
                (_, 0) => "(efault)",
                _ => "(unterminated)",
            });
        }
        let found = until_nul(piece).len();
        length = length.wrapping_add(found);
        if found < size {
            break;
        }
    }
    Ok(length)
}

/// Returns the bytes to log for the C string at `address`, and their count, unless `allocate` fails.
///
/// # Safety
///
/// `allocate` returns exclusive pointers to as many initialised bytes as it is asked for.
#[inline(never)]
unsafe fn fetch_string(
    address: usize,
    allocate: &mut impl FnMut(usize) -> Option<*mut u8>,
) -> Option<(*const u8, usize)> {
    let mut string = None;
    for capacity in STRING_CAPACITIES {
        // SAFETY: `allocate` returns `capacity` exclusive, initialised bytes.
        let buffer = unsafe { slice::from_raw_parts_mut(allocate(capacity)?, capacity) };
        let (bytes, length) = match copy_string(address, buffer) {
            Ok(length) => (buffer.as_ptr(), length),
            Err(placeholder) => (placeholder.as_ptr(), placeholder.len()),
        };
        string = Some((bytes, length));
        if length < capacity {
            break;
        }
    }
    string
}

/// Returns the offset in the record and the size of a dynamic array, which counts from `base`.
///
/// # Safety
///
/// `member` points to the array's initialised `u32` location.
#[inline(always)]
unsafe fn locate_array(member: *const u8, base: usize) -> (usize, usize) {
    // SAFETY: `member` is valid for four bytes, and the read needs no alignment.
    let location = unsafe { member.cast::<u32>().read_unaligned() } as usize;
    (base.wrapping_add(location & 0xffff), location >> 16)
}

impl Plan {
    /// Plans to turn each of `members` into the field at the same index.
    pub(super) fn new(members: &[Member<'_>], fields: &[Field<'_>]) -> Result<Self> {
        let mut plan = Self {
            runs: KVec::new(),
            texts: KVec::new(),
            slices: KVec::new(),
            record_size: HEADER_SIZE,
            fixed: 0,
        };
        let mut to = 0;
        for (member, field) in members.iter().zip(fields) {
            let (from, size) = (member.offset, field.ty.fixed_size());
            if from < plan.record_size {
                return Err(EINVAL);
            } else if field.ty.shape == Shape::Slice {
                plan.add_slice(member, field)?;
            } else if size != member.size {
                return Err(EINVAL);
            } else if field.ty.kind == Kind::Text {
                plan.texts.push((from, size), GFP_KERNEL)?;
            }
            match plan.runs.last_mut() {
                Some(last) if last.from + last.size == from => last.size += size,
                _ => plan.runs.push(Run { from, to, size }, GFP_KERNEL)?,
            }
            (plan.record_size, to) = (from + member.size, to + size);
        }
        if let [only] = &plan.runs[..] {
            plan.fixed = only.from;
            plan.runs.clear();
        }
        let fits = members.len() == fields.len()
            && fields.len() <= MAX_FIELDS
            && plan.record_size <= RECORD_SIZE - WORD;
        // INVARIANT: No field is larger than its member, and the header is a word.
        fits.then_some(plan).ok_or(EINVAL)
    }

    fn add_slice(&mut self, member: &Member<'_>, field: &Field<'_>) -> Result {
        let is_text = field.ty.kind == Kind::Text;
        let place = match (member.dynamic_type(), member.size) {
            (Some(_), COUNT_SIZE) if member.is_relative() => Place::Record {
                base: member.offset + member.size,
            },
            (Some(_), COUNT_SIZE) => Place::Record { base: 0 },
            (None, WORD) if is_text => Place::Pointer,
            _ => return Err(EINVAL),
        };
        let slice = Slice {
            member: member.offset,
            place,
            unit_shift: field.ty.size.trailing_zeros(),
            is_text,
        };
        Ok(self.slices.push(slice, GFP_KERNEL)?)
    }

    /// The size of a record without its dynamic arrays.
    pub(super) fn record_size(&self) -> usize {
        self.record_size
    }

    /// Returns the size of `record` with its dynamic arrays, unless one lies outside the buffer.
    ///
    /// # Safety
    ///
    /// `record` points to [`Self::record_size`] initialised bytes.
    #[inline(always)]
    pub(super) unsafe fn measure_record(&self, record: *const u8) -> Option<usize> {
        let mut end = self.record_size;
        for slice in &self.slices {
            if let Place::Record { base } = slice.place {
                // SAFETY: By the type invariants the member lies within `record_size`.
                let (start, size) = unsafe { locate_array(record.add(slice.member), base) };
                end = end.max(start.wrapping_add(size));
                if start < self.record_size || end > RECORD_SIZE {
                    return None;
                }
            }
        }
        Some(end)
    }

    /// Converts `record` and returns its fixed part, unless `allocate` fails.
    ///
    /// # Safety
    ///
    /// `record` points to as many initialised bytes as [`Self::measure_record`] returns for it, and
    /// a word more. `allocate` is as for [`fetch_string`].
    #[inline(always)]
    pub(super) unsafe fn run(
        &self,
        record: *mut u8,
        mut allocate: impl FnMut(usize) -> Option<*mut u8>,
        pointers: &mut Pointers,
    ) -> Option<*const u8> {
        let mut pointer = pointers.as_mut_ptr().cast::<*const u8>();
        // SAFETY: By the type invariants the members lie in the record, a run overwrites only what
        // has been moved, and there is a pointer for each slice. `measure_record` covers the arrays.
        unsafe {
            for slice in &self.slices {
                let member = record.add(slice.member);
                let (elements, count);
                if let Place::Record { base } = slice.place {
                    let (start, size) = locate_array(member, base);
                    elements = record.add(start).cast_const();
                    count = if slice.is_text {
                        until_nul(slice::from_raw_parts(elements, size.min(MAX_STRING + 1))).len()
                    } else {
                        size.wrapping_shr(slice.unit_shift)
                    };
                } else {
                    let address = member.cast::<usize>().read_unaligned();
                    (elements, count) = fetch_string(address, &mut allocate)?;
                }
                member.cast::<u32>().write_unaligned(count as u32);
                pointer.write(elements);
                pointer = pointer.add(1);
            }
            for (at, size) in &self.texts {
                let text = slice::from_raw_parts_mut(record.add(*at), *size);
                let length = until_nul(text).len();
                text.get_mut(length..).unwrap_or_default().fill(0);
            }
            for run in &self.runs {
                copy_words(record.add(run.from), record.add(run.to), run.size);
            }
            Some(record.add(self.fixed))
        }
    }
}
