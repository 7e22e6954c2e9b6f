/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EVTRACE_TEST_LOGGING_H
#define EVTRACE_TEST_LOGGING_H

#include <linux/evtrace.h>

/* Several files log these. */
EVTRACE_EVENT(life, "c:life", EVTRACE_STRING(in));
EVTRACE_EVENT(string, "c:string", EVTRACE_STRING(what), EVTRACE_STRING(text));

void log_types(void);
void log_twins(void);
void log_lines(void);
int log_blob(size_t size);
int log_strings(void);
int log_from_nmi(void);

#endif /* EVTRACE_TEST_LOGGING_H */
