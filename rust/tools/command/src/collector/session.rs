// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Follows the protocol with one sender.

use super::{
    Collector,
    store::{RECEIVE_ERROR, Store},
};
use crate::say;
use anyhow::{Context, Result, bail, ensure};
use evtrace_link::{Frame, HELLO, Kind, SIDE_FILES};
use evtrace_reader::Fault;
use std::{
    collections::BTreeMap,
    io::{self, BufReader, Read, Write},
    net::TcpStream,
    sync::Arc,
};

/// The most streams, of all channels, that one sender may have.
const MAX_STREAMS: usize = 4096;

pub(super) struct Session<'a> {
    collector: &'a Collector,
    /// Where replies go. A pipe gets none.
    socket: Option<Arc<TcpStream>>,
    peer: String,
    stores: BTreeMap<usize, Store<'a>>,
}

fn is_cut_off(error: &anyhow::Error) -> bool {
    let cause = error.root_cause().downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::UnexpectedEof)
}

impl<'a> Session<'a> {
    pub(super) fn new(
        collector: &'a Collector,
        socket: Option<Arc<TcpStream>>,
        peer: String,
    ) -> Self {
        Self {
            collector,
            socket,
            peer,
            stores: BTreeMap::new(),
        }
    }

    /// Stores what `input` brings until it ends. Every trace is whole afterwards, come what may.
    pub(super) fn run(mut self, input: impl Read) -> Result<()> {
        let result = self.receive(&mut BufReader::with_capacity(64 << 10, input));
        for store in self.stores.values_mut() {
            store.finish();
            let (totals, folder) = (store.totals(), store.folder().display());
            say(format_args!(
                "{}: collected {totals}, in {folder}",
                self.peer
            ));
        }
        match result {
            Err(error) if is_cut_off(&error) => {
                bail!("the sender broke off; all whole packets are kept")
            }
            result => result,
        }
    }

    fn receive(&mut self, input: &mut BufReader<impl Read>) -> Result<()> {
        let mut hello = [0; HELLO.len()];
        input.read_exact(&mut hello).context("no greeting came")?;
        if hello != HELLO {
            ensure!(
                hello[..7] == HELLO[..7],
                "this is not what `evtrace record` sends"
            );
            bail!("the sender speaks another version of the protocol; upgrade the older side");
        }
        while let Some(frame) = Frame::read(input).context(RECEIVE_ERROR)? {
            let mut read_contents = || frame.read_contents(input).context(RECEIVE_ERROR);
            let store = self.stores.get_mut(&frame.channel);
            match (frame.kind, store) {
                (Kind::Prelude, None) => self.open(frame.channel, &read_contents()?)?,
                (Kind::Class, Some(store)) => store.class(&read_contents()?)?,
                (Kind::Packet, Some(store)) => {
                    match store.packet(input, frame.size) {
                        // The stream's next packet counts its events as lost.
                        Err(error) if error.is::<Fault>() => {
                            say(format_args!("{}: warning: {error:#}", self.peer));
                        }
                        result => result?,
                    }
                    self.acknowledge()?;
                }
                (kind, store) => {
                    let file = SIDE_FILES.iter().find(|(known, _)| *known == kind);
                    let ((_, name), store) = file.zip(store).context("a frame is out of place")?;
                    store.side_file(name, input, frame.size)?;
                    self.acknowledge()?;
                }
            }
            (self.stores.get_mut(&frame.channel).into_iter()).for_each(Store::close_files);
            let streams: usize = self.stores.values().map(Store::streams).sum();
            ensure!(
                streams <= MAX_STREAMS,
                "the sender has more than {MAX_STREAMS} streams"
            );
        }
        Ok(())
    }

    fn open(&mut self, channel: usize, prelude: &[u8]) -> Result<()> {
        let store = Store::open(self.collector, prelude, self.socket.clone())?;
        say(format_args!(
            "{}: collecting in {}",
            self.peer,
            store.folder().display()
        ));
        self.stores.insert(channel, store);
        // A known sender may be silent for as long as its machine is.
        let socket = self.socket.as_ref();
        Ok(socket.map_or(Ok(()), |socket| socket.set_read_timeout(None))?)
    }

    fn acknowledge(&self) -> Result<()> {
        let reply = Frame::encode(Kind::Acknowledgement, 0, &[]);
        (self.socket.as_deref())
            .map_or(Ok(()), |mut socket| socket.write_all(&reply))
            .context("cannot reply to the sender")
    }
}
