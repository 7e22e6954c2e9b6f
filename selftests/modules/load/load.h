/* SPDX-License-Identifier: GPL-2.0 */
/* The calls between contexts.c and events.rs. */
#ifndef EVTRACE_TEST_LOAD_H
#define EVTRACE_TEST_LOAD_H

#include <linux/types.h>

void evtrace_test_log(u32 cpu, u8 level, u64 sequence);
int evtrace_test_command(const char *command);
void evtrace_test_stop_load(void);

#endif /* EVTRACE_TEST_LOAD_H */
