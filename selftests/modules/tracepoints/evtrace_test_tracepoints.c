// SPDX-License-Identifier: GPL-2.0
/*
 * A module with tracepoints, which knows nothing of evtrace. Write "ACTION NUMBER"
 * to the parameter "run", then read the nanoseconds that it took from there.
 */

#include <linux/completion.h>
#include <linux/kthread.h>
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>

#include "../bench/window.h"

#define CREATE_TRACE_POINTS
#include "events.h"

static unsigned long long elapsed;
static unsigned long long perf_count;
static DECLARE_COMPLETION(ping);
static DECLARE_COMPLETION(pong);

void probed_nest(int depth)
{
	if (depth > 0)
		trace_probed_nested(depth);
}

int probed_refuse(void)
{
	return -EBUSY;
}

static void kinds(int count)
{
	static const u16 list[] = { 1, 2, 65535 };

	while (count-- > 0)
		trace_probed_kinds(200, -5000000000LL, -3, true, "some text", list,
				   ARRAY_SIZE(list), "a literal", PROBED_RED, 5, probed_nest,
				   U64_MAX - 1);
}

/* Passes a pointer to a string of @length bytes, or NULL if that is 0. */
static int log_pointer(int length)
{
	char *text = length ? kzalloc(length + 1, GFP_KERNEL) : NULL;

	if (length && !text)
		return -ENOMEM;
	if (text)
		memset(text, 'x', length);
	trace_probed_pointer(text);
	kfree(text);
	return 0;
}

/* Counts with perf how often the tracepoint with @id fires during one probed_kinds. */
static int count_with_perf(int id)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = id,
	};
	struct perf_event *counter;
	u64 enabled, running;

	counter = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);
	if (IS_ERR(counter))
		return PTR_ERR(counter);
	perf_count = perf_event_read_value(counter, &enabled, &running);
	kinds(1);
	perf_count = perf_event_read_value(counter, &enabled, &running) - perf_count;
	return perf_event_release_kernel(counter);
}

static int answer(void *count)
{
	for (long left = (long)count; left > 0; left--) {
		wait_for_completion(&ping);
		complete(&pong);
	}
	return 0;
}

/* On one CPU, each round is two switches between tasks. */
static int ping_pong(long count)
{
	struct task_struct *other = kthread_create(answer, (void *)count, "probed");

	if (IS_ERR(other))
		return PTR_ERR(other);
	get_task_struct(other);
	wake_up_process(other);
	while (count-- > 0) {
		complete(&ping);
		wait_for_completion(&pong);
	}
	kthread_stop_put(other);
	return 0;
}

static int run(const char *value, const struct kernel_param *param)
{
	u64 start = ktime_get_ns();
	int number, error = 0;
	char action[16];

	if (sscanf(value, "%15s %d", action, &number) != 2 || number < 0)
		return -EINVAL;
	window_mark(WINDOW_OPEN);
	if (!strcmp(action, "kinds"))
		kinds(number);
	else if (!strcmp(action, "dirty"))
		trace_probed_dirty(number);
	else if (!strcmp(action, "lazy"))
		trace_probed_lazy(number);
	else if (!strcmp(action, "nest"))
		probed_nest(number);
	else if (!strcmp(action, "pointer"))
		error = log_pointer(number);
	else if (!strcmp(action, "conditional"))
		trace_probed_conditional(number);
	else if (!strcmp(action, "perf"))
		error = count_with_perf(number);
	else if (!strcmp(action, "refused"))
		trace_probed_refused(number);
	else if (!strcmp(action, "switch"))
		error = ping_pong(number);
	else
		error = -ENOENT;
	window_mark(WINDOW_CLOSE);
	elapsed = ktime_get_ns() - start;
	window_mark(WINDOW_REPORT);
	return error;
}

module_param_call(run, run, param_get_ullong, &elapsed, 0600);
module_param(perf_count, ullong, 0400);

MODULE_DESCRIPTION("Tracepoints for the tests of evtrace_sources");
MODULE_LICENSE("GPL");
