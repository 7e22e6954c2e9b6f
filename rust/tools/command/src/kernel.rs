// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The running kernel's side of evtrace: its modules, its device, and its files in debugfs.

mod buffer;
mod device;
mod metadata;

pub use buffer::Buffer;
pub use device::{Device, Request, errno};
pub use metadata::MetadataFile;

use anyhow::{Context, Result, bail, ensure};
use evtrace_control::abi::File;
use evtrace_format::{ByteOrder, packet::Header};
use std::{fs, io, path::Path, process::Command, sync::mpsc, thread, time::Duration};

const DEBUGFS: &str = "/sys/kernel/debug";
const DEBUGFS_MAGIC: u64 = 0x6462_6720;

/// Loading a module waits for every CPU, and so never ends while one is locked up.
const MODPROBE_TIMEOUT: Duration = Duration::from_secs(120);

const LOCKDOWN: &str = "/sys/kernel/security/lockdown";

/// The core's folder in debugfs.
const ROOT: &str = "/sys/kernel/debug/evtrace";

/// The channel of the mux that comes with the core.
pub const MINIMAL: &str = "minimal";

fn require_root() -> Result<()> {
    let is_root = rustix::process::geteuid().is_root();
    ensure!(
        is_root,
        "only root may trace the kernel; run this with sudo"
    );
    Ok(())
}

/// Loads the module `name`, unless it is loaded or built in.
pub fn load_module(name: &str) -> Result<()> {
    if Path::new("/sys/module").join(name).exists() {
        return Ok(());
    }
    require_root()?;
    // The thread only waits for modprobe, so it does not keep this process from exiting.
    let (sender, receiver) = mpsc::channel();
    let mut modprobe = Command::new("modprobe");
    modprobe.arg(name);
    thread::spawn(move || sender.send(modprobe.output()));
    let Ok(output) = receiver.recv_timeout(MODPROBE_TIMEOUT) else {
        let seconds = MODPROBE_TIMEOUT.as_secs();
        bail!(
            "`modprobe {name}` has not ended after {seconds} s; see `dmesg` for a CPU that is locked up"
        );
    };
    let problem = match output {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().into(),
        Err(error) => format!("cannot run modprobe: {error}"),
    };
    bail!(
        "the module {name} is not loaded, and loading it failed ({problem}); \
         install it with `make install`, or load it with `insmod {name}.ko`"
    )
}

/// Returns the core's folder in debugfs, after loading the core if need be.
pub fn root() -> Result<&'static Path> {
    let root = Path::new(ROOT);
    if root.is_dir() {
        return Ok(root);
    }
    require_root()?;
    let is_mounted = rustix::fs::statfs(DEBUGFS).is_ok_and(|fs| fs.f_type as u64 == DEBUGFS_MAGIC);
    ensure!(
        is_mounted,
        "debugfs is not mounted; run `mount -t debugfs none {DEBUGFS}`"
    );
    load_module("evtrace")?;
    ensure!(
        root.is_dir(),
        "evtrace is loaded, but {ROOT} is missing; see `dmesg` for why"
    );
    Ok(root)
}

/// Explains why a file in debugfs did not open.
pub fn open_error(path: &Path, error: io::Error) -> anyhow::Error {
    let advice = match rustix::io::Errno::from_io_error(&error) {
        Some(rustix::io::Errno::BUSY) => {
            "; another program is consuming this channel: end it, or look with `evtrace show`"
        }
        Some(rustix::io::Errno::PERM | rustix::io::Errno::ACCESS) => {
            "; it is for root only, and a kernel in lockdown refuses even root"
        }
        _ => "",
    };
    anyhow::anyhow!("cannot open {path:?}: {error}{advice}")
}

/// Decodes the header of a packet that has come from the kernel.
pub fn decode_header(bytes: &[u8; Header::SIZE]) -> Result<Header> {
    Header::decode(bytes, ByteOrder::NATIVE)
        .context("the module and this command do not agree; install both from one release")
}

/// Whether the kernel is locked down, which makes debugfs refuse consumers.
pub fn is_locked_down() -> bool {
    fs::read_to_string(LOCKDOWN).is_ok_and(|modes| !modes.contains("[none]"))
}

/// Whether the core's folder in debugfs is there, and of use.
pub fn has_debugfs() -> bool {
    Path::new(ROOT).is_dir() && !is_locked_down()
}

/// The metadata of the events that the loaded modules offer.
pub fn read_events() -> Result<Vec<u8>> {
    if Device::is_loaded() || is_locked_down() {
        return Device::open()?.read_file(File::Events, &mut Request::default());
    }
    let path = root()?.join("events");
    fs::read(&path).map_err(|error| open_error(&path, error))
}

/// Opens the core's account of the places and names of code. It loads no module.
pub fn open_symbols() -> Result<fs::File> {
    if Device::is_loaded() {
        return Device::open()?.open_file(File::Symbols, &mut Request::default());
    }
    let path = Path::new(ROOT).join(evtrace_format::symbols::FILE);
    fs::File::open(&path).map_err(|error| open_error(&path, error))
}
