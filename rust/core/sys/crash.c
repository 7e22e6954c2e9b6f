// SPDX-License-Identifier: GPL-2.0
/* The kernel's ways to say that it crashes or shuts down, which crash.rs is told of. */

#include <linux/kdebug.h>
#include <linux/notifier.h>
#include <linux/panic_notifier.h>
#include <linux/printk.h>
#include <linux/ptrace.h>
#include <linux/reboot.h>
#include <linux/sprintf.h>
#include <linux/syscore_ops.h>
#include <trace/events/error_report.h>
#include <trace/events/printk.h>

#include "shim.h"

static const struct evtrace_shim_hooks *hooks;

/* The notifiers come only after the registers and the stack are printed, which can take long. */
static void on_message(void *data, const char *text, size_t size)
{
	/* The CPU that crashes has set the count itself, and only its lines matter. */
	hooks->message(text, size, data_race(oops_in_progress));
}

static void on_report(void *data, enum error_detector detector, unsigned long id)
{
	if (detector == ERROR_DETECTOR_WARN)
		hooks->warning("warning", id);
	else
		hooks->warning(detector == ERROR_DETECTOR_KASAN ? "KASAN" : "KFENCE", 0);
}

static int on_die(struct notifier_block *block, unsigned long event, void *data)
{
	struct die_args *args = data;

	if (event == DIE_OOPS)
		hooks->oops(args->str ?: "", args->regs ? instruction_pointer(args->regs) : 0);
	return NOTIFY_DONE;
}

static int on_panic(struct notifier_block *block, unsigned long event, void *message)
{
	hooks->panic(message ?: "");
	return NOTIFY_DONE;
}

static int on_reboot(struct notifier_block *block, unsigned long event, void *data)
{
	hooks->prepare_shutdown();
	return NOTIFY_DONE;
}

/* Devices are shut down after the reboot notifiers, and may hang. This comes after them. */
static void on_shutdown(void *data)
{
	hooks->shutdown();
}

static const struct syscore_ops shutdown_ops = { .shutdown = on_shutdown };
static struct syscore shutdown_core = { .ops = &shutdown_ops };

/* Another notifier may hang, or reset the machine. */
static struct notifier_block die_block = { .notifier_call = on_die, .priority = INT_MAX };
static struct notifier_block panic_block = { .notifier_call = on_panic, .priority = INT_MAX };
static struct notifier_block reboot_block = { .notifier_call = on_reboot, .priority = INT_MIN };

int evtrace_shim_hook(const struct evtrace_shim_hooks *new)
{
	int error;

	hooks = new;
	if (IS_ENABLED(CONFIG_TRACEPOINTS)) {
		error = register_trace_console(on_message, NULL);
		if (error)
			return error;
		error = register_trace_error_report_end(on_report, NULL);
		if (error) {
			unregister_trace_console(on_message, NULL);
			tracepoint_synchronize_unregister();
			return error;
		}
	}
	register_die_notifier(&die_block);
	atomic_notifier_chain_register(&panic_notifier_list, &panic_block);
	register_reboot_notifier(&reboot_block);
	register_syscore(&shutdown_core);
	return 0;
}

void evtrace_shim_unhook(void)
{
	unregister_syscore(&shutdown_core);
	unregister_reboot_notifier(&reboot_block);
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_block);
	unregister_die_notifier(&die_block);
	unregister_trace_error_report_end(on_report, NULL);
	unregister_trace_console(on_message, NULL);
	tracepoint_synchronize_unregister();
}

bool evtrace_shim_freeze_on_warning(void)
{
	return READ_ONCE(evtrace_param_freeze_on_warning);
}

size_t evtrace_shim_symbol(char *text, size_t size, unsigned long address)
{
	return scnprintf(text, size, "%pS", (void *)address);
}
