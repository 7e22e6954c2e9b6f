// SPDX-License-Identifier: GPL-2.0
/* A mux in C that sends every event to a persistent channel, "c.persistent". */

#include <linux/evtrace.h>
#include <linux/module.h>
#include <linux/sizes.h>

static struct evtrace_mux mux;

static u64 route(struct evtrace_mux *mux, const struct evtrace_record *event, const void *rule)
{
	return EVTRACE_CHANNEL(0);
}

static const struct evtrace_mux_ops ops = { .route = route };

static int __init persistent_init(void)
{
	const struct evtrace_channel_options options = {
		.size = SZ_64K,
		.persistent = true,
		.flush = true,
		.dump = 2,
	};
	struct evtrace_channel *channel = evtrace_channel_create("c.persistent", &options);
	int error = evtrace_mux_register(&mux, &ops, &channel, 1);

	evtrace_channel_put(channel);
	return error;
}
module_init(persistent_init);

static void __exit persistent_exit(void)
{
	evtrace_mux_unregister(&mux);
}
module_exit(persistent_exit);

MODULE_DESCRIPTION("A persistent mux for evtrace's selftests");
MODULE_LICENSE("GPL");
