// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! The threads that empty a backlog into a socket or a pipe.

use crate::{Frame, HELLO, Kind, backlog::Backlog, watch_peer};
use evtrace_reader::render::printable;
use std::{
    io::{self, BufReader, Write},
    net::{Shutdown, TcpStream, ToSocketAddrs},
    thread,
    time::Duration,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// The pause before connecting again, which doubles while that brings nothing.
const MIN_PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSE: Duration = Duration::from_secs(2);

/// Writes frames until that fails, another thread reports a failure, or the sender is gone.
///
/// Without `is_acknowledged`, a packet counts as delivered once it is written.
fn write_frames(backlog: &Backlog, mut out: impl Write, is_acknowledged: bool) -> io::Result<()> {
    out.write_all(&HELLO)?;
    loop {
        let next = backlog.wait(
            |_| None,
            |state| match state.is_abandoned || state.failure.is_some() {
                true => Some(None),
                false => state.next_frame().map(Some),
            },
        );
        let Some((frame, is_packet)) = next.flatten() else {
            return Ok(());
        };
        out.write_all(&frame)?;
        if !is_packet {
            backlog.update(|state| state.metadata_written += 1);
        } else if !is_acknowledged {
            backlog.update(|state| state.acknowledge());
        }
    }
}

pub(crate) fn serve_pipe(backlog: &Backlog, pipe: impl Write) {
    if let Err(error) = write_frames(backlog, pipe, false) {
        backlog.update(|state| state.failure = Some(error.to_string()));
    }
}

/// Takes acknowledgements until the connection ends, and returns why it did.
fn read_replies(
    backlog: &Backlog,
    socket: &TcpStream,
    mut on_progress: impl FnMut(),
) -> io::Result<String> {
    let mut input = BufReader::new(socket);
    while let Some(frame) = Frame::read(&mut input)? {
        if frame.kind == Kind::Refusal {
            let reason = frame.read_contents(&mut input)?;
            return Ok(format!("the collector refuses: {}", printable(reason)));
        }
        let is_expected = frame.kind == Kind::Acknowledgement;
        if !is_expected || backlog.update(|state| state.acknowledge()).is_none() {
            return Ok("the other end is not a collector".into());
        }
        on_progress();
    }
    Ok("the collector hung up".into())
}

fn connect(address: &str) -> io::Result<TcpStream> {
    let mut result = Err(io::Error::other("the name has no address"));
    for address in address.to_socket_addrs()? {
        result = result.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
    }
    let socket = result?;
    // TCP lets a socket meet itself when nothing listens on a local port that it may be given.
    if socket.local_addr()? == socket.peer_addr()? {
        return Err(io::ErrorKind::ConnectionRefused.into());
    }
    watch_peer(&socket)?;
    Ok(socket)
}

/// Uses one connection for as long as it lasts, and returns why it ended.
fn serve_once(backlog: &Backlog, address: &str, on_progress: impl FnMut()) -> io::Result<String> {
    let socket = connect(address)?;
    backlog.update(|state| {
        (
            state.metadata_sent,
            state.metadata_written,
            state.packets_sent,
        ) = (0, 0, 0);
        state.failure = None;
    });
    thread::scope(|scope| {
        scope.spawn(|| {
            // The reader has the better explanation of a failure, and this wakes it.
            let _ = write_frames(backlog, &socket, true);
            let _ = socket.shutdown(Shutdown::Write);
        });
        let reason = read_replies(backlog, &socket, on_progress);
        backlog.update(|state| state.failure = Some(String::new()));
        let _ = socket.shutdown(Shutdown::Both);
        reason
    })
}

/// Delivers the backlog to `address` until the sender is gone. Tells `notify` what changes.
pub(crate) fn serve_address(backlog: &Backlog, address: &str, notify: impl Fn(&str)) {
    let mut pause = MIN_PAUSE;
    let mut complaint = None;
    loop {
        let result = serve_once(backlog, address, || {
            pause = MIN_PAUSE;
            if complaint.take().is_some() {
                notify(&format!("{address} takes the trace now"));
            }
        });
        let reason = result.unwrap_or_else(|error| error.to_string());
        if backlog.update(|state| {
            state.failure = Some(reason.clone());
            state.is_abandoned
        }) {
            return;
        }
        if complaint.as_ref() != Some(&reason) {
            notify(&format!("cannot send to {address}: {reason}; trying again"));
            complaint = Some(reason);
        }
        thread::sleep(pause);
        pause = MAX_PAUSE.min(2 * pause);
    }
}
