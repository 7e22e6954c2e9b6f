/* SPDX-License-Identifier: GPL-2.0 */
/* Channels: a buffer for each CPU, and the files that they are read through. */
#ifndef _LINUX_EVTRACE_CHANNEL_H
#define _LINUX_EVTRACE_CHANNEL_H

#include <linux/build_bug.h>
#include <linux/evtrace/version.h>
#include <linux/stddef.h>
#include <linux/types.h>

struct cpumask;
struct evtrace_channel;
struct evtrace_snapshot;

/**
 * enum evtrace_mode - what a full buffer does
 * @EVTRACE_OVERWRITE: drops its oldest events, as a flight recorder does
 * @EVTRACE_DISCARD: drops new events
 */
enum evtrace_mode {
	EVTRACE_OVERWRITE,
	EVTRACE_DISCARD,
};

/**
 * struct evtrace_channel_options - what a channel is to be like; zero is each default
 * @size: the bytes per CPU, which are rounded up to whole sub-buffers: from two
 *	pages to 2 GiB; 2 MiB by default
 * @subbuffer_size: bounds the size of an event: a power of two from a page to
 *	64 MiB; by default 256 KiB, or about a quarter of a smaller buffer
 * @cpus: the channel ignores the events of other CPUs; by default it has all
 * @mode: what a full buffer does
 * @no_context: leaves out the 4 bytes that give each event's thread and CPU state
 * @persistent: puts an overwriting channel in reserved RAM, where the next boot finds
 *	it after a crash; without @size it takes all that it may, half of the region
 * @flush: flushes each event of a persistent channel from the caches, which is slow
 * @dump: an overwriting channel prints this many of its last events, up to 10000, at
 *	an oops or panic
 */
struct evtrace_channel_options {
	size_t size;
	size_t subbuffer_size;
	const struct cpumask *cpus;
	enum evtrace_mode mode;
	bool no_context;
	bool persistent;
	bool flush;
	unsigned int dump;
};

static_assert(sizeof(struct evtrace_channel_options) == 40);
static_assert(offsetof(struct evtrace_channel_options, subbuffer_size) == 8);
static_assert(offsetof(struct evtrace_channel_options, cpus) == 16);
static_assert(offsetof(struct evtrace_channel_options, mode) == 24);
static_assert(offsetof(struct evtrace_channel_options, no_context) == 28);
static_assert(offsetof(struct evtrace_channel_options, persistent) == 29);
static_assert(offsetof(struct evtrace_channel_options, flush) == 30);
static_assert(offsetof(struct evtrace_channel_options, dump) == 32);

/**
 * evtrace_channel_create() - create a channel, which shows in debugfs as evtrace/NAME/
 * @name: up to 127 ASCII letters, digits and characters of "_.-", not starting with a
 *	dot, and not another channel's
 * @options: its options, or NULL for the defaults
 *
 * Context: May sleep.
 * Return: The channel, or an ERR_PTR(). The kernel log says why it was refused.
 */
struct evtrace_channel *evtrace_channel_create(const char *name,
					       const struct evtrace_channel_options *options);

/**
 * evtrace_channel_put() - give up the reference from evtrace_channel_create()
 * @channel: the channel; NULL and an ERR_PTR() are ignored
 *
 * The channel closes once no registered mux has it either. A consumer that is attached
 * then still gets the rest of its events.
 *
 * Context: May sleep.
 */
void evtrace_channel_put(struct evtrace_channel *channel);

/**
 * evtrace_channel_max_payload() - get the limit past which events are counted as lost
 * @channel: the channel
 *
 * Context: Any.
 * Return: The most bytes that an event's payload can have.
 */
size_t evtrace_channel_max_payload(const struct evtrace_channel *channel);

/**
 * evtrace_channel_stop() - keep a channel as it is, and count new events as lost
 * @channel: the channel
 *
 * Context: Any, an NMI included.
 */
void evtrace_channel_stop(struct evtrace_channel *channel);

/**
 * evtrace_channel_start() - undo evtrace_channel_stop() and evtrace_freeze()
 * @channel: the channel
 *
 * A channel that a crash has frozen stays so.
 *
 * Context: Any, an NMI included.
 */
void evtrace_channel_start(struct evtrace_channel *channel);

/**
 * evtrace_channel_thaw() - start a channel, even if a crash has frozen it
 * @channel: the channel
 *
 * New events then overwrite those before the crash, so this is for when a user asks.
 *
 * Context: May sleep.
 * Return: 0, or -EIO if the crash has killed a writer, whose CPU can never log here again.
 */
int evtrace_channel_thaw(struct evtrace_channel *channel);

/**
 * evtrace_channel_is_stopped() - say whether a channel is stopped
 * @channel: the channel
 *
 * Context: Any, an NMI included.
 * Return: Whether it is.
 */
bool evtrace_channel_is_stopped(const struct evtrace_channel *channel);

#ifdef EVTRACE_REACHABLE
/**
 * evtrace_freeze() - stop every channel that overwrites
 *
 * Like tracing_off(), this keeps what led up to the moment.
 *
 * Context: Any, an NMI included.
 */
void evtrace_freeze(void);
#else
static inline void evtrace_freeze(void) { }
#endif

#define EVTRACE_ALL_CPUS	(-1)

/**
 * evtrace_channel_clear() - empty the buffer of one CPU, or those of all
 * @channel: the channel
 * @cpu: the CPU, or %EVTRACE_ALL_CPUS
 *
 * A consumer that is attached sees the events as lost.
 *
 * Context: May sleep.
 * Return: 0, -ENODEV if @cpu has no buffer, or -EBUSY if the channel is persistent and a
 * crash has frozen it.
 */
int evtrace_channel_clear(struct evtrace_channel *channel, int cpu);

/**
 * evtrace_channel_snapshot() - copy what a channel holds
 * @channel: the channel
 *
 * This neither consumes events nor holds writers up.
 *
 * Context: May sleep.
 * Return: The snapshot, which may outlive the channel, or an ERR_PTR().
 */
struct evtrace_snapshot *evtrace_channel_snapshot(struct evtrace_channel *channel);

/**
 * evtrace_snapshot_stream() - get what a consumer of one CPU's buffer would have got
 * @snapshot: the snapshot
 * @cpu: the CPU
 * @size: set to the size of the stream in bytes, which may be zero
 *
 * With the channel's metadata, the streams make a trace.
 *
 * Context: Any.
 * Return: The stream, which lasts as long as @snapshot, or NULL if @cpu has no buffer.
 */
const void *evtrace_snapshot_stream(const struct evtrace_snapshot *snapshot, unsigned int cpu,
				    size_t *size);

/**
 * evtrace_snapshot_destroy() - free a snapshot
 * @snapshot: the snapshot; NULL and an ERR_PTR() are ignored
 *
 * Context: May sleep.
 */
void evtrace_snapshot_destroy(struct evtrace_snapshot *snapshot);

#endif /* _LINUX_EVTRACE_CHANNEL_H */
