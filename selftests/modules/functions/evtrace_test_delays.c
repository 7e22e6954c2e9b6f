// SPDX-License-Identifier: GPL-2.0
/*
 * Delays of known length. Write "KIND MICROSECONDS" to the parameter "run", then
 * read from there the nanoseconds that it all took, which bound the delay.
 *
 *	irq	in the handler of the interrupt "delays", within an irq_work
 *	fault	in a page fault
 *	wakeup	between waking the thread "delayed" and letting it run
 *	migrate	likewise, and it then runs on another CPU than it was woken on
 *
 * The writer must be bound to one CPU.
 */

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "spin.h"

static unsigned long long elapsed;
static unsigned int delay;
static int irq;
static bool has_run;

static irqreturn_t handle(int number, void *data)
{
	spin(delay);
	return IRQ_HANDLED;
}

static void raise_irq(struct irq_work *work)
{
	generic_handle_irq(irq);
}

static int delay_irq(void)
{
	struct irq_work work = IRQ_WORK_INIT_HARD(raise_irq);
	int error;

	irq = irq_alloc_desc(NUMA_NO_NODE);
	if (irq < 0)
		return irq;
	irq_set_chip_and_handler(irq, &dummy_irq_chip, handle_simple_irq);
	irq_modify_status(irq, IRQ_NOREQUEST, 0);
	error = request_irq(irq, handle, IRQF_NO_THREAD, "delays", NULL);
	if (!error) {
		irq_work_queue(&work);
		irq_work_sync(&work);
		free_irq(irq, NULL);
	}
	irq_free_desc(irq);
	return error;
}

static vm_fault_t fault(struct vm_fault *vmf)
{
	spin(delay);
	return VM_FAULT_SIGBUS;
}

static int map(struct file *file, struct vm_area_struct *vma)
{
	static const struct vm_operations_struct operations = { .fault = fault };

	vma->vm_ops = &operations;
	return 0;
}

#define FAULT_ADDRESS 0x5ca1e000UL

static int delay_fault(void)
{
	static const struct file_operations operations = { .owner = THIS_MODULE, .mmap = map };
	struct file *file = anon_inode_getfile("delays", &operations, NULL, O_RDONLY);
	unsigned long address;
	int error;
	char byte;

	if (IS_ERR(file))
		return PTR_ERR(file);
	address = vm_mmap(file, FAULT_ADDRESS, PAGE_SIZE, PROT_READ,
			  MAP_PRIVATE | MAP_FIXED_NOREPLACE, 0);
	fput(file);
	if (IS_ERR_VALUE(address))
		return address;
	error = get_user(byte, (char __user *)address);
	vm_munmap(address, PAGE_SIZE);
	return error == -EFAULT ? 0 : -EIO;
}

static int note_run(void *data)
{
	WRITE_ONCE(has_run, true);
	return 0;
}

/* The new thread waits for the writer's CPU, which the writer keeps by its priority. */
static int delay_wakeup(bool migrate)
{
	struct task_struct *thread = kthread_create(note_run, NULL, "delayed");
	unsigned int cpu = raw_smp_processor_id();

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	get_task_struct(thread);
	kthread_bind(thread, cpu);
	has_run = false;
	sched_set_fifo(current);
	wake_up_process(thread);
	spin(delay);
	if (migrate)
		set_cpus_allowed_ptr(thread, cpumask_of(cpumask_any_but(cpu_online_mask, cpu)));
	sched_set_normal(current, 0);
	while (!READ_ONCE(has_run))
		schedule_timeout_uninterruptible(1);
	return kthread_stop_put(thread);
}

static int run(const char *value, const struct kernel_param *param)
{
	u64 start = ktime_get_mono_fast_ns();
	int error = -EINVAL;
	char kind[16];

	if (sscanf(value, "%15s %u", kind, &delay) != 2 || current->nr_cpus_allowed != 1)
		return -EINVAL;
	if (!strcmp(kind, "irq"))
		error = delay_irq();
	else if (!strcmp(kind, "fault"))
		error = delay_fault();
	else if (!strcmp(kind, "wakeup"))
		error = delay_wakeup(false);
	else if (!strcmp(kind, "migrate") && num_online_cpus() > 1)
		error = delay_wakeup(true);
	elapsed = ktime_get_mono_fast_ns() - start;
	return error;
}

module_param_call(run, run, param_get_ullong, &elapsed, 0600);

MODULE_DESCRIPTION("Delays for evtrace's tests to measure");
MODULE_LICENSE("GPL");
