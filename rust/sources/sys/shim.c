// SPDX-License-Identifier: GPL-2.0
/* What Rust cannot reach: per-CPU memory, inline functions, and the generated probes. */

#include <linux/string.h>
#include <linux/tracepoint.h>

#include "shim.h"

struct evtrace_scratch __percpu *evtrace_sources_scratch;
DEFINE_PER_CPU(size_t, evtrace_sources_scratch_used);

int evtrace_sources_scratch_init(void)
{
	evtrace_sources_scratch = alloc_percpu(struct evtrace_scratch);
	return evtrace_sources_scratch ? 0 : -ENOMEM;
}

void evtrace_sources_scratch_exit(void)
{
	free_percpu(evtrace_sources_scratch);
}

/*
 * Returns @size bytes, or NULL. Either way, preemption must stay
 * disabled until @taken is given back.
 */
void *evtrace_sources_scratch_take(size_t size, size_t *taken)
{
	size_t end;

	if (size > sizeof(struct evtrace_scratch))
		return NULL;
	size = ALIGN(size, sizeof(u64));
	*taken += size;
	end = this_cpu_add_return(evtrace_sources_scratch_used, size);
	barrier();
	if (end > sizeof(struct evtrace_scratch))
		return NULL;
	return raw_cpu_ptr(evtrace_sources_scratch)->bytes + end - size;
}

/* Kbuild lists the function of each header. */
evtrace_probe_finder_t EVTRACE_FINDERS;

void evtrace_sources_find_probe(const char *wanted, struct evtrace_probe *out)
{
	static evtrace_probe_finder_t *const finders[] = { EVTRACE_FINDERS };

	for (size_t i = 0; i < ARRAY_SIZE(finders); i++)
		finders[i](wanted, out);
}

void evtrace_sources_synchronize(void)
{
	tracepoint_synchronize_unregister();
}
