// SPDX-License-Identifier: GPL-2.0-only OR MIT

//! Works out, from the kernel's events, what ran where and for how long.

mod role;
mod tracker;

pub use role::{Boundary, Role, Slot, Switch};
pub use tracker::{Observer, Span, Thread, Tracker};

/// What a [`Span`] of time was spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    /// From a thread's wake-up until it runs.
    Wakeup,
    Syscall,
    Irq,
    Softirq,
    Fault,
}

/// Returns `list[index]`, after growing the list if need be.
#[inline(always)]
pub fn grown<T>(list: &mut Vec<T>, index: usize, make: impl FnMut() -> T) -> &mut T {
    #[cold]
    #[inline(never)]
    fn grow<T>(list: &mut Vec<T>, index: usize, make: impl FnMut() -> T) -> &mut T {
        list.resize_with(index + 1, make);
        &mut list[index]
    }

    match index < list.len() {
        true => &mut list[index],
        false => grow(list, index, make),
    }
}
