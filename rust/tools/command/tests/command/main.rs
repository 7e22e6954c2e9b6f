// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Runs the command on traces that are made up. What needs a kernel is in `selftests/cases`.

mod calls;
mod exec;
mod export;
mod integrity;
mod labels;
mod network;
mod recover;
mod repair;
mod report;
mod stats;

use evtrace_format::{ByteOrder, metadata::Prelude};
use evtrace_synth::{Builder, kernel::Machine};
use serde_json::Value;
use std::{
    ffi::OsStr,
    path::PathBuf,
    process::{Command, Output},
};

fn prelude() -> Prelude<'static> {
    evtrace_synth::prelude(ByteOrder::Little)
}

fn machine(cpus: u32) -> Machine {
    Machine::new(Builder::new(&prelude(), cpus, 4096))
}

/// An empty folder in which programs are run.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder in which `trace` is saved as `t`.
    fn with(mut trace: Builder<'_>) -> Self {
        let scratch = Self::new();
        trace.save(&scratch.path("t"));
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Prepares to run `program` with `words`, in which `+` stands for a space within a word.
    fn command(&self, program: impl AsRef<OsStr>, words: &str) -> Command {
        let mut command = Command::new(program);
        let arguments = words.split(' ').map(|word| word.replace('+', " "));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    fn evtrace(&self, words: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_evtrace"), words)
    }

    /// The output and the messages of a run that must succeed.
    fn run(&self, words: &str) -> (String, String) {
        succeed(self.evtrace(words))
    }

    /// Asserts that a run fails with `message`.
    fn refuse(&self, words: &str, message: &str) {
        let output = self.evtrace(words).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && said.contains(message),
            "{words}: {said}"
        );
    }

    /// The lines of JSON from a run that must succeed without a warning.
    fn json(&self, words: &str) -> Vec<Value> {
        let (output, messages) = self.run(&format!("{words} --json"));
        assert_eq!(messages, "");
        output.lines().map(|line| line.parse().unwrap()).collect()
    }

    /// What babeltrace2 prints for `folder`, and how many events it says were lost.
    fn babeltrace(&self, folder: &str) -> (String, u64) {
        let (output, messages) =
            succeed(self.command("babeltrace2", &format!("--clock-cycles {folder}")));
        let counts = messages.lines().filter(|line| line.contains(" event"));
        let count = |line: &str| line.split(' ').nth(3).unwrap().parse::<u64>().unwrap();
        (output, counts.map(count).sum())
    }
}

fn succeed(mut command: Command) -> (String, String) {
    let result = command.output();
    let Output {
        status,
        stdout,
        stderr,
    } = result.expect("the program is on the path; see scripts/toolchain");
    let messages = String::from_utf8(stderr).unwrap();
    assert!(status.success(), "{command:?}: {messages}");
    (String::from_utf8_lossy(&stdout).into(), messages)
}

/// The field `n` of each event, or minus the size of a loss.
fn numbers(lines: &[Value]) -> Vec<i64> {
    let number = |line: &Value| {
        line["fields"]["n"]
            .as_i64()
            .unwrap_or_else(|| -line["lost"].as_i64().unwrap())
    };
    lines.iter().map(number).collect()
}
