// SPDX-License-Identifier: GPL-2.0

//! File operations that, unlike the `kernel` crate's, include `poll` and suit debugfs.

use super::wait::WaitQueue;
use core::marker::PhantomData;
use kernel::{
    bindings,
    error::{from_result, VTABLE_DEFAULT_ERROR},
    fs::{file::Offset, File},
    mm::virt::VmaNew,
    prelude::*,
    sync::Arc,
    uaccess::{UserSlice, UserSliceWriter},
};

/// What `poll` reports.
pub(crate) struct Readiness {
    pub(crate) readable: bool,
    pub(crate) closed: bool,
}

/// An open file that is only read.
#[vtable]
pub(crate) trait Operations: Send + Sync + Sized + 'static {
    /// What the file stands for.
    type Subject: Send + Sync + 'static;

    /// Whether the file has no position.
    const STREAM: bool = false;

    /// Opens the file.
    fn open(subject: &Arc<Self::Subject>) -> Result<Pin<KBox<Self>>>;

    /// Reads from `offset`, which is zero for a stream, and returns how many bytes it has read.
    fn read(&self, to: &mut UserSliceWriter, offset: usize) -> Result<usize>;

    /// The queue that is woken when [`Self::poll`] may have news.
    fn wait_queue(&self) -> &WaitQueue {
        build_error!(VTABLE_DEFAULT_ERROR)
    }

    /// Says what the file is ready for.
    fn poll(&self) -> Readiness {
        build_error!(VTABLE_DEFAULT_ERROR)
    }

    /// Runs a command, whose argument has one layout for 32-bit and 64-bit callers.
    fn ioctl(&self, _command: u32, _argument: UserPtr) -> Result {
        build_error!(VTABLE_DEFAULT_ERROR)
    }

    /// Sets up a mapping, which keeps the file open.
    fn mmap(&self, _vma: &VmaNew) -> Result {
        build_error!(VTABLE_DEFAULT_ERROR)
    }
}

/// The C operations of `T`.
///
/// Every callback but `open` requires a file that `open` has succeeded on and that is not yet
/// released, and arguments as the VFS passes them.
pub(super) struct Vtable<T>(PhantomData<T>);

impl<T: Operations> Vtable<T> {
    pub(super) const OPERATIONS: &'static bindings::file_operations = &bindings::file_operations {
        owner: crate::this_module!().as_ptr(),
        open: Some(Self::open),
        release: Some(Self::release),
        read: Some(Self::read),
        llseek: if T::STREAM {
            None
        } else {
            Some(bindings::default_llseek)
        },
        poll: if T::HAS_POLL { Some(Self::poll) } else { None },
        unlocked_ioctl: if T::HAS_IOCTL {
            Some(Self::ioctl)
        } else {
            None
        },
        #[cfg(CONFIG_COMPAT)]
        compat_ioctl: if T::HAS_IOCTL {
            bindings::compat_ptr_ioctl
        } else {
            None
        },
        mmap: if T::HAS_MMAP { Some(Self::mmap) } else { None },
        ..pin_init::zeroed()
    };

    /// # Safety
    ///
    /// `file` is being opened, and the private data of `inode` points to an `Arc<T::Subject>` that
    /// lasts for the call.
    unsafe extern "C" fn open(inode: *mut bindings::inode, file: *mut bindings::file) -> c_int {
        from_result(|| {
            // A module whose init fails is freed, whoever has one of its files open.
            crate::running::require_finished()?;
            // debugfs lets a file that is only read through, at every level of lockdown.
            super::anonymous::check_lockdown()?;
            // SAFETY: The caller vouches for the inode and its data.
            let state = T::open(unsafe { &*(*inode).i_private.cast() })?;
            // SAFETY: Nothing else has the file yet. The state stays in its box until `release`.
            unsafe {
                (*file).private_data = KBox::into_raw(Pin::into_inner_unchecked(state)).cast();
                if T::STREAM {
                    bindings::stream_open(inode, file);
                }
            }
            Ok(0)
        })
    }

    /// # Safety
    ///
    /// See the type.
    unsafe fn state<'a>(file: *mut bindings::file) -> &'a T {
        // SAFETY: `open` has stored a `T`, and `release` has not freed it.
        unsafe { &*(*file).private_data.cast() }
    }

    /// # Safety
    ///
    /// See the type.
    unsafe extern "C" fn release(_inode: *mut bindings::inode, file: *mut bindings::file) -> c_int {
        // SAFETY: `open` has stored a box, and no other callback runs from now on.
        drop(unsafe { KBox::from_raw((*file).private_data.cast::<T>()) });
        0
    }

    /// # Safety
    ///
    /// See the type.
    unsafe extern "C" fn read(
        file: *mut bindings::file,
        buffer: *mut c_char,
        size: usize,
        offset: *mut Offset,
    ) -> isize {
        // SAFETY: The file is open. The offset is this call's own, or null for a stream.
        let (state, offset) = unsafe { (Self::state(file), offset.as_mut()) };
        let mut to = UserSlice::new(UserPtr::from_ptr(buffer.cast()), size).writer();
        match state.read(&mut to, offset.as_deref().map_or(0, |at| *at as usize)) {
            Ok(count) => {
                if let Some(at) = offset {
                    *at += count as Offset;
                }
                count as isize
            }
            Err(error) => error.to_errno() as isize,
        }
    }

    /// # Safety
    ///
    /// See the type.
    unsafe extern "C" fn poll(
        file: *mut bindings::file,
        table: *mut bindings::poll_table,
    ) -> bindings::__poll_t {
        // SAFETY: The file is open, and its state lends the queue until it is released.
        let state = unsafe {
            let state = Self::state(file);
            state
                .wait_queue()
                .register(File::from_raw_file(file), table);
            state
        };
        let Readiness { readable, closed } = state.poll();
        let flag = |on, bits| if on { bits } else { 0 };
        flag(readable, bindings::POLLIN | bindings::POLLRDNORM) | flag(closed, bindings::POLLHUP)
    }

    /// # Safety
    ///
    /// See the type.
    unsafe extern "C" fn ioctl(
        file: *mut bindings::file,
        command: c_uint,
        argument: c_ulong,
    ) -> c_long {
        // SAFETY: The file is open.
        let result = unsafe { Self::state(file) }.ioctl(command, UserPtr::from_addr(argument));
        result.map_or_else(|error| error.to_errno() as c_long, |()| 0)
    }

    /// # Safety
    ///
    /// See the type.
    unsafe extern "C" fn mmap(
        file: *mut bindings::file,
        vma: *mut bindings::vm_area_struct,
    ) -> c_int {
        // SAFETY: The file is open, and the area is being set up.
        let (state, vma) = unsafe { (Self::state(file), VmaNew::from_raw(vma)) };
        from_result(|| state.mmap(vma).map(|()| 0))
    }
}
