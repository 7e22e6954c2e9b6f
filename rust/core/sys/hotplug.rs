// SPDX-License-Identifier: GPL-2.0

//! CPUs that come and go.

use super::shim;
use kernel::{bindings, cpu::nr_cpu_ids, error::from_result, prelude::*, types::NotThreadSafe};

/// Keeps CPUs from coming or going.
pub(crate) struct Guard(NotThreadSafe);

impl Guard {
    /// `cpus_read_lock()`
    pub(crate) fn new() -> Self {
        // SAFETY: `drop` unlocks, in the same task.
        unsafe { shim::evtrace_shim_cpus_read_lock() };
        Self(NotThreadSafe)
    }

    pub(crate) fn is_online(&self, cpu: u32) -> bool {
        // SAFETY: The number is in range.
        cpu < nr_cpu_ids() && unsafe { shim::evtrace_shim_cpu_online(cpu) }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // SAFETY: `new` locked, in the same task.
        unsafe { shim::evtrace_shim_cpus_read_unlock() };
    }
}

/// What must be done for a CPU before it runs any code.
pub(crate) trait Prepare {
    /// Runs on another CPU, with the hotplug lock held. An error keeps `cpu` offline.
    fn prepare(cpu: u32) -> Result;
}

/// A step in bringing up CPUs.
///
/// # Invariants
///
/// The number is of a state that was set up.
pub(crate) struct State(bindings::cpuhp_state);

impl State {
    /// Calls `T` for each CPU that comes online from now on.
    pub(crate) fn new<T: Prepare>(name: &'static CStr) -> Result<Self> {
        extern "C" fn startup<T: Prepare>(cpu: c_uint) -> c_int {
            from_result(|| T::prepare(cpu).map(|()| 0))
        }

        // SAFETY: The name and the callback last until `drop` removes the state.
        let state = unsafe {
            bindings::__cpuhp_setup_state(
                bindings::cpuhp_state_CPUHP_BP_PREPARE_DYN,
                name.as_char_ptr(),
                false,
                Some(startup::<T>),
                None,
                false,
            )
        };
        kernel::error::to_result(state)?;
        // INVARIANT: The call succeeded.
        Ok(Self(state))
    }
}

impl Drop for State {
    fn drop(&mut self) {
        // SAFETY: By the type invariant the state is set up.
        unsafe { bindings::__cpuhp_remove_state(self.0, false) };
    }
}
