// SPDX-License-Identifier: GPL-2.0

//! Folders and files in debugfs, for root only.
//!
//! The `kernel` crate's take no operations of our own. On a kernel without debugfs, or with it
//! switched off, these exist in name only.

use super::file::{Operations, Vtable};
use core::ptr;
use kernel::{bindings, error::from_err_ptr, prelude::*, sync::Arc};

/// A folder or a file, which is removed when it is dropped.
///
/// # Invariants
///
/// `dentry` is null, or was created in debugfs and has not been removed.
pub(crate) struct Entry {
    dentry: *mut bindings::dentry,
    /// What the inode's private data points to.
    _subject: Option<KBox<dyn Send + Sync>>,
    /// Removing a folder would remove what it holds.
    _parent: Option<Arc<Entry>>,
}

// SAFETY: debugfs does its own locking.
unsafe impl Send for Entry {}
// SAFETY: Likewise.
unsafe impl Sync for Entry {}

impl Entry {
    /// Calls `create` with the parent's dentry, unless there is no debugfs.
    fn new(
        parent: Option<&Arc<Self>>,
        subject: Option<KBox<dyn Send + Sync>>,
        create: impl FnOnce(*mut bindings::dentry) -> *mut bindings::dentry,
    ) -> Result<Self> {
        let dentry = match parent.map(|parent| parent.dentry) {
            Some(dentry) if dentry.is_null() => dentry,
            Some(dentry) => from_err_ptr(create(dentry))?,
            None => match from_err_ptr(create(ptr::null_mut())) {
                Err(error) if [EPERM, ENOENT].contains(&error) => ptr::null_mut(),
                result => result?,
            },
        };
        // INVARIANT: The dentry is null or new.
        Ok(Self {
            dentry,
            _subject: subject,
            _parent: parent.cloned(),
        })
    }

    /// Creates a folder, by default at the top.
    pub(crate) fn folder(parent: Option<&Arc<Self>>, name: &CStr) -> Result<Arc<Self>> {
        // SAFETY: The name is a C string, and the parent is null or in debugfs.
        let create = |parent| unsafe { bindings::debugfs_create_dir(name.as_char_ptr(), parent) };
        Ok(Arc::new(Self::new(parent, None, create)?, GFP_KERNEL)?)
    }

    /// Creates a file. Those who have it open keep using it after it is removed.
    pub(crate) fn file<T: Operations>(
        parent: &Arc<Self>,
        name: &CStr,
        subject: Arc<T::Subject>,
    ) -> Result<Self> {
        let subject = KBox::new(subject, GFP_KERNEL)?;
        let data = ptr::from_ref::<Arc<T::Subject>>(&subject).cast_mut().cast();
        // The usual proxy forwards no `mmap`, and cuts off open files on removal.
        // SAFETY: As for a folder. Only `open` uses `data`. Removal waits for calls of it, and the
        // box is freed after that.
        Self::new(Some(parent), Some(subject), |parent| unsafe {
            let operations = Vtable::<T>::OPERATIONS;
            bindings::debugfs_create_file_unsafe(
                name.as_char_ptr(),
                0o400,
                parent,
                data,
                operations,
            )
        })
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        // SAFETY: By the type invariant the dentry is null, which is ignored, or in debugfs.
        unsafe { bindings::debugfs_remove(self.dentry) };
    }
}
