/* SPDX-License-Identifier: GPL-2.0 */
/* A module that logs addresses in its init, in VISIT() and in its exit, each with printk()'s name. */

#include <linux/evtrace.h>
#include <linux/module.h>

EVTRACE_EVENT(visit, "visit", EVTRACE_CODE(ip), EVTRACE_STRING(oracle));

static void log_address(unsigned long ip)
{
	char name[128];

	snprintf(name, sizeof(name), "%pS", (void *)ip);
	evtrace_emit(visit, (void *)ip, name);
	evtrace_printf("visit_line", "%pS|%ps", (void *)ip, (void *)ip);
}

static noinline void log_caller(void)
{
	log_address(_RET_IP_);
}

/* The barriers keep the calls from becoming jumps. */
static noinline void VISIT(void)
{
	log_caller();
	barrier();
}

static int __init visitor_init(void)
{
	log_caller();
	VISIT();
	log_address((unsigned long)schedule + 9);
	return 0;
}
module_init(visitor_init);

static void __exit visitor_exit(void)
{
	log_caller();
	barrier();
}
module_exit(visitor_exit);

MODULE_DESCRIPTION("Logs addresses for evtrace's selftests");
MODULE_LICENSE("GPL");
