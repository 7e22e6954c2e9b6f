// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Turns a stream, damaged or not, into packets that any CTF reader accepts.

use anyhow::Result;
use evtrace_format::packet::Header;
use evtrace_reader::{DamageLog, Metadata, Record, Records, Splicer, Stream};

/// A packet of a mended stream.
pub struct Mended<'a> {
    /// Where it was in the stream, and its header there. `None` if it was added.
    pub origin: Option<(u64, Header)>,
    pub header: Header,
    /// Whether it was verified, or was added to a stream that has checksums. Other packets may be
    /// damaged, and must not get a checksum.
    pub is_trusted: bool,
    pub records: &'a [u8],
}

/// Calls `visit` with each packet of the mended `stream`.
///
/// Those hold every event that can be read, and count the others that are known of as lost. Before
/// that, `edit` gets each record and its packet's bytes.
pub fn mend(
    metadata: &Metadata,
    stream: &Stream,
    log: &mut DamageLog,
    mut edit: impl FnMut(&Record<'_>, &mut [u8]),
    mut visit: impl FnMut(Mended<'_>) -> Result<()>,
) -> Result<()> {
    let mut packets = stream.packets(&metadata.prelude)?;
    let (mut bytes, mut edited) = (Vec::new(), Vec::new());
    let mut splicer = Splicer::default();
    let (mut last, mut has_checksums) = (None, false);
    while let Some(packet) = packets.read(log)? {
        has_checksums |= packet.is_verified || (packet.is_synthetic && last.is_none());
        packets.load(&packet, &mut bytes)?;
        edited.clone_from(&bytes);
        let mut records = Records::new(metadata, &packet, &bytes);
        records
            .by_ref()
            .for_each(|record| edit(&record, &mut edited));
        let intact = records.header();
        if let Some(fault) = records.fault() {
            log.push(packets.damage(packet.offset + u64::from(intact.size), fault));
        }
        // While nothing is amiss, packets stay as they are, even those that say nothing.
        let header = if log.count() == 0 {
            Some(intact)
        } else {
            splicer.admit(&intact)
        };
        if let Some(header) = header {
            splicer.last = Some(header);
            visit(Mended {
                origin: (!packet.is_synthetic).then_some((packet.offset, packet.header)),
                header,
                is_trusted: packet.is_verified || (packet.is_synthetic && has_checksums),
                records: &edited[Header::SIZE..header.size as usize],
            })?;
        }
        last = Some(packet.header);
    }
    // What the last packet lacks is reported by an empty one after it.
    let Some(header) = last.and_then(|last| splicer.admit(&last.lead())) else {
        return Ok(());
    };
    visit(Mended {
        origin: None,
        header,
        is_trusted: has_checksums,
        records: &[],
    })
}
