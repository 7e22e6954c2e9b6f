// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Prints events as they come.

use super::Sink;
use crate::{
    print::{Printer, warn_of},
    say,
    select::Selection,
    side::{Moment, SideFile},
    totals::Totals,
};
use anyhow::{Context, Result};
use evtrace_format::{ByteOrder, packet::Header, symbols};
use evtrace_reader::{
    Item, Metadata, ThreadHistory, Trace, TraceSet,
    symbols::{Symbols, Tables},
};
use std::{collections::BTreeMap, mem, sync::Arc};

#[derive(Default)]
struct Channel {
    metadata: Option<Metadata>,
    names: Option<Box<dyn SideFile>>,
    code: Option<Box<dyn SideFile>>,
    symbols: (Arc<Symbols>, Tables),
    /// Each CPU's packets since the last round.
    packets: BTreeMap<u32, Vec<u8>>,
    last: BTreeMap<u32, Header>,
}

impl Channel {
    /// Takes the packets of this round.
    fn take(&mut self) -> Result<Trace> {
        let metadata = self.metadata.clone().context("no metadata")?;
        let packets = Vec::from_iter(mem::take(&mut self.packets).into_values()).concat();
        let has_packets = !packets.is_empty();
        let mut trace = Trace::from_packets(metadata, packets, "the live trace".as_ref());
        if let Some(names) = &mut self.names {
            if has_packets {
                trace.threads = Arc::new(ThreadHistory::parse(&names.news(Moment::Start)?));
            }
            names.news(Moment::Tick)?;
        }
        let (symbols, tables) = &mut self.symbols;
        let code = self.code.as_mut().filter(|_| has_packets);
        if let Some(news @ [_, ..]) = code.map(|c| c.news(Moment::End)).transpose()?.as_deref() {
            Arc::make_mut(symbols).extend(news, tables);
            Arc::make_mut(symbols).bind(tables);
        }
        trace.symbols = symbols.clone();
        Ok(trace)
    }
}

/// Prints in rounds.
///
/// CPUs are flushed one after the other, so a round prints only what happened before the first
/// flush, and leaves the rest to be merged with the next round.
pub struct Live {
    printer: Printer,
    channels: Vec<Channel>,
    /// The traces of the last round, and the time up to which they have been printed.
    left: (Vec<Trace>, u64),
}

impl Live {
    /// Takes the side files of each channel.
    pub fn new(printer: Printer, side_files: Vec<Vec<Box<dyn SideFile>>>) -> Self {
        let channel = |files: Vec<Box<dyn SideFile>>| {
            let mut files = BTreeMap::from_iter(files.into_iter().map(|file| (file.name(), file)));
            Channel {
                names: files.remove(ThreadHistory::FILE),
                code: files.remove(symbols::FILE),
                ..Channel::default()
            }
        };
        Self {
            printer,
            channels: side_files.into_iter().map(channel).collect(),
            left: (Vec::new(), 0),
        }
    }
}

impl Sink for Live {
    fn metadata(&mut self, channel: usize, fragments: &[u8]) -> Result<()> {
        let channel = &mut self.channels[channel];
        channel.code.iter_mut().for_each(|c| c.metadata(fragments));
        match &mut channel.metadata {
            Some(metadata) => metadata.extend(fragments)?,
            none => *none = Some(Metadata::parse(fragments)?),
        }
        Ok(())
    }

    fn packet(&mut self, channel: usize, header: &Header, records: &[u8]) -> Result<()> {
        let (channel, cpu) = (&mut self.channels[channel], header.stream.cpu);
        let last = channel.last.insert(cpu, *header);
        let lead = || last.map_or(Vec::new(), |l| l.lead().encode(ByteOrder::NATIVE).into());
        let bytes = channel.packets.entry(cpu).or_insert_with(lead);
        bytes.extend(header.encode(ByteOrder::NATIVE));
        bytes.extend_from_slice(records);
        Ok(())
    }

    fn caught_up(&mut self) -> Result<()> {
        let flushes = self.channels.iter().flat_map(|channel| {
            (channel.packets.keys()).map(|cpu| channel.last[cpu].closed.monotonic)
        });
        let until = flushes.min().unwrap_or(0);
        let new = self.channels.iter_mut().map(Channel::take);
        let mut traces = new.collect::<Result<Vec<_>>>()?;
        let (old, printed) = mem::replace(&mut self.left, (traces.clone(), until));
        traces.extend(old);

        let is_due = |item: &Item<'_>| {
            let (trace, time) = match item {
                Item::Event(event) => (event.trace, event.time),
                Item::Loss(loss) => (loss.trace, loss.time),
            };
            match trace.index() < self.channels.len() {
                true => time <= until,
                false => time > printed,
            }
        };
        let (set, all) = (TraceSet::new(traces)?, Selection::default());
        warn_of(&self.printer.print_if(&set, &all, is_due)?);
        Ok(())
    }

    fn finish(mut self: Box<Self>, totals: Totals) -> Result<()> {
        self.caught_up()?;
        if totals.lost.total() > 0 {
            say(totals);
        }
        Ok(())
    }
}
