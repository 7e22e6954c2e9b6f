// SPDX-License-Identifier: GPL-2.0

//! The part of a channel that writers and open files use.

use super::{
    area::Area,
    buffer::Buffer,
    dump::Dump,
    storage::Shape,
    writer::{Durability, Writer},
    Channel, Options, ANY, RAW,
};
use crate::{
    metadata,
    sys::{
        clock, hotplug, memory,
        reserved::is_present,
        uts,
        word::{Published, Word},
    },
    text::Text,
    Cpu, Event, EventType,
};
use evtrace_format::{
    metadata::Prelude,
    packet::{Cause, Stream},
    record::Context,
    ByteOrder,
};
use evtrace_ring::{area::Ending, Mode};
use kernel::{
    cpu::nr_cpu_ids,
    prelude::*,
    sync::{Arc, SetOnce},
};

struct PerCpu {
    wanted: bool,
    buffer: SetOnce<Arc<Buffer>>,
}

/// A channel's buffers.
///
/// # Invariants
///
/// - `tables` is two tables of `nr_cpu_ids()` elements, and one element more. The first table has
///   the writer of each CPU's buffer from `cpus`, or null. All else is null.
/// - `active` points to one of the tables, or to the second's second element.
pub(crate) struct Buffers {
    /// Shows no writers while the channel is stopped, or if it is flushed. That spares the events of
    /// other channels a test.
    active: Published<Published<Writer>>,
    tables: KVVec<Published<Writer>>,
    cpus: KVVec<PerCpu>,
    /// The next open channel.
    pub(super) next: Published<Buffers>,
    name: Text,
    prelude: Text,
    boot: u64,
    id: u64,
    pub(super) shape: Shape,
    pub(super) area: Option<Arc<Area>>,
    pub(super) dump: Option<Dump>,
    /// A [`Stage`](super::freeze::Stage).
    pub(super) crash: Word,
    /// The id of the event that tells of a crash, if the channel overwrites.
    pub(super) ending_id: u16,
}

fn refuse(name: &str, reason: &str) -> Error {
    pr_err!("channel {name:?}: {reason}\n");
    EINVAL
}

impl Buffers {
    /// Checks the options, and creates a channel with no buffer yet.
    pub(super) fn new(name: &str, options: &Options<'_>) -> Result<Arc<Self>> {
        Channel::check_name(name).map_err(|reason| refuse(name, reason))?;
        let geometry = options.geometry().map_err(|reason| refuse(name, reason))?;
        let durability = (options.durability()).map_err(|reason| refuse(name, reason))?;
        let count = nr_cpu_ids() as usize;
        let (mut tables, mut cpus) = (KVVec::new(), KVVec::new());
        for _ in 0..count {
            let (wanted, buffer) = (options.cpus.is_none(), SetOnce::new());
            cpus.push(PerCpu { wanted, buffer }, GFP_KERNEL)?;
            tables.push(Published::null(), GFP_KERNEL)?;
            tables.push(Published::null(), GFP_KERNEL)?;
        }
        tables.push(Published::null(), GFP_KERNEL)?;
        for cpu in options.cpus.unwrap_or_default() {
            let unknown = || refuse(name, "it lists a CPU that this machine cannot have");
            cpus.get_mut(*cpu as usize).ok_or_else(unknown)?.wanted = true;
        }
        if !cpus.iter().any(|cpu| cpu.wanted) {
            return Err(refuse(name, "its list of CPUs is empty"));
        }

        let (boot, id) = (super::list::boot_id(), uts::random_id());
        let names = uts::Names::get();
        let prelude = Prelude {
            name,
            boot,
            channel: id,
            order: ByteOrder::NATIVE,
            context: options.context,
            clock: clock::describe(),
            kernel: names.kernel(),
        };
        let prelude = Text::from_fn(|out| prelude.write(out))?;
        let area = options.persistent.then(|| {
            let mut kept = KVVec::new();
            for cpu in (0..nr_cpu_ids()).filter(|c| cpus[*c as usize].wanted && is_present(*c)) {
                kept.push(cpu, GFP_KERNEL)?;
            }
            Area::new(name, (boot, id), prelude.as_str(), kept, options)
        });
        let area = area.transpose()?;
        let geometry = area.as_ref().map_or(geometry, |area| area.layout.geometry);
        let dump = (options.dump > 0).then(|| Dump::new(options.dump, geometry.subbuffer_size()));
        let mut buffers = Self {
            active: Published::null(),
            tables,
            cpus,
            next: Published::null(),
            name: Text::copy(name)?,
            prelude,
            boot,
            id,
            shape: Shape {
                geometry,
                mode: options.mode,
                context: options.context,
                durability,
            },
            area,
            dump: dump.transpose()?,
            crash: Word::default(),
            ending_id: 0,
        };
        if options.mode == Mode::Overwrite {
            let ty = Arc::new(EventType::new(&Ending::SCHEMA, false)?, GFP_KERNEL)?;
            buffers.ending_id = metadata::assign_id(ty.class())?;
            buffers.describe_event(buffers.ending_id, &ty)?;
        }
        // INVARIANT: This sets `active`, and the tables are all null.
        buffers.set_stopped(false);
        Ok(Arc::new(buffers, GFP_KERNEL)?)
    }

    /// Refuses a channel that the machine has no room for, before any of it is allocated.
    pub(super) fn check_memory(&self, cpus: &hotplug::Guard) -> Result {
        let online = (0..nr_cpu_ids()).filter(|cpu| cpus.is_online(*cpu) && self.lacks(*cpu));
        let size = self.shape.geometry.memory_size();
        let needed = (online.filter(|cpu| !self.is_kept(*cpu)).count()).saturating_mul(size);
        let available = memory::available();
        if needed > available {
            let (name, needed, available) = (self.name(), needed >> 20, available >> 20);
            pr_err!("channel {name:?} needs {needed}M, but only {available}M of memory is free\n");
            return Err(ENOMEM);
        }
        Ok(())
    }

    /// Whether the buffer of `cpu` lies in the region.
    fn is_kept(&self, cpu: u32) -> bool {
        (self.area.as_ref()).is_some_and(|area| area.buffer(cpu).is_some())
    }

    /// Notes what is needed to decode an event after a crash, before the channel gets any such.
    ///
    /// It may sleep. Fails with `EFBIG` if a persistent channel has no room for that.
    pub(crate) fn describe_event(&self, id: u16, ty: &Arc<EventType>) -> Result {
        if let Some(dump) = &self.dump {
            dump.describe_event(id, ty)?;
        }
        let described = (self.area.as_ref()).map_or(Ok(()), |a| a.describe_event(id, ty.class()));
        if described == Err(EFBIG) {
            let (name, event) = (self.name(), ty.name());
            pr_err!(
                "channel {name:?} cannot take {event}: the region is too small to describe it\n"
            );
        }
        described
    }

    /// Tells a persistent channel where the kernel and its modules lie now. It may sleep.
    pub(crate) fn describe_images(&self) {
        if let Some(area) = &self.area {
            area.describe_images(self.name());
        }
    }

    /// Whether `cpu` has a buffer, or gets one when it comes online.
    pub(super) fn covers(&self, cpu: u32) -> bool {
        (self.cpus.get(cpu as usize)).is_some_and(|state| state.wanted)
    }

    /// Whether `cpu` should have a buffer, but has none.
    pub(super) fn lacks(&self, cpu: u32) -> bool {
        let state = self.cpus.get(cpu as usize);
        state.is_some_and(|state| state.wanted && state.buffer.as_ref().is_none())
    }

    /// Creates a buffer for `cpu`, which [`Self::install`] puts to use.
    ///
    /// # Safety
    ///
    /// `cpu` [lacks](Self::lacks) a buffer, and no other call is running.
    pub(super) unsafe fn allocate(&self, cpu: u32) -> Result<Arc<Buffer>> {
        if self.area.is_some() && !self.is_kept(cpu) {
            let name = self.name();
            pr_warn!(
                "channel {name:?}: CPU {cpu} is newer, so its events will not survive a crash\n"
            );
        }
        let stream = Stream {
            boot: self.boot,
            channel: self.id,
            cpu,
        };
        // SAFETY: No event has gone to the CPU's place in the area, and the shape is the area's.
        unsafe { Buffer::new(stream, self.shape, self.area.as_ref()) }
    }

    pub(super) fn install(&self, buffer: Arc<Buffer>) {
        let (cpu, pointer) = (buffer.cpu() as usize, &raw const *buffer.writer());
        if self.cpus[cpu].buffer.populate(buffer) {
            // INVARIANT: `cpus` has the buffer now, and keeps it.
            self.tables[cpu].store(pointer);
        }
    }

    /// The buffers, by CPU.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Arc<Buffer>> {
        self.cpus.iter().filter_map(|cpu| cpu.buffer.as_ref())
    }

    /// Ends the open packet of each CPU that is not locked up. It may sleep.
    pub(crate) fn finish_packets(&self, cpus: &hotplug::Guard) {
        self.iter().for_each(|buffer| buffer.end_packet(cpus));
    }

    #[inline]
    pub(super) fn name(&self) -> &str {
        self.name.as_str()
    }

    /// The start of the metadata.
    pub(super) fn prelude(&self) -> &str {
        self.prelude.as_str()
    }

    pub(super) fn max_payload(&self) -> usize {
        self.shape.geometry.max_body() - usize::from(self.shape.context) * Context::SIZE
    }

    pub(super) fn mode(&self) -> Mode {
        self.shape.mode
    }

    #[inline]
    pub(super) fn set_stopped(&self, stopped: bool) {
        let skip = match (stopped, self.shape.durability) {
            (true, _) => self.cpus.len(),
            (false, Durability::Flushed) => self.cpus.len().wrapping_add(1),
            (false, _) => 0,
        };
        // INVARIANT: Each table has as many elements as `cpus`.
        self.active.store(self.tables.as_ptr().wrapping_add(skip));
    }

    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        self.active.load() == self.tables.as_ptr().wrapping_add(self.cpus.len())
    }

    /// # Safety
    ///
    /// `table` is a value that `active` can have.
    #[inline(always)]
    unsafe fn look_up(&self, table: *const Published<Writer>, cpu: &Cpu) -> Option<&Writer> {
        // SAFETY: By the type invariants the table covers every CPU, with buffers that `self` keeps.
        unsafe { (*table.add(cpu.id() as usize)).load().as_ref() }
    }

    /// The writer of `cpu`, unless it has none.
    #[inline(always)]
    pub(super) fn own_writer(&self, cpu: &Cpu) -> Option<&Writer> {
        // SAFETY: This is the first table.
        unsafe { self.look_up(self.tables.as_ptr(), cpu) }
    }

    /// The writer of `cpu`, unless it has none or the channel is stopped or flushed.
    #[inline(always)]
    fn active(&self, cpu: &Cpu) -> Option<&Writer> {
        // SAFETY: This is the value of `active`.
        unsafe { self.look_up(self.active.load(), cpu) }
    }

    /// Writes an event if that takes nothing but the fast path, and says whether it did.
    ///
    /// # Safety
    ///
    /// The event has a short id, and `SLICES` slices unless that is [`ANY`].
    #[inline(always)]
    pub(crate) unsafe fn try_write<const SLICES: u8>(
        &self,
        cpu: &Cpu,
        now: u64,
        event: &Event<'_>,
    ) -> bool {
        match self.active(cpu) {
            // SAFETY: The buffer is this CPU's, and the caller vouches for the event.
            Some(buffer) => unsafe { buffer.try_write::<SLICES>(cpu, now, event) },
            None => false,
        }
    }

    /// Writes an event, or counts it as lost, unless the channel leaves `cpu` out.
    #[inline(always)]
    pub(crate) fn write(&self, cpu: &Cpu, now: u64, event: &Event<'_>) {
        let Some(buffer) = self.active(cpu) else {
            return self.write_inactive(cpu, now, event);
        };
        // SAFETY: The buffer is this CPU's, and the number of slices is the event's.
        unsafe {
            match event.identity().slices {
                0 => buffer.write::<0>(cpu, now, event),
                1 | RAW => buffer.write::<1>(cpu, now, event),
                _ => buffer.write::<ANY>(cpu, now, event),
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn write_inactive(&self, cpu: &Cpu, now: u64, event: &Event<'_>) {
        let is_flushed = self.shape.durability == Durability::Flushed && !self.is_stopped();
        match self.own_writer(cpu).filter(|_| is_flushed) {
            // SAFETY: The writer is this CPU's.
            Some(writer) => unsafe { writer.write_flushed(cpu, now, event) },
            None => self.lose(cpu, Cause::Stopped, 1, now),
        }
    }

    /// Counts `count` events as lost, unless the channel leaves `cpu` out.
    #[cold]
    #[inline(never)]
    pub(crate) fn lose(&self, cpu: &Cpu, cause: Cause, count: u64, now: u64) {
        if let Some(writer) = self.own_writer(cpu) {
            // SAFETY: The writer is this CPU's.
            unsafe { writer.lose(cause, count, now) };
        }
    }
}
