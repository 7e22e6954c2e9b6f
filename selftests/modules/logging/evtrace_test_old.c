// SPDX-License-Identifier: GPL-2.0

#include "oneshot.h"

EVTRACE_EVENT(rx, "driver:rx", EVTRACE_INT(u16, len));

static void log_once(void)
{
	evtrace_emit(rx, 1);
}
