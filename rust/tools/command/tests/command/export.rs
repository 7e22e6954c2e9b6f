// SPDX-License-Identifier: GPL-2.0-only OR MIT

use crate::{Scratch, machine, succeed};
use evtrace_format::{ByteOrder, packet::Cause};
use evtrace_synth::{prelude, samples::every_kind};
use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

/// A trace with something for every track, and text that means harm.
fn sample() -> Scratch {
    let mut m = machine(2);
    m.name = |tid| format!("<b>&\x1b{tid}");
    m.wake(0, 1000, 7);
    m.switch(1, 2000, 0, 7);
    m.mark(1, 3000, b"</text><script>\xff\xef\xbf\xbf\n");
    m.irq(0, 4000, 4500);
    m.softirq(0, 5000, 5500);
    m.timer(0, 6000, 6100);
    m.call(1, 7000, 1);
    m.trace.cpus[0].lose(8000, Cause::Full, 12);
    m.switch(1, 9000, 256, 8);
    m.switch(1, 9500, 32, 0);
    Scratch::with(m.trace)
}

/// The numbers and strings in babeltrace2's output, without how it chose to show them.
fn values(output: &str) -> Vec<String> {
    let tidy = |word: &str| match word.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).unwrap().to_string(),
        None => word.replace("true", "1").replace("false", "0"),
    };
    let lines = output
        .lines()
        .filter(|line| !line.contains("kind:Bool") && !line.contains("kind:Bytes"));
    let words = lines
        .flat_map(|line| line.split(" = ").skip(1))
        .map(|rest| rest.split([',', ' ']).next().unwrap());
    words.filter(|word| *word != "(").map(tidy).collect()
}

#[test]
fn ctf_1_8_holds_the_same_events_in_both_byte_orders() {
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let scratch = Scratch::with(every_kind(&prelude(order)));
        scratch.run("export t --format ctf1.8 -o old");
        assert!(
            fs::read(scratch.path("old/metadata"))
                .unwrap()
                .starts_with(b"/* CTF 1.8 */")
        );
        let ((new, lost), (old, old_lost)) = (scratch.babeltrace("t"), scratch.babeltrace("old"));
        let starts = |text: &str| {
            Vec::from_iter(
                text.lines()
                    .map(|line| line.split('{').next().map(String::from)),
            )
        };
        assert_eq!((starts(&old), old_lost), (starts(&new), lost));
        assert_eq!(values(&old), values(&new));
        assert!(values(&old).len() > 5000);
    }
}

#[test]
fn ctf_1_8_has_the_names_and_states_of_trace_compass() {
    let scratch = sample();
    scratch.run("export t --format ctf1.8 -o old");
    let (text, _) = scratch.babeltrace("old");
    for expected in [
        " sched_waking: ",
        "tid = 7, prio = 120, target_cpu = 1",
        " irq_handler_entry: ",
        "{ vec = 3 }",
        "prev_tid = 7, prev_prio = 120, prev_state = 0,",
        "prev_tid = 8, prev_prio = 120, prev_state = 64,",
        " evtrace:mark: ",
    ] {
        assert!(text.contains(expected), "{expected} in {text}");
    }
}

/// Perfetto's definitions, from a crate that carries them. Cargo unpacks it without building it.
fn perfetto_definitions(scratch: &Scratch) -> PathBuf {
    const VERSION: &str = "0.51.1";

    succeed(scratch.command(
        env!("CARGO"),
        &format!("info --quiet perfetto_protos@{VERSION}"),
    ));
    let home = std::env::var_os("CARGO_HOME").expect("cargo sets this");
    let registries = fs::read_dir(PathBuf::from(home).join("registry/src")).unwrap();
    let folder = format!("perfetto_protos-{VERSION}/protos/perfetto/trace");
    let mut paths = registries.map(|registry| registry.unwrap().path().join(&folder));
    paths.find(|path| path.exists()).unwrap()
}

/// Exports the trace `t` for Perfetto, and returns protoc's text form of it on one line.
pub(crate) fn decode_perfetto(scratch: &Scratch) -> String {
    scratch.run("export t --format perfetto -o out");
    let mut protoc = scratch.command(
        "protoc",
        "--decode=perfetto.protos.Trace perfetto_trace.proto -I",
    );
    protoc
        .arg(perfetto_definitions(scratch))
        .stdin(fs::File::open(scratch.path("out")).unwrap());
    let text = succeed(protoc).0;
    let is_unknown = |line: &str| line.trim_start().starts_with(|c: char| c.is_ascii_digit());
    assert!(!text.lines().any(is_unknown), "{text}");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// Perfetto chooses the meaning of `prev_state` by `sysname` and `release`, as known by then.
#[test]
fn perfetto_gets_the_kernel_release_before_any_switch() {
    let text = decode_perfetto(&sample());
    let first_packet = text.split("packet {").nth(1).unwrap();
    for expected in [r#"utsname { sysname: "Linux""#, r#"release: "7.3.0""#] {
        assert!(first_packet.contains(expected), "{expected} in {text}");
    }
}

#[test]
fn perfetto_decodes_with_its_own_definitions() {
    let text = decode_perfetto(&sample());
    for expected in [
        r#"ftrace_events { cpu: 1 event { timestamp: 2000 pid: 0 sched_switch { prev_comm: "<b>&\\x1b0" prev_pid: 0 prev_prio: 120 prev_state: 0 next_comm: "<b>&\\x1b7" next_pid: 7 next_prio: 110 } }"#,
        r#"sched_waking { comm: "<b>&\\x1b7" pid: 7 prio: 120 target_cpu: 1 }"#,
        r#"timestamp: 4000 pid: 0 irq_handler_entry { irq: 24 name: "eth0" }"#,
        "irq_handler_exit { irq: 24 ret: 1 }",
        "softirq_entry { vec: 3 }",
        "softirq_exit { vec: 3 }",
        r#"thread { pid: 7 tid: 7 thread_name: "<b>&\\x1b7" }"#,
        r#"debug_annotations { string_value: "write" name: "id" } type: TYPE_INSTANT"#,
        r#"name: "raw_syscalls:sys_enter""#,
        r#"debug_annotations { int_value: 236 name: "vector" } type: TYPE_SLICE_BEGIN"#,
        "type: TYPE_SLICE_END",
        "cpu: 0 lost_events: true",
        r#"name: "LOST 12 (12 full)""#,
    ] {
        assert!(text.contains(expected), "{expected} in {text}");
    }
}

#[test]
fn svg_is_well_formed_and_draws_everything_in_its_place() {
    let (svg, _) = sample().run("export t --format svg -o -");
    let document = roxmltree::Document::parse(&svg).unwrap();
    assert!(
        !document
            .descendants()
            .any(|node| node.has_tag_name("script") || node.has_tag_name("b"))
    );
    let place = |title: &str| {
        let node = document
            .descendants()
            .find(|n| n.has_tag_name("title") && n.text().unwrap().contains(title));
        let rectangle = node.unwrap().parent().unwrap();
        ["x", "width"].map(|name| rectangle.attribute(name).unwrap().parse::<u32>().unwrap())
    };
    // 8500 ns take 1000 pixels, from x = 110.
    assert_eq!(place(r"</text><script>\xff"), [110 + 235, 1]);
    assert_eq!(place("lost 12 events")[0], 110 + 823);
    assert_eq!(place(r"<b>&\x1b7-7")[0], 110 + 117);
    assert!(svg.contains(r##"<path fill="#882255" d="M462 "##), "{svg}");
    assert!(svg.contains(r##"<path fill="#117733" d="M580 "##), "{svg}");
}

#[test]
fn nothing_is_replaced_unless_asked_and_the_trace_never() {
    let scratch = sample();
    for format in ["svg", "ctf1.8"] {
        let words = format!("export t --format {format} -o {format}");
        scratch.run(&words);
        assert_eq!(
            fs::metadata(scratch.path(format))
                .unwrap()
                .permissions()
                .mode()
                & 0o77,
            0
        );
        scratch.refuse(&words, "--force");
        scratch.run(&format!("{words} --force"));
    }
    scratch.refuse(
        "export t --format ctf1.8 -o t --force",
        "overlaps the trace",
    );
    scratch.refuse(
        "export t --format svg -o svg --force --since 5",
        "no event to draw",
    );
    assert!(
        fs::read(scratch.path("svg"))
            .unwrap()
            .ends_with(b"</svg>\n")
    );
    assert_eq!(scratch.json("report t").len(), 13);
}
