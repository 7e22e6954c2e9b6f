// SPDX-License-Identifier: GPL-2.0

#include "oneshot.h"

static void log_once(void)
{
	evtrace_printf("bad:before", "fine");
	evtrace_printf("bad:conversion", "%d %pGp", 1, THIS_MODULE);
	evtrace_printf("bad:after", "fine");
}
