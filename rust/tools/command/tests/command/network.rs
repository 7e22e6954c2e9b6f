// SPDX-License-Identifier: GPL-2.0-only OR MIT

use crate::{Scratch, numbers, prelude};
use evtrace_format::{ByteOrder, metadata::Prelude, packet::Header};
use evtrace_link::{Frame, HELLO, Kind, Outcome, Sender};
use evtrace_synth::{Builder, samples::numbered};
use proptest::{prelude::*, sample::Index};
use std::{
    fs::{self, File},
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::MetadataExt,
    path::Path,
    process::Child,
    sync::Barrier,
    thread,
    time::{Duration, Instant},
};

const LONG: Duration = Duration::from_secs(300);

fn wait_until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(start.elapsed() < LONG);
        thread::sleep(Duration::from_millis(10));
    }
}

/// `evtrace collect` on the loopback interface, writing to `c`. Dropping it kills it.
pub struct Collector {
    child: Child,
    address: String,
}

impl Collector {
    pub fn start(scratch: &Scratch, words: &str) -> Self {
        let log = File::create(scratch.path("log")).unwrap();
        let child = scratch
            .evtrace(&format!("collect -o c {words}"))
            .stderr(log)
            .spawn()
            .unwrap();
        let mut collector = Self {
            child,
            address: String::new(),
        };
        collector.address = wait_until(|| {
            let log = fs::read_to_string(scratch.path("log")).unwrap();
            Some(
                log.split_once('\n')?
                    .0
                    .strip_prefix("evtrace: listening on ")
                    .expect(&log)
                    .into(),
            )
        });
        collector
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn send(sender: &mut Sender, order: ByteOrder, packets: &[Vec<u8>]) {
    for packet in packets {
        let (head, records) = packet.split_first_chunk().unwrap();
        sender
            .packet(0, &Header::decode(head, order).unwrap(), records)
            .unwrap();
    }
}

fn connect(address: &str, limit: usize, trace: &Builder<'_>) -> Sender {
    let mut sender = Sender::connect(address.into(), limit, |_| {});
    sender.metadata(0, trace.metadata.as_bytes()).unwrap();
    sender
}

/// What a sender writes for `trace`.
pub fn wire(trace: &Builder<'_>) -> Vec<u8> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let mut sender = Sender::pipe(file.reopen().unwrap(), usize::MAX);
    sender.metadata(0, trace.metadata.as_bytes()).unwrap();
    trace
        .cpus
        .iter()
        .for_each(|cpu| send(&mut sender, ByteOrder::Little, &cpu.packets));
    assert_eq!(sender.finish(LONG).unwrap(), Outcome::default());
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).unwrap();
    bytes
}

/// Pipes `bytes` to `evtrace collect -`, and returns its status and messages.
pub fn collect(scratch: &Scratch, words: &str, bytes: &[u8]) -> (Option<i32>, String) {
    fs::write(scratch.path("input"), bytes).unwrap();
    let mut command = scratch.evtrace(&format!("collect - -o {words}"));
    let output = command
        .stdin(File::open(scratch.path("input")).unwrap())
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn host(name: &str, boot: u64) -> Prelude<'_> {
    let mut prelude = prelude();
    (prelude.kernel.hostname, prelude.boot) = (name, boot);
    prelude
}

fn disk_usage(path: &Path) -> u64 {
    let below = fs::read_dir(path).into_iter().flatten();
    512 * fs::metadata(path).unwrap().blocks()
        + below.map(|e| disk_usage(&e.unwrap().path())).sum::<u64>()
}

#[test]
fn fifty_senders_lose_and_repeat_nothing_when_the_collector_is_killed() {
    const SENDERS: usize = 50;
    const EVENTS: u64 = 2000;

    let scratch = Scratch::new();
    // On an address of its own, no other test can be given the port while it is free.
    let collector = Collector::start(&scratch, "127.0.0.2:0");
    let (address, halfway) = (&collector.address.clone(), &Barrier::new(SENDERS + 1));
    thread::scope(|scope| {
        let sender = |number: usize| {
            scope.spawn(move || {
                let (name, order) = (
                    format!("host{number}"),
                    [ByteOrder::Little, ByteOrder::Big][number % 2],
                );
                let trace = numbered(
                    &Prelude {
                        order,
                        ..host(&name, number as u64)
                    },
                    2,
                    EVENTS,
                );
                let mut sender = connect(address, usize::MAX, &trace);
                send(&mut sender, order, &trace.cpus[0].packets);
                halfway.wait();
                send(&mut sender, order, &trace.cpus[1].packets);
                sender.finish(LONG).unwrap()
            })
        };
        let senders: Vec<_> = (0..SENDERS).map(sender).collect();
        wait_until(|| scratch.path("c/host7").exists().then_some(()));
        drop(collector);
        halfway.wait();
        let _collector = Collector::start(&scratch, address);
        senders
            .into_iter()
            .for_each(|sender| assert_eq!(sender.join().unwrap(), Outcome::default()));
    });
    for number in 0..SENDERS {
        let (text, warnings) = scratch.run(&format!("report c/host{number}"));
        let found = text
            .lines()
            .map(|line| line.rsplit('=').next().unwrap().parse::<u64>().unwrap());
        assert!(
            found.eq(0..EVENTS) && warnings.is_empty(),
            "host{number}: {warnings}"
        );
    }
    assert_eq!(scratch.json("stats c")[0]["count"], SENDERS as u64 * EVENTS);
    assert_eq!(
        scratch.babeltrace("c/host7").0.lines().count() as u64,
        EVENTS
    );
}

#[test]
fn a_stalled_collector_costs_counted_loss() {
    let scratch = Scratch::new();
    let stalled = TcpListener::bind("127.0.0.3:0").unwrap();
    let address = stalled.local_addr().unwrap().to_string();
    let trace = numbered(&prelude(), 1, 1000);
    let mut sender = connect(&address, 1200, &trace);
    send(&mut sender, ByteOrder::Little, &trace.cpus[0].packets);
    let names = "7 0 900 dropped\n8 0 500 dropped\n".repeat(20);
    sender.side_file(0, "threads", names.as_bytes()).unwrap();

    drop(stalled);
    let _collector = Collector::start(&scratch, &address);
    assert_eq!(
        sender.finish(LONG).unwrap(),
        Outcome {
            dropped: 962,
            dropped_names: 40,
            ..Outcome::default()
        }
    );
    let lines = scratch.json("report c");
    assert_eq!(numbers(&lines), Vec::from_iter((0..38).chain([-962])));
    assert_eq!(lines[38]["causes"]["transport"], 962);
    assert_eq!(scratch.babeltrace("c").1, 962);
    let threads =
        scratch.path("c/alpha/000000000000b007/synthetic-000000000000c4a2/.evtrace/threads");
    assert_eq!(fs::read_to_string(threads).unwrap(), "lost 40 900\n");
}

#[test]
fn a_sender_that_is_never_answered_says_what_it_could_not_deliver() {
    let stalled = TcpListener::bind("127.0.0.1:0").unwrap();
    let trace = numbered(&prelude(), 1, 100);
    let mut sender = connect(
        &stalled.local_addr().unwrap().to_string(),
        usize::MAX,
        &trace,
    );
    send(&mut sender, ByteOrder::Little, &trace.cpus[0].packets);
    let outcome = sender.finish(Duration::from_millis(50)).unwrap();
    assert!(outcome.undelivered == 100 && outcome.failure.is_some());
}

#[test]
fn what_a_killed_collector_left_unfinished_is_replaced() {
    let (scratch, mut trace) = (Scratch::new(), numbered(&prelude(), 2, 200));
    trace.add_checksums();
    let bytes = wire(&trace);
    let (status, message) = collect(&scratch, "c", &bytes[..bytes.len() - 9]);
    assert!(
        status == Some(1) && message.contains("broke off"),
        "{message}"
    );
    assert_eq!(scratch.json("report c").len(), 195);

    let folder = scratch.path("c/alpha/000000000000b007/synthetic-000000000000c4a2");
    let append = |name, bytes: &[u8]| {
        File::options()
            .append(true)
            .open(folder.join(name))
            .unwrap()
            .write_all(bytes)
    };
    append("cpu1", &trace.cpus[1].packets.last().unwrap()[..230]).unwrap();
    append("cpu0", &[0; 300]).unwrap();
    append("metadata", b"\x1e{\"ty").unwrap();
    assert_eq!(collect(&scratch, "c", &bytes).0, Some(0));
    // The stored clock offset is padded with spaces.
    let metadata = fs::read_to_string(folder.join("metadata")).unwrap();
    assert_eq!(metadata.replace(' ', ""), trace.metadata.replace(' ', ""));
    assert_eq!(scratch.json("report c").len(), 200);
    for (number, cpu) in trace.cpus.iter().enumerate() {
        assert_eq!(
            fs::read(folder.join(format!("cpu{number}"))).unwrap(),
            cpu.packets.concat()
        );
    }
}

#[test]
fn a_sender_stays_in_its_folder() {
    let scratch = Scratch::new();
    for (boot, name) in (0..).zip(["../../escape", "/tmp/x", "..", "", "metadata", "\x1b[2J"]) {
        let trace = numbered(
            &Prelude {
                name: "..",
                ..host(name, boot)
            },
            1,
            1,
        );
        let (status, message) = collect(&scratch, "a/b/c", &wire(&trace));
        assert!(status == Some(0) && !message.contains('\x1b'), "{message}");
    }
    assert_eq!(scratch.json("report a/b/c").len(), 6);
    assert_eq!(
        ["a", "a/b"].map(|folder| fs::read_dir(scratch.path(folder)).unwrap().count()),
        [1, 1]
    );
}

#[test]
fn disk_limits_hold_across_runs_and_leave_room_for_others() {
    let scratch = Scratch::new();
    let options = "c --max-size 200K --max-machine-size 120K";
    for (boot, name, limit) in [
        (1, "a", "--max-machine-size"),
        (2, "a", "--max-machine-size"),
        (3, "b", "--max-size"),
    ] {
        let (status, message) = collect(
            &scratch,
            options,
            &wire(&numbered(&host(name, boot), 1, 8000)),
        );
        assert!(status == Some(1) && message.contains(limit), "{message}");
    }
    assert!(disk_usage(&scratch.path("c")) <= 200 << 10);
    assert!(scratch.json("report c/b").len() > 1000);
}

#[test]
fn the_collector_is_local_by_default_and_outlives_nonsense() {
    let scratch = Scratch::new();
    let collector = Collector::start(&scratch, "0");
    assert!(collector.address.starts_with("127.0.0.1:"));
    scratch.refuse("collect -o c 0", "another `evtrace collect`");

    let huge = [&HELLO[..], &[1, 0, 0, 0, 255, 255, 255, 255]].concat();
    let early = [&HELLO[..], &Frame::encode(Kind::Packet, 0, &[&[0; 300]])].concat();
    for (bytes, reason) in [
        (
            &b"GET / HTTP/1.1\r\n\r\n"[..],
            "not what `evtrace record` sends",
        ),
        (b"evtrace2", "another version"),
        (&huge, "out of range"),
        (&early, "out of place"),
    ] {
        let mut socket = TcpStream::connect(&collector.address).unwrap();
        socket.write_all(bytes).unwrap();
        let reply = Frame::read(&mut socket).unwrap().unwrap();
        let text = String::from_utf8(reply.read_contents(&mut socket).unwrap()).unwrap();
        assert!(
            reply.kind == Kind::Refusal && text.contains(reason),
            "{text}"
        );
    }
    let trace = numbered(&prelude(), 1, 5);
    let mut sender = connect(&collector.address, usize::MAX, &trace);
    send(&mut sender, ByteOrder::Little, &trace.cpus[0].packets);
    assert_eq!(sender.finish(LONG).unwrap(), Outcome::default());
    assert_eq!(numbers(&scratch.json("report c")), [0, 1, 2, 3, 4]);
}

#[test]
fn a_reset_connection_is_attributed_to_its_sender() {
    let scratch = Scratch::new();
    let collector = Collector::start(&scratch, "0");
    let bytes = wire(&numbered(&prelude(), 1, 10));
    let mut socket = TcpStream::connect(&collector.address).unwrap();
    socket.write_all(&bytes[..bytes.len() - 9]).unwrap();
    // The reset must arrive within the records of the second packet.
    let stream = scratch.path("c/alpha/000000000000b007/synthetic-000000000000c4a2/cpu0");
    wait_until(|| (fs::metadata(&stream).ok()?.len() > 2 * Header::SIZE as u64).then_some(()));
    rustix::net::sockopt::set_socket_linger(&socket, Some(Duration::ZERO)).unwrap();
    let sender = socket.local_addr().unwrap();
    drop(socket);
    let log = wait_until(|| {
        let log = fs::read_to_string(scratch.path("log")).unwrap();
        log.contains("reset").then_some(log)
    });
    let expected = format!("{sender}: cannot receive from the sender: Connection reset");
    assert!(log.contains(&expected), "{log}");
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(ProptestConfig::default().cases / 4))]

    #[test]
    fn mutated_input_is_stored_or_refused_and_every_verb_reads_the_result(
        edits in prop::collection::vec((any::<Index>(), any::<u8>()), 1..4),
    ) {
        let (scratch, mut machine) = (Scratch::new(), crate::machine(2));
        let mut random = evtrace_synth::samples::Random::default();
        (1..200).for_each(|n| machine.bustle(&mut random, 100 * n));
        machine.trace.flush();
        let mut bytes = wire(&machine.trace);
        edits.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        let (status, message) = collect(&scratch, "c", &bytes);
        prop_assert!(matches!(status, Some(0 | 1)), "{message}");
        if message.contains("collecting in") {
            for words in ["stats c", "export c --format perfetto -o p", "repair c"] {
                scratch.run(words);
            }
            scratch.json("report c --tail 1");
        }
    }
}
