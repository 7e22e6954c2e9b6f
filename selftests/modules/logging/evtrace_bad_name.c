// SPDX-License-Identifier: GPL-2.0

#include "oneshot.h"

static void log_once(void)
{
	evtrace_printf("bad:\"é\"\n", "fine");
}
