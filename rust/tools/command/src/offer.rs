// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The events that the loaded modules offer.

use crate::{kernel, select::matching};
use anyhow::{Context, Result};
use evtrace_format::{glob::selects_event, metadata::event_class_name};
use evtrace_reader::{Class, fragments};
use std::ops::Range;

const UNUSABLE: &str = "cannot use the kernel's list of events";

/// There are thousands, so only those that are chosen are parsed.
pub struct Offer {
    bytes: Vec<u8>,
    /// Each event's name, and where its fragment lies.
    events: Vec<(String, Range<usize>)>,
}

impl Offer {
    pub fn read() -> Result<Self> {
        let (bytes, mut events, mut start) = (kernel::read_events()?, Vec::new(), 0);
        for fragment in fragments(&bytes) {
            let name = event_class_name(fragment).context(UNUSABLE)?;
            events.push((name.into(), start..start + fragment.len()));
            start += fragment.len();
        }
        Ok(Self { bytes, events })
    }

    /// Whether `glob` selects any.
    pub fn has(&self, glob: &str) -> bool {
        (self.events.iter()).any(|(name, _)| selects_event(glob, name))
    }

    /// Returns those that `glob` selects. It is an error if there are none.
    pub fn matching(&self, glob: &str) -> Result<Vec<Class>> {
        let found = matching(glob, &self.events, |(name, _)| name)?;
        let parse = |(_, place): &(_, Range<usize>)| Class::parse(&self.bytes[place.clone()]);
        let classes: Result<_, _> = found.into_iter().map(parse).collect();
        classes.context(UNUSABLE)
    }
}
