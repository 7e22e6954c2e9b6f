// SPDX-License-Identifier: GPL-2.0
/*
 * Logs numbered events from a thread, a softirq, a hardirq and an NMI on every
 * online CPU, for as long as the parameter "load" is 1. The parameter "written"
 * then has a line "cpu level count" for each context.
 */

#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/smpboot.h>

#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "load.h"

enum level { LEVEL_TASK, LEVEL_SOFTIRQ, LEVEL_HARDIRQ, LEVEL_NMI, LEVELS };

struct writers {
	struct hrtimer soft;
	struct hrtimer hard;
	u64 written[LEVELS];
};

static DEFINE_PER_CPU(struct writers, writers);
static DEFINE_PER_CPU(struct task_struct *, threads);
static bool running;

static unsigned int period_us = 1000;
module_param(period_us, uint, 0644);
MODULE_PARM_DESC(period_us, "The time between the interrupts of each kind");

static unsigned int pause_us = 200;
module_param(pause_us, uint, 0644);
MODULE_PARM_DESC(pause_us, "How long a thread sleeps after each burst");

static unsigned int nmi_every = 100;
module_param(nmi_every, uint, 0644);
MODULE_PARM_DESC(nmi_every, "After how many of its events a thread sends an NMI");

static unsigned int rest;
module_param(rest, uint, 0644);
MODULE_PARM_DESC(rest, "Lengthens each pause in proportion to the burst before it");

/* However slow logging is, this leaves time for everything else. */
static unsigned int rest_us(ktime_t start)
{
	return min(READ_ONCE(rest) * ktime_us_delta(ktime_get(), start), USEC_PER_SEC);
}

static void log_burst(enum level level, unsigned int count)
{
	struct writers *mine = raw_cpu_ptr(&writers);

	while (count--)
		evtrace_test_log(raw_smp_processor_id(), level, mine->written[level]++);
}

#ifdef CONFIG_X86
static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	log_burst(LEVEL_NMI, 3);
	return NMI_HANDLED;
}

static int catch_nmis(void)
{
	return register_nmi_handler(NMI_LOCAL, on_nmi, 0, "evtrace_test");
}

static void release_nmis(void)
{
	/* One that is still on its way would be reported as unknown. */
	kick_all_cpus_sync();
	msleep(50);
	unregister_nmi_handler(NMI_LOCAL, "evtrace_test");
}

/* An NMI from another CPU arrives at any instruction; one's own would not. */
static void send_nmi(void)
{
	unsigned int cpu;

	guard(irqsave)();
	cpu = cpumask_next_wrap(smp_processor_id(), cpu_active_mask);
	if (cpu < nr_cpu_ids)
		__apic_send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
}
#else
/* Other architectures give modules no NMI. */
static int catch_nmis(void)
{
	return 0;
}

static void release_nmis(void)
{
}

static void send_nmi(void)
{
}
#endif

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	ktime_t start = ktime_get();

	log_burst(timer->is_soft ? LEVEL_SOFTIRQ : LEVEL_HARDIRQ, 20);
	send_nmi();
	hrtimer_forward_now(timer, us_to_ktime(period_us + 4 * rest_us(start)));
	return HRTIMER_RESTART;
}

static void start_timers(unsigned int cpu)
{
	struct writers *mine = per_cpu_ptr(&writers, cpu);

	hrtimer_setup(&mine->soft, on_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_SOFT);
	hrtimer_setup(&mine->hard, on_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(&mine->soft, us_to_ktime(period_us / 2), HRTIMER_MODE_REL_PINNED_SOFT);
	hrtimer_start(&mine->hard, us_to_ktime(period_us), HRTIMER_MODE_REL_PINNED_HARD);
}

static void stop_timers(unsigned int cpu)
{
	hrtimer_cancel(&per_cpu(writers, cpu).soft);
	hrtimer_cancel(&per_cpu(writers, cpu).hard);
}

static void clean_up(unsigned int cpu, bool online)
{
	stop_timers(cpu);
}

static int always(unsigned int cpu)
{
	return 1;
}

static void log_from_thread(unsigned int cpu)
{
	unsigned int run = clamp(READ_ONCE(nmi_every), 1, 100);
	ktime_t start = ktime_get(), pause;

	log_burst(LEVEL_TASK, run);
	for (unsigned int done = run; done < 200; done += run) {
		send_nmi();
		log_burst(LEVEL_TASK, run);
	}
	/* On PREEMPT_RT, a soft timer would need a thread that is parked before this one. */
	pause = us_to_ktime(pause_us + rest_us(start));
	set_current_state(TASK_UNINTERRUPTIBLE);
	schedule_hrtimeout_range(&pause, pause, HRTIMER_MODE_REL_HARD);
	cond_resched();
}

static struct smp_hotplug_thread load_threads = {
	.store = &threads,
	.thread_should_run = always,
	.thread_fn = log_from_thread,
	.setup = start_timers,
	.unpark = start_timers,
	.park = stop_timers,
	.cleanup = clean_up,
	.thread_comm = "evtrace_load/%u",
};

static int start_load(void)
{
	int error = catch_nmis();

	if (error)
		return error;
	error = smpboot_register_percpu_thread(&load_threads);
	if (error)
		release_nmis();
	running = !error;
	return error;
}

void evtrace_test_stop_load(void)
{
	if (!running)
		return;
	smpboot_unregister_percpu_thread(&load_threads);
	release_nmis();
	running = false;
}

static int set_load(const char *value, const struct kernel_param *param)
{
	bool on;

	/* Parameters are set before a module's events are known, and before it can fail safely. */
	if (THIS_MODULE->state != MODULE_STATE_LIVE || kstrtobool(value, &on))
		return -EINVAL;
	if (on && !running)
		return start_load();
	if (!on)
		evtrace_test_stop_load();
	return 0;
}

static int get_written(char *buffer, const struct kernel_param *param)
{
	unsigned int cpu, level;
	int size = 0;

	for_each_possible_cpu(cpu) {
		for (level = 0; level < LEVELS; level++) {
			u64 count = READ_ONCE(per_cpu(writers, cpu).written[level]);

			if (count)
				size += sysfs_emit_at(buffer, size, "%u %u %llu\n", cpu, level, count);
		}
	}
	return size;
}

static int set_command(const char *value, const struct kernel_param *param)
{
	if (strstarts(value, "burst ")) {
		guard(irqsave)();
		return evtrace_test_command(value);
	}
	return evtrace_test_command(value);
}

static int refuse(const char *value, const struct kernel_param *param)
{
	return -EPERM;
}

module_param_call(load, set_load, NULL, NULL, 0200);
module_param_call(written, refuse, get_written, NULL, 0400);
module_param_call(command, set_command, NULL, NULL, 0200);
