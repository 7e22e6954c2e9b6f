// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The guest's modules, CPUs and programs.

use crate::sys;
use anyhow::{Context, Result, ensure};
use std::{
    collections::BTreeMap,
    env, fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

/// How long anything may take before it counts as a hang. A guest can be very slow.
pub const PATIENCE: Duration = Duration::from_secs(300);

const TEST: &str = "/sys/module/evtrace_test/parameters";
const CPUS: &str = "/sys/devices/system/cpu";

pub fn wait_until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !holds()? {
        ensure!(start.elapsed() < PATIENCE, "waited in vain for {what}");
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

pub fn is_loaded(module: &str) -> bool {
    Path::new("/sys/module").join(module).exists()
}

pub fn try_load(module: &str, parameters: &str) -> io::Result<()> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let path = format!("/lib/modules/{}/updates/{module}.ko", release.trim());
    sys::load_module(&fs::File::open(path)?, parameters)
}

pub fn load(module: &str, parameters: &str) -> Result<()> {
    try_load(module, parameters).with_context(|| format!("loading {module} {parameters}"))
}

/// Unloads a module, once the files that were just closed have let go of it.
pub fn unload(module: &str) -> Result<()> {
    wait_until(
        &format!("{module} to be unused"),
        || match sys::unload_module(module) {
            result if sys::is(&result, libc::EWOULDBLOCK) => Ok(false),
            result => result
                .map(|()| true)
                .with_context(|| format!("unloading {module}")),
        },
    )
}

/// Sets a parameter of `evtrace_test`.
pub fn set(parameter: &str, value: impl ToString) -> Result<()> {
    let path = Path::new(TEST).join(parameter);
    fs::write(path, value.to_string()).with_context(|| format!("setting {parameter}"))
}

/// How many events the load has logged on each CPU.
pub fn written() -> Result<BTreeMap<u32, u64>> {
    evtrace_check_load::written_by_cpu(&fs::read_to_string(Path::new(TEST).join("written"))?)
}

fn cpu_list(name: &str) -> Result<Vec<u32>> {
    let mut cpus = Vec::new();
    for range in fs::read_to_string(Path::new(CPUS).join(name))?
        .trim()
        .split(',')
    {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend(first.parse::<u32>()?..=last.parse()?);
    }
    Ok(cpus)
}

/// The CPUs to use: the first seven and the last.
pub fn cpus() -> Result<Vec<u32>> {
    let mut cpus = cpu_list("present")?;
    cpus.drain(7.min(cpus.len() - 1)..cpus.len() - 1);
    Ok(cpus)
}

pub fn online() -> Result<Vec<u32>> {
    cpu_list("online")
}

pub fn set_online(cpu: u32, is_online: bool) -> Result<()> {
    let result = fs::write(
        format!("{CPUS}/cpu{cpu}/online"),
        if is_online { "1" } else { "0" },
    );
    // The scheduler may refuse to give a CPU up, for the bandwidth of its deadline servers.
    if !is_online && sys::is(&result, libc::EBUSY) {
        return Ok(());
    }
    result.with_context(|| format!("switching CPU {cpu}"))
}

/// The path of a folder that does not exist.
pub fn scratch(name: &str) -> Result<PathBuf> {
    let path = env::temp_dir().join(format!("torture-{name}"));
    if path.exists() {
        fs::remove_dir_all(&path)?;
    }
    Ok(path)
}

/// The command, with arguments that are split at spaces.
pub fn evtrace(arguments: &str) -> Command {
    let mut command = Command::new("evtrace");
    command.args(arguments.split_whitespace());
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    command
}

pub fn run(arguments: &str) -> Result<()> {
    let output = evtrace(arguments).output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "evtrace {arguments}: {}: {said}",
        output.status
    );
    Ok(())
}
