// SPDX-License-Identifier: GPL-2.0
/*
 * Logs from C. Commands are written to the parameter "command":
 *
 *   types      an event with a field of each type, and others at the limits
 *   twins      a line, and a typed event of the same name and fields
 *   lines      lines of every conversion, each followed by what printk() makes of it
 *   strings    strings that are null, bad, unterminated or long
 *   nmi        the bad ones from an NMI, on x86
 *   blob SIZE  a raw event whose payload has SIZE bytes in all
 *   count      events whose arguments add to the parameter "evaluations"
 */

#include <linux/module.h>
#include <linux/string.h>

#include "test.h"

static int init_error;
module_param(init_error, int, 0);

static unsigned int evaluations;
module_param(evaluations, uint, 0444);

EVTRACE_EVENT(count, "c:count", EVTRACE_INT(u32, value));

static int run(const char *command, const struct kernel_param *param)
{
	size_t size;

	if (sscanf(command, "blob %zu", &size) == 1)
		return log_blob(size);
	if (sysfs_streq(command, "strings"))
		return log_strings();
	if (sysfs_streq(command, "nmi"))
		return log_from_nmi();
	if (sysfs_streq(command, "types")) {
		log_types();
	} else if (sysfs_streq(command, "twins")) {
		log_twins();
	} else if (sysfs_streq(command, "lines")) {
		log_lines();
	} else if (sysfs_streq(command, "count")) {
		evtrace_emit(count, evaluations++);
		evtrace_printf("c:count", "value=%u", evaluations++);
	} else {
		return -EINVAL;
	}
	return 0;
}
module_param_call(command, run, NULL, NULL, 0200);

static int __init test_init(void)
{
	evtrace_emit(life, "init");
	evtrace_printf("c:life", "in=%s", "init line");
	return -init_error;
}
module_init(test_init);

static void __exit test_exit(void)
{
	evtrace_emit(life, "exit");
	evtrace_printf("c:life", "in=%s", "exit line");
}
module_exit(test_exit);

MODULE_DESCRIPTION("Logs from C for evtrace's selftests");
MODULE_LICENSE("GPL");
