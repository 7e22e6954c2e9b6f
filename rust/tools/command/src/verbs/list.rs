// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace list`

use crate::{kernel, offer::Offer, say, stdout::print};
use anyhow::Result;
use evtrace_format::schema::{Kind, Shape};
use evtrace_reader::{Class, Field, render::printable};
use std::collections::BTreeSet;

/// How many of a field's labels are shown.
const MAX_LABELS: usize = 16;

/// List the events on offer
#[derive(Debug, clap::Args)]
pub struct Args {
    /// List only these events, such as 'sched:*'
    glob: Option<String>,

    /// Also list each event's fields
    #[arg(long)]
    fields: bool,
}

fn describe_field(field: &Field) -> String {
    let (kind, bits) = (field.ty.kind, 8 * field.ty.size);
    let element = match kind {
        Kind::Unsigned => format!("u{bits}"),
        Kind::Signed => format!("i{bits}"),
        Kind::Hex => format!("hex{bits}"),
        Kind::Enum | Kind::SignedEnum => format!("enum{bits}"),
        Kind::Flags => format!("flags{bits}"),
        Kind::Bool => "bool".into(),
        Kind::Pointer => "pointer".into(),
        Kind::Code => "code".into(),
        Kind::Text => "string".into(),
        Kind::Bytes => "bytes".into(),
    };
    let shape = match field.ty.shape {
        Shape::Array(length) => format!("[{length}]"),
        Shape::Slice if !kind.is_bytewise() => "[]".into(),
        _ => String::new(),
    };
    let labels = field.labels.iter().take(MAX_LABELS);
    let mut labels: Vec<_> = labels.map(|label| printable(&label.name)).collect();
    if field.labels.len() > MAX_LABELS {
        labels.push(format!("and {} more", field.labels.len() - MAX_LABELS));
    }
    match labels.is_empty() {
        true => format!("    {}: {element}{shape}\n", field.name),
        false => format!(
            "    {}: {element}{shape} ({})\n",
            field.name,
            labels.join(", ")
        ),
    }
}

fn describe(class: &Class, with_fields: bool) -> String {
    let mut text = format!("{}\n", class.name);
    if with_fields {
        text.extend(class.fields.iter().map(describe_field));
        text.extend(class.format.iter().map(|format| {
            let (line, file) = (printable(&format.text), printable(&format.file));
            format!("    \"{line}\" at {file}:{}\n", format.line)
        }));
    }
    text
}

pub fn run(args: Args) -> Result<()> {
    let has_sources = kernel::load_module("evtrace_sources").is_ok();
    let offer = Offer::read()?;
    if !has_sources {
        say("the kernel's own events are not listed, as evtrace_sources cannot be loaded");
    }
    let classes = match &args.glob {
        None if !offer.has("*") => Vec::new(),
        glob => offer.matching(glob.as_deref().unwrap_or("*"))?,
    };
    let entries: BTreeSet<_> = classes
        .iter()
        .map(|class| describe(class, args.fields))
        .collect();
    print(String::from_iter(entries))
}
