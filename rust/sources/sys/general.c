// SPDX-License-Identifier: GPL-2.0
/* The C side of general.rs: a probe that fits every tracepoint, and what perf's probes need. */

#include <linux/cpu.h>
#include <linux/irqflags.h>
#include <linux/mm.h>
#include <linux/stdarg.h>
#include <linux/trace_events.h>
#include <linux/uaccess.h>

#include "shim.h"

/*
 * IN_REGISTERS is the number of arguments passed in registers after the probe's
 * data. STACK_ARGUMENTS() is the address of the others, from the va_list that
 * each ABI defines, in a function whose named parameters fill those registers.
 */
#if defined(CONFIG_X86_64)
#define IN_REGISTERS 5
#define STACK_ARGUMENTS(list) ((list)->overflow_arg_area)
#elif defined(CONFIG_ARM64)
#define IN_REGISTERS 7
#define STACK_ARGUMENTS(list) ((list).__stack)
#elif defined(CONFIG_RISCV)
#define IN_REGISTERS 7
#define STACK_ARGUMENTS(list) (list)
#endif

/* Unlike local_irq_save(), this fires no preemptirq tracepoint. */
unsigned long evtrace_sources_irq_save(void)
{
	unsigned long flags;

	raw_local_irq_save(flags);
	if (!raw_irqs_disabled_flags(flags))
		lockdep_hardirqs_off(_THIS_IP_);
	return flags;
}

void evtrace_sources_irq_restore(unsigned long flags)
{
	if (!raw_irqs_disabled_flags(flags)) {
		lockdep_hardirqs_on_prepare();
		lockdep_hardirqs_on(_THIS_IP_);
	}
	raw_local_irq_restore(flags);
}

/* Under CFI, a probe must have exactly the type of its tracepoint. */
#if defined(IN_REGISTERS) && defined(CONFIG_PERF_EVENTS) && !defined(CONFIG_CFI)

static_assert(PERF_MAX_TRACE_SIZE == 8192, "general.rs has RECORD_SIZE");

/*
 * Perf's probes write only if their event has a listener on this CPU, and their
 * buffers exist only while some tracepoint has one. This is that listener. It is
 * disabled, and ignores the kernel, so perf does nothing with a record.
 */
static struct perf_event *listener;
static DEFINE_PER_CPU(struct hlist_head, listeners);

/* Stands in for every event, so that its real listeners see nothing twice. */
static struct trace_event_call stand_in = {
	.event.type = TRACE_EVENT_TYPE_MAX,
	.perf_events = &listeners,
};

static DEFINE_PER_CPU(struct evtrace_perf_level, levels[PERF_NR_CONTEXTS]);

static noinline void find_buffer(struct evtrace_perf_level *level, u8 *recursion)
{
	unsigned long flags = evtrace_sources_irq_save();
	u8 held = READ_ONCE(*recursion);
	int context;

	WRITE_ONCE(*recursion, 0);
	level->regs_size = sizeof(struct pt_regs);
	level->record = perf_trace_buf_alloc(PERF_MAX_TRACE_SIZE, &level->regs, &context);
	WRITE_ONCE(*recursion, held);
	evtrace_sources_irq_restore(flags);
}

/* Copies the arguments that may be on the stack, without reading beyond its end. */
static __always_inline void copy_from_stack(unsigned long *to, const unsigned long *from)
{
	const size_t count = EVTRACE_MAX_ARGS - IN_REGISTERS;
	const void *last = from + count - 1;

	if (unlikely(offset_in_page(last) < count * sizeof(*from)) &&
	    is_vmalloc_addr(last) && !vmalloc_to_page(last)) {
		for (size_t i = 0; i < count; i++)
			to[i] = from + i < (unsigned long *)PTR_ALIGN_DOWN(last, PAGE_SIZE) ?
				READ_ONCE_NOCHECK(from[i]) : 0;
		return;
	}
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		to[i] = READ_ONCE_NOCHECK(from[i]);
}

/* These ABIs pass variadic integer arguments exactly like named ones. */
static void probe(void *data, unsigned long a0, unsigned long a1, unsigned long a2,
#if IN_REGISTERS == 7
		  unsigned long a3, unsigned long a4, unsigned long a5, unsigned long a6, ...)
#else
		  unsigned long a3, unsigned long a4, ...)
#endif
{
	unsigned char index = interrupt_context_level();
	struct evtrace_hit hit __uninitialized;
	va_list list __uninitialized;

	hit.args[0] = a0;
	hit.args[1] = a1;
	hit.args[2] = a2;
	hit.args[3] = a3;
	hit.args[4] = a4;
#if IN_REGISTERS == 7
	hit.args[5] = a5;
	hit.args[6] = a6;
	va_start(list, a6);
#else
	va_start(list, a4);
#endif
	copy_from_stack(hit.args + IN_REGISTERS, STACK_ARGUMENTS(list));
	va_end(list);

	preempt_disable_notrace();
	hit.call = &stand_in;
	hit.level = raw_cpu_ptr(&levels[0]) + index;
	hit.recursion = current->perf_recursion + index;
	hit.taken = 0;
	if (unlikely(!hit.level->record))
		find_buffer(hit.level, hit.recursion);
	/* Perf's probes for system calls say that they might fault. */
	pagefault_disable();
	evtrace_sources_general_hit(data, &hit);
	pagefault_enable();
	evtrace_sources_scratch_give(hit.taken);
	preempt_enable_notrace();
}

/* Returns the probe, or an error pointer. */
void *evtrace_sources_general_init(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.disabled = true,
		.exclude_kernel = true,
	};
	struct trace_event_file *file;
	int cpu;

	/* Every kernel has this tracepoint, and passes it only while booting. */
	file = trace_get_event_file(NULL, "initcall", "initcall_level");
	if (IS_ERR(file))
		return file;
	attr.config = file->event_call->event.type;
	trace_put_event_file(file);

	/* This keeps the CPU online. Perf takes cpus_read_lock(), so pinning could deadlock. */
	cpu_hotplug_disable();
	cpu = cpumask_first(cpu_online_mask);
	listener = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	cpu_hotplug_enable();
	if (IS_ERR(listener))
		return listener;
	for_each_possible_cpu(cpu)
		per_cpu(listeners, cpu).first = &listener->hlist_entry;
	return probe;
}

void evtrace_sources_general_exit(void)
{
	perf_event_release_kernel(listener);
}

#else

void *evtrace_sources_general_init(void)
{
	return ERR_PTR(-EOPNOTSUPP);
}

void evtrace_sources_general_exit(void)
{
}

#endif
