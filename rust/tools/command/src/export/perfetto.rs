// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Perfetto's protobuf format.
//!
//! Scheduler and interrupt events go in as ftrace's would. Every other event is an instant on the
//! track of its thread or, outside one, of its CPU.

mod ftrace;
mod proto;

use crate::analysis::{Role, Slot};
use anyhow::Result;
use evtrace_format::{record::Level, schema::Kind};
use evtrace_reader::{
    DamageLog, Event, Field, Item, Lane, Loss, PerClass, ThreadNames, TraceSet,
    render::{Text, printable, text_field},
};
use prost::Message;
use proto::{Annotation, DebugAnnotation, Ftrace, FtraceEventBundle, TracePacket, TrackEvent};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{io::Write, ops::RangeInclusive};

/// How many of a CPU's ftrace events go in one packet.
const BUNDLE: usize = 128;

/// How many tracks are remembered. Describing one again does no harm.
const MAX_TRACKS: usize = 100_000;

/// The `prev_state` of a thread that has ended: `X`.
const STATE_DEAD: i64 = 0x10;

/// The thread that a CPU last switched to.
#[derive(Clone, Copy, Default)]
struct RunningThread {
    tid: u32,
    prio: i32,
}

#[derive(Clone, Copy)]
enum Track {
    Events(usize),
    Vectors(usize),
    Thread(u32),
}

struct Exporter<'a> {
    set: &'a TraceSet,
    out: &'a mut dyn Write,
    names: ThreadNames,
    roles: PerClass<Role>,
    /// For each lane, the events that wait, the running thread, and whether a vector is open.
    bundles: Vec<FtraceEventBundle>,
    running: Vec<RunningThread>,
    in_vector: Vec<bool>,
    /// The boot index and id of each thread that is in an exec.
    pending_execs: FxHashSet<(usize, u32)>,
    /// The tracks that were described, with the name of each thread's.
    tracks: FxHashMap<u64, Vec<u8>>,
}

fn annotation(event: &Event<'_>, field: &Field) -> DebugAnnotation {
    let integer = || event.integer(field);
    let value = match (field.is_integer(), field.ty.kind) {
        (true, Kind::Bool) => Annotation::Bool(integer() != 0),
        (true, Kind::Unsigned) => Annotation::Uint(integer()),
        (true, Kind::Signed) => Annotation::Int(integer() as i64),
        (true, Kind::Hex | Kind::Pointer) => Annotation::Pointer(integer()),
        _ => {
            let mut text = Vec::new();
            text_field(&mut text, event, field);
            Annotation::String(String::from_utf8_lossy(&text).into())
        }
    };
    DebugAnnotation {
        value: Some(value),
        name: field.name.clone(),
    }
}

impl Exporter<'_> {
    fn write(&mut self, lane: usize, mut packet: TracePacket) -> Result<()> {
        let boot_index = self.set.lanes()[lane].boot_index as u32;
        (packet.machine_id, packet.trusted_packet_sequence_id) = (boot_index, boot_index + 2);
        let packet = Some(packet);
        Ok(self
            .out
            .write_all(&proto::Trace { packet }.encode_to_vec())?)
    }

    /// Describes the kernel of each boot. Without its release, Perfetto decodes `prev_state` as in
    /// Linux 4.4.
    fn write_system_info(&mut self) -> Result<()> {
        let set = self.set;
        for trace in set.traces().iter().filter(|t| t.index() == t.boot_index()) {
            let is_of_boot = |lane: &Lane| lane.boot_index == trace.boot_index();
            let Some(lane) = set.lanes().iter().position(is_of_boot) else {
                continue;
            };
            let kernel = &trace.metadata.prelude.kernel;
            let utsname = proto::Utsname {
                sysname: "Linux".into(),
                version: printable(&kernel.version),
                release: printable(&kernel.release),
                machine: printable(&kernel.machine),
            };
            let packet = TracePacket {
                system_info: Some(proto::SystemInfo { utsname }),
                ..TracePacket::default()
            };
            self.write(lane, packet)?;
        }
        Ok(())
    }

    fn flush(&mut self, lane: usize) -> Result<()> {
        let mut bundle = std::mem::take(&mut self.bundles[lane]);
        if bundle.event.is_empty() && !bundle.lost_events {
            return Ok(());
        }
        bundle.cpu = self.set.lanes()[lane].cpu;
        let packet = TracePacket {
            ftrace_events: Some(bundle),
            ..TracePacket::default()
        };
        self.write(lane, packet)
    }

    /// Returns the id of `track`, after describing it if it is new or has a new `comm`.
    fn track(&mut self, lane: usize, track: Track, comm: &[u8]) -> Result<u64> {
        let Lane { boot_index, cpu } = self.set.lanes()[lane];
        let (sort, number, title) = match track {
            Track::Events(lane) => (1, lane as u64, Some("events")),
            Track::Vectors(lane) => (2, lane as u64, Some("system interrupts")),
            Track::Thread(tid) => (3, ((boot_index as u64) << 32) | u64::from(tid), None),
        };
        let uuid = (sort << 56) | number;
        if self.tracks.get(&uuid).is_some_and(|known| known == comm) {
            return Ok(uuid);
        }
        if self.tracks.len() == MAX_TRACKS {
            self.tracks.clear();
        }
        self.tracks.insert(uuid, comm.into());
        let descriptor = proto::TrackDescriptor {
            uuid,
            name: title.map(|title| match self.set.spans_boots() {
                true => format!("{} CPU {cpu} {title}", printable(self.set.host(boot_index))),
                false => format!("CPU {cpu} {title}"),
            }),
            // Traces do not say which process a thread belongs to.
            thread: title.is_none().then(|| proto::ThreadDescriptor {
                pid: number as i32,
                tid: number as i32,
                thread_name: (!comm.is_empty()).then(|| printable(comm)),
            }),
        };
        let packet = TracePacket {
            track_descriptor: Some(descriptor),
            ..TracePacket::default()
        };
        self.write(lane, packet).map(|()| uuid)
    }

    fn track_event(&mut self, lane: usize, time: u64, event: TrackEvent) -> Result<()> {
        let packet = TracePacket {
            timestamp: Some(time),
            track_event: Some(event),
            ..TracePacket::default()
        };
        self.write(lane, packet)
    }

    fn end_vector(&mut self, lane: usize, time: u64) -> Result<()> {
        if !std::mem::take(&mut self.in_vector[lane]) {
            return Ok(());
        }
        let end = TrackEvent {
            r#type: proto::SLICE_END,
            track_uuid: self.track(lane, Track::Vectors(lane), b"")?,
            ..TrackEvent::default()
        };
        self.track_event(lane, time, end)
    }

    fn native(&mut self, event: &Event<'_>, native: Ftrace) -> Result<()> {
        let running = &mut self.running[event.lane];
        let mut pid = event.context().map_or(running.tid, |context| context.tid());
        if let Ftrace::SchedSwitch(switch) = &native {
            pid = switch.prev_pid as u32;
            (running.tid, running.prio) = (switch.next_pid as u32, switch.next_prio);
        }
        let bundle = &mut self.bundles[event.lane].event;
        bundle.push(proto::FtraceEvent {
            timestamp: event.time,
            pid,
            event: Some(native),
        });
        match bundle.len() {
            BUNDLE => self.flush(event.lane),
            _ => Ok(()),
        }
    }

    /// Writes a switch from the running thread to `tid`, if an exec has given it that id.
    ///
    /// Perfetto ends a thread's slice only at a switch that has the id with which it began.
    fn write_tid_change(&mut self, event: &Event<'_>, tid: u32) -> Result<()> {
        let RunningThread { tid: old_tid, prio } = self.running[event.lane];
        let key = (event.trace.boot_index(), old_tid);
        if tid == old_tid || !self.pending_execs.remove(&key) {
            return Ok(());
        }
        let get_name = |tid| self.names.get(event.trace, tid, event.time);
        let switch = proto::SchedSwitch {
            prev_comm: printable(get_name(old_tid).unwrap_or_default()),
            prev_pid: old_tid as i32,
            prev_prio: prio,
            prev_state: STATE_DEAD,
            next_comm: printable(get_name(tid).unwrap_or_default()),
            next_pid: tid as i32,
            next_prio: prio,
        };
        self.native(event, Ftrace::SchedSwitch(switch))
    }

    /// Follows the running thread through an exec, which can change its id.
    fn follow_exec(&mut self, event: &Event<'_>) -> Result<()> {
        let get_key = |field: &Field| (event.trace.boot_index(), event.integer(field) as u32);
        match self.roles.get(event, || Role::of(event.class)) {
            Role::PrepareExec(tid) => {
                if self.pending_execs.len() == MAX_TRACKS {
                    self.pending_execs.clear();
                }
                self.pending_execs.insert(get_key(tid));
            }
            Role::Exec { old_tid, tid } => {
                let (key, tid) = (get_key(old_tid), event.integer(tid) as u32);
                self.pending_execs.insert(key);
                self.write_tid_change(event, tid)?;
                self.pending_execs.remove(&key);
            }
            Role::Switch(fields) => {
                let tid = event.integer(&fields.prev_pid) as u32;
                self.write_tid_change(event, tid)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn event(&mut self, event: &Event<'_>) -> Result<()> {
        self.names.learn(event);
        self.follow_exec(event)?;
        if let Some(native) = ftrace::convert(event) {
            return self.native(event, native);
        }
        let lane = event.lane;
        let tid = event
            .context()
            .filter(|c| c.level() == Level::Task)
            .map(|c| c.tid());
        let (r#type, name, track) = match self.roles.get(event, || Role::of(event.class)) {
            Role::Boundary(boundary) if boundary.slot == Slot::Vector => {
                let name = boundary.is_entry.then(|| boundary.name(event));
                self.end_vector(lane, event.time)?;
                let Some(name) = name else {
                    return Ok(());
                };
                self.in_vector[lane] = true;
                (proto::SLICE_BEGIN, name, Track::Vectors(lane))
            }
            _ => {
                let track = tid
                    .filter(|&tid| tid != 0)
                    .map_or(Track::Events(lane), Track::Thread);
                (proto::INSTANT, event.class.name.clone(), track)
            }
        };
        let comm = match track {
            Track::Thread(tid) => self
                .names
                .get(event.trace, tid, event.time)
                .unwrap_or_default()
                .to_vec(),
            _ => Vec::new(),
        };
        let fields = event.class.fields.iter();
        let track_event = TrackEvent {
            debug_annotations: fields.map(|field| annotation(event, field)).collect(),
            r#type,
            track_uuid: self.track(lane, track, &comm)?,
            name,
        };
        self.track_event(lane, event.time, track_event)
    }

    fn loss(&mut self, loss: &Loss<'_>) -> Result<()> {
        self.end_vector(loss.lane, loss.time)?;
        self.flush(loss.lane)?;
        self.bundles[loss.lane].lost_events = true;
        let instant = TrackEvent {
            r#type: proto::INSTANT,
            track_uuid: self.track(loss.lane, Track::Events(loss.lane), b"")?,
            name: format!("LOST {} ({})", loss.lost.total(), Text::causes(loss.lost)),
            ..TrackEvent::default()
        };
        self.track_event(loss.lane, loss.time, instant)
    }
}

pub fn export(
    set: &TraceSet,
    times: RangeInclusive<u64>,
    out: &mut dyn Write,
) -> Result<DamageLog> {
    let lanes = set.lanes().len();
    let mut exporter = Exporter {
        set,
        out,
        names: ThreadNames::default(),
        roles: PerClass::default(),
        bundles: (0..lanes).map(|_| FtraceEventBundle::default()).collect(),
        running: vec![RunningThread::default(); lanes],
        pending_execs: FxHashSet::default(),
        in_vector: vec![false; lanes],
        tracks: FxHashMap::default(),
    };
    exporter.write_system_info()?;
    let mut events = set.events(times);
    while let Some(item) = events.read()? {
        match &item {
            Item::Event(event) => exporter.event(event)?,
            Item::Loss(loss) => exporter.loss(loss)?,
        }
    }
    (0..lanes).try_for_each(|lane| exporter.flush(lane))?;
    Ok(events.damage().clone())
}
