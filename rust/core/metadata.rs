// SPDX-License-Identifier: GPL-2.0

//! Event ids, and the part of the metadata that declares them. All channels share both.

use crate::text::Text;
use core::cmp::Ordering;
use evtrace_format::metadata::event_class_head;
use kernel::{
    prelude::*,
    rbtree::{RBTree, RBTreeNodeReservation},
    sync::Arc,
};

/// The body of an event's class, which stands for its schema.
#[derive(Clone)]
pub(crate) struct Class(pub(crate) Arc<Text>);

impl Ord for Class {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.as_str().cmp(other.0.as_str())
    }
}

impl PartialOrd for Class {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Class {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Class {}

impl Class {
    /// Writes the fragment that declares the class with `id`.
    pub(crate) fn write(&self, out: &mut dyn core::fmt::Write, id: u16) -> core::fmt::Result {
        event_class_head(out, id)?;
        out.write_str(self.0.as_str())
    }
}

#[derive(Default)]
struct Log {
    /// The classes that have an id. It has no constant constructor.
    ids: Option<RBTree<Class, u16>>,
    last_id: u16,
    /// Their fragments.
    fragments: Text,
}

kernel::sync::global_lock! {
    // SAFETY: `Support::new` initialises it before anything else runs.
    unsafe(uninit) static LOG: Mutex<Log> = Log { ids: None, last_id: 0, fragments: Text::new() };
}

/// Keeps the ids, which outlive the events that they are for.
pub(crate) struct Support(());

impl Support {
    /// # Safety
    ///
    /// This is called once, before anything else in this module.
    pub(crate) unsafe fn new() -> Self {
        // SAFETY: The caller vouches that this is the first use.
        unsafe { LOG.init() };
        Self(())
    }
}

impl Drop for Support {
    fn drop(&mut self) {
        *LOG.lock() = Log::default();
    }
}

/// Returns the id that `class` has or had, or zero.
pub(crate) fn find_id(class: &Class) -> u16 {
    let log = LOG.lock();
    log.ids
        .as_ref()
        .and_then(|ids| ids.get(class))
        .map_or(0, |id| *id)
}

/// Returns the id of `class`. If it has none, it gets the next, and goes into the metadata.
pub(crate) fn assign_id(class: &Class) -> Result<u16> {
    let log = &mut *LOG.lock();
    let ids = log.ids.get_or_insert_with(RBTree::new);
    if let Some(id) = ids.get(class) {
        return Ok(*id);
    }
    let Some(id) = log.last_id.checked_add(1) else {
        pr_err!("all 65535 event ids are in use; reload evtrace to free them\n");
        return Err(ENOSPC);
    };
    let node = RBTreeNodeReservation::new(GFP_KERNEL)?;
    log.fragments.append(|out| class.write(out, id))?;
    ids.insert(node.into_node(class.clone(), id));
    log.last_id = id;
    Ok(id)
}

/// Copies up to `size` bytes, from `offset`, of the fragments of all events that have an id.
pub(crate) fn copy_fragments(offset: usize, size: usize) -> Result<KVVec<u8>> {
    let log = LOG.lock();
    let rest = log
        .fragments
        .as_str()
        .as_bytes()
        .get(offset..)
        .unwrap_or_default();
    let mut copy = KVVec::new();
    copy.extend_from_slice(&rest[..size.min(rest.len())], GFP_KERNEL)?;
    Ok(copy)
}
