// SPDX-License-Identifier: GPL-2.0

//! Hands out the files of debugfs as descriptors, for a mux that has a device of its own.
//!
//! That works where debugfs does not, as under Secure Boot. Each function installs a descriptor,
//! read-only and close-on-exec, in the calling process and returns its number, so it must be the
//! last step of a system call that can fail. The caller checks that the process is privileged.

pub use crate::channel::descriptors::{channel_file, region, snapshot, ChannelFile};
pub use crate::sys::anonymous::check_lockdown;

use crate::{
    registry::Catalogue,
    sys::{anonymous, file::Operations},
    text::{Show, Text, TextFile},
};
use core::fmt;
use kernel::{prelude::*, sync::Arc};

impl Show for Text {
    fn show(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        out.write_str(self.as_str())
    }
}

/// Opens the file that `T` makes of `subject`.
pub(crate) fn open<T: Operations>(subject: &Arc<T::Subject>) -> Result<u32> {
    anonymous::install(T::open(subject)?)
}

/// Opens the list of the events on offer, which is `events` in debugfs.
pub fn events() -> Result<u32> {
    open::<TextFile<_>>(&Arc::new(Catalogue, GFP_KERNEL)?)
}

/// Opens the places and names of code, which is `symbols` in debugfs.
pub fn symbols() -> Result<u32> {
    crate::running::require()?;
    open::<crate::images::File>(&Arc::new((), GFP_KERNEL)?)
}

/// Opens a file that holds what `write` writes now.
pub fn text(write: impl FnOnce(&mut dyn fmt::Write) -> fmt::Result) -> Result<u32> {
    open::<TextFile<_>>(&Arc::new(Text::from_fn(write)?, GFP_KERNEL)?)
}
