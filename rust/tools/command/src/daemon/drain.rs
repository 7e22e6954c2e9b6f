// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Empties the buffers of one channel.

use super::{Source, discard::DiscardingSink};
use crate::{
    kernel::{Buffer, MetadataFile, decode_header},
    side::SideFile,
    sink::Sink,
    totals::Totals,
};
use anyhow::{Context, Result};
use evtrace_format::packet::{Cause, Header};
use rustix::event::PollFlags;

struct Cpu {
    buffer: Buffer,
    previous: Option<Header>,
}

/// The consumer of a channel.
pub struct Drain {
    pub(super) source: Box<dyn Source>,
    metadata: MetadataFile,
    cpus: Vec<Cpu>,
    totals: Totals,
    is_closed: bool,
}

impl Drain {
    /// Becomes the consumer of every buffer that the channel has now, and takes nothing yet.
    pub fn new(source: Box<dyn Source>) -> Result<Self> {
        let mut drain = Self {
            metadata: MetadataFile::new(source.open_metadata()?),
            source,
            cpus: Vec::new(),
            totals: Totals::default(),
            is_closed: false,
        };
        drain.open_new_buffers()?;
        Ok(drain)
    }

    /// The buffers that are open.
    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.cpus.iter().map(|cpu| &cpu.buffer)
    }

    /// The files that go with the channel's trace.
    pub fn side_files(&self) -> Vec<Box<dyn SideFile>> {
        self.source.side_files()
    }

    pub(super) fn totals(&self) -> Totals {
        self.totals
    }

    /// Whether the channel has closed, and all that it held was fetched.
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn open_new_buffers(&mut self) -> Result<()> {
        for descriptor in self.source.open_new_buffers()? {
            self.cpus.push(Cpu {
                buffer: Buffer::new(descriptor).context("cannot map a CPU's buffer")?,
                previous: None,
            });
        }
        Ok(())
    }

    /// Fetches from the buffers that are ready. Takes one of `states` for each buffer.
    pub(super) fn fetch_ready(
        &mut self,
        channel: usize,
        sink: &mut dyn Sink,
        states: &mut impl Iterator<Item = PollFlags>,
    ) -> Result<()> {
        let mut closed = 0;
        for (index, state) in (0..self.cpus.len()).zip(states) {
            closed += usize::from(state.intersects(PollFlags::HUP | PollFlags::ERR));
            if state.contains(PollFlags::IN) {
                self.fetch(index, channel, sink)?;
            }
        }
        if closed > 0 && closed == self.cpus.len() {
            self.fetch_all(channel, sink)?;
            // Open buffers would keep the module from being unloaded.
            self.cpus.clear();
            self.is_closed = true;
        }
        Ok(())
    }

    /// Fetches everything that was logged before the call, also on CPUs that are new.
    pub(super) fn fetch_all(&mut self, channel: usize, sink: &mut dyn Sink) -> Result<()> {
        if self.is_closed {
            return Ok(());
        }
        self.open_new_buffers()?;
        pass_metadata(&mut self.metadata, channel, sink)?;
        for index in 0..self.cpus.len() {
            // A flush of a full buffer could not open the packet that has the time of its losses.
            self.fetch(index, channel, sink)?;
            (self.cpus[index].buffer.flush()).context("cannot flush a CPU's buffer")?;
            self.fetch(index, channel, sink)?;
        }
        Ok(())
    }

    /// Moves everything to `sink`, and counts its events as lost in transport.
    pub(super) fn discard_all(&mut self, channel: usize, sink: &mut DiscardingSink) -> Result<()> {
        let stored = self.totals;
        let result = self.fetch_all(channel, sink);
        let mut lost = self.totals.lost;
        lost[Cause::Transport] += self.totals.events - stored.events;
        self.totals = Totals { lost, ..stored };
        result
    }

    /// Fetches the finished packets of one buffer, but no more than it holds, so that a fast
    /// writer starves neither the other CPUs nor the end of the recording.
    fn fetch(&mut self, index: usize, channel: usize, sink: &mut dyn Sink) -> Result<()> {
        /// The packet that leads the stream, one left by the last consumer, and one for losses.
        const EXTRA: u32 = 3;

        let Cpu { buffer, previous } = &mut self.cpus[index];
        for _ in 0..buffer.info().subbuffers.saturating_add(EXTRA) {
            let Some(packet) = buffer.take().context("cannot take a packet")? else {
                break;
            };
            let (head, records) = packet
                .split_first_chunk()
                .context("a packet has no header")?;
            let header = decode_header(head)?;
            pass_metadata(&mut self.metadata, channel, sink)?;
            sink.packet(channel, &header, records)?;
            buffer.give_back().context("cannot give a packet back")?;
            self.totals.add(&header, previous.replace(header).as_ref());
        }
        Ok(())
    }
}

fn pass_metadata(metadata: &mut MetadataFile, channel: usize, sink: &mut dyn Sink) -> Result<()> {
    match &metadata.read_new()?[..] {
        [] => Ok(()),
        fragments => sink.metadata(channel, fragments),
    }
}
