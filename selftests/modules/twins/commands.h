/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The commands of a mux that is written twice, in Rust and in C. With TWIN for
 * "rust" or "c", its channels are:
 *
 *	TWIN.flight	the defaults
 *	TWIN.log	discarding, 4 MiB
 *	TWIN.small	discarding, 4 x 4 KiB on CPU 1 only, without context
 *
 * test:count goes to flight and small, and is counted. The events of the load go
 * where the mode says. For test:types, route() prints the fields. For test:routed,
 * it logs two TWIN:nested, and so again for each of those. A dormant
 * sched:sched_switch goes to flight.
 *
 * Commands are written to the parameter "command", and answer in "result":
 *
 *	channel NAME	creates and closes a channel
 *	mode N		resubscribes, with an enum mode
 *	arm N		has after() take an enum action once, for the next test:count
 *			with the value 5 or event of the load from an NMI
 *	clear CPU	clears flight; -1 is all CPUs
 *	snapshot CPU	that CPU's stream from a snapshot of flight
 *	status CPU	the counters, with that CPU's count
 */
#ifndef TWIN_COMMANDS_H
#define TWIN_COMMANDS_H

#include <linux/module.h>

enum mode { ALWAYS_FLIGHT, ASK_LOG, ALWAYS_LOG, ASK_FLIGHT, REFUSE };

/* STORM is not once, but schedules the deferred work for every event that after() sees. */
enum action { NOTHING, STOP, START, FREEZE, DEFER, STORM };

#define RESULT_SIZE 4000

/* Returns the size of the result, or an error. */
int twin_command(void *twin, const char *verb, const char *argument, int number, char *result);

/* The module's init sets this. */
extern void *the_twin;
void *the_twin;

static char result[RESULT_SIZE];
static int result_size;

static int set_command(const char *value, const struct kernel_param *param)
{
	const char *argument = strchr(value, ' ');
	char verb[16];
	int number;

	if (THIS_MODULE->state != MODULE_STATE_LIVE || !argument || sscanf(value, "%15s", verb) != 1)
		return -EINVAL;
	if (kstrtoint(++argument, 10, &number))
		number = 0;
	result_size = twin_command(the_twin, verb, argument, number, result);
	return min(result_size, 0);
}

static int get_result(char *buffer, const struct kernel_param *param)
{
	memcpy(buffer, result, max(result_size, 0));
	return result_size;
}

static int refuse(const char *value, const struct kernel_param *param)
{
	return -EPERM;
}

module_param_call(command, set_command, NULL, NULL, 0200);
module_param_call(result, refuse, get_result, NULL, 0400);

#endif /* TWIN_COMMANDS_H */
