// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The account of a channel over all its consumers: written = read + reported lost.

use crate::device::Device;
use anyhow::{Context, Result, ensure};
use evtrace_check_load::{Cpu, check_traces};
use evtrace_control::abi::File as Kind;
use evtrace_reader::{
    Metadata, Trace, TraceSet,
    format::{
        ByteOrder,
        packet::{Cause, Header},
    },
};
use std::{
    collections::BTreeMap,
    io::{Read, Seek, SeekFrom},
    sync::Mutex,
};

/// A packet's header and all its bytes.
pub type Packet<'a> = (Header, &'a [u8]);

/// Splits `bytes` into packets. One that is cut off at the end is left out.
pub fn packets(mut bytes: &[u8]) -> Result<Vec<Packet<'_>>> {
    let mut packets = Vec::new();
    while let Some(header) = bytes.first_chunk() {
        let header = Header::decode(header, ByteOrder::NATIVE)?;
        let Some((packet, rest)) = bytes.split_at_checked(header.size as usize) else {
            break;
        };
        packets.push((header, packet));
        bytes = rest;
    }
    Ok(packets)
}

/// Whether a counter that wraps has reached `earlier`.
pub fn reached(later: u64, earlier: u64) -> bool {
    later.wrapping_sub(earlier) as i64 >= 0
}

/// How many events consumers have been given, up to the end of this packet.
fn delivered(header: &Header) -> u64 {
    let dropped = header.lost[Cause::Overwritten].wrapping_add(header.lost[Cause::Cleared]);
    header.next_event().wrapping_sub(dropped)
}

/// Checks that nothing is missing between two packets but what the second reports.
fn check_step(previous: &Header, next: &Header) -> Result<()> {
    let lost = next.lost.since(&previous.lost);
    let given = delivered(next).wrapping_sub(delivered(previous));
    let is_sound = next.begin >= previous.end
        && reached(next.sequence, previous.sequence)
        && lost.0.iter().all(|count| reached(*count, 0))
        && given == u64::from(next.events);
    ensure!(is_sound, "{next:?} cannot follow {previous:?}");
    Ok(())
}

/// One CPU's line of a channel's `stats`.
pub struct Stats(BTreeMap<String, u64>);

impl Stats {
    pub fn of(device: &Device, channel: &str) -> Result<BTreeMap<u32, Self>> {
        let text = String::from_utf8(device.read(Kind::Stats, channel)?)?;
        let line = |line: &str| {
            let pairs = line.split(' ').filter_map(|word| word.split_once('='));
            let pairs = pairs.map(|(key, value)| Ok((key.to_owned(), value.parse()?)));
            let stats = Self(pairs.collect::<Result<_>>()?);
            Ok((stats.0["cpu"] as u32, stats))
        };
        text.lines()
            .filter(|line| line.starts_with("cpu="))
            .map(line)
            .collect()
    }

    /// The number that the buffer's next event gets.
    pub fn next_event(&self) -> u64 {
        let refused = &Cause::ALL[..Cause::Overwritten as usize];
        refused.iter().fold(self.0["written"], |rest, cause| {
            rest.wrapping_sub(self.0[cause.name()])
        })
    }
}

#[derive(Default)]
struct Account {
    cpus: BTreeMap<u32, Cpu>,
    last: BTreeMap<u32, Header>,
    /// A lead and the last packet of a consumer that was killed, perhaps before giving it back.
    doubtful: BTreeMap<u32, Vec<u8>>,
}

/// Which events a channel gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Gets {
    TheLoad,
    TheLoadAndOthers,
    Anything,
}

pub struct Ledger {
    pub name: String,
    gets: Gets,
    /// The packet that each stream continues from.
    origin: Header,
    metadata: Mutex<Metadata>,
    account: Mutex<Account>,
}

impl Ledger {
    /// Starts the account of a channel that nobody has consumed, and whose counters began at `first`.
    pub fn new(device: &Device, name: &str, gets: Gets, first: u64) -> Result<Self> {
        let mut origin = Header {
            sequence: first,
            first_event: first,
            ..Header::default()
        };
        origin.lost.0[..Cause::Transport as usize].fill(first);
        Ok(Self {
            name: name.into(),
            gets,
            origin,
            metadata: Metadata::parse(&device.read(Kind::Metadata, name)?)?.into(),
            account: Mutex::default(),
        })
    }

    /// Decodes packets as the command would.
    fn decode(&self, device: &Device, bytes: Vec<u8>, cpus: &mut BTreeMap<u32, Cpu>) -> Result<()> {
        let mut metadata = self.metadata.lock().unwrap();
        let (mut file, mut more) = (device.file(Kind::Metadata, &self.name)?, Vec::new());
        file.seek(SeekFrom::Start(metadata.size() as u64))?;
        file.read_to_end(&mut more)?;
        metadata.extend(&more)?;
        let trace = Trace::from_packets(metadata.clone(), bytes, self.name.as_ref());
        drop(metadata);
        check_traces(&TraceSet::new(vec![trace])?, cpus, 0)
    }

    /// Checks the packets of one CPU, which start with a lead, and that they decode as they say.
    fn check_stream(
        &self,
        device: &Device,
        packets: &[Packet<'_>],
        cpus: &mut BTreeMap<u32, Cpu>,
    ) -> Result<()> {
        let (lead, last) = (&packets[0].0, &packets[packets.len() - 1].0);
        ensure!(lead.events == 0, "the stream starts with {lead:?}");
        packets
            .windows(2)
            .try_for_each(|pair| check_step(&pair[0].0, &pair[1].0))?;

        let lost = |header: &Header| header.lost.since(&self.origin.lost).total();
        let given = |header: &Header| delivered(header).wrapping_sub(delivered(&self.origin));
        let seen = |cpu: &Cpu| cpu.read.iter().sum::<u64>() + cpu.other;
        let cpu = cpus.entry(lead.stream.cpu).or_default();
        let elsewhere = given(lead).wrapping_sub(seen(cpu));
        cpu.excused = if self.gets == Gets::Anything {
            u64::MAX
        } else {
            elsewhere
        };
        // The headers have shown the order in the clock's own unit.
        (cpu.lost, cpu.time) = (lost(lead), 0);

        let bytes: Vec<_> = packets.iter().map(|packet| packet.1).collect();
        self.decode(device, bytes.concat(), cpus)?;
        let cpu = &cpus[&lead.stream.cpu];
        let (decoded, claimed) = ((seen(cpu) + elsewhere, cpu.lost), (given(last), lost(last)));
        ensure!(
            decoded == claimed,
            "read and lost are {decoded:?}, but the headers say {claimed:?}"
        );
        Ok(())
    }

    /// Checks a snapshot, and returns each CPU's last header.
    pub fn check_snapshot(&self, device: &Device, bytes: &[u8]) -> Result<Vec<Header>> {
        let packets = packets(bytes)?;
        let whole: usize = packets.iter().map(|packet| packet.1.len()).sum();
        ensure!(
            whole == bytes.len(),
            "a snapshot of {} is cut off",
            self.name
        );
        let check = |stream: &[Packet<'_>]| {
            let last = stream[stream.len() - 1].0;
            let checked = self.check_stream(device, stream, &mut BTreeMap::new());
            checked
                .with_context(|| format!("a snapshot of {}/cpu{}", self.name, last.stream.cpu))?;
            Ok(last)
        };
        packets
            .chunk_by(|a, b| a.0.stream == b.0.stream)
            .map(check)
            .collect()
    }

    fn enter(&self, device: &Device, account: &mut Account, packets: &[Packet<'_>]) -> Result<()> {
        let (lead, last) = (&packets[0].0, packets[packets.len() - 1].0);
        let previous = account.last.insert(lead.stream.cpu, last);
        check_step(&previous.unwrap_or(self.origin), lead).context("between two consumers")?;
        self.check_stream(device, packets, &mut account.cpus)
    }

    /// Adds what one consumer got from one CPU.
    pub fn add(&self, device: &Device, bytes: &[u8], was_killed: bool) -> Result<()> {
        let mut new = packets(bytes)?;
        let Some(&(lead, _)) = new.first() else {
            return Ok(());
        };
        let account = &mut *self.account.lock().unwrap();
        let cpu = lead.stream.cpu;
        let place = || format!("{}/cpu{cpu}", self.name);
        let doubtful = account.doubtful.remove(&cpu).unwrap_or_default();
        if let doubtful @ [_, (header, _)] = &packets(&doubtful)?[..]
            && delivered(header) == delivered(&lead)
        {
            self.enter(device, account, doubtful).with_context(place)?;
        }
        if was_killed {
            while new.len() > 1 && new[new.len() - 1].0.events == 0 {
                new.pop();
            }
            if let [.., (before, _), (_, last)] = new[..] {
                let lead = before.lead().encode(ByteOrder::NATIVE);
                account.doubtful.insert(cpu, [&lead, last].concat());
                new.pop();
            }
        }
        self.enter(device, account, &new).with_context(place)
    }

    /// Consumes all that a CPU's buffer holds, which no writer may be adding to for ever.
    pub fn drain(&self, device: &Device, cpu: u32) -> Result<()> {
        let (mut file, mut bytes) = (device.buffer(&self.name, cpu)?, Vec::new());
        file.read_to_end(&mut bytes)?;
        self.add(device, &bytes, false)
    }

    /// Drains the channel, to which nothing is logged any more, and checks it against what the
    /// load has `written`. Returns how many events were read, and how many lost.
    pub fn settle(&self, device: &Device, written: &BTreeMap<u32, u64>) -> Result<(u64, u64)> {
        written
            .keys()
            .try_for_each(|cpu| self.drain(device, *cpu))?;
        let (account, stats) = (self.account.lock().unwrap(), Stats::of(device, &self.name)?);
        let mut totals = (0, 0);
        for (number, &written) in written {
            let place = format!("{}/cpu{number}", self.name);
            let cpu = account
                .cpus
                .get(number)
                .with_context(|| format!("{place} gave nothing"))?;
            let (read, lost) = (cpu.read.iter().sum::<u64>(), cpu.lost);
            let adds_up = match self.gets {
                Gets::TheLoad => written == read + lost && cpu.other == 0,
                _ => (read..=read + lost).contains(&written),
            };
            ensure!(
                adds_up,
                "{place}: {written} written, {read} read, {lost} lost"
            );

            let (last, stats) = (&account.last[number], &stats[number]);
            let agrees = |cause: &Cause| {
                stats
                    .0
                    .get(cause.name())
                    .is_none_or(|n| *n == last.lost[*cause])
            };
            let is_same = Cause::ALL.iter().all(agrees)
                && stats.next_event() == last.next_event()
                && stats.0["read"] == delivered(last);
            ensure!(
                is_same,
                "{place}: the stats are {:?} after {last:?}",
                stats.0
            );
            totals = (totals.0 + read, totals.1 + lost);
        }
        Ok(totals)
    }
}
