// SPDX-License-Identifier: GPL-2.0
/* Built-in code that calls evtrace before and after its init. */

#include <linux/err.h>
#include <linux/evtrace.h>
#include <linux/init.h>
#include <linux/printk.h>

EVTRACE_EVENT(test_late, "test:late", EVTRACE_INT(u32, answer));

static void __init try_channel(const char *when)
{
#ifdef EVTRACE_REACHABLE
	struct evtrace_channel *channel = evtrace_channel_create(when, NULL);

	pr_info("%s channel: %d\n", when, PTR_ERR_OR_ZERO(channel));
#endif
}

static int __init log_early(void)
{
	evtrace_printf("test:early", "too soon");
	evtrace_freeze();
	try_channel("early");
	return 0;
}
early_initcall(log_early);

static int __init log_late(void)
{
	evtrace_emit(test_late, 42);
	try_channel("late");
	return 0;
}
late_initcall(log_late);
