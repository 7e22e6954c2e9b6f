// SPDX-License-Identifier: GPL-2.0
/* The ends of page faults, for which the kernel has no tracepoint. */

#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "callback.h"

#if defined(CONFIG_FPROBE) && defined(CONFIG_X86)
/* The values of `OUTCOMES` in latency.rs. */
enum outcome { MINOR, MAJOR, REFUSED, INTERRUPTED };

struct fault {
	struct pt_regs *regs;
	unsigned long address;
	bool is_retry;
};

/* This is logged wherever the fault's own tracepoint is, even for a fault of the tracer's. */
static void log_fault(struct fprobe *probe, const struct fault *fault, enum outcome outcome)
{
	struct {
		s8 outcome;
		unsigned long address;
	} __packed record = { outcome, fault->address };

	if (!may_log()) {
		raw_atomic_long_inc(&to_returns(probe)->skipped_returns);
		return;
	}
	flush_missed(to_returns(probe));
	log_from_fprobe(to_returns(probe)->exit, &record);
}

/* get_user_pages() calls handle_mm_fault() too, without registers. */
static int mm_entered(struct fprobe *probe, unsigned long ip, unsigned long return_ip,
		      struct ftrace_regs *regs, void *data)
{
	struct fault *fault = data;

	fault->address = ftrace_regs_get_argument(regs, 1);
	fault->is_retry = ftrace_regs_get_argument(regs, 2) & FAULT_FLAG_TRIED;
	fault->regs = (void *)ftrace_regs_get_argument(regs, 3);
	return !fault->regs;
}

/* After VM_FAULT_SIGSEGV comes a bad area, and after VM_FAULT_RETRY another try. */
static void mm_returned(struct fprobe *probe, unsigned long ip, unsigned long return_ip,
			struct ftrace_regs *regs, void *data)
{
	vm_fault_t result = (__force vm_fault_t)ftrace_regs_get_return_value(regs);
	struct fault *fault = data;
	/* As in the kernel's own count: the try that waits for I/O is not the last. */
	bool is_major = (result & VM_FAULT_MAJOR) || fault->is_retry;

	if (fault_signal_pending(result, fault->regs))
		log_fault(probe, fault, INTERRUPTED);
	else if (result & (VM_FAULT_RETRY | VM_FAULT_SIGSEGV))
		return;
	else if (result & VM_FAULT_ERROR)
		log_fault(probe, fault, REFUSED);
	else
		log_fault(probe, fault, is_major ? MAJOR : MINOR);
}

static int bad_area_entered(struct fprobe *probe, unsigned long ip, unsigned long return_ip,
			    struct ftrace_regs *regs, void *data)
{
	((struct fault *)data)->address = ftrace_regs_get_argument(regs, 2);
	return 0;
}

static void bad_area_returned(struct fprobe *probe, unsigned long ip, unsigned long return_ip,
			      struct ftrace_regs *regs, void *data)
{
	log_fault(probe, data, REFUSED);
}

/*
 * Probes the function with the number @index, or returns NULL after the last.
 * The handler of page faults cannot be traced, but it ends in one of these.
 */
struct evtrace_returns *evtrace_sources_faults_new(const void *const *exit, size_t index)
{
	static const struct {
		const char *name;
		fprobe_entry_cb entered;
		fprobe_exit_cb returned;
	} ends[] = {
		{ "handle_mm_fault", mm_entered, mm_returned },
		{ "__bad_area_nosemaphore", bad_area_entered, bad_area_returned },
	};
	struct evtrace_returns *returns;
	const char *name;

	if (index >= ARRAY_SIZE(ends))
		return NULL;
	returns = new_returns(ends[index].entered, ends[index].returned, sizeof(struct fault));
	if (!returns)
		return ERR_PTR(-ENOMEM);
	returns->exit = exit;
	name = ends[index].name;
	return unless_failed(returns, register_fprobe_syms(&returns->probe, &name, 1));
}
#else
struct evtrace_returns *evtrace_sources_faults_new(const void *const *exit, size_t index)
{
	return NULL;
}
#endif
