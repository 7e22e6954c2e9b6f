// SPDX-License-Identifier: GPL-2.0
/* The tracepoints that report changes to the id or name of a thread, for task_events.rs. */

#include <linux/binfmts.h>
#include <linux/sched.h>
#include <linux/sched/signal.h>
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "task_events.h"

static void on_fork(void *data, struct task_struct *task, u64 clone_flags)
{
	__evtrace_on_thread_name(data, task->pid, task->comm);
}

static void on_rename(void *data, struct task_struct *task, const char *comm)
{
	char name[TASK_COMM_LEN];

	strscpy_pad(name, comm);
	__evtrace_on_thread_name(data, task->pid, name);
}

static void on_exit(void *data, struct task_struct *task, bool group_dead)
{
	__evtrace_on_thread_exit(data, task->pid);
}

static void on_exec(void *data, struct task_struct *task, struct linux_binprm *bprm)
{
	if (!thread_group_leader(task))
		__evtrace_on_thread_takeover(data, task->pid, task->tgid);
}

/* In the order of registration: no fork is seen before its thread's renames and exit are. */
static const struct {
	const char *name;
	void *function;
} probes[] = {
	{ "sched_process_exit", on_exit },
	{ "sched_prepare_exec", on_exec },
	{ "task_rename", on_rename },
	{ "task_newtask", on_fork },
};

#ifdef CONFIG_TRACEPOINTS
/* These tracepoints are not exported, so they are looked up by name. */
static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct tracepoint **found = data;

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		if (!strcmp(tracepoint->name, probes[i].name))
			found[i] = tracepoint;
}

static void unregister_probes(struct tracepoint **found, size_t count, void *data)
{
	while (count--)
		tracepoint_probe_unregister(found[count], probes[count].function, data);
	tracepoint_synchronize_unregister();
}

int evtrace_shim_register_task_events(void *data)
{
	struct tracepoint *found[ARRAY_SIZE(probes)] = {};

	for_each_kernel_tracepoint(match_tracepoint, found);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		int error = -ENOENT;

		if (found[i])
			error = tracepoint_probe_register(found[i], probes[i].function, data);
		if (error) {
			unregister_probes(found, i, data);
			return error;
		}
	}
	return 0;
}

void evtrace_shim_unregister_task_events(void *data)
{
	struct tracepoint *found[ARRAY_SIZE(probes)] = {};

	for_each_kernel_tracepoint(match_tracepoint, found);
	unregister_probes(found, ARRAY_SIZE(probes), data);
}
#else
int evtrace_shim_register_task_events(void *data)
{
	return -ENOENT;
}

void evtrace_shim_unregister_task_events(void *data)
{
}
#endif
