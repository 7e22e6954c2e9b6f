// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! `evtrace collect`

use super::DEFAULT_FOLDER;
use crate::{
    collector::{Collector, Disk, Limits},
    daemon::Ending,
    say,
    units::parse_size,
};
use anyhow::{Context, Result, ensure};
use evtrace_link::DEFAULT_PORT;
use std::{
    io::{self, IsTerminal},
    net::{IpAddr, Ipv4Addr, TcpListener},
    os::fd::AsFd,
    path::PathBuf,
};

/// Receive traces from other machines
///
/// Keeps an ordinary trace for each machine, boot and channel below DIR, and continues those that
/// are there. Senders are neither authenticated nor encrypted: use ssh on a network that you do
/// not trust.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Listen on PORT of the loopback interface, or on HOST or HOST:PORT; or with -, read what
    /// `evtrace record -o -` writes from standard input
    #[arg(default_value_t = DEFAULT_PORT.to_string())]
    address: String,

    /// Keep the traces below this folder
    #[arg(short, long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    output: PathBuf,

    /// Refuse to let DIR grow beyond SIZE
    #[arg(long, value_name = "SIZE", value_parser = parse_size, default_value = "16G")]
    max_size: u64,

    /// Refuse to let one machine's traces grow beyond SIZE [default: half of --max-size, or all
    /// of it for standard input]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_machine_size: Option<u64>,
}

fn listen(address: &str) -> io::Result<TcpListener> {
    let port = address.strip_prefix(':').unwrap_or(address);
    if port.bytes().all(|byte| byte.is_ascii_digit()) {
        let port = port
            .parse()
            .map_err(|_| io::Error::other("ports go up to 65535"))?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, port))
    } else if address.parse::<IpAddr>().is_ok() || !address.contains(':') {
        TcpListener::bind((address, DEFAULT_PORT))
    } else {
        TcpListener::bind(address)
    }
}

pub fn run(args: Args) -> Result<()> {
    let address = args.address.trim();
    let listener = (address != "-").then(|| listen(address)).transpose();
    let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
    ensure!(
        listener.is_some() || !io::stdin().is_terminal(),
        "pipe a trace in, as in `ssh HOST evtrace record -o - | evtrace collect -`"
    );
    let share = args.max_size >> u32::from(listener.is_some());
    let limits = Limits {
        total: args.max_size,
        machine: args.max_machine_size.unwrap_or(share),
    };
    let collector = Collector::new(Disk::open(args.output, limits)?);
    let mut ending = Ending::new()?;
    let Some(listener) = listener else {
        let pipe = io::stdin().as_fd().try_clone_to_owned()?;
        return collector.serve_pipe(pipe.into(), &mut ending);
    };
    say(format_args!("listening on {}", listener.local_addr()?));
    collector.serve(&listener, &mut ending)
}
