// SPDX-License-Identifier: GPL-2.0
/*
 * Times a loop: write "NAME COUNT SIZE [HOW]" to the parameter "run", then read
 * nanoseconds from there. HOW is one of:
 *
 *	here		the time of the whole loop, which is the default
 *	everywhere	its mean time on all CPUs at once, with interrupts off
 *	worst		the time of its slowest event, with interrupts off for each
 */

#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "bench.h"
#include "window.h"

#define LIST_LOOP(name) { #name, bench_##name },

static const struct {
	const char *name;
	void (*run)(u32 count, const u8 *data, size_t size);
} loops[] = { BENCH_LOOPS(LIST_LOOP) };

struct job {
	void (*run)(u32 count, const u8 *data, size_t size);
	u32 count, size;
	u8 *data;
	atomic64_t total;
};

static unsigned long long elapsed;

static u64 time_events(const struct job *job, u32 count)
{
	u64 start = ktime_get_ns();

	window_mark(WINDOW_OPEN);
	job->run(count, job->data, job->size);
	window_mark(WINDOW_CLOSE);
	return ktime_get_ns() - start;
}

static void add_time(void *data)
{
	struct job *job = data;

	atomic64_add(time_events(job, job->count), &job->total);
}

static u64 time_worst(const struct job *job)
{
	u64 worst = 0, empty = U64_MAX;

	for (u32 i = 0; i < job->count; i++) {
		guard(irqsave)();
		empty = min(empty, time_events(job, 0));
		worst = max(worst, time_events(job, 1));
	}
	return worst - empty;
}

static int run(const char *value, const struct kernel_param *param)
{
	char name[32], how[16] = "here";
	struct job job = {};
	int error = 0;

	if (sscanf(value, "%31s %u %u %15s", name, &job.count, &job.size, how) < 3)
		return -EINVAL;
	for (int i = 0; i < ARRAY_SIZE(loops); i++) {
		if (!strcmp(name, loops[i].name))
			job.run = loops[i].run;
	}
	if (!job.run)
		return -ENOENT;
	job.data = kvzalloc(job.size + 1UL, GFP_KERNEL);
	if (!job.data)
		return -ENOMEM;
	memset(job.data, 'x', job.size);

	if (!strcmp(how, "here")) {
		elapsed = time_events(&job, job.count);
	} else if (!strcmp(how, "everywhere")) {
		on_each_cpu(add_time, &job, true);
		elapsed = atomic64_read(&job.total) / num_online_cpus();
	} else if (!strcmp(how, "worst")) {
		elapsed = time_worst(&job);
	} else {
		error = -EINVAL;
	}
	window_mark(WINDOW_REPORT);
	kvfree(job.data);
	return error;
}

module_param_call(run, run, param_get_ullong, &elapsed, 0600);
