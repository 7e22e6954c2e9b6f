// SPDX-License-Identifier: GPL-2.0
/*
 * Logs numbered events and crashes, as the parameter "command" says:
 *
 *	steps N		logs N events
 *	load		logs from a thread and a timer on every CPU, for ever
 *	warn, oops, panic
 *	fault		oopses in the middle of writing an event
 *	hang		logs 1000 events with interrupts off, says so on the UART, and spins
 *	nmi		logs 500 events and panics, in an NMI in the middle of writing an event
 *	forget		numbers events from 0 again
 *
 * The counts are kept in the reserved page at "ledger", if that is given, so the next
 * boot can read them. "written" has a line "cpu level begun done" for each context.
 */

#include <linux/delay.h>
#include <linux/evtrace.h>
#include <linux/hrtimer.h>
#include <linux/hw_breakpoint.h>
#include <linux/io.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#define CPUS		16
#define LEVELS		4
#define BLOB_SIZE	(8 * 1024)

EVTRACE_EVENT(step, "crash:step",
	      EVTRACE_INT(u8, level),
	      EVTRACE_INT(u64, sequence),
	      EVTRACE_CODE(in_module),
	      EVTRACE_CODE(in_kernel));
EVTRACE_RAW_EVENT(blob, "crash:blob");

static struct counts {
	u64 begun, done;
} local_counts[CPUS][LEVELS], (*counts)[LEVELS] = local_counts;

static unsigned long ledger;
module_param(ledger, ulong, 0444);
MODULE_PARM_DESC(ledger, "The physical address of a reserved page");

static noinline void crash_log_steps(unsigned int count)
{
	u8 level = interrupt_context_level();
	struct counts *mine = &counts[raw_smp_processor_id() % CPUS][level];

	while (count--) {
		u64 sequence = mine->done;

		WRITE_ONCE(mine->begun, sequence + 1);
		evtrace_emit(step, level, sequence, crash_log_steps, msleep);
		WRITE_ONCE(mine->done, sequence + 1);
	}
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	crash_log_steps(10);
	hrtimer_forward_now(timer, ms_to_ktime(1));
	return HRTIMER_RESTART;
}

static int log_for_ever(void *data)
{
	struct hrtimer timer;

	hrtimer_setup_on_stack(&timer, on_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(&timer, ms_to_ktime(1), HRTIMER_MODE_REL_PINNED_HARD);
	set_user_nice(current, 10);
	while (!kthread_should_stop()) {
		crash_log_steps(100);
		cond_resched();
	}
	hrtimer_cancel(&timer);
	destroy_hrtimer_on_stack(&timer);
	return 0;
}

static int load(void)
{
	unsigned int cpu;

	__module_get(THIS_MODULE);
	for_each_online_cpu(cpu) {
		struct task_struct *thread = kthread_run_on_cpu(log_for_ever, NULL, cpu, "crash/%u");

		if (IS_ERR(thread))
			return PTR_ERR(thread);
	}
	return 0;
}

static noinline int crash_with_oops(void)
{
	int *nowhere = NULL;

	OPTIMIZER_HIDE_VAR(nowhere);
	return READ_ONCE(*nowhere);
}

static noinline int crash_with_warning(void)
{
	return WARN(true, "as the test asks\n") - 1;
}

static noinline int crash_with_panic(void)
{
	panic("as the test asks");
}

/* The blob runs into the guard page. */
static int fault(void)
{
	u8 *page = vzalloc(PAGE_SIZE);

	if (!page)
		return -ENOMEM;
	evtrace_emit(blob, page + PAGE_SIZE - 100, 200);
	return -EIO;
}

#ifdef CONFIG_X86
static int hang(void)
{
	local_irq_disable();
	crash_log_steps(1000);
	for (const char *text = "hanging\n"; *text; text++)
		outb(*text, 0x3f8);
	for (;;)
		cpu_relax();
	return 0;
}

static u8 blob_data[BLOB_SIZE] __aligned(8);

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	crash_log_steps(500);
	nmi_panic(regs, "in an NMI, as the test asks");
	return NMI_HANDLED;
}

/* Only the copy into the ring reads the blob. */
static void on_read(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	__apic_send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
	mdelay(1000);
}

static int nmi(void)
{
	struct perf_event_attr watch;

	crash_log_steps(10);
	hw_breakpoint_init(&watch);
	watch.bp_addr = (unsigned long)blob_data + BLOB_SIZE / 2;
	watch.bp_len = HW_BREAKPOINT_LEN_1;
	watch.bp_type = HW_BREAKPOINT_RW;
	if (register_nmi_handler(NMI_LOCAL, on_nmi, 0, "evtrace_test_crash") ||
	    IS_ERR_PCPU(register_wide_hw_breakpoint(&watch, on_read, NULL)))
		return -EIO;
	evtrace_emit(blob, blob_data, BLOB_SIZE);
	return -EIO;
}
#else
static int hang(void)
{
	return -EOPNOTSUPP;
}

static int nmi(void)
{
	return -EOPNOTSUPP;
}
#endif

static int forget(void)
{
	memset(counts, 0, sizeof(local_counts));
	return 0;
}

static const struct {
	const char *name;
	int (*run)(void);
} commands[] = {
	{ "load", load },
	{ "warn", crash_with_warning },
	{ "oops", crash_with_oops },
	{ "panic", crash_with_panic },
	{ "fault", fault },
	{ "hang", hang },
	{ "nmi", nmi },
	{ "forget", forget },
};

static int run(const char *value)
{
	unsigned int count;

	if (sscanf(value, "steps %u", &count) == 1) {
		crash_log_steps(count);
		return 0;
	}
	for (int i = 0; i < ARRAY_SIZE(commands); i++) {
		if (sysfs_streq(value, commands[i].name))
			return commands[i].run();
	}
	return -EINVAL;
}

/* A command that never returns must not keep the lock of the module's parameters. */
static int set_command(const char *value, const struct kernel_param *param)
{
	int error;

	kernel_param_unlock(THIS_MODULE);
	error = run(value);
	kernel_param_lock(THIS_MODULE);
	return error;
}

static int get_written(char *buffer, const struct kernel_param *param)
{
	int size = 0;

	for (int cpu = 0; cpu < CPUS; cpu++) {
		for (int level = 0; level < LEVELS; level++) {
			struct counts *some = &counts[cpu][level];

			if (READ_ONCE(some->begun))
				size += sysfs_emit_at(buffer, size, "%d %d %llu %llu\n", cpu, level,
						      READ_ONCE(some->begun), READ_ONCE(some->done));
		}
	}
	return size;
}

module_param_call(command, set_command, NULL, NULL, 0200);
module_param_call(written, NULL, get_written, NULL, 0400);

static int __init crash_init(void)
{
	if (ledger)
		counts = memremap(ledger, sizeof(local_counts), MEMREMAP_WB);
	return counts ? 0 : -ENOMEM;
}
module_init(crash_init);

static void __exit crash_exit(void)
{
	if (ledger)
		memunmap(counts);
}
module_exit(crash_exit);

MODULE_DESCRIPTION("Crashes for evtrace's selftests");
MODULE_LICENSE("GPL");
