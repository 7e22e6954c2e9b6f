// SPDX-License-Identifier: GPL-2.0

//! A file in which a mux shows its state.

use crate::{
    sys::debugfs::Entry,
    text::{Show, TextFile},
};
use core::fmt;
use kernel::{prelude::*, sync::Arc};

/// A text file for root in a folder of its own in debugfs. Dropping this removes both.
///
/// Each reader gets the text of the moment when it opened the file. Unlike a file of the `kernel`
/// crate's, this one may still be open when the module that made it is unloaded.
///
/// All of it needs a context that may sleep.
pub struct StatusFile {
    _file: Entry,
}

type Function = dyn Fn(&mut dyn fmt::Write) -> fmt::Result + Send + Sync;

impl Show for KBox<Function> {
    fn show(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        self(out)
    }
}

impl StatusFile {
    /// Creates `folder/name`. `show` writes the text and may sleep; an error stands for `ENOMEM`.
    pub fn new(
        folder: &CStr,
        name: &CStr,
        show: impl Fn(&mut dyn fmt::Write) -> fmt::Result + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::boxed(folder, name, KBox::new(show, GFP_KERNEL)?)
    }

    /// This is not generic, so that the file's operations are in the core, which they keep loaded.
    #[inline(never)]
    fn boxed(folder: &CStr, name: &CStr, show: KBox<Function>) -> Result<Self> {
        let (folder, show) = (Entry::folder(None, folder)?, Arc::new(show, GFP_KERNEL)?);
        Ok(Self {
            _file: Entry::file::<TextFile<_>>(&folder, name, show)?,
        })
    }
}
