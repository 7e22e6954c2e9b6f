// SPDX-License-Identifier: GPL-2.0

//! Who the running kernel is.

use evtrace_format::metadata::Kernel;
use kernel::{bindings, prelude::*};

/// A copy of what `uname` says in the initial namespace.
pub(crate) struct Names([[u8; 65]; 6]);

impl Names {
    pub(crate) fn get() -> Self {
        let mut names = Self([[0; 65]; 6]);
        super::shim::evtrace_shim_utsname(&mut names.0);
        names
    }

    pub(crate) fn kernel(&self) -> Kernel<'_> {
        fn text(name: &[u8]) -> &str {
            let name = CStr::from_bytes_until_nul(name).ok();
            name.and_then(|name| name.to_str().ok()).unwrap_or("")
        }
        let [_system, nodename, release, version, machine, _domain] = &self.0;
        Kernel {
            hostname: text(nodename),
            release: text(release),
            version: text(version),
            machine: text(machine),
        }
    }
}

/// A random number. Early in a boot it may be guessable, which is good enough for an identity.
pub(crate) fn random_id() -> u64 {
    // SAFETY: This has no requirements.
    unsafe { bindings::get_random_u64() }
}
