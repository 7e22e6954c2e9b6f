// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! What a sender has yet to deliver. The recording thread and the sending ones share it.

use std::{
    collections::VecDeque,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

/// A packet, or lines of a side file, that the collector has not acknowledged.
pub(crate) struct Waiting {
    pub(crate) frame: Arc<Vec<u8>>,
    pub(crate) events: u64,
}

pub(crate) struct State {
    /// Every frame of metadata so far, since each connection needs all of them.
    pub(crate) metadata: Vec<Arc<Vec<u8>>>,
    pub(crate) packets: VecDeque<Waiting>,
    /// The size of `packets`.
    pub(crate) bytes: usize,
    /// How many frames of each sort the present connection was handed.
    pub(crate) metadata_sent: usize,
    pub(crate) packets_sent: usize,
    /// How many frames of metadata it has written.
    pub(crate) metadata_written: usize,
    /// Since when `packets` has been waiting without any of it being acknowledged.
    pub(crate) progress: Instant,
    /// Why the present connection ended. For a pipe, that is final.
    pub(crate) failure: Option<String>,
    /// Whether the sender is gone.
    pub(crate) is_abandoned: bool,
}

impl State {
    pub(crate) fn push(&mut self, packet: Waiting) {
        if self.packets.is_empty() {
            self.progress = Instant::now();
        }
        self.bytes += packet.frame.len();
        self.packets.push_back(packet);
    }

    /// Hands out the next frame, and says whether it is a packet. Metadata goes first.
    pub(crate) fn next_frame(&mut self) -> Option<(Arc<Vec<u8>>, bool)> {
        if let Some(frame) = self.metadata.get(self.metadata_sent) {
            self.metadata_sent += 1;
            return Some((frame.clone(), false));
        }
        let packet = self.packets.get(self.packets_sent)?;
        self.packets_sent += 1;
        Some((packet.frame.clone(), true))
    }

    /// Forgets the oldest packet that was sent. Fails if there is none.
    pub(crate) fn acknowledge(&mut self) -> Option<()> {
        self.packets_sent = self.packets_sent.checked_sub(1)?;
        self.bytes -= self.packets.pop_front()?.frame.len();
        self.progress = Instant::now();
        Some(())
    }
}

pub(crate) struct Backlog {
    state: Mutex<State>,
    changed: Condvar,
}

impl Backlog {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(State {
                metadata: Vec::new(),
                packets: VecDeque::new(),
                bytes: 0,
                metadata_sent: 0,
                packets_sent: 0,
                metadata_written: 0,
                progress: Instant::now(),
                failure: None,
                is_abandoned: false,
            }),
            changed: Condvar::new(),
        })
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state, and wakes those who wait.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_all();
        result
    }

    /// Waits until `attempt` gives something, or the time that `deadline` gives has passed.
    pub(crate) fn wait<T>(
        &self,
        deadline: impl Fn(&State) -> Option<Instant>,
        mut attempt: impl FnMut(&mut State) -> Option<T>,
    ) -> Option<T> {
        let mut state = self.lock();
        loop {
            if let Some(result) = attempt(&mut state) {
                return Some(result);
            }
            state = match deadline(&state) {
                None => self
                    .changed
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner),
                Some(deadline) => {
                    let left = deadline.checked_duration_since(Instant::now())?;
                    let woken = self.changed.wait_timeout(state, left);
                    woken.unwrap_or_else(PoisonError::into_inner).0
                }
            };
        }
    }
}
