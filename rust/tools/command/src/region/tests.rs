// SPDX-License-Identifier: GPL-2.0-only OR MIT

use super::{Cmdline, OVERWRITE_VARIABLE, Platform};
use std::{fs, ops::Range};

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// The System RAM of sample machines.
const QEMU_512M: &[Range<u64>] = &[0x1000..0x9fc00, MIB..0x1ffd_f000];
const QEMU_4G: &[Range<u64>] = &[0x1000..0x9fc00, MIB..0x7ffd_f000, 4 * GIB..6 * GIB];
const FRAGMENTED_16G: &[Range<u64>] = &[
    0x1000..0x58000,
    MIB..0x4000_0000,
    0x4040_0000..0x6d3a_1000,
    0x6d3a_3000..0x7a0f_e000,
    4 * GIB..0x4_7e80_0000,
];
const SMALL_HIGH_RANGE: &[Range<u64>] = &[MIB..3 * GIB, 4 * GIB..4 * GIB + 64 * MIB];
const ARM64_512M: &[Range<u64>] = std::slice::from_ref(&(GIB..GIB + 512 * MIB));

/// Models an x86 machine with `ram` that was booted with `cmdline`.
fn make_platform(ram: &[Range<u64>], cmdline: &str) -> Platform {
    let (cmdline, mut ram) = (Cmdline::parse(cmdline), ram.to_vec());
    for hole in cmdline.get_memmap_ranges() {
        let split = |r: Range<u64>| [r.start..r.end.min(hole.start), r.start.max(hole.end)..r.end];
        ram = Vec::from_iter(ram.into_iter().flat_map(split).filter(|r| !r.is_empty()));
    }
    let format_line = |r: &Range<u64>| format!("{:08x}-{:08x} : System RAM\n", r.start, r.end - 1);
    Platform {
        is_x86: true,
        cmdline,
        iomem: ram.iter().map(format_line).collect(),
        ..Platform::default()
    }
}

fn make_locked_platform(ram: &[Range<u64>], cmdline: &str) -> Platform {
    Platform {
        is_locked_down: true,
        ..make_platform(ram, cmdline)
    }
}

fn get_arguments(platform: &Platform, size: Option<u64>) -> String {
    platform.recommend(size).unwrap().arguments
}

fn get_notes(platform: &Platform) -> String {
    platform.recommend(None).unwrap().notes.join("\n")
}

#[test]
fn explicit_address_is_safe_and_idempotent() {
    for (ram, address) in [
        (QEMU_512M, "0x10000000"),
        (QEMU_4G, "0x100000000"),
        (FRAGMENTED_16G, "0x100000000"),
        (SMALL_HIGH_RANGE, "0x80000000"),
    ] {
        let expected = format!("memmap=32M${address} evtrace.region=32M@{address}");
        assert_eq!(get_arguments(&make_platform(ram, "quiet"), None), expected);
        let rebooted = make_platform(ram, &format!("quiet {expected}"));
        assert_eq!(get_arguments(&rebooted, None), expected);
        assert!(get_notes(&rebooted).contains("already has these arguments"));
        assert!(rebooted.list_risks().is_empty());
        assert_eq!(
            get_arguments(&rebooted, Some(8 * MIB)),
            expected.replace("32M", "8M")
        );
    }
}

#[test]
fn existing_address_is_kept_only_if_reserved() {
    let cmdline = "memmap=16M$1G evtrace.region=\"16M@1G\" -- evtrace.region=other";
    assert_eq!(
        get_arguments(&make_platform(QEMU_4G, cmdline), None),
        "memmap=16M$0x40000000 evtrace.region=16M@0x40000000"
    );
    assert_eq!(
        get_arguments(&make_platform(QEMU_4G, "evtrace.region=16M@1G"), None),
        "memmap=16M$0x100000000 evtrace.region=16M@0x100000000"
    );
}

#[test]
fn other_reservations_are_avoided_but_kernel_image_is_not() {
    let mut platform = make_platform(QEMU_4G, "memmap=1G!4G");
    platform.iomem += "  140000000-141ffffff : Kernel code\n";
    assert!(get_arguments(&platform, None).ends_with("@0x40000000"));
    platform.iomem += "  3f000000-4effffff : Crash kernel\n";
    assert!(get_arguments(&platform, None).ends_with("@0x140000000"));
}

#[test]
fn lockdown_gets_reserve_mem_between_guard_pages() {
    for (ram, expected) in [
        (QEMU_512M, "256M:evtrace memmap=4K$0xffff000,4K$0x12000000"),
        (QEMU_4G, "4G:evtrace memmap=4K$0x102000000"),
        (
            FRAGMENTED_16G,
            "16G:evtrace memmap=4K$0x3fffff000,4K$0x402000000",
        ),
    ] {
        let expected = format!("reserve_mem=32M:{expected}");
        let platform = make_locked_platform(ram, "");
        assert_eq!(get_arguments(&platform, None), expected);
        assert!(get_notes(&platform).contains("its trace is lost, if the memory map changes"));
        let rebooted = make_locked_platform(ram, &expected);
        assert_eq!(get_arguments(&rebooted, None), expected);
        assert!(rebooted.list_risks().is_empty());
    }
}

#[test]
fn lockdown_without_safe_alignment_reports_kaslr() {
    let expected = "reserve_mem=32M:32M:evtrace";
    let platform = make_locked_platform(SMALL_HIGH_RANGE, expected);
    assert_eq!(get_arguments(&platform, None), expected);
    assert!(get_notes(&platform).contains("if KASLR places the kernel near the end"));
    assert!(platform.list_risks()[0].remedy.starts_with("no kernel arg"));
}

#[test]
fn lockdown_rejects_explicit_address() {
    let cmdline = "memmap=32M$0x10000000 evtrace.region=32M@0x10000000";
    assert!(make_platform(QEMU_512M, cmdline).check_lockdown().is_none());
    let risk = make_locked_platform(QEMU_512M, cmdline).check_lockdown();
    assert!(
        risk.unwrap()
            .remedy
            .contains("reserve_mem=32M:256M:evtrace")
    );
}

#[test]
fn arm64_gets_reserve_mem_or_keeps_device_tree() {
    let mut platform = Platform {
        is_x86: false,
        ..make_platform(ARM64_512M, "")
    };
    assert_eq!(
        get_arguments(&platform, None),
        "reserve_mem=32M:256M:evtrace"
    );
    assert!(get_notes(&platform).contains("reg = /bits/ 64 <0x50000000 0x2000000>"));
    platform.device_tree_nodes.push("evtrace".into());
    assert_eq!(get_arguments(&platform, None), "");
    assert!(platform.has_region() && platform.list_risks().is_empty());
}

#[test]
fn movable_region_is_reported_with_replacement() {
    let mut platform = make_platform(QEMU_512M, "reserve_mem=2M:2M:oops reserve-mem=8M:32M:mine");
    assert!(!platform.has_region());
    platform.loaded_parameter = Some("mine\n".into());
    let risks = platform.list_risks();
    assert!(risks[0].problem.contains("reserve_mem=8M:32M:mine"));
    let expected = "`memmap=8M$0x10000000 evtrace.region=8M@0x10000000`";
    assert!(risks[0].remedy.contains(expected));
}

#[test]
fn side_effects_of_memmap_are_noted() {
    let mut platform = make_platform(QEMU_4G, "memmap=4K$1G,4K$1025M,4K$1026M memmap=4K$1027M");
    assert!(get_notes(&platform).contains("the first 4 of 5 ranges"));
    assert!(get_notes(&platform).contains(r"as \\\$ within"));
    platform.is_uefi = true;
    assert!(get_notes(&platform).contains("only its virtual address"));
}

#[test]
fn invalid_size_and_hidden_addresses_are_errors() {
    let mut platform = make_platform(QEMU_512M, "");
    for (size, expected) in [
        (32, "SIZE is 32 bytes"),
        (GIB, "SIZE 1G fits in no safe range"),
        (u64::MAX, "exceeds the address space"),
    ] {
        let error = platform.recommend(Some(size)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert!(get_arguments(&platform, Some(MIB + 1)).starts_with("memmap=1088K$"));
    platform.iomem = "00000000-00000000 : System RAM\n".repeat(2);
    let error = platform.recommend(None).unwrap_err();
    assert!(error.to_string().contains("sudo"));
}

#[test]
fn memory_overwrite_request_is_detected_and_left_set() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join(OVERWRITE_VARIABLE);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    assert!(Platform::read(root.path()).list_risks().is_empty());
    for (value, expected_count) in [(0x00, 0), (0x10, 0), (0x01, 1), (0x11, 1)] {
        let content = [7, 0, 0, 0, value];
        fs::write(&path, content).unwrap();
        let risks = Platform::read(root.path()).list_risks();
        assert_eq!(risks.len(), expected_count, "value {value:#x}");
        assert_eq!(fs::read(&path).unwrap(), content);
    }
}
