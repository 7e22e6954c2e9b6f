/* SPDX-License-Identifier: GPL-2.0 */
/*
 * evtrace for C. Include this header, not those in the folder beside it.
 *
 * Documentation/logging.md in evtrace's source is the reference.
 */
#ifndef _LINUX_EVTRACE_H
#define _LINUX_EVTRACE_H

#include <linux/evtrace/types.h>
#include <linux/evtrace/event.h>
#include <linux/evtrace/printf.h>
#include <linux/evtrace/mux.h>
#include <linux/evtrace/version.h>

#endif /* _LINUX_EVTRACE_H */
