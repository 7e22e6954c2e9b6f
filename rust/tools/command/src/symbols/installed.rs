// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The tables of modules that are installed, whether they are loaded or not.

use super::elf;
use evtrace_format::symbols::Part;
use std::{collections::HashSet, fs, path::Path};

/// The directory that has a subdirectory of modules for each kernel release.
pub(super) const MODULES_DIRECTORY: &str = "/lib/modules";

/// The name that the kernel gives the module in the file `path`.
fn get_module_name(path: &str) -> Option<String> {
    let (name, _) = path.rsplit('/').next()?.rsplit_once(".ko")?;
    Some(name.replace('-', "_"))
}

/// Returns the tables of those `missing` modules that are installed for the kernel `release`.
///
/// A file is selected by its name and then by its build id. One that cannot be read is skipped.
pub(super) fn find_tables<'a>(
    modules_directory: &Path,
    release: &str,
    missing: impl Iterator<Item = (&'a str, Part)>,
) -> Vec<u8> {
    let (names, parts): (HashSet<_>, HashSet<_>) = missing.unzip();
    // `release` comes from a trace, and must not select another directory.
    if names.is_empty() || Path::new(release).file_name() != Some(release.as_ref()) {
        return Vec::new();
    }
    let directory = modules_directory.join(release);
    let index = fs::read_to_string(directory.join("modules.dep")).unwrap_or_default();
    let paths = index.lines().filter_map(|line| line.split(':').next());
    let paths = paths.filter(|path| get_module_name(path).is_some_and(|n| names.contains(&n[..])));
    let read_tables = |path| {
        let bytes = fs::read(directory.join(path)).ok()?;
        let bytes = elf::decompress(&bytes).ok()?;
        elf::tables(&bytes, |part| parts.contains(part)).ok()
    };
    paths.filter_map(read_tables).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use evtrace_format::symbols::BuildId;
    use std::process::Command;

    #[test]
    fn modules_are_matched_by_build_id_in_each_compression() {
        let root = tempfile::tempdir().unwrap();
        let directory = root.path().join("7.3");
        fs::create_dir_all(directory.join("updates")).unwrap();
        let script = format!(
            "echo 'int probe(void) {{ return 1; }}' | gcc -xc -c -o probe.o - &&
             ld -r --build-id=0x{} -o updates/my-drv.ko probe.o &&
             for tool in xz zstd gzip; do $tool -k updates/my-drv.ko || exit; done",
            "07".repeat(20)
        );
        let mut shell = Command::new("sh");
        let status = shell.args(["-c", &script]).current_dir(&directory).status();
        assert!(status.unwrap().success());

        let find = |release, build_byte| {
            let (build, is_init) = (BuildId([build_byte; 20]), false);
            let missing = [("my_drv", Part { build, is_init })].into_iter();
            String::from_utf8(find_tables(root.path(), release, missing)).unwrap()
        };
        for suffix in ["", ".xz", ".zst", ".gz"] {
            let index = format!("gone/my_drv.ko:\nupdates/my-drv.ko{suffix}: kernel/other.ko\n");
            fs::write(directory.join("modules.dep"), index).unwrap();
            assert!(find("7.3", 7).ends_with(" probe\n"), "suffix {suffix:?}");
            assert_eq!(find("7.3", 8), "");
            assert_eq!(find("7.2", 7), "");
            assert_eq!(find("7.3/../7.3", 7), "");
        }
    }
}
