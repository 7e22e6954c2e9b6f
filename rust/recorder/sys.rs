// SPDX-License-Identifier: GPL-2.0

//! What the `kernel` crate has no safe form of.

use crate::table::Table;
use kernel::{
    bindings,
    fs::File,
    prelude::*,
    sync::{GlobalGuard, SetOnce},
};

kernel::sync::global_lock! {
    // SAFETY: `init_table` initialises it, and `lock_table` does not use it until then.
    pub(crate) unsafe(uninit) static TABLE: Mutex<Table> = Table::new();
}

static CLAIMED: SetOnce<()> = SetOnce::new();
static READY: SetOnce<()> = SetOnce::new();

/// Makes [`lock_table`] work.
pub(crate) fn init_table() {
    if CLAIMED.populate(()) {
        // SAFETY: Only one caller gets here.
        unsafe { TABLE.init() };
        READY.populate(());
    }
}

/// Locks the table of recordings.
pub(crate) fn lock_table() -> Result<GlobalGuard<TABLE>> {
    READY.as_ref().map(|()| TABLE.lock()).ok_or(ENODEV)
}

/// Whether the calling process has `CAP_SYS_ADMIN`.
pub(crate) fn is_admin() -> bool {
    // SAFETY: This is a capability.
    unsafe { bindings::capable(bindings::CAP_SYS_ADMIN as c_int) }
}

struct Operations(bindings::file_operations);

// SAFETY: They point only to functions and to the module, and do not change.
unsafe impl Send for Operations {}
// SAFETY: Likewise.
unsafe impl Sync for Operations {}

/// Makes a file of our device, which is being opened, keep the module loaded until it is released.
///
/// Before Linux 7.3 the operations of a `MiscDevice` have no owner, so the file gets a copy that has.
pub(crate) fn keep_module_for(file: &File) -> Result {
    static OWNED: SetOnce<Operations> = SetOnce::new();

    let (file, owner) = (file.as_ptr(), evtrace::this_module!().as_ptr());
    // SAFETY: A file has operations.
    let operations = unsafe { *(*file).f_op };
    if operations.owner == owner {
        return Ok(());
    }
    // The kernel opens one misc device at a time, so this is not half done.
    OWNED.populate(Operations(bindings::file_operations {
        owner,
        ..operations
    }));
    let owned = OWNED.as_ref().ok_or(EBUSY)?;
    // SAFETY: The module is ours. Nothing else has the file yet. The VFS puts the owner of its
    // operations after the release, or after an `open` that fails.
    unsafe {
        if !bindings::try_module_get(owner) {
            return Err(ENODEV);
        }
        (*file).f_op = &owned.0;
    }
    Ok(())
}
