// SPDX-License-Identifier: GPL-2.0
/* Exports the symbols of the Rust crates, which Kbuild lists, and that of the version. */

#include <linux/export.h>
#include <linux/module.h>

/* See <linux/evtrace/version.h>. */
const char EVTRACE_VERSION_SYMBOL[] = EVTRACE_VERSION;
EXPORT_SYMBOL_GPL(EVTRACE_VERSION_SYMBOL);

MODULE_VERSION(EVTRACE_VERSION);

#include "exports_generated.h"
