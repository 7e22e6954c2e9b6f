// SPDX-License-Identifier: GPL-2.0

//! Remembers where the kernel and each module lay and when, so that readers can name addresses.
//!
//! Once a module has gone, nothing else knows its functions. Whatever cannot be remembered, for
//! lack of memory or because it is too long ago, leaves addresses without a name.

mod file;

pub(crate) use file::File;

use crate::{
    sys::{
        clock,
        code::{self, Functions, Kept},
        modules::{self, Module},
        uts::random_id,
        word::Word,
    },
    text::Text,
};
use core::{fmt, ptr, sync::atomic::Ordering::Relaxed};
use evtrace_format::symbols::{function_name, BuildId, Line, Part, Place};
use evtrace_ring::Word as _;
use kernel::{prelude::*, sync::Arc};

/// How many parts that have gone are remembered, and how many bytes their tables may take.
const MAX_PAST: usize = 256;
const MAX_PAST_BYTES: usize = 16 << 20;

/// Where the functions of a part are found.
enum Table {
    InModule(Kept),
    /// The lines, which all loads of one build share.
    Saved(Arc<Text>),
    Lost,
}

struct Image {
    name: Text,
    place: Place,
    table: Table,
    /// The value of [`Images::changes`] that the last change made.
    changed: u64,
}

impl Image {
    fn line(&self) -> Line<'_> {
        Line::Module(self.place, self.name.as_str())
    }

    fn write_table(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        match &self.table {
            Table::InModule(module) => write_table(out, self.place, module.get().functions()),
            Table::Saved(lines) => out.write_str(lines.as_str()),
            Table::Lost => Ok(()),
        }
    }
}

fn write_table(out: &mut dyn fmt::Write, place: Place, functions: Functions<'_>) -> fmt::Result {
    write!(out, "{}", Line::Table(place.part))?;
    functions.iter().try_for_each(|mut function| {
        function.offset = function.offset.wrapping_sub(place.start);
        write!(out, "{}", Line::Function(function))
    })
}

/// Stands in for a build id that cannot be had. It matches no other.
fn unique_build() -> BuildId {
    BuildId(core::array::from_fn(|_| random_id() as u8))
}

struct Images {
    /// The kernel's, and whether that is its true one.
    build: (BuildId, bool),
    /// In the order in which they came.
    all: KVVec<Image>,
    changes: u64,
    /// The latest change of an image that has been forgotten.
    forgotten: u64,
}

kernel::sync::global_lock! {
    // SAFETY: `Support::new` initialises it before anything else runs.
    unsafe(uninit) static IMAGES: Mutex<Images> = Images::NONE;
}

impl Images {
    const NONE: Self = Self {
        build: (BuildId([0; 20]), false),
        all: KVVec::new(),
        changes: 0,
        forgotten: 0,
    };

    fn kernel(&self) -> Line<'static> {
        let (name, address) = code::anchor();
        Line::Kernel(self.build.0, name, address)
    }

    /// Notes that `functions` of `module` are there from now on, and returns their index.
    fn add(&mut self, module: &Module, part: Part, functions: Functions<'_>) -> Option<usize> {
        let start = functions.iter().map(|function| function.offset).min()?;
        let ends = functions.iter().map(|f| f.offset.saturating_add(f.size));
        self.changes += 1;
        let image = Image {
            name: Text::copy(function_name(module.name().to_bytes()).unwrap_or("?")).ok()?,
            place: Place {
                part,
                start,
                size: ends.max()? - start,
                from: clock::monotonic(),
                until: None,
            },
            table: Table::Lost,
            changed: self.changes,
        };
        self.all.push(image, GFP_KERNEL).ok()?;
        Some(self.all.len() - 1)
    }

    /// Notes the code that `module` keeps, unless that is known. Returns the module's build.
    fn add_text(&mut self, module: Kept) -> BuildId {
        if let Some(index) = self.find(module.get()) {
            return self.all[index].place.part.build;
        }
        let build = module.get().build().unwrap_or_else(unique_build);
        let is_init = false;
        let part = Part { build, is_init };
        if let Some(index) = self.add(module.get(), part, module.get().functions()) {
            self.all[index].table = Table::InModule(module);
        }
        build
    }

    fn find(&self, module: &Module) -> Option<usize> {
        let is_it = |kept: &Kept| ptr::eq(kept.get(), module);
        (self.all.iter()).position(|i| matches!(&i.table, Table::InModule(kept) if is_it(kept)))
    }

    /// Makes the image at `index` independent of its module, which has `functions` there.
    fn save(&mut self, index: usize, functions: Functions<'_>) {
        let place = self.all[index].place;
        let twin = self.all.iter().find_map(|image| match &image.table {
            Table::Saved(lines) if image.place.part == place.part => Some(lines.clone()),
            _ => None,
        });
        let lines = twin.or_else(|| {
            let lines = Text::from_fn(|out| write_table(out, place, functions)).ok()?;
            Arc::new(lines, GFP_KERNEL).ok()
        });
        self.all[index].table = lines.map_or(Table::Lost, Table::Saved);
    }

    /// Notes that the init code of `module` has gone, and with `wholly` the rest too.
    fn end(&mut self, module: &Module, wholly: bool) {
        let now = clock::monotonic();
        self.changes += 1;
        for image in self.all.iter_mut().filter(|i| i.place.until.is_none()) {
            if (wholly || image.place.part.is_init) && module.holds(image.place.start as usize) {
                (image.place.until, image.changed) = (Some(now), self.changes);
            }
        }
        if let Some(index) = self.find(module).filter(|_| wholly) {
            self.save(index, module.functions());
        }
        while let Some(index) = self.excess() {
            let oldest = self.all.remove(index).map_or(0, |image| image.changed);
            self.forgotten = self.forgotten.max(oldest);
        }
    }

    /// Returns the index of the image that went first, if too many or too large ones have gone.
    fn excess(&self) -> Option<usize> {
        let past = || (self.all.iter().enumerate()).filter(|(_, i)| i.place.until.is_some());
        let size = |(index, image): (usize, &Image)| match &image.table {
            Table::Saved(lines) => {
                let shares =
                    |i: &Image| matches!(&i.table, Table::Saved(l) if Arc::ptr_eq(l, lines));
                usize::from(!self.all[..index].iter().any(shares)) * lines.as_str().len()
            }
            _ => 0,
        };
        let is_over = past().count() > MAX_PAST || past().map(size).sum::<usize>() > MAX_PAST_BYTES;
        let (index, _) = past().min_by_key(|(_, image)| image.changed)?;
        is_over.then_some(index)
    }
}

/// Learns the kernel's build, unless that is known. The caller may have a sysfs that others lacked.
fn look_for_build() {
    let is_known = IMAGES.lock().build.1;
    if let Some(build) = (!is_known).then(code::kernel_build).flatten() {
        IMAGES.lock().build = (build, true);
    }
}

/// Writes where the kernel lies, then the modules that are there, then those that have gone, the
/// latest first. Any number of lines may be left off the end. It may sleep.
pub(crate) fn describe(out: &mut dyn fmt::Write) -> fmt::Result {
    look_for_build();
    let images = IMAGES.lock();
    write!(out, "{}", images.kernel())?;
    let with = |gone| (images.all.iter().rev()).filter(move |i| i.place.until.is_some() == gone);
    Iterator::chain(with(false), with(true)).try_for_each(|image| write!(out, "{}", image.line()))
}

/// The reading of the clock when code last came or went.
static LAST_CHANGE: Word = Word::zero();

/// Whether modules lie where they did at `time`, a reading of the clock. Any context may call this.
pub(crate) fn are_unchanged_since(time: u64) -> bool {
    time >= LAST_CHANGE.load(Relaxed)
}

/// Runs without the lock, before a module's code can run and after some of it has gone.
fn changed() {
    LAST_CHANGE.store(clock::now(), Relaxed);
    crate::channel::each_open(crate::channel::Buffers::describe_images);
}

struct Watcher;

impl modules::Watcher for Watcher {
    fn coming(module: &Module) -> Result {
        let mut images = IMAGES.lock();
        // SAFETY: `going` drops it, unless `Support` has gone, after which nothing uses it. The
        // module's init starts after this call.
        let (kept, init) = unsafe { (Kept::new(module), module.init_functions()) };
        let (build, is_init) = (images.add_text(kept), true);
        if let Some(index) = images.add(module, Part { build, is_init }, init) {
            images.save(index, init);
        }
        drop(images);
        changed();
        Ok(())
    }

    fn live(module: &Module) {
        let mut images = IMAGES.lock();
        // This module, and one that was being loaded beside it, came before the notifier.
        // SAFETY: As in `coming`.
        images.add_text(unsafe { Kept::new(module) });
        images.end(module, false);
        drop(images);
        changed();
    }

    fn going(module: &Module) {
        IMAGES.lock().end(module, true);
        changed();
    }
}

/// Follows modules for as long as it lasts.
pub(crate) struct Support(Option<modules::Notifier>);

impl Support {
    /// # Safety
    ///
    /// This is called once, before anything else in this module, and the result is kept for as
    /// long as the rest may be used.
    pub(crate) unsafe fn new() -> Result<Self> {
        // SAFETY: The caller vouches that this is the first use.
        unsafe { IMAGES.init() };
        let support = Self(Some(modules::Notifier::new::<Watcher>()?));
        let mut images = IMAGES.lock();
        images.build.0 = unique_build();
        // SAFETY: The notifier waits for the lock, and then is as in `coming`.
        for module in unsafe { Kept::list() }? {
            images.add_text(module);
        }
        Ok(support)
    }
}

impl Drop for Support {
    fn drop(&mut self) {
        // In between, a module may go unseen, but nothing looks at the images any more.
        self.0 = None;
        *IMAGES.lock() = Images::NONE;
    }
}
