// SPDX-License-Identifier: GPL-2.0

//! The kernel's stack. `stack.c` has the rest.

use super::{outlet::Outlet, records::Stack};
use evtrace::{probe::core_module, Cpu};
use kernel::prelude::*;

unsafe extern "C" {
    fn evtrace_sources_log_stack(site: *const c_void, event_id: u16, core: *mut c_void);
}

impl Outlet<Stack> {
    /// Logs the stack of the event that a mux is being shown, which has this id.
    #[inline(always)]
    pub(crate) fn log_stack(&self, _cpu: &Cpu, event_id: u16) {
        let site = self.site();
        if !site.is_null() {
            let core = core_module().as_ptr();
            // SAFETY: `_cpu` keeps preemption off, and so the site in place. The module has its
            // scratch memory for as long as any of its events is on.
            unsafe { evtrace_sources_log_stack(site.cast(), event_id, core.cast()) };
        }
    }
}
