// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Names addresses of code, by where each module lay at the time.
//!
//! [`Symbols`] knows the places, which belong to one boot, and [`Tables`] the functions of each
//! build, which any trace may use. Both are made from the lines of [`evtrace_format::symbols`].

mod table;

pub use table::Tables;

use evtrace_format::symbols::{BuildId, Line, Part, Place};
use std::{collections::BTreeMap, sync::Arc};
use table::Table;

/// The most places of modules that are kept for a trace.
const MAX_PLACES: usize = 1 << 18;

/// The most overlapping ranges that are searched for an address.
const MAX_OVERLAP: usize = 256;

/// The function in which an address lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    /// Its name, demangled if it is Rust's. It is untrusted text.
    pub name: &'a str,
    /// How far into it the address is.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
    /// The module that it is part of, if any. It is untrusted text.
    pub module: Option<&'a str>,
}

/// One stay of a module's part.
#[derive(Clone, Debug)]
struct Stay {
    name: Arc<str>,
    place: Place,
    /// Whether the end is only the last time that it is known to have been there.
    is_assumed: bool,
    table: Option<Arc<Table>>,
}

/// All that ever lay in one range of addresses.
#[derive(Clone, Debug)]
struct Range {
    start: u64,
    /// The highest end of this range and those before it.
    reach: u64,
    /// In the order of time.
    stays: Vec<Stay>,
}

/// Where the kernel and its modules lay while a trace was recorded.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    /// The kernel's build, and the name and address of one function.
    kernel: Option<(BuildId, String, u64)>,
    /// By start, size and arrival.
    stays: BTreeMap<(u64, u64, u64), Stay>,
    /// The stays that may have no end yet, and the latest time that any line gave.
    open: Vec<(u64, u64, u64)>,
    latest: u64,
    /// What [`Self::bind`] has made of the above.
    kernel_table: Option<(u64, Arc<Table>)>,
    ranges: Vec<Range>,
}

/// The whole lines of `bytes`, with `None` for one that is damaged.
fn lines(bytes: &[u8]) -> impl Iterator<Item = Option<Line<'_>>> {
    let lines = crate::fragments(bytes).filter(|line| !line.trim_ascii().is_empty());
    lines.map(|line| Line::parse(std::str::from_utf8(line).ok()?))
}

impl Symbols {
    /// The most bytes of a side file that are read.
    pub const MAX_SIZE: u64 = 64 << 20;

    /// Takes in more lines, of which `tables` gets the tables. Call [`Self::bind`] afterwards.
    pub fn extend(&mut self, bytes: &[u8], tables: &mut Tables) {
        tables.take(lines(bytes).inspect(|line| match *line {
            Some(Line::Kernel(build, anchor, address)) => {
                self.kernel = Some((build, anchor.into(), address));
                self.doubt();
            }
            Some(Line::Module(place, name)) if self.stays.len() < MAX_PLACES => {
                self.add(place, name);
            }
            _ => {}
        }));
        if bytes.len() as u64 >= Self::MAX_SIZE || self.stays.len() >= MAX_PLACES {
            self.doubt();
        }
    }

    /// Ends every stay, before a time of which nothing is known. A new list may continue them.
    fn doubt(&mut self) {
        for key in self.open.drain(..) {
            if let Some(stay) = self.stays.get_mut(&key).filter(|s| s.place.until.is_none()) {
                (stay.place.until, stay.is_assumed) = (Some(self.latest), true);
            }
        }
    }

    fn add(&mut self, place: Place, name: &str) {
        let key = (place.start, place.size, place.from);
        self.latest = self.latest.max(place.until.unwrap_or(place.from));
        if self
            .stays
            .get(&key)
            .is_none_or(|s| s.is_assumed || s.place.until.is_none())
        {
            self.open.extend(place.until.is_none().then_some(key));
            let stay = Stay {
                name: name.into(),
                place,
                is_assumed: false,
                table: None,
            };
            self.stays.insert(key, stay);
        }
    }

    /// Gives the kernel and each module the table of its build, where `tables` has one that fits.
    pub fn bind(&mut self, tables: &Tables) {
        self.kernel_table = self.kernel.as_ref().and_then(|(build, anchor, address)| {
            let table = tables.get(kernel_part(*build))?;
            Some((
                address.checked_sub(table.offset_of(anchor)?)?,
                table.clone(),
            ))
        });
        self.ranges.clear();
        let mut last = None;
        for (&(start, size, _), stay) in &mut self.stays {
            let fits = |table: &&Arc<Table>| table.size() == size;
            stay.table = tables.get(stay.place.part).filter(fits).cloned();
            if last.replace((start, size)) != Some((start, size)) {
                let before = self.ranges.last().map_or(0, |range| range.reach);
                self.ranges.push(Range {
                    start,
                    reach: before.max(start.saturating_add(size)),
                    stays: Vec::new(),
                });
            }
            (self.ranges.iter_mut().last().into_iter()).for_each(|r| r.stays.push(stay.clone()));
        }
    }

    /// The kernel's build, if the trace says.
    pub fn kernel(&self) -> Option<BuildId> {
        self.kernel.as_ref().map(|(build, ..)| *build)
    }

    /// The name and part of each image that has no table; the kernel is `vmlinux`, and first.
    pub fn missing(&self) -> impl Iterator<Item = (&str, Part)> {
        let kernel = self.kernel().filter(|_| self.kernel_table.is_none());
        let modules = self.stays.values().filter(|stay| stay.table.is_none());
        (kernel
            .map(|build| ("vmlinux", kernel_part(build)))
            .into_iter())
        .chain(modules.map(|stay| (&*stay.name, stay.place.part)))
    }

    /// Names `address` as it was at `time` of `CLOCK_MONOTONIC`, if that can be done for certain.
    #[inline]
    pub fn find(&self, address: u64, time: u64) -> Option<Symbol<'_>> {
        let in_kernel = (self.kernel_table.as_ref())
            .and_then(|(start, table)| table.find(address.wrapping_sub(*start)));
        in_kernel.or_else(|| self.find_in_modules(address, time))
    }

    fn find_in_modules(&self, address: u64, time: u64) -> Option<Symbol<'_>> {
        let before = &self.ranges[..self.ranges.partition_point(|r| r.start <= address)];
        let near = before
            .iter()
            .rev()
            .take_while(|range| range.reach > address);
        let stays = near.take(MAX_OVERLAP).filter_map(|range| {
            let earlier = range.stays.partition_point(|stay| stay.place.from <= time);
            let stay = range.stays[..earlier].last()?;
            (address - range.start < stay.place.size).then_some(stay)
        });
        let stay = stays.max_by_key(|stay| stay.place.from)?;
        let is_there = stay.place.until.is_none_or(|until| time <= until);
        let table = stay.table.as_ref().filter(|_| is_there)?;
        Some(Symbol {
            module: Some(&stay.name),
            ..table.find(address - stay.place.start)?
        })
    }
}

/// What the table of the kernel with `build` is a table of.
pub fn kernel_part(build: BuildId) -> Part {
    Part {
        build,
        is_init: false,
    }
}
