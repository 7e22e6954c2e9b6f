// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The functions of each build of the kernel or of a module.

use super::Symbol;
use evtrace_format::symbols::{Function, Line, Part};
use std::{collections::HashMap, io::Write, sync::Arc};

/// The longest demangled name. A longer one is shown as it is, as it could be vast.
const MAX_NAME: usize = 1024;

#[derive(Clone, Copy, Debug)]
struct Entry {
    offset: u32,
    end: u32,
    /// Where the name starts and ends in [`Table::names`].
    name: (u32, u32),
}

/// The functions of one part of an image.
#[derive(Debug, Default)]
pub(super) struct Table {
    /// In the order of their offsets, once the table is finished.
    entries: Vec<Entry>,
    names: String,
    size: u32,
    /// For each multiple of `1 << shift`, how many entries start below it.
    index: Vec<u32>,
    shift: u32,
}

impl Table {
    fn push(&mut self, function: Function<'_>) -> Option<()> {
        let offset = u32::try_from(function.offset).ok()?;
        let end = offset.checked_add(function.size.try_into().ok()?)?;
        let start = u32::try_from(self.names.len()).ok()?;
        match demangled(function.name) {
            Some(name) => self.names.push_str(&name),
            None => self.names.push_str(function.name),
        }
        let name = (start, self.names.len().try_into().ok()?);
        self.entries.push(Entry { offset, end, name });
        self.size = self.size.max(end);
        Some(())
    }

    fn finish(&mut self) {
        // Of several names for one function, the kernel prints the first too.
        self.entries.sort_by_key(|entry| entry.offset);
        self.entries.dedup_by_key(|entry| entry.offset);
        self.shift = (self.size / self.entries.len().max(1) as u32)
            .max(1)
            .ilog2();
        let mut below = 0;
        for step in 0..=u64::from(self.size >> self.shift) + 1 {
            let rest = self.entries[below..].iter();
            below += (rest.take_while(|e| u64::from(e.offset) < step << self.shift)).count();
            self.index.push(below as u32);
        }
    }

    /// How far it is from the start to the end of the last function.
    pub(super) fn size(&self) -> u64 {
        self.size.into()
    }

    #[inline]
    fn name(&self, entry: &Entry) -> &str {
        &self.names[entry.name.0 as usize..entry.name.1 as usize]
    }

    pub(super) fn offset_of(&self, name: &str) -> Option<u64> {
        let entry = self.entries.iter().find(|entry| self.name(entry) == name)?;
        Some(entry.offset.into())
    }

    #[inline]
    pub(super) fn find(&self, offset: u64) -> Option<Symbol<'_>> {
        let offset = u32::try_from(offset).ok().filter(|&at| at < self.size)?;
        let step = (offset >> self.shift) as usize;
        let (low, high) = (self.index[step] as usize, self.index[step + 1] as usize);
        let after = low + self.entries[low..high].partition_point(|entry| entry.offset <= offset);
        let entry = self.entries[..after].last().filter(|e| offset < e.end)?;
        Some(Symbol {
            name: self.name(entry),
            offset: (offset - entry.offset).into(),
            size: (entry.end - entry.offset).into(),
            module: None,
        })
    }
}

fn demangled(name: &str) -> Option<String> {
    let name = rustc_demangle::try_demangle(name.strip_prefix("_R").and(Some(name))?).ok()?;
    let mut room = std::io::Cursor::new([0; MAX_NAME]);
    write!(room, "{name:#}").ok()?;
    String::from_utf8(room.get_ref()[..room.position() as usize].into()).ok()
}

/// Tables by build. Traces that share this keep one copy of each.
#[derive(Debug, Default)]
pub struct Tables(HashMap<Part, Arc<Table>>);

impl Tables {
    /// Takes in the tables among the whole lines of `bytes`, and returns whether there were any.
    pub fn extend(&mut self, bytes: &[u8]) -> bool {
        let mut any = false;
        self.take(super::lines(bytes).inspect(|line| any |= matches!(line, Some(Line::Table(_)))));
        any
    }

    /// A table ends at the first line that is no function, since that may have begun another.
    pub(super) fn take<'a>(&mut self, lines: impl Iterator<Item = Option<Line<'a>>>) {
        let mut open: Option<(Part, Table)> = None;
        for line in lines.chain([None]) {
            if let Some(Line::Function(function)) = line {
                open.as_mut().and_then(|(_, table)| table.push(function));
                continue;
            }
            // One that was cut off must not replace a whole one.
            let is_better = |(part, table): &(Part, Table)| {
                (self.0.get(part)).is_none_or(|known| table.entries.len() > known.entries.len())
            };
            let finished = open.take().map(|(part, mut table)| {
                table.finish();
                (part, table)
            });
            if let Some((part, table)) = finished.filter(is_better) {
                self.0.insert(part, Arc::new(table));
            }
            if let Some(Line::Table(part)) = line {
                open = Some((part, Table::default()));
            }
        }
    }

    pub(super) fn get(&self, part: Part) -> Option<&Arc<Table>> {
        self.0.get(&part)
    }
}
