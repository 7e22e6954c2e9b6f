// SPDX-License-Identifier: GPL-2.0
/* The mux that commands.h describes, in C. */

#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/cpumask.h>
#include <linux/delay.h>
#include <linux/evtrace.h>
#include <linux/slab.h>

#include "commands.h"

EVTRACE_EVENT(nested, "c:nested", EVTRACE_INT(u32, depth));

enum { FLIGHT, LOG, SMALL, CHANNELS };

struct rule {
	enum { COUNT, LOAD, PRINT, NEST } job;
	const struct evtrace_field *field;
	u64 channels;
};

static struct twin {
	struct evtrace_mux mux;
	struct evtrace_channel *channels[CHANNELS];
	struct evtrace_counter *counted, *fired_in_nmi;
	struct evtrace_deferred *deferred;
	atomic_t armed, rules;
	enum mode mode;
} instance;

static struct twin *twin_of(struct evtrace_mux *mux)
{
	return container_of(mux, struct twin, mux);
}

static int subscribe(struct evtrace_mux *mux, const struct evtrace_event_type *type,
		     struct evtrace_subscription *subscription)
{
	const char *name = evtrace_type_name(type);
	struct rule rule = { .channels = EVTRACE_CHANNEL(FLIGHT) };
	enum mode mode = twin_of(mux)->mode;

	if (!strcmp(name, "test:count")) {
		rule.job = COUNT;
		rule.field = evtrace_type_field(type, "value");
		rule.channels |= EVTRACE_CHANNEL(SMALL);
	} else if (!strcmp(name, "test:fixed") || !strcmp(name, "test:sized")) {
		if (mode == REFUSE && !strcmp(name, "test:sized"))
			return -EDOM;
		if (mode != ALWAYS_FLIGHT && mode != ASK_FLIGHT)
			rule.channels = EVTRACE_CHANNEL(LOG);
		subscription->channels = rule.channels;
		if (mode == ALWAYS_FLIGHT || mode == ALWAYS_LOG)
			return EVTRACE_ALWAYS;
		rule.job = LOAD;
		rule.field = evtrace_type_field(type, "level");
	} else if (!strcmp(name, "test:types")) {
		rule.job = PRINT;
	} else if (!strcmp(name, "test:routed") || !strcmp(name, "c:nested")) {
		rule.job = NEST;
		rule.field = evtrace_type_field(type, "depth");
	} else if (!strcmp(name, "sched:sched_switch") && evtrace_type_is_dormant(type)) {
		subscription->channels = EVTRACE_CHANNEL(FLIGHT);
		return EVTRACE_ALWAYS;
	} else {
		return EVTRACE_NEVER;
	}
	subscription->rule = kmemdup(&rule, sizeof(rule), GFP_KERNEL);
	if (!subscription->rule)
		return -ENOMEM;
	atomic_inc(&twin_of(mux)->rules);
	return EVTRACE_ASK;
}

static void free_rule(struct evtrace_mux *mux, const void *rule)
{
	atomic_dec(&twin_of(mux)->rules);
	kfree(rule);
}

static void print_fields(const struct evtrace_record *event)
{
	const struct evtrace_event_type *type = evtrace_record_type(event);
	const struct evtrace_field *field;
	struct evtrace_field_info info;

	pr_info("field %s size=%zu dormant=%d\n", evtrace_type_name(type),
		evtrace_record_size(event), evtrace_type_is_dormant(type));
	for (size_t i = 0; (field = evtrace_type_field_at(type, i, &info)); i++) {
		s64 integer = 99, second = 99;
		size_t size, length;
		const u8 *bytes = evtrace_record_bytes(event, field, &size);
		const char *text = evtrace_record_text(event, field, &length);

		evtrace_record_integer(event, field, &integer);
		evtrace_record_element(event, field, 1, &second);
		pr_info("field %s %d/%d/%ux%u integer=%lld second=%lld text=%zd bytes=%zu first=%u\n",
			info.name, info.kind, info.shape, info.count, info.size, integer, second,
			text ? (ssize_t)length : -1, size, bytes[0]);
	}
}

static u64 route(struct evtrace_mux *mux, const struct evtrace_record *event, const void *data)
{
	const struct rule *rule = data;
	s64 depth = 0;

	if (rule->job == COUNT) {
		evtrace_counter_add(twin_of(mux)->counted, 1);
	} else if (rule->job == PRINT) {
		print_fields(event);
	} else if (rule->job == NEST) {
		evtrace_record_integer(event, rule->field, &depth);
		for (int i = 0; i < 2; i++)
			evtrace_emit(nested, depth + 1);
	}
	return rule->channels;
}

static bool needs_after(struct evtrace_mux *mux, const void *data)
{
	const struct rule *rule = data;

	return rule && (rule->job == COUNT || rule->job == LOAD);
}

static void after(struct evtrace_mux *mux, const struct evtrace_record *event, const void *data)
{
	struct twin *twin = twin_of(mux);
	const struct rule *rule = data;
	int action = atomic_read(&twin->armed);
	s64 value = 0;

	if (action == STORM) {
		evtrace_deferred_schedule(twin->deferred);
		return;
	}
	evtrace_record_integer(event, rule->field, &value);
	if (action == NOTHING || value != (rule->job == COUNT ? 5 : 3) ||
	    !atomic_try_cmpxchg(&twin->armed, &action, NOTHING))
		return;

	if (action == STOP)
		evtrace_channel_stop(twin->channels[FLIGHT]);
	else if (action == START)
		evtrace_channel_start(twin->channels[FLIGHT]);
	else if (action == FREEZE)
		evtrace_freeze();
	else
		evtrace_deferred_schedule(twin->deferred);
	evtrace_counter_add(twin->fired_in_nmi, !!in_nmi());
}

static const struct evtrace_mux_ops ops = {
	.subscribe = subscribe,
	.route = route,
	.after = after,
	.needs_after = needs_after,
	.free_rule = free_rule,
	.wants_dormant = true,
};

static void run_later(void *flight)
{
	struct evtrace_snapshot *snapshot;

	msleep(300);
	snapshot = evtrace_channel_snapshot(flight);
	if (!IS_ERR(snapshot) && !evtrace_channel_clear(flight, EVTRACE_ALL_CPUS))
		pr_info("the deferred work is done\n");
	evtrace_snapshot_destroy(snapshot);
}

static void twin_exit(void)
{
	struct twin *twin = &instance;

	evtrace_mux_unregister(&twin->mux);
	WARN_ON(atomic_read(&twin->rules));
	evtrace_deferred_destroy(twin->deferred);
	evtrace_counter_destroy(twin->counted);
	evtrace_counter_destroy(twin->fired_in_nmi);
	for (int i = 0; i < CHANNELS; i++)
		evtrace_channel_put(twin->channels[i]);
}
module_exit(twin_exit);

static int __init twin_init(void)
{
	const struct evtrace_channel_options log = { .mode = EVTRACE_DISCARD, .size = SZ_4M };
	const struct evtrace_channel_options small = {
		.mode = EVTRACE_DISCARD,
		.size = SZ_16K,
		.subbuffer_size = SZ_4K,
		.cpus = cpumask_of(1),
		.no_context = true,
	};
	struct twin *twin = &instance;
	int error;

	twin->channels[FLIGHT] = evtrace_channel_create("c.flight", NULL);
	twin->channels[LOG] = evtrace_channel_create("c.log", &log);
	twin->channels[SMALL] = evtrace_channel_create("c.small", &small);
	twin->counted = evtrace_counter_create();
	twin->fired_in_nmi = evtrace_counter_create();
	twin->deferred = evtrace_deferred_create(run_later, twin->channels[FLIGHT]);
	twin->mode = ASK_FLIGHT;
	error = PTR_ERR_OR_ZERO(twin->counted) ?: PTR_ERR_OR_ZERO(twin->fired_in_nmi) ?:
		PTR_ERR_OR_ZERO(twin->deferred) ?:
		evtrace_mux_register(&twin->mux, &ops, twin->channels, CHANNELS);
	if (error)
		twin_exit();
	the_twin = twin;
	return error;
}
module_init(twin_init);

static int copy_stream(struct evtrace_channel *channel, int cpu, char *to)
{
	struct evtrace_snapshot *snapshot = evtrace_channel_snapshot(channel);
	const void *stream;
	size_t size;

	if (IS_ERR(snapshot))
		return PTR_ERR(snapshot);
	stream = evtrace_snapshot_stream(snapshot, cpu, &size);
	size = min(size, RESULT_SIZE);
	if (stream)
		memcpy(to, stream, size);
	evtrace_snapshot_destroy(snapshot);
	return stream ? size : -ENODEV;
}

int twin_command(void *data, const char *verb, const char *argument, int number, char *result)
{
	struct twin *twin = data;
	struct evtrace_channel *flight = twin->channels[FLIGHT];

	if (!strcmp(verb, "channel")) {
		struct evtrace_channel *channel = evtrace_channel_create(argument, NULL);

		evtrace_channel_put(channel);
		return PTR_ERR_OR_ZERO(channel);
	}
	if (!strcmp(verb, "mode")) {
		twin->mode = number;
		return evtrace_mux_resubscribe(&twin->mux);
	}
	if (!strcmp(verb, "arm")) {
		atomic_set(&twin->armed, number);
		return 0;
	}
	if (!strcmp(verb, "clear"))
		return evtrace_channel_clear(flight, number);
	if (!strcmp(verb, "snapshot"))
		return copy_stream(flight, number, result);
	if (strcmp(verb, "status"))
		return -EINVAL;
	return scnprintf(result, RESULT_SIZE,
			 "counted=%llu here=%llu fired_in_nmi=%llu stopped=%d max_payload=%zu\n",
			 evtrace_counter_sum(twin->counted),
			 evtrace_counter_read(twin->counted, number),
			 evtrace_counter_sum(twin->fired_in_nmi), evtrace_channel_is_stopped(flight),
			 evtrace_channel_max_payload(twin->channels[SMALL]));
}

MODULE_DESCRIPTION("The C one of two equal muxes for evtrace's selftests");
MODULE_LICENSE("GPL");
