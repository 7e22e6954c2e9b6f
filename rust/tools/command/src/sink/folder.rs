// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Writes the channels of a recording to disk.

use super::{Sink, channel_writer::ChannelWriter};
use crate::{
    directory_lock::LockedDirectory,
    output::BLOCK,
    say,
    side::{Moment, SideFile},
    totals::Totals,
    units::count,
};
use anyhow::{Result, ensure};
use evtrace_format::packet::Header;

/// Writes one channel straight into a folder, or several into folders below it.
pub struct Folders {
    root: LockedDirectory,
    /// The directory name of each channel, if there are several.
    directory_names: Vec<String>,
    writers: Vec<ChannelWriter>,
}

impl Folders {
    /// The smallest limit with which a channel is recorded, given the size of its largest packet.
    pub fn least_limit(packet_size: u32) -> u64 {
        4 * u64::from(packet_size) + 16 * BLOCK
    }

    /// Prepares to write the channels `names` to the empty folder `root`.
    ///
    /// With `limit`, each trace is cut into chunks, of which the oldest are deleted so that all
    /// of them together take no more than that many bytes.
    pub fn new(root: LockedDirectory, names: &[String], limit: Option<u64>) -> Self {
        let channel_count = names.len() as u64;
        // One block is for the lock file, and one for a root that is not a channel's directory.
        let root_size = BLOCK * channel_count.min(2);
        let share = limit.map(|limit| limit.saturating_sub(root_size) / channel_count);
        let create_writer = |directory| ChannelWriter::new(directory, share, channel_count);
        let (directory_names, writers) = match names {
            [_] => (Vec::new(), vec![create_writer(root.to_path_buf())]),
            _ => {
                let directories = names.iter().map(|name| root.join(name));
                (names.to_vec(), directories.map(create_writer).collect())
            }
        };
        Self {
            root,
            directory_names,
            writers,
        }
    }

    /// Gives each channel's trace, and each chunk of it, that channel's side files.
    pub fn with_side_files(mut self, files: Vec<Vec<Box<dyn SideFile>>>) -> Self {
        (self.writers.iter_mut().zip(files)).for_each(|(writer, files)| writer.sidecars = files);
        self
    }

    /// Lists the channels in each manifest, once all their directories exist.
    fn list_channels(&mut self) -> Result<()> {
        if !self.writers.iter().all(ChannelWriter::has_started) {
            return Ok(());
        }
        (self.writers.iter_mut()).try_for_each(|writer| writer.list_channels(&self.directory_names))
    }
}

impl Sink for Folders {
    fn metadata(&mut self, channel: usize, fragments: &[u8]) -> Result<()> {
        self.writers[channel].append_metadata(fragments)
    }

    fn packet(&mut self, channel: usize, header: &Header, records: &[u8]) -> Result<()> {
        self.writers[channel].append_packet(header, records)
    }

    fn caught_up(&mut self) -> Result<()> {
        self.list_channels()?;
        (self.writers.iter_mut()).try_for_each(|w| w.update_sidecars(Moment::Tick).map(drop))
    }

    fn finish(mut self: Box<Self>, totals: Totals) -> Result<()> {
        let root = self.root.to_path_buf();
        ensure!(
            !self.root.is_deleted(),
            "{root:?} was deleted during the recording, which had {totals}"
        );
        // An error in one channel must suppress neither the other channels nor the summary.
        let mut result = self.list_channels();
        for writer in &mut self.writers {
            result = result.and(writer.finish());
        }
        say(format_args!("recorded {totals}, in {}", root.display()));
        match self.writers.iter().map(|w| w.deleted_event_count).sum() {
            0 => {}
            events => say(format_args!(
                "--max-size deleted the oldest {}",
                count(events, "event")
            )),
        }
        result
    }
}
