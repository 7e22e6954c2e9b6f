// SPDX-License-Identifier: GPL-2.0

//! The file `symbols`. Like a channel's metadata, it has more to give whenever there is news.

use super::IMAGES;
use crate::{sys::file::Operations, text::Text};
use evtrace_format::symbols::Part;
use kernel::{
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
    uaccess::UserSliceWriter,
};

/// What one reader has been told.
#[derive(Default)]
struct Told {
    /// How many changes, if anything.
    changes: Option<u64>,
    tables: KVVec<Part>,
    /// The latest news, and how much of it has been read.
    news: Text,
    read: usize,
}

impl Told {
    /// Replaces the news, or changes nothing.
    fn fetch(&mut self) -> Result {
        let images = IMAGES.lock();
        let known = self.changes.filter(|&known| known >= images.forgotten);
        if known == Some(images.changes) {
            return Ok(());
        }
        let tables = self.tables.len();
        let news = Text::from_fn(|out| {
            if known.is_none() {
                write!(out, "{}", images.kernel())?;
            }
            for image in (images.all.iter()).filter(|image| Some(image.changed) > known) {
                write!(out, "{}", image.line())?;
                if !self.tables.contains(&image.place.part) {
                    let noted = self.tables.push(image.place.part, GFP_KERNEL);
                    noted.map_err(|_| core::fmt::Error)?;
                    image.write_table(out)?;
                }
            }
            Ok(())
        });
        self.news = news.inspect_err(|_| self.tables.truncate(tables))?;
        (self.changes, self.read) = (Some(images.changes), 0);
        Ok(())
    }
}

/// An open `symbols`.
#[pin_data]
pub(crate) struct File {
    #[pin]
    told: Mutex<Told>,
}

#[vtable]
impl Operations for File {
    type Subject = ();

    const STREAM: bool = true;

    fn open(_: &Arc<()>) -> Result<Pin<KBox<Self>>> {
        super::look_for_build();
        let file = pin_init!(Self { told <- new_mutex!(Told::default()) });
        KBox::pin_init(file, GFP_KERNEL)
    }

    fn read(&self, to: &mut UserSliceWriter, _offset: usize) -> Result<usize> {
        let mut told = self.told.lock();
        if told.read == told.news.as_str().len() {
            told.fetch()?;
        }
        let size = to.write_slice_partial(told.news.as_str().as_bytes(), told.read)?;
        told.read += size;
        Ok(size)
    }
}
