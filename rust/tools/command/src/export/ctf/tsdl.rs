// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Writes metadata in TSDL, the language of CTF 1.8.

use evtrace_format::{
    ByteOrder,
    packet::{HIDDEN_MEMBERS, MEMBERS, Member},
    record::{Context, ID_BITS, LONG_ID, TIME_BITS},
    schema::{COUNT_SIZE, Kind, Shape},
};
use evtrace_reader::{Class, Field, Metadata, Prelude, render::printable};

/// The subsystems whose events Trace Compass's kernel views read, under LTTng's names.
const KERNEL_VIEWS: [&str; 2] = ["sched:", "irq:"];

const TIME: &str = " map = clock.evtrace.value;";

/// Quotes `text`. Whatever needed an escape to be printed keeps that escape as text.
fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        printable(text).replace('\\', r"\\").replace('"', "\\\"")
    )
}

fn integer(bits: usize, signed: bool, more: &str) -> String {
    let align = if bits.is_multiple_of(8) { 8 } else { 1 };
    format!("integer {{ size = {bits}; align = {align}; signed = {signed};{more} }}")
}

fn structure(members: impl Iterator<Item = String>) -> String {
    let body: String = members
        .flat_map(|member| ["\t\t".into(), member, ";\n".into()])
        .collect();
    format!("struct {{\n{body}\t}} align(8)")
}

fn packet_members(members: &[Member]) -> String {
    let exported = members.iter().filter(|member| super::is_exported(member));
    structure(exported.map(|member| {
        let more = if member.name.starts_with("timestamp_") {
            TIME
        } else {
            ""
        };
        format!(
            "{} {}",
            integer(8 * member.size, member.signed, more),
            member.name
        )
    }))
}

fn record_header() -> String {
    let bits = |bits: u32, more| integer(bits as usize, false, more);
    let (id, last) = (bits(ID_BITS, ""), LONG_ID - 1);
    let compact = format!("struct {{ {} timestamp; }} compact", bits(TIME_BITS, TIME));
    let extended = format!(
        "struct {{ {} id; {} timestamp; }} extended",
        bits(16, ""),
        bits(64, TIME)
    );
    let members = [
        format!("enum : {id} {{ compact = 0 ... {last}, extended = {LONG_ID} }} id"),
        format!("variant <id> {{\n\t\t\t{compact};\n\t\t\t{extended};\n\t\t}} v"),
    ];
    structure(members.into_iter())
}

fn context_word(order: ByteOrder) -> String {
    // CTF fills a big-endian word from its most significant bit.
    let mut parts = Context::PARTS;
    if order == ByteOrder::Big {
        parts.reverse();
    }
    let member =
        |(name, bits): (&str, u32)| format!("{} _{name}", integer(bits as usize, false, ""));
    structure(parts.into_iter().map(member))
}

fn describe_prelude(prelude: &Prelude) -> String {
    let (kernel, clock) = (&prelude.kernel, &prelude.clock);
    let context = match prelude.context {
        true => format!("\tevent.context := {};\n", context_word(prelude.order)),
        false => String::new(),
    };
    format!(
        "/* CTF 1.8 */\n\n\
         trace {{\n\tmajor = 1;\n\tminor = 8;\n\tbyte_order = {order};\n\tpacket.header := {header};\n}};\n\n\
         env {{\n\tdomain = \"kernel\";\n\ttracer_name = \"evtrace\";\n\tsysname = \"Linux\";\n\
         \thostname = {hostname};\n\tkernel_release = {release};\n\tkernel_version = {version};\n}};\n\n\
         clock {{\n\tname = evtrace;\n\tfreq = {frequency};\n\toffset_s = {seconds};\n\
         \toffset = {ticks};\n\tabsolute = true;\n}};\n\n\
         stream {{\n\tid = 0;\n\tpacket.context := {packet};\n\tevent.header := {record};\n{context}}};\n",
        order = if prelude.order == ByteOrder::Big {
            "be"
        } else {
            "le"
        },
        header = packet_members(&MEMBERS[..HIDDEN_MEMBERS]),
        hostname = quoted(&kernel.hostname),
        release = quoted(&kernel.release),
        version = quoted(&kernel.version),
        frequency = clock.frequency,
        seconds = clock.offset_seconds,
        ticks = clock.offset_ticks,
        packet = packet_members(&MEMBERS[HIDDEN_MEMBERS..]),
        record = record_header(),
    )
}

/// The type of a field's elements. The kernel views want plain integers.
fn element(field: &Field, is_for_views: bool) -> String {
    let kind = field.ty.kind;
    let more = match kind {
        Kind::Text => " encoding = UTF8;",
        Kind::Hex | Kind::Pointer | Kind::Code | Kind::Bytes => " base = 16;",
        Kind::Flags if !is_for_views => " base = 16;",
        _ => "",
    };
    let plain = integer(8 * usize::from(field.ty.size), kind.is_signed(), more);
    if is_for_views || !matches!(kind, Kind::Enum | Kind::SignedEnum) {
        return plain;
    }
    // Trace Compass parses the digits of a literal as a Java `long`, and rejects the whole trace if
    // they overflow. Such a value is left without its label.
    let enumerators = Vec::from_iter(field.labels.iter().filter_map(|label| {
        let value = match kind {
            Kind::SignedEnum => Some(label.value as i64).filter(|value| *value != i64::MIN)?,
            _ => i64::try_from(label.value).ok()?,
        };
        Some(format!("{} = {value}", quoted(&label.name)))
    }));
    match enumerators.is_empty() {
        true => plain,
        false => format!("enum : {plain} {{ {} }}", enumerators.join(", ")),
    }
}

/// Readers drop one underscore from the front of a name, which keeps it from being a keyword.
fn describe_class(class: &Class) -> String {
    let short = KERNEL_VIEWS
        .iter()
        .find_map(|system| class.name.strip_prefix(system));
    let name_of = |field: &Field| match field
        .name
        .strip_suffix("pid")
        .map(|stem| format!("{stem}tid"))
    {
        Some(name) if short.is_some() && class.field(&name).is_none() => name,
        _ => field.name.clone(),
    };
    let (mut fixed, mut slices) = (Vec::new(), Vec::new());
    for field in &class.fields {
        let (name, element) = (name_of(field), element(field, short.is_some()));
        fixed.push(match field.ty.shape {
            Shape::Scalar => format!("{element} _{name}"),
            Shape::Array(length) => format!("{element} _{name}[{length}]"),
            Shape::Slice => {
                slices.push(format!("{element} _{name}[__{name}_length]"));
                format!("{} __{name}_length", integer(8 * COUNT_SIZE, false, ""))
            }
        });
    }
    format!(
        "\nevent {{\n\tname = {};\n\tid = {};\n\tstream_id = 0;\n\tfields := {};\n}};\n",
        quoted(short.unwrap_or(&class.name)),
        class.id,
        structure(fixed.into_iter().chain(slices)),
    )
}

pub(super) fn describe(metadata: &Metadata) -> String {
    let mut text = describe_prelude(&metadata.prelude);
    text.extend(metadata.classes().map(describe_class));
    text
}
