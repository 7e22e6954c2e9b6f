// SPDX-License-Identifier: GPL-2.0
/*
 * Functions to trace. Write one of these to the parameter "run", then read the
 * nanoseconds that it took from there:
 *
 *	tree MICROSECONDS	outer(), whose slow() takes that long
 *	leaves COUNT		leaf(), that often
 *	recurse DEPTH		DEPTH nested calls of recurse(), the last of which calls leaf()
 */

#include <linux/module.h>

#include "spin.h"

#ifndef PREFIX
#define PREFIX traced_
#endif

#define NAME(name) __PASTE(PREFIX, name)

/* The compiler neither renames nor drops a function that is visible and has an effect. */
#define FUNCTION(name, parameter) void NAME(name)(parameter); noinline void NAME(name)(parameter)

static unsigned long long elapsed;

FUNCTION(leaf, void)
{
	barrier();
}

FUNCTION(middle, void)
{
	NAME(leaf)();
	preempt_disable_notrace();
	NAME(leaf)();
	preempt_enable_notrace();
}

FUNCTION(slow, unsigned int microseconds)
{
	spin(microseconds);
}

FUNCTION(outer, unsigned int microseconds)
{
	NAME(middle)();
	NAME(slow)(microseconds);
}

FUNCTION(recurse, unsigned int depth)
{
	if (depth > 1)
		NAME(recurse)(depth - 1);
	else
		NAME(leaf)();
}

static int run(const char *value, const struct kernel_param *param)
{
	u64 start = ktime_get_mono_fast_ns();
	unsigned int number;

	if (sscanf(value, "tree %u", &number) == 1) {
		NAME(outer)(number);
	} else if (sscanf(value, "leaves %u", &number) == 1) {
		while (number--)
			NAME(leaf)();
	} else if (sscanf(value, "recurse %u", &number) == 1 && number <= 100) {
		NAME(recurse)(number);
	} else {
		return -EINVAL;
	}
	elapsed = ktime_get_mono_fast_ns() - start;
	return 0;
}

module_param_call(run, run, param_get_ullong, &elapsed, 0600);

MODULE_DESCRIPTION("Functions for evtrace's tests to trace");
MODULE_LICENSE("GPL");
