// SPDX-License-Identifier: GPL-2.0

//! The core of evtrace: one logging function, and the mechanism behind it.
//!
//! - To log, see [`printf!`], or [`declare_event!`] and [`log!`].
//! - To decide what is kept, implement [`Mux`] and register it with some [`Channel`]s. A mux
//!   counts with a [`Counter`], and leaves what may sleep to a [`Deferred`].
//! - To turn something else into events, see [`source`].
//! - To trace functions or stacks for one mux, see [`probe`].
//!
//! # Locks
//!
//! Logging takes none. The others nest in this order:
//!
//! 1. an open consumer's, or the registry of events and muxes;
//! 2. the CPU hotplug lock;
//! 3. the list of channels, or a buffer's reader, or the metadata;
//! 4. the region, or a persistent channel's description, or that of calls on other CPUs;
//! 5. the images of code.

#[cfg(not(CONFIG_64BIT))]
compile_error!("evtrace needs a 64-bit kernel");

pub mod channel;
mod clock_watchdog;
mod counter;
mod crash;
mod deferred;
pub mod descriptor;
pub mod errno;
pub mod event;
mod images;
mod log;
mod metadata;
mod minimal;
pub mod mux;
pub mod probe;
mod region;
mod registry;
mod running;
mod shared;
pub mod source;
mod status;
mod sys;
mod text;
mod text_param;
mod version;

pub use channel::{evtrace_freeze as freeze, Channel, Mode, Options};
pub use counter::Counter;
pub use deferred::Deferred;
pub use event::{Event, EventType, Field};
pub use evtrace_format as format;
pub use log::{count_lost_events, evtrace_log, evtrace_log_pinned, evtrace_lose};
pub use mux::{ChannelSet, Mux, Registration, Subscription};
pub use region::discard as discard_trace;
pub use shared::SharedWord;
pub use status::StatusFile;
pub use sys::{
    cpu::{synchronize_rcu, Cpu},
    lockup::try_synchronize_rcu,
    thread,
};
pub use text::Text;
pub use text_param::TextParam;

use kernel::{prelude::*, sync::Arc};
use sys::{debugfs, modules, notifier::Notifier, params::Params};

module! {
    type: Core,
    name: "evtrace",
    description: "Event tracing with pluggable multiplexers",
    license: "GPL",
}

/// The fields are dropped in order, each before what it uses.
struct Core {
    _minimal: Option<Registration<minimal::Minimal>>,
    _modules: modules::Notifier,
    _running: running::Running,
    _files: [debugfs::Entry; 2],
    _image: Option<debugfs::Entry>,
    _clock_watchdog: Option<Notifier>,
    _crashes: crash::Support,
    _images: images::Support,
    _channels: channel::Support,
    _region: region::Support,
    _registry: registry::Support,
    _metadata: metadata::Support,
    _clock: Option<Notifier>,
    _ipi: sys::ipi::Support,
}

impl kernel::Module for Core {
    fn init(_module: &'static ThisModule) -> Result<Self> {
        let params = Params::get();
        sys::cpu::init();
        // SAFETY: This is the module's init, and nothing has called another CPU yet.
        let ipi = unsafe { sys::ipi::Support::new() };
        let clock = select_clock(params.clock)?;
        let options = minimal::options(&params)?;

        let root = debugfs::Entry::folder(None, c"evtrace")?;
        // SAFETY: This is the module's init, and these stay until its exit.
        let (metadata, registry, region, channels, images, crashes) = unsafe {
            (
                metadata::Support::new(),
                registry::Support::new(),
                region::Support::new(params.region)?,
                channel::Support::new(root.clone())?,
                images::Support::new()?,
                crash::Support::new()?,
            )
        };
        let clock_watchdog = clock.is_some().then(clock_watchdog::start).transpose()?;
        let image = region::create_file(&root)?;
        let catalogue = Arc::new(registry::Catalogue, GFP_KERNEL)?;
        let events = debugfs::Entry::file::<text::TextFile<_>>(&root, c"events", catalogue)?;
        let nothing = Arc::new((), GFP_KERNEL)?;
        let symbols = debugfs::Entry::file::<images::File>(&root, c"symbols", nothing)?;
        let running = running::Running::new();
        let modules = modules::Notifier::new::<event::declaration::Watcher>()?;
        let minimal = params.minimal.then(|| minimal::start(&options));
        let minimal = minimal.transpose()?;
        #[cfg(not(MODULE))]
        event::declaration::register_built_in();
        running.finish();
        Ok(Self {
            _minimal: minimal,
            _modules: modules,
            _running: running,
            _files: [events, symbols],
            _image: image,
            _clock_watchdog: clock_watchdog,
            _crashes: crashes,
            _channels: channels,
            _region: region,
            _registry: registry,
            _metadata: metadata,
            _ipi: ipi,
            _clock: clock,
            _images: images,
        })
    }
}

fn select_clock(name: &str) -> Result<Option<Notifier>> {
    if name.eq_ignore_ascii_case("cycles") {
        sys::clock::use_cycles().map(Some).inspect_err(|error| {
            if *error == ENODEV {
                pr_err!(
                    "clock=cycles: the kernel does not trust this CPU's counter; use monotonic\n"
                )
            }
        })
    } else if name.eq_ignore_ascii_case("monotonic") {
        Ok(None)
    } else {
        pr_err!("clock={name:?}: the clock must be monotonic or cycles\n");
        Err(EINVAL)
    }
}
