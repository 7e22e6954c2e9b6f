// SPDX-License-Identifier: GPL-2.0
/* The module's parameters. Rust's own cannot be strings, and do not show in sysfs. */

#include <linux/module.h>

#include "shim.h"

bool evtrace_param_minimal = true;
module_param_named(minimal, evtrace_param_minimal, bool, 0444);
MODULE_PARM_DESC(minimal, "Record every event in the channel \"minimal\" (default: 1)");

char *evtrace_param_size = "2M";
module_param_named(size, evtrace_param_size, charp, 0444);
MODULE_PARM_DESC(size, "That channel's bytes per CPU, with K, M or G (default: 2M)");

char *evtrace_param_subbuffer_size = "0";
module_param_named(subbuffer_size, evtrace_param_subbuffer_size, charp, 0444);
MODULE_PARM_DESC(subbuffer_size, "Its sub-buffers' size, a power of two (default: up to 256K)");

char *evtrace_param_mode = "overwrite";
module_param_named(mode, evtrace_param_mode, charp, 0444);
MODULE_PARM_DESC(mode, "What it does when full: overwrite (default) or discard");

bool evtrace_param_context = true;
module_param_named(context, evtrace_param_context, bool, 0444);
MODULE_PARM_DESC(context, "Whether its events have the thread and CPU state (default: 1)");

bool evtrace_param_persistent;
module_param_named(persistent, evtrace_param_persistent, bool, 0444);
MODULE_PARM_DESC(persistent, "Whether it lies in reserved RAM, and survives a crash (default: 0)");

unsigned int evtrace_param_dump;
module_param_named(dump, evtrace_param_dump, uint, 0444);
MODULE_PARM_DESC(dump, "How many of its last events it prints at an oops or panic (default: 0)");

/* A kernel in lockdown must not be told to write to any address. */
char *evtrace_param_region = "";
module_param_hw_named(region, evtrace_param_region, charp, iomem, 0444);
MODULE_PARM_DESC(region, "The reserved RAM: its name, or SIZE@ADDRESS (default: evtrace, if any)");

bool evtrace_param_freeze_on_warning;
module_param_named(freeze_on_warning, evtrace_param_freeze_on_warning, bool, 0644);
MODULE_PARM_DESC(freeze_on_warning, "Treat a kernel warning as a crash (default: 0)");

char *evtrace_param_clock = "monotonic";
module_param_named(clock, evtrace_param_clock, charp, 0444);
MODULE_PARM_DESC(clock, "The clock of all channels: monotonic (default) or cycles");

u64 evtrace_param_first_count;
module_param_named(first_count, evtrace_param_first_count, ullong, 0444);
MODULE_PARM_DESC(first_count, "For tests: where the counters of new buffers start (default: 0)");
