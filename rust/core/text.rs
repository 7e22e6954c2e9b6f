// SPDX-License-Identifier: GPL-2.0

//! Text of any length, and files that show it.

use crate::sys::file::Operations;
use core::{fmt, marker::PhantomData};
use kernel::{prelude::*, sync::Arc, uaccess::UserSliceWriter};

/// UTF-8 that grows as it is written. Writing fails when memory runs out.
#[derive(Default)]
pub struct Text(KVVec<u8>);

impl Text {
    pub(crate) const fn new() -> Self {
        Self(KVVec::new())
    }

    /// Returns what `write` writes.
    pub(crate) fn from_fn(write: impl FnOnce(&mut dyn fmt::Write) -> fmt::Result) -> Result<Self> {
        let mut text = Self::new();
        text.append(write)?;
        Ok(text)
    }

    /// Copies `text`. It may sleep.
    pub fn copy(text: &str) -> Result<Self> {
        Self::from_fn(|out| out.write_str(text))
    }

    /// Appends all that `write` writes, or nothing.
    pub(crate) fn append(
        &mut self,
        write: impl FnOnce(&mut dyn fmt::Write) -> fmt::Result,
    ) -> Result {
        let before = self.0.len();
        write(self).map_err(|_| {
            self.0.truncate(before);
            ENOMEM
        })
    }

    /// The text so far.
    #[inline]
    pub fn as_str(&self) -> &str {
        // SAFETY: Only whole strings are appended.
        unsafe { core::str::from_utf8_unchecked(&self.0) }
    }
}

impl fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0
            .extend_from_slice(text.as_bytes(), GFP_KERNEL)
            .map_err(|_| fmt::Error)
    }
}

/// Something that describes itself in a [`TextFile`].
pub(crate) trait Show: Send + Sync + 'static {
    fn show(&self, out: &mut dyn fmt::Write) -> fmt::Result;
}

/// A file that holds what its subject showed when the file was opened.
pub(crate) struct TextFile<T>(Text, PhantomData<T>);

#[vtable]
impl<T: Show> Operations for TextFile<T> {
    type Subject = T;

    fn open(subject: &Arc<T>) -> Result<Pin<KBox<Self>>> {
        let text = Text::from_fn(|out| subject.show(out))?;
        Ok(KBox::pin(Self(text, PhantomData), GFP_KERNEL)?)
    }

    fn read(&self, to: &mut UserSliceWriter, offset: usize) -> Result<usize> {
        to.write_slice_partial(&self.0 .0, offset)
    }
}
