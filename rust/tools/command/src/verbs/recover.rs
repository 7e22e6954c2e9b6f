// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace recover`
//!
//! A trace stays in the region until it is on disk, so the command may be killed at any time.

use super::DEFAULT_FOLDER;
use crate::{
    archive::Archive,
    kernel::{Device, Request},
    output::{BLOCK, Destination, SIDE_FOLDER, create_folder, write_file},
    recorder::Status,
    recovery::Recovered,
    region::Platform,
    say,
    stdout::print,
    units::{Bytes, count, parse_size},
};
use anyhow::{Context, Result, bail, ensure};
use evtrace_control::abi::{Command, File as Kind, Key};
use evtrace_reader::render::printable;
use evtrace_ring::area::{Found, scan};
use std::{
    fs::File,
    io::Read,
    ops::Deref,
    path::{Path, PathBuf},
};

/// Save the traces that persistent recordings left before a crash or reboot
///
/// One trace goes straight into DIR, and several into folders below it. Once a trace is on disk,
/// its reserved RAM is freed for new recordings.
#[derive(Debug, Default, clap::Args)]
pub struct Args {
    /// Write the trace to this folder
    #[arg(short, long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    pub(super) output: PathBuf,

    /// Read a raw copy of the region, or of all RAM, instead of this machine's
    #[arg(long, value_name = "FILE")]
    pub(super) image: Option<PathBuf>,

    /// Replace a trace that is already there
    #[arg(long)]
    pub(super) force: bool,

    /// Add each trace to DIR as a numbered folder, and delete the oldest to stay within SIZE
    #[arg(long, value_name = "SIZE", value_parser = parse_size, conflicts_with = "force")]
    pub(super) max_size: Option<u64>,

    /// Pass over the traces of clean shutdowns
    #[arg(long)]
    pub(super) crashes: bool,

    /// Leave the traces in reserved RAM too
    #[arg(long)]
    pub(super) keep: bool,

    /// Only say which traces there are
    #[arg(long, conflicts_with_all = ["output", "force", "max_size"])]
    pub(super) list: bool,

    /// Free the reserved RAM, and save nothing
    #[arg(long, conflicts_with_all = ["output", "image", "force", "max_size", "keep", "list"])]
    pub(super) discard: bool,
}

/// The bytes of a region, and the kernel that has them, if any.
struct Region {
    bytes: Box<dyn Deref<Target = [u8]>>,
    device: Option<Device>,
}

impl Region {
    fn of_kernel() -> Result<Self> {
        let device = Device::open()?;
        let bytes = device.read_file(Kind::Region, &mut Request::default());
        Ok(Self {
            bytes: Box::new(bytes.context("no trace found")?),
            device: Some(device),
        })
    }

    fn of_image(path: &Path) -> std::io::Result<Self> {
        let mut file = File::open(path)?;
        let kind = file.metadata()?.file_type();
        if std::os::unix::fs::FileTypeExt::is_char_device(&kind) {
            return Err(std::io::Error::other(
                "it is a device; copy the region with dd",
            ));
        }
        // SAFETY: A program that changes the file meanwhile can end this one, or spoil the trace.
        let bytes: Box<dyn Deref<Target = [u8]>> = match unsafe { memmap2::Mmap::map(&file) } {
            Ok(map) if !map.is_empty() => Box::new(map),
            _ => {
                let mut bytes = Vec::new();
                file.read_to_end(&mut bytes)?;
                Box::new(bytes)
            }
        };
        let device = None;
        Ok(Self { bytes, device })
    }

    /// Tells of crash traces that are not among the bytes, because their recordings still exist.
    fn mention_frozen(&self) -> Result<()> {
        let Some(device) = &self.device else {
            return Ok(());
        };
        let all = Status::read(device, None)?;
        for Status { name, .. } in all.iter().filter(|status| status.holds_crash()) {
            say(format_args!(
                "a crash has frozen `{name}`; its trace can be recovered after `evtrace destroy {name}`"
            ));
        }
        Ok(())
    }

    fn free(&self, found: &Found) -> Result<()> {
        let Some(device) = &self.device else {
            return Ok(());
        };
        let mut request = Request::default();
        let freed = device.request(
            Command::Discard,
            request.numbers(Key::Trace, [found.label.id]),
        );
        freed.context("cannot free the trace's reserved RAM")
    }
}

/// Says what a trace is.
fn summary(trace: &Recovered) -> String {
    let prelude = &trace.metadata.prelude;
    let (host, release) = (&prelude.kernel.hostname, &prelude.kernel.release);
    let (host, release) = (printable(host), printable(release));
    let (name, totals) = (&prelude.name, trace.totals());
    let endings = trace.endings.iter().map(|e| format!("\n  ended by: {e}"));
    format!("`{name}` of {host}, Linux {release}: {totals}") + &String::from_iter(endings)
}

/// How many traces a run has handled.
pub(super) struct Counts {
    readable: usize,
    unreadable: usize,
}

impl Args {
    /// Adds `trace` to `archive`, and returns its directory unless it exceeds `--max-size`.
    fn add_to_archive(&self, archive: &Archive, trace: &Recovered) -> Result<Option<PathBuf>> {
        let tables = trace.find_symbol_tables();
        let add = |tables: &[u8]| {
            let size = trace.size() + tables.len() as u64;
            let added = archive.add(size, |directory| trace.save(directory, tables))?;
            anyhow::Ok(added.map(|(directory, ())| directory))
        };
        if let Some(directory) = add(&tables)? {
            return Ok(Some(directory));
        }
        Ok(add(&[])?.inspect(|_| {
            say("warning: the trace is saved without symbol tables, which exceed --max-size");
        }))
    }

    /// Saves each of `traces`, and returns how many exceeded `--max-size`.
    fn save_traces(
        &self,
        region: &Region,
        archive: Option<&Archive>,
        traces: &[Recovered],
    ) -> Result<u64> {
        let mut oversize_count = 0;
        for (index, trace) in traces.iter().enumerate() {
            say(format_args!("recovered {}", summary(trace)));
            (trace.damage.iter()).for_each(|damage| say(format_args!("warning: {damage}")));
            let directory = if let Some(archive) = archive {
                self.add_to_archive(archive, trace)?
            } else {
                let name = &trace.metadata.prelude.name;
                let directory = match traces {
                    [_] => self.output.clone(),
                    _ => self.output.join(format!("{}-{name}", index + 1)),
                };
                trace.save(&directory, &trace.find_symbol_tables())?;
                Some(directory)
            };
            let Some(directory) = directory else {
                let limit = Bytes(self.max_size.unwrap_or(0));
                say(format_args!(
                    "it does not fit within {limit}; raise the limit"
                ));
                oversize_count += 1;
                continue;
            };
            say(format_args!("saved it in {}", directory.display()));
            if !self.keep {
                region.free(&trace.found)?;
            }
        }
        Ok(oversize_count)
    }

    /// Moves the bytes of a damaged area to disk, so that it blocks no later recording.
    fn move_damaged_area(
        &self,
        region: &Region,
        archive: Option<&Archive>,
        found: &Found,
    ) -> Result<PathBuf> {
        let bytes = &region.bytes[found.offset..];
        let bytes = bytes.get(..found.label.size).unwrap_or(bytes);
        // Rotation does not delete this file. A later one from the same offset replaces it.
        let directory = self.output.join(SIDE_FOLDER);
        let path = directory.join(format!("damaged-{:#x}.img", found.offset));
        if let Some((archive, max_size)) = archive.zip(self.max_size) {
            let size = 2 * BLOCK + bytes.len() as u64;
            ensure!(
                size <= max_size / 4 && archive.make_room(size)?,
                "its {} exceed a quarter of --max-size",
                Bytes(size)
            );
        }
        create_folder(&directory)?;
        write_file(&path, true, |out| Ok(out.write_all(bytes)?))?;
        File::open(&path)?.sync_all()?;
        File::open(&directory)?.sync_all()?;
        region.free(found)?;
        Ok(path)
    }

    /// Saves `traces`, and moves the `damaged` areas out of the region.
    fn save(&self, region: &Region, traces: &[Recovered], damaged: &[Found]) -> Result<()> {
        let open = |size| Archive::open(&self.output, size, true);
        let archive = self.max_size.map(open).transpose()?;
        let _locked_directory = match archive {
            Some(_) => None,
            None => Some(Destination::check(&self.output, self.force)?.take()?),
        };
        let oversize_count = self.save_traces(region, archive.as_ref(), traces)?;
        for found in damaged {
            let subject = format!("the damaged trace at {:#x}", found.offset);
            match self.move_damaged_area(region, archive.as_ref(), found) {
                Ok(path) => say(format_args!("moved {subject} to {}", path.display())),
                Err(error) => say(format_args!(
                    "warning: {subject} stays in reserved RAM, until `evtrace recover --discard`: \
                     {error:#}"
                )),
            }
        }
        let remaining = count(oversize_count, "trace");
        match (oversize_count, &region.device) {
            (0, _) => Ok(()),
            (_, None) => bail!("{remaining} not recovered"),
            (_, Some(_)) => {
                bail!("{remaining} left in reserved RAM, until `evtrace recover --discard`")
            }
        }
    }

    /// Lists, saves or discards the traces. One that cannot be read causes only a warning.
    pub(super) fn recover(&self) -> Result<Counts> {
        let region = match &self.image {
            Some(path) => {
                Region::of_image(path).with_context(|| format!("cannot read {path:?}"))?
            }
            None => Region::of_kernel()?,
        };
        region.mention_frozen()?;
        let areas = scan(&region.bytes).filter(|found| !(self.crashes && found.is_shut_down));
        let areas = Vec::from_iter(areas);
        if self.discard {
            areas.iter().try_for_each(|found| region.free(found))?;
            let discarded = count(areas.len() as u64, "trace");
            say(format_args!("discarded {discarded}"));
            let (readable, unreadable) = (areas.len(), 0);
            return Ok(Counts {
                readable,
                unreadable,
            });
        }

        let (mut traces, mut damaged) = (Vec::new(), Vec::new());
        for found in &areas {
            match Recovered::new(&region.bytes, *found) {
                Ok(trace) => traces.push(trace),
                Err(error) => {
                    say(format_args!(
                        "warning: cannot read the trace at {:#x}: {error:#}",
                        found.offset
                    ));
                    // An area of a later layout version is kept for the evtrace that reads it.
                    if found.label.layout.is_some() && region.device.is_some() && !self.keep {
                        damaged.push(*found);
                    }
                }
            }
        }
        traces.sort_by_key(Recovered::wall_time);
        if self.list {
            (traces.iter()).try_for_each(|trace| print(summary(trace) + "\n"))?;
        } else if !(traces.is_empty() && damaged.is_empty()) {
            self.save(&region, &traces, &damaged)?;
        }
        Ok(Counts {
            readable: traces.len(),
            unreadable: areas.len() - traces.len(),
        })
    }
}

/// Explains why the region of this machine can be empty after a crash.
fn explain_empty_region() -> String {
    let risks = Platform::read_current().list_risks();
    if risks.is_empty() {
        return "`evtrace start NAME --persistent` leaves one; if that was running, the machine \
                lost power, or the region was overwritten or had another address"
            .into();
    }
    let lines = risks
        .iter()
        .map(|r| format!("\n  {}; {}", r.problem, r.remedy));
    "if `evtrace start NAME --persistent` was running, the likely cause is:".to_owned()
        + &String::from_iter(lines)
}

pub fn run(args: Args) -> Result<()> {
    let counts = args.recover()?;
    if counts.readable > 0 || args.discard {
        return Ok(());
    }
    let unreadable = count(counts.unreadable as u64, "trace");
    ensure!(counts.unreadable == 0, "{unreadable} not recovered");
    match args.image {
        Some(_) => {
            bail!("no trace found; the image must have the region at a multiple of 4096 bytes")
        }
        None => bail!("no trace found; {}", explain_empty_region()),
    }
}
