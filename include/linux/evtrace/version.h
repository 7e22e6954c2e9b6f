/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ties a module to the evtrace that it was built for. Kbuild.include names a symbol
 * that only that version exports, so with another the kernel refuses the module:
 * "Unknown symbol built_for_evtrace_0_1_0_...".
 */
#ifndef _LINUX_EVTRACE_VERSION_H
#define _LINUX_EVTRACE_VERSION_H

#include <linux/compiler.h>

/* Code inside a kernel tree is built together with the core, and has no such name. */
#ifdef EVTRACE_VERSION_SYMBOL
extern const char EVTRACE_VERSION_SYMBOL[];
static const char *const __evtrace_version __used = EVTRACE_VERSION_SYMBOL;
#endif

/* Without this, logging and evtrace_freeze() compile to nothing. */
#if defined(EVTRACE_VERSION_SYMBOL) || IS_REACHABLE(CONFIG_EVTRACE)
#define EVTRACE_REACHABLE
#endif

#endif /* _LINUX_EVTRACE_VERSION_H */
