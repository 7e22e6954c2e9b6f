// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! CTF 1.8: the same records under older metadata, and with the names that Trace Compass knows.

mod tsdl;

use crate::{
    mend::mend,
    output::{TraceFile, create_folder},
    wall_clock::WallClock,
};
use anyhow::Result;
use evtrace_format::{
    ByteOrder,
    packet::{Header, MEMBERS, Member},
};
use evtrace_reader::{DamageLog, METADATA, Record, Trace};
use std::{
    iter::repeat_n,
    path::{Path, PathBuf},
};

/// Gives a state of `sched_switch` the number that it had in Linux 4.13, as Trace Compass does.
fn old_task_state(state: u64) -> u64 {
    const DEAD: u64 = 0x10;
    const ZOMBIE: u64 = 0x20;
    const PARKED: u64 = 0x40;
    const IDLE: u64 = 0x80;
    const PREEMPTED: u64 = 0x100;

    match state {
        DEAD | ZOMBIE => 64,
        PARKED => 512,
        IDLE => 1026,
        PREEMPTED => 0,
        _ => state,
    }
}

/// Whether a member of the packet header is exported. babeltrace2 2.0 warns of all others.
fn is_exported(member: &Member) -> bool {
    member.role.is_some() || member.name == "cpu_id"
}

fn short_header(mut header: Header, order: ByteOrder) -> Vec<u8> {
    let keeps = || {
        MEMBERS
            .iter()
            .flat_map(|member| repeat_n(is_exported(member), member.size))
    };
    header.size -= keeps().filter(|is_kept| !is_kept).count() as u32;
    let bytes = header.encode(order).into_iter().zip(keeps());
    bytes
        .filter_map(|(byte, is_kept)| is_kept.then_some(byte))
        .collect()
}

fn export_trace(trace: &Trace, folder: &Path, log: &mut DamageLog) -> Result<()> {
    let (metadata, order) = (&trace.metadata, trace.metadata.prelude.order);
    create_folder(folder)?;
    trace
        .damage
        .iter()
        .for_each(|damage| log.push(damage.clone()));

    let switches = metadata
        .classes()
        .filter(|class| class.name == "sched:sched_switch");
    let states: Vec<_> = switches
        .filter_map(|class| Some((class.id, class.integer_field("prev_state")?)))
        .collect();
    let edit = |record: &Record<'_>, packet: &mut [u8]| {
        if let Some((_, field)) = states.iter().find(|(id, _)| *id == record.class.id) {
            let bytes = &mut packet[record.payload.start + field.offset..][..field.ty.size.into()];
            order.write(old_task_state(order.read(bytes)), bytes);
        }
    };
    let mut wall_clock = WallClock::new(metadata.prelude.clock);
    for stream in &trace.streams {
        let name = stream.path().file_name().unwrap_or_default();
        let mut file = TraceFile::create(folder.join(name))?;
        mend(metadata, stream, log, edit, |packet| {
            wall_clock.update(&packet.header);
            file.append([&short_header(packet.header, order), packet.records])
        })?;
    }
    let mut metadata = metadata.clone();
    metadata.prelude.clock = wall_clock.get_clock();
    let text = tsdl::describe(&metadata);
    TraceFile::create(folder.join(METADATA))?.append([text.as_bytes(), &[]])
}

/// Writes the traces in or below `inputs` to the empty folder `output`, in a tree like theirs.
pub fn export(inputs: &[PathBuf], output: &Path) -> Result<DamageLog> {
    let mut log = DamageLog::default();
    for (index, input) in inputs.iter().enumerate() {
        let root = match inputs {
            [_] => output.into(),
            _ => output.join((index + 1).to_string()),
        };
        let mut result = Ok(());
        Trace::find(input, |folder, trace| {
            if result.is_ok() {
                let below = folder.strip_prefix(input).unwrap_or(Path::new(""));
                result = export_trace(&trace, &root.join(below), &mut log);
            }
        })?;
        result?;
    }
    Ok(log)
}
