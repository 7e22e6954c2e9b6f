// SPDX-License-Identifier: GPL-2.0

#include <linux/evtrace.h>

static void __used misuse(void *error)
{
	// error: evtrace_printf\(\) does not support %pe
	evtrace_printf("drv:failed", "error=%pe", error);
}
