// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Makes tables of a `vmlinux` or a `.ko`.

use super::write_table;
use anyhow::{Context, Result};
use evtrace_format::symbols::{BuildId, Function, Part, function_name};
use object::{
    Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionIndex, SectionKind,
    elf::STT_FUNC,
    read::elf::{ElfFile64, ElfSymbol64},
};
use std::{borrow::Cow, collections::HashMap, io::Read};

/// Where the kernel's loader puts each section of code of one part of a module: one after the
/// other. Should it do otherwise, the table's size will not be that of the part, and is refused.
fn layout(file: &ElfFile64<'_>, is_init: bool) -> HashMap<SectionIndex, u64> {
    let mut end: u64 = 0;
    let sections = file.sections().filter(|section| {
        let has_init_name = section.name().is_ok_and(|name| name.starts_with(".init"));
        section.kind() == SectionKind::Text && has_init_name == is_init
    });
    let starts = sections.map_while(|section| {
        let start = end.checked_next_multiple_of(section.align().max(1))?;
        end = start.checked_add(section.size())?;
        Some((section.index(), start))
    });
    starts.collect()
}

fn function<'a>(symbol: &ElfSymbol64<'a, '_>, base: u64) -> Option<Function<'a>> {
    let function = Function {
        offset: base.checked_add(symbol.address())?,
        size: symbol.size(),
        name: function_name(symbol.name_bytes().ok()?)?,
    };
    (symbol.elf_symbol().st_type() == STT_FUNC && function.size > 0).then_some(function)
}

/// Decompresses `bytes` if they have one of the formats of `CONFIG_MODULE_COMPRESS`.
pub(super) fn decompress(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    // The kernel loads no larger module.
    const MAX_SIZE: u64 = i32::MAX as u64;

    let decoder: Box<dyn Read> = match bytes {
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Box::new(lzma_rust2::XzReader::new(bytes, false)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(ruzstd::decoding::StreamingDecoder::new(bytes)?),
        [0x1f, 0x8b, ..] => Box::new(flate2::read::GzDecoder::new(bytes)),
        _ => return Ok(bytes.into()),
    };
    let mut output = Vec::new();
    let result = decoder.take(MAX_SIZE).read_to_end(&mut output);
    result.context("cannot decompress it")?;
    Ok(output.into())
}

/// Returns the lines of the file's tables, for the parts that `is_needed` accepts.
pub(super) fn tables(bytes: &[u8], is_needed: impl Fn(&Part) -> bool) -> Result<Vec<u8>> {
    let file = ElfFile64::<Endianness>::parse(bytes)?;
    let build = file.build_id()?.and_then(|id| id.try_into().ok());
    let build = BuildId(build.context("it has no build id, so nothing shows that it matches")?);
    let mut lines = Vec::new();
    for is_init in [false, true] {
        let part = Part { build, is_init };
        let bases = match file.kind() {
            _ if !is_needed(&part) => continue,
            ObjectKind::Relocatable => layout(&file, is_init),
            _ if is_init => continue,
            // Per-CPU data and the like have no functions, so all sections may stand.
            _ => file.sections().map(|s| (s.index(), 0)).collect(),
        };
        let functions = file.symbols();
        let functions = functions.filter_map(|s| function(&s, *bases.get(&s.section_index()?)?));
        write_table(&mut lines, part, &Vec::from_iter(functions))?;
    }
    Ok(lines)
}
