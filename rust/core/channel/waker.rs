// SPDX-License-Identifier: GPL-2.0

//! Wakes a buffer's consumer from an interrupt.

use crate::sys::{
    irq_work,
    wait::WaitQueue,
    work::{wrap_fn_mut, Work},
};
use kernel::{prelude::*, sync::Arc};

/// A wait queue, and the way to it from a hard interrupt.
pub(super) struct Waker {
    /// On `PREEMPT_RT` the queue's lock may sleep, so a thread does the waking.
    thread: Option<Pin<KBox<Work>>>,
    pub(super) queue: Arc<WaitQueue>,
}

impl Waker {
    pub(super) fn new() -> Result<Self> {
        let queue = Arc::pin_init(WaitQueue::new(), GFP_KERNEL)?;
        let thread = cfg!(CONFIG_PREEMPT_RT).then(|| {
            let queue = queue.clone();
            let wake = KBox::new(wrap_fn_mut(move || queue.wake()), GFP_KERNEL)?;
            KBox::pin_init(Work::new(wake), GFP_KERNEL)
        });
        let thread = thread.transpose()?;
        Ok(Self { thread, queue })
    }
}

impl irq_work::Handler for Waker {
    fn run(&self) {
        match &self.thread {
            Some(thread) => thread.queue(),
            None => self.queue.wake(),
        }
    }
}
