// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace recover --image` on a stored area.

use crate::Scratch;
use evtrace_ring::area::{BLOCK, scan};
use std::{fs, process::Command};

fn read_sample() -> Vec<u8> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/recovery/version1.gz");
    let output = Command::new("gzip").args(["-dc", path]).output().unwrap();
    assert!(output.status.success());
    output.stdout
}

#[test]
fn damaged_trace_does_not_fail_recovery_of_intact_one() {
    let (scratch, intact) = (Scratch::new(), read_sample());
    let mut damaged = intact.clone();
    let size = scan(&intact).next().unwrap().label.size;
    damaged[BLOCK..size - BLOCK].fill(0xff);
    fs::write(scratch.path("damaged"), &damaged).unwrap();
    fs::write(scratch.path("both"), [damaged, intact].concat()).unwrap();

    let (_, messages) = scratch.run("recover --image both -o t");
    assert!(messages.contains("warning: cannot read the trace at 0x0"));
    let (report, _) = scratch.run("report t --no-symbols");
    assert_eq!(report.matches("crash:step").count(), 1530);
    scratch.refuse("recover --image damaged -o none", "1 trace not recovered");
    assert!(!scratch.path("none").exists());
}
