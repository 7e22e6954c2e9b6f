// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Receives traces from senders, none of whom is trusted.
//!
//! Each sender has a thread, which alone writes that sender's traces and copies packets to disk
//! through a small buffer. So memory is bounded by the number of senders.

mod disk;
mod session;
mod store;

pub use disk::{Disk, Limits};

use crate::{daemon::Ending, say};
use anyhow::{Context, Result};
use evtrace_link::{Frame, Kind, watch_peer};
use session::Session;
use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

/// The most senders at one time.
const MAX_SENDERS: usize = 256;

/// How long a peer may take to say hello, or to accept a reply.
const TIMEOUT: Duration = Duration::from_secs(10);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the threads of a collector share.
pub struct Collector {
    disk: Disk,
    /// The traces that are being written, and the connections that they come from.
    writers: Mutex<HashMap<PathBuf, Option<Arc<TcpStream>>>>,
    released: Condvar,
    /// Held while metadata is parsed, which takes many times its size in memory.
    parser: Mutex<()>,
}

/// The right to write a trace.
struct Claim<'a> {
    collector: &'a Collector,
    folder: PathBuf,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        lock(&self.collector.writers).remove(&self.folder);
        self.collector.released.notify_all();
    }
}

/// Standard input, which ends when we are told to stop.
struct Input<'a>(File, &'a mut Ending);

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.1.wait_for(&self.0).map_err(io::Error::other)? {
            true => self.0.read(buffer),
            false => Ok(0),
        }
    }
}

impl Collector {
    pub fn new(disk: Disk) -> Self {
        Self {
            disk,
            writers: Mutex::default(),
            released: Condvar::new(),
            parser: Mutex::default(),
        }
    }

    /// Takes a trace over. A sender that connects again may find its old connection still there.
    fn claim(&self, folder: &Path, socket: Option<Arc<TcpStream>>) -> Result<Claim<'_>> {
        let writers = lock(&self.writers);
        if let Some(Some(old)) = writers.get(folder) {
            let _ = old.shutdown(Shutdown::Both);
        }
        let wait = (self.released).wait_timeout_while(writers, TIMEOUT, |w| w.contains_key(folder));
        let (mut writers, wait) = wait.unwrap_or_else(PoisonError::into_inner);
        anyhow::ensure!(
            !wait.timed_out(),
            "another connection is writing this trace"
        );
        writers.insert(folder.into(), socket);
        Ok(Claim {
            collector: self,
            folder: folder.into(),
        })
    }

    /// Receives from the one sender at the other end of `pipe`.
    pub fn serve_pipe(&self, pipe: File, ending: &mut Ending) -> Result<()> {
        let session = Session::new(self, None, "standard input".into());
        session.run(Input(pipe, ending))
    }

    /// Receives from all who connect, until `ending` has come.
    pub fn serve(&self, listener: &TcpListener, ending: &mut Ending) -> Result<()> {
        listener.set_nonblocking(true)?;
        let sockets = Mutex::new(Vec::<Arc<TcpStream>>::new());
        thread::scope(|scope| {
            let result = loop {
                match ending.wait_for(listener) {
                    Ok(true) => {}
                    other => break other.map(drop),
                }
                let Ok((socket, peer)) = listener.accept() else {
                    // We may be out of descriptors, which trying at once would not cure.
                    thread::sleep(Duration::from_millis(50));
                    continue;
                };
                let (socket, sockets) = (Arc::new(socket), &sockets);
                if lock(sockets).len() >= MAX_SENDERS {
                    refuse(&socket, &format!("it already serves {MAX_SENDERS} senders"));
                    continue;
                }
                lock(sockets).push(socket.clone());
                scope.spawn(move || {
                    if let Err(error) = self.serve_socket(&socket, peer.to_string()) {
                        say(format_args!("{peer}: {error:#}"));
                        refuse(&socket, &error.root_cause().to_string());
                        linger(&socket);
                    }
                    lock(sockets).retain(|other| !Arc::ptr_eq(other, &socket));
                });
            };
            for socket in lock(&sockets).iter() {
                let _ = socket.shutdown(Shutdown::Both);
            }
            result
        })
    }

    fn serve_socket(&self, socket: &Arc<TcpStream>, peer: String) -> Result<()> {
        watch_peer(socket)
            .and_then(|()| socket.set_read_timeout(Some(TIMEOUT)))
            .and_then(|()| socket.set_write_timeout(Some(TIMEOUT)))
            .context("cannot set the connection up")?;
        Session::new(self, Some(socket.clone()), peer).run(&**socket)
    }
}

/// Tells a sender why it is being dropped, if it still listens.
fn refuse(mut socket: &TcpStream, reason: &str) {
    let _ = socket.write_all(&Frame::encode(Kind::Refusal, 0, &[reason.as_bytes()]));
    let _ = socket.shutdown(Shutdown::Write);
}

/// Gives a sender time to read the refusal, which closing on unread data could destroy.
fn linger(socket: &TcpStream) {
    let mut watched = [rustix::event::PollFd::new(
        socket,
        rustix::event::PollFlags::RDHUP,
    )];
    let second = rustix::event::Timespec {
        tv_sec: 1,
        tv_nsec: 0,
    };
    let _ = rustix::event::poll(&mut watched, Some(&second));
}
