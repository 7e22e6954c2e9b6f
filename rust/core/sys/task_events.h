/* SPDX-License-Identifier: GPL-2.0 */
/* The interface between task_events.c and task_events.rs. */

#ifndef EVTRACE_TASK_EVENTS_H
#define EVTRACE_TASK_EVENTS_H

#include <linux/types.h>

int evtrace_shim_register_task_events(void *data);
void evtrace_shim_unregister_task_events(void *data);

void __evtrace_on_thread_name(void *data, u32 tid, const char *name);
void __evtrace_on_thread_exit(void *data, u32 tid);
void __evtrace_on_thread_takeover(void *data, u32 tid, u32 leader_tid);

#endif /* EVTRACE_TASK_EVENTS_H */
