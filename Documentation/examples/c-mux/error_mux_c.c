// SPDX-License-Identifier: GPL-2.0
/* Keeps the events whose "status" is negative, and the latest of all events. */

#include <linux/evtrace.h>
#include <linux/module.h>

enum { EVERYTHING, ERRORS, CHANNELS };

static struct evtrace_mux error_mux;

/* Looks the field up once for each type of event, and makes it the rule. */
static int subscribe(struct evtrace_mux *mux, const struct evtrace_event_type *type,
		     struct evtrace_subscription *subscription)
{
	subscription->rule = evtrace_type_field(type, "status");
	subscription->channels = EVTRACE_CHANNEL(EVERYTHING);
	return subscription->rule ? EVTRACE_ASK : EVTRACE_ALWAYS;
}

static u64 route(struct evtrace_mux *mux, const struct evtrace_record *event, const void *rule)
{
	s64 status;

	if (evtrace_record_integer(event, rule, &status) && status < 0)
		return EVTRACE_CHANNEL(EVERYTHING) | EVTRACE_CHANNEL(ERRORS);
	return EVTRACE_CHANNEL(EVERYTHING);
}

static const struct evtrace_mux_ops ops = {
	.subscribe = subscribe,
	.route = route,
};

static int __init error_mux_init(void)
{
	const struct evtrace_channel_options discard = { .mode = EVTRACE_DISCARD };
	struct evtrace_channel *channels[CHANNELS] = {
		[EVERYTHING] = evtrace_channel_create("everything", NULL),
		[ERRORS] = evtrace_channel_create("errors", &discard),
	};
	/* This fails with the error of a channel that could not be created. */
	int error = evtrace_mux_register(&error_mux, &ops, channels, CHANNELS);

	/* The registration keeps the channels open. */
	evtrace_channel_put(channels[EVERYTHING]);
	evtrace_channel_put(channels[ERRORS]);
	return error;
}
module_init(error_mux_init);

static void __exit error_mux_exit(void)
{
	evtrace_mux_unregister(&error_mux);
}
module_exit(error_mux_exit);

MODULE_DESCRIPTION("Sets errors apart");
MODULE_LICENSE("GPL");
