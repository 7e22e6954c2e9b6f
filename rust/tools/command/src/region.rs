// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The crash region of this machine: how to reserve it, and what can destroy a trace in it.

mod cmdline;
mod memory_map;
mod recommendation;
#[cfg(test)]
mod tests;

use cmdline::{Cmdline, parse_number};
use std::{fs, ops::Range, path::Path};

/// The name of the region, unless the module parameter `region` gives another.
const DEFAULT_NAME: &str = "evtrace";

/// The UEFI variable that asks the firmware to erase RAM at the next reset.
const OVERWRITE_VARIABLE: &str =
    "sys/firmware/efi/efivars/MemoryOverwriteRequestControl-e20939be-32d4-41be-a150-897f85d49829";

/// How the region is reserved in the current boot.
#[derive(Debug, PartialEq, Eq)]
enum Reservation {
    None,
    /// `region=SIZE@ADDRESS`
    Address(Range<u64>),
    /// `reserve_mem=`, with the value of that argument and the size in it.
    ReserveMem {
        value: String,
        size: u64,
    },
    /// A child of `/reserved-memory`.
    DeviceTree,
}

/// A condition that loses crash traces.
#[derive(Debug)]
pub struct Risk {
    pub problem: String,
    pub remedy: String,
}

/// The properties of a machine that decide how its region is reserved.
#[derive(Clone, Debug, Default)]
pub struct Platform {
    /// Only x86 has `memmap=`.
    is_x86: bool,
    is_uefi: bool,
    is_locked_down: bool,
    /// Whether the ClearMemory bit of [`OVERWRITE_VARIABLE`] is set.
    erases_ram: bool,
    cmdline: Cmdline,
    /// The parameter `region` of the loaded module.
    loaded_parameter: Option<String>,
    /// The names of the children of `/reserved-memory`, without unit addresses.
    device_tree_nodes: Vec<String>,
    /// The text of `/proc/iomem`.
    iomem: String,
}

impl Platform {
    /// Reads procfs and sysfs below `root_directory`. A missing file is a missing feature.
    pub fn read(root_directory: &Path) -> Self {
        let read_text = |path| fs::read_to_string(root_directory.join(path)).ok();
        let nodes = fs::read_dir(root_directory.join("proc/device-tree/reserved-memory"));
        let nodes = nodes.into_iter().flatten().flatten();
        let get_name =
            |node: fs::DirEntry| Some(node.file_name().to_str()?.split('@').next()?.to_owned());
        // In efivarfs, four bytes of attributes precede the value.
        let variable = fs::read(root_directory.join(OVERWRITE_VARIABLE)).unwrap_or_default();
        Self {
            is_x86: cfg!(target_arch = "x86_64"),
            is_uefi: root_directory.join("sys/firmware/efi").exists(),
            is_locked_down: read_text("sys/kernel/security/lockdown")
                .is_some_and(|modes| !modes.contains("[none]")),
            erases_ram: variable.get(4).is_some_and(|value| value & 1 != 0),
            cmdline: Cmdline::parse(&read_text("proc/cmdline").unwrap_or_default()),
            loaded_parameter: read_text("sys/module/evtrace/parameters/region"),
            device_tree_nodes: nodes.filter_map(get_name).collect(),
            iomem: read_text("proc/iomem").unwrap_or_default(),
        }
    }

    /// Reads the properties of the running machine.
    pub fn read_current() -> Self {
        Self::read(Path::new("/"))
    }

    /// The module parameter `region`: as loaded, or else as `modprobe` will pass it.
    fn get_parameter(&self) -> &str {
        let from_cmdline = self.cmdline.get_values("evtrace.region").last();
        let parameter = self.loaded_parameter.as_deref().or(from_cmdline);
        parameter.unwrap_or_default().trim()
    }

    fn get_reservation(&self) -> Reservation {
        let parameter = self.get_parameter();
        if let Some((size, address)) = parameter.split_once(['@', '$']) {
            let range = cmdline::parse_range(size, address);
            return range.map_or(Reservation::None, Reservation::Address);
        }
        let name = match parameter {
            "" => DEFAULT_NAME,
            name => name,
        };
        let parse_reserve_mem = |value: &str| match Vec::from_iter(value.splitn(3, ':'))[..] {
            [size, _, label] if label == name => Some(Reservation::ReserveMem {
                value: value.into(),
                size: parse_number(size)?,
            }),
            _ => None,
        };
        let mut values = self.cmdline.get_values("reserve_mem");
        match values.find_map(parse_reserve_mem) {
            Some(reservation) => reservation,
            None if self.device_tree_nodes.iter().any(|node| node == name) => {
                Reservation::DeviceTree
            }
            None => Reservation::None,
        }
    }

    /// Whether any region is configured.
    pub fn has_region(&self) -> bool {
        self.get_reservation() != Reservation::None
    }

    /// The output of `evtrace generate cmdline`, for use in a message.
    pub fn describe_arguments(&self) -> String {
        match self.recommend(None) {
            Ok(recommendation) => format!(
                "`{}`, from `evtrace generate cmdline`",
                recommendation.arguments
            ),
            Err(_) => "the output of `sudo evtrace generate cmdline`".into(),
        }
    }

    /// Reports `evtrace.region=` under lockdown, where `evtrace.ko` does not load with it.
    pub fn check_lockdown(&self) -> Option<Risk> {
        let value = self.cmdline.get_values("evtrace.region").last()?;
        self.is_locked_down.then(|| Risk {
            problem: format!("in lockdown, the kernel refuses evtrace.region={value}"),
            remedy: format!(
                "replace it and its memmap= with {}",
                self.describe_arguments()
            ),
        })
    }

    fn check_movement(&self) -> Option<Risk> {
        let Reservation::ReserveMem { value, size } = self.get_reservation() else {
            return None;
        };
        if self.is_pinned(size) {
            return None;
        }
        let has_kaslr = self.cmdline.get_values("nokaslr").next().is_none();
        let cause = match has_kaslr && (self.is_x86 || self.is_uefi) {
            true => "KASLR can move",
            false => "another kernel or initramfs can move",
        };
        let remedy = match self.recommend(None) {
            Ok(best) if self.cmdline.contains_all(&best.arguments) => {
                "no kernel arguments are safer here; see `evtrace generate cmdline`".into()
            }
            _ => format!("replace it with {}", self.describe_arguments()),
        };
        Some(Risk {
            problem: format!(
                "{cause} the region of reserve_mem={value} at a reboot, which loses its trace"
            ),
            remedy,
        })
    }

    fn check_erasure(&self) -> Option<Risk> {
        self.erases_ram.then(|| Risk {
            problem: "the UEFI variable MemoryOverwriteRequestControl is set, so the firmware \
                      erases RAM, and any crash trace, at a reset"
                .into(),
            remedy: "use --dump-on-crash, or clear the variable after each boot if secrets may \
                     survive a reset too"
                .into(),
        })
    }

    /// Lists what can destroy a trace between a crash and the next boot.
    pub fn list_risks(&self) -> Vec<Risk> {
        Vec::from_iter(
            self.check_movement()
                .into_iter()
                .chain(self.check_erasure()),
        )
    }
}
