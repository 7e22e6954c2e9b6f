// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace doctor`

use crate::{region::Platform, stdout::print};
use anyhow::Result;
use std::{
    fs,
    path::PathBuf,
    process::{Command, ExitCode},
};

/// Paragraphs of options, each below a comment that says what needs it.
const FRAGMENT: &str = include_str!("../../../../../scripts/config/evtrace.config");
/// The comment on the options without which nothing works.
const ESSENTIAL: &str = "the core";

const MODULES: [&str; 3] = ["evtrace", "evtrace_sources", "evtrace_recorder"];

/// Say what this machine lacks for recording, and how to get it
///
/// Changes nothing. The exit status is 1 if something is missing.
#[derive(Debug, clap::Args)]
pub struct Args {}

#[derive(Debug, PartialEq)]
enum Finding {
    Fine(String),
    /// A limit, and its cure.
    Note(String, String),
    /// What stops a recording, and its cure.
    Missing(String, String),
}

use Finding::{Fine, Missing, Note};

struct Machine {
    /// The folder that stands for `/`.
    top: PathBuf,
    release: String,
    is_root: bool,
}

impl Machine {
    fn has(&self, path: &str) -> bool {
        self.top.join(path).exists()
    }

    fn read(&self, path: &str) -> Option<String> {
        let bytes = fs::read(self.top.join(path)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into())
    }

    fn beside_modules(&self, name: &str) -> String {
        format!("lib/modules/{}/{name}", self.release)
    }

    fn config(&self) -> Option<String> {
        let running = || {
            let path = self.top.join("proc/config.gz");
            let output = Command::new("gzip").arg("-dc").arg(path).output().ok()?;
            let text = String::from_utf8(output.stdout).ok();
            text.filter(|_| output.status.success())
        };
        running()
            .or_else(|| self.read(&format!("boot/config-{}", self.release)))
            .or_else(|| self.read(&self.beside_modules("build/.config")))
    }

    fn options(&self) -> Vec<Finding> {
        let Some(config) = self.config() else {
            let problem = "the kernel's configuration is not in /proc, /boot or its headers";
            let cure = "compare it with scripts/config/evtrace.config";
            return vec![Note(problem.into(), cure.into())];
        };
        let is_lacking = |line: &&str| {
            line.starts_with("CONFIG_") && !config.lines().any(|option| option == *line)
        };
        let check = |paragraph: &str| {
            let user = paragraph.lines().next()?.strip_prefix("# For ")?;
            let lacking = Vec::from_iter(paragraph.lines().filter(is_lacking)).join(" ");
            let problem = format!("kernel options for {user}: {lacking}");
            let cure = "boot a kernel that has them; scripts/config/evtrace.config lists all";
            Some(match (lacking.is_empty(), user) {
                (true, _) => Fine(format!("kernel options for {user}")),
                (false, ESSENTIAL) => Missing(problem, cure.into()),
                (false, _) => Note(problem, cure.into()),
            })
        };
        FRAGMENT.split("\n\n").filter_map(check).collect()
    }

    fn headers(&self) -> Finding {
        let release = &self.release;
        let problem = if !self.has(&self.beside_modules("build")) {
            "no kernel headers, which building modules needs"
        } else if !self.has(&self.beside_modules("build/rust/libkernel.rmeta")) {
            "the kernel's headers lack the Rust metadata, which building modules needs"
        } else {
            return Fine("kernel headers, with Rust metadata".into());
        };
        let cure =
            format!("on Debian: sudo evtrace-prepare-kernel {release}; else see make's advice");
        Note(problem.into(), cure)
    }

    fn module(&self, name: &str) -> Finding {
        let index = self.read(&self.beside_modules("modules.dep"));
        let file = format!("/{name}.ko");
        let is_it = |line: &str| line.split(':').next().is_some_and(|it| it.contains(&file));
        if self.has(&format!("sys/module/{name}")) {
            Fine(format!("{name} is loaded"))
        } else if index.is_some_and(|index| index.lines().any(is_it)) {
            Fine(format!("{name} is installed"))
        } else {
            let cure = "install evtrace-dkms and run evtrace-prepare-kernel, \
                        or run `make && sudo make install` in the source";
            let problem = format!("{name} is not installed for {}", self.release);
            Missing(problem, cure.into())
        }
    }

    fn debugfs(&self) -> Finding {
        let mounts = self.read("proc/mounts").unwrap_or_default();
        match mounts.contains(" /sys/kernel/debug debugfs ") {
            true => Fine("debugfs is mounted".into()),
            false => Note(
                "debugfs is not mounted, so channels can be read only through the recorder".into(),
                "sudo mount -t debugfs none /sys/kernel/debug".into(),
            ),
        }
    }

    fn root(&self) -> Finding {
        match self.is_root {
            true => Fine("running as root".into()),
            false => Missing(
                "only root may trace the kernel".into(),
                "use sudo; reading a trace needs no privilege".into(),
            ),
        }
    }

    fn restrictions(&self) -> Vec<Finding> {
        let says = |path, text| self.read(path).is_some_and(|all| all.contains(text));
        let lockdown = |mode| says("sys/kernel/security/lockdown", mode);
        let mut findings = Vec::new();
        if lockdown("[confidentiality]") {
            findings.push(Missing(
                "the kernel is locked down for confidentiality, which forbids tracing".into(),
                "boot without lockdown=confidentiality".into(),
            ));
        } else if lockdown("[integrity]") {
            findings.push(Note(
                "the kernel is locked down, as under Secure Boot, which restricts debugfs".into(),
                "record with -e, which uses /dev/evtrace instead".into(),
            ));
        }
        if !findings.is_empty() || says("sys/module/module/parameters/sig_enforce", "Y") {
            findings.push(Note(
                "the kernel loads only modules that are signed with a key that it trusts".into(),
                "enrol DKMS's key: sudo mokutil --import /var/lib/dkms/mok.pub, then reboot".into(),
            ));
        }
        if says("proc/sys/kernel/modules_disabled", "1") {
            findings.push(Note(
                "kernel.modules_disabled is set, so no more modules can be loaded".into(),
                "list evtrace's in /etc/modules-load.d, then reboot".into(),
            ));
        }
        if findings.is_empty() {
            findings.push(Fine("no lockdown, and modules need no signature".into()));
        }
        findings
    }

    fn check_crash_region(&self) -> Vec<Finding> {
        let platform = Platform::read(&self.top);
        let risks = platform.list_risks().into_iter();
        let mut findings = Vec::from_iter(risks.map(|risk| Note(risk.problem, risk.remedy)));
        if let Some(risk) = platform.check_lockdown() {
            findings.push(Missing(risk.problem, risk.remedy));
        } else if !platform.has_region() {
            findings.push(Note(
                "no RAM is reserved for crash traces, which --persistent needs".into(),
                format!("boot with {}", platform.describe_arguments()),
            ));
        } else if findings.is_empty() {
            findings.push(Fine("the crash region has a stable address".into()));
        }
        findings
    }

    fn examine(&self) -> Vec<Finding> {
        let mut findings = self.options();
        findings.push(self.headers());
        findings.extend(MODULES.map(|name| self.module(name)));
        findings.extend([self.debugfs(), self.root()]);
        findings.extend(self.restrictions());
        findings.extend(self.check_crash_region());
        findings
    }
}

pub fn run(Args {}: Args) -> Result<ExitCode> {
    let machine = Machine {
        top: "/".into(),
        release: fs::read_to_string("/proc/sys/kernel/osrelease")
            .map_err(|error| anyhow::anyhow!("cannot read /proc ({error}); mount it"))?
            .trim()
            .into(),
        is_root: rustix::process::geteuid().is_root(),
    };
    let mut status = ExitCode::SUCCESS;
    for finding in machine.examine() {
        print(match finding {
            Fine(what) => format!("ok       {what}\n"),
            Note(what, cure) => format!("note     {what}\n         -> {cure}\n"),
            Missing(what, cure) => {
                status = ExitCode::FAILURE;
                format!("MISSING  {what}\n         -> {cure}\n")
            }
        })?;
    }
    Ok(status)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = "boot/config-7.3";
    const INDEX: &str = "lib/modules/7.3/modules.dep";
    const METADATA: &str = "lib/modules/7.3/build/rust/libkernel.rmeta";
    const LOCKDOWN: &str = "sys/kernel/security/lockdown";
    const CMDLINE: &str = "proc/cmdline";
    const OVERWRITE_VARIABLE: &str = "sys/firmware/efi/efivars/\
        MemoryOverwriteRequestControl-e20939be-32d4-41be-a150-897f85d49829";

    /// What is not fine on a sound machine once `path` holds `text`, or is gone.
    fn complaints(path: &str, text: Option<&str>) -> String {
        let top = tempfile::tempdir().unwrap();
        let index = MODULES.map(|name| format!("updates/{name}.ko.xz: updates/evtrace.ko.xz\n"));
        let index = index.concat();
        let sound = [
            (CONFIG, FRAGMENT),
            (INDEX, &index),
            (METADATA, ""),
            ("lib/modules/7.3/build/Makefile", ""),
            ("proc/mounts", "none /sys/kernel/debug debugfs rw 0 0\n"),
            (LOCKDOWN, "[none] integrity confidentiality\n"),
            (CMDLINE, "memmap=32M$4G evtrace.region=32M@4G\n"),
        ];
        let kept = sound.into_iter().filter(|(other, _)| *other != path);
        for (path, text) in kept.chain(text.map(|text| (path, text))) {
            let path = top.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let machine = Machine {
            top: top.path().into(),
            release: "7.3".into(),
            is_root: true,
        };
        let mut findings = machine.examine();
        findings.retain(|finding| !matches!(finding, Fine(_)));
        format!("{findings:?}")
    }

    #[test]
    fn a_sound_machine_is_fine() {
        assert_eq!(complaints("", None), "[]");
    }

    #[test]
    fn each_lack_is_named() {
        let without = |option: &str| FRAGMENT.replace(&format!("CONFIG_{option}=y\n"), "");
        let (no_relay, no_perf) = (without("RELAY"), without("PERF_EVENTS"));
        let only_a_user = "updates/evtrace_sources.ko: updates/evtrace.ko\n";
        let enforce = "sys/module/module/parameters/sig_enforce";
        for (path, text, pattern) in [
            (CONFIG, Some(&*no_relay), "Missing*: CONFIG_RELAY=y\""),
            (CONFIG, Some(&no_perf), "Note*: CONFIG_PERF_EVENTS=y\""),
            (CONFIG, None, "Note*configuration is not"),
            (METADATA, None, "Note*evtrace-prepare-kernel 7.3"),
            (INDEX, Some(only_a_user), "Missing*evtrace is not installed"),
            ("proc/mounts", Some(""), "Note*mount -t debugfs"),
            (LOCKDOWN, Some("none [integrity]"), "Note*mokutil"),
            (LOCKDOWN, Some("[confidentiality]"), "Missing*forbids"),
            (enforce, Some("Y\n"), "Note*mokutil"),
            (CMDLINE, Some("quiet"), "Note*evtrace generate cmdline"),
            (CMDLINE, Some("reserve_mem=8M:8M:evtrace"), "Note*can move"),
            (LOCKDOWN, Some("[integrity]"), "Note*refuses evtrace.region"),
            (
                OVERWRITE_VARIABLE,
                Some("\x07\0\0\0\x01"),
                "Note*erases RAM",
            ),
        ] {
            let said = complaints(path, text);
            let (kind, words) = pattern.split_once('*').unwrap();
            assert!(
                said[1..].starts_with(kind) && said.contains(words),
                "{said}"
            );
        }
    }
}
