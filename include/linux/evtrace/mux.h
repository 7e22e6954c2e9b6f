/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Muxes, which decide what becomes of each event, and their helpers.
 *
 * Documentation/muxes.md in evtrace's source is the reference. The structures
 * are declared again in rust/core/mux/c/, with the same assertions.
 */
#ifndef _LINUX_EVTRACE_MUX_H
#define _LINUX_EVTRACE_MUX_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/evtrace/channel.h>
#include <linux/evtrace/record.h>
#include <linux/stddef.h>
#include <linux/types.h>

struct evtrace_counter;
struct evtrace_deferred;

/* A set of a mux's channels has a bit for each index in evtrace_mux_register(). */
#define EVTRACE_CHANNEL(index)	BIT_ULL(index)
#define EVTRACE_NO_CHANNEL	0ULL
#define EVTRACE_ALL_CHANNELS	(~0ULL)

/**
 * struct evtrace_mux - a mux, which may be embedded in a structure with its state
 * @registration: the core's own; NULL while the mux is not registered
 */
struct evtrace_mux {
	void *registration;
};

static_assert(sizeof(struct evtrace_mux) == 8);

/**
 * enum evtrace_answer - what a mux wants of one type of event
 * @EVTRACE_NEVER: nothing; if no other mux wants the event, it is switched off
 * @EVTRACE_ALWAYS: every one goes to the same channels, without a call of route()
 * @EVTRACE_ASK: route() decides each time
 */
enum evtrace_answer {
	EVTRACE_NEVER,
	EVTRACE_ALWAYS,
	EVTRACE_ASK,
};

/**
 * struct evtrace_subscription - the details of an answer, which start as zeros
 * @channels: for %EVTRACE_ALWAYS, the channels
 * @rule: for %EVTRACE_ASK, what route() and after() get with each event of the
 *	type, such as a field
 */
struct evtrace_subscription {
	u64 channels;
	const void *rule;
};

static_assert(sizeof(struct evtrace_subscription) == 16);
static_assert(offsetof(struct evtrace_subscription, rule) == 8);

/**
 * struct evtrace_mux_ops - what a mux does; all but @route may be left out
 * @subscribe: Returns an &enum evtrace_answer for a type of event. It is called
 *	for each type when the mux registers or resubscribes, and for each type that
 *	is declared later. A negative error number fails whichever of these it is.
 *	Without it, the answer is %EVTRACE_ASK with a rule of NULL.
 * @route: Returns the channels that get an event.
 * @after: Runs once an event is in the channels of all muxes, whatever @route
 *	said. The rule of %EVTRACE_ALWAYS is NULL.
 * @needs_after: Says whether the events with a rule need @after, which saves the
 *	others a call.
 * @free_rule: Is called once for each rule but NULL that @subscribe has set, when
 *	nothing uses it any more.
 * @wants_dormant: Whether to be offered dormant events too, such as all of the
 *	kernel's tracepoints.
 *
 * @route and @after run wherever an event is logged, which may be an NMI or the
 * scheduler, with preemption off. An interrupt may enter them again. They must not
 * sleep, lock or allocate. They may log; events that nest more than four deep are
 * counted as lost in all of the mux's channels.
 *
 * The others run under one lock, and may sleep. They must not register, unregister
 * or resubscribe a mux.
 */
struct evtrace_mux_ops {
	int (*subscribe)(struct evtrace_mux *mux, const struct evtrace_event_type *type,
			 struct evtrace_subscription *subscription);
	u64 (*route)(struct evtrace_mux *mux, const struct evtrace_record *event,
		     const void *rule);
	void (*after)(struct evtrace_mux *mux, const struct evtrace_record *event,
		      const void *rule);
	bool (*needs_after)(struct evtrace_mux *mux, const void *rule);
	void (*free_rule)(struct evtrace_mux *mux, const void *rule);
	bool wants_dormant;
};

static_assert(sizeof(struct evtrace_mux_ops) == 48);
static_assert(offsetof(struct evtrace_mux_ops, route) == 8);
static_assert(offsetof(struct evtrace_mux_ops, after) == 16);
static_assert(offsetof(struct evtrace_mux_ops, needs_after) == 24);
static_assert(offsetof(struct evtrace_mux_ops, free_rule) == 32);

/**
 * evtrace_mux_register() - start offering events to a mux
 * @mux: zeroed or unregistered; it stays in place until it is unregistered
 * @ops: its operations, which may be called before this returns
 * @channels: its channels, which the core keeps open while it is registered; an
 *	ERR_PTR() among them becomes the result
 * @count: how many there are, from 0 to 64
 *
 * Context: May sleep.
 * Return: 0, or a negative error number, such as one from subscribe().
 */
int __must_check evtrace_mux_register(struct evtrace_mux *mux, const struct evtrace_mux_ops *ops,
				      struct evtrace_channel *const *channels, size_t count);

/**
 * evtrace_mux_unregister() - remove a mux, and wait for the calls in flight
 * @mux: the mux; nothing happens if it is not registered
 *
 * Context: May sleep.
 */
void evtrace_mux_unregister(struct evtrace_mux *mux);

/**
 * evtrace_mux_resubscribe() - call subscribe() again for every type of event
 * @mux: the mux, which nobody is registering or unregistering
 *
 * Each event goes by either the old answer or the new one, and once this returns,
 * by the new. After an error all the old answers hold.
 *
 * Context: May sleep.
 * Return: 0, or a negative error number; -EINVAL if @mux is not registered.
 */
int __must_check evtrace_mux_resubscribe(struct evtrace_mux *mux);

/**
 * evtrace_counter_create() - create a 64-bit count for each CPU, starting at zero
 *
 * Context: May sleep.
 * Return: The counter, or an ERR_PTR().
 */
struct evtrace_counter *evtrace_counter_create(void);

/**
 * evtrace_counter_destroy() - free a counter that nothing uses any more
 * @counter: the counter; NULL and an ERR_PTR() are ignored
 */
void evtrace_counter_destroy(const struct evtrace_counter *counter);

/**
 * evtrace_counter_add() - add to the count of the running CPU
 * @counter: the counter
 * @amount: what to add; the count wraps
 *
 * Context: Any, an NMI included.
 */
void evtrace_counter_add(const struct evtrace_counter *counter, u64 amount);

/**
 * evtrace_counter_read() - read the count of one CPU
 * @counter: the counter
 * @cpu: the CPU, which may be offline
 *
 * Context: Any.
 * Return: The count, which is zero if the machine cannot have @cpu.
 */
u64 evtrace_counter_read(const struct evtrace_counter *counter, unsigned int cpu);

/**
 * evtrace_counter_sum() - add up the counts of all CPUs
 * @counter: the counter
 *
 * Context: Any.
 * Return: The sum.
 */
u64 evtrace_counter_sum(const struct evtrace_counter *counter);

/**
 * evtrace_deferred_create() - wrap a function, so that any context can ask for it
 * @function: runs in a kernel thread, never twice at once; it may sleep
 * @data: its argument
 *
 * Context: May sleep.
 * Return: The deferred work, or an ERR_PTR().
 */
struct evtrace_deferred *evtrace_deferred_create(void (*function)(void *data), void *data);

/**
 * evtrace_deferred_destroy() - wait until every request has had its run, and free the work
 * @deferred: work that nothing schedules any more; NULL and an ERR_PTR() are ignored
 *
 * Context: May sleep. Not in the function, or under a lock that it takes.
 */
void evtrace_deferred_destroy(struct evtrace_deferred *deferred);

/**
 * evtrace_deferred_schedule() - have the function start after this call
 * @deferred: the work
 *
 * The function sees all that was written before the call. Requests that come before
 * it has started share one run.
 *
 * Context: Any, an NMI included.
 */
void evtrace_deferred_schedule(struct evtrace_deferred *deferred);

#endif /* _LINUX_EVTRACE_MUX_H */
