// SPDX-License-Identifier: GPL-2.0
/* A pretend network driver that logs in all three ways. rust-driver is the same in Rust. */

#include <linux/bits.h>
#include <linux/evtrace.h>
#include <linux/module.h>

enum link { LINK_DOWN, LINK_UP };

#define STATUS_DONE	BIT(0)
#define STATUS_RUNT	BIT(3)

static const struct evtrace_label links[] = { { "Down", LINK_DOWN }, { "Up", LINK_UP } };
static const struct evtrace_label statuses[] = { { "DONE", STATUS_DONE }, { "RUNT", STATUS_RUNT } };

EVTRACE_EVENT(nic_link, "nic:link", EVTRACE_ENUM(u8, state, links));
EVTRACE_EVENT(nic_rx, "nic:rx",
	      EVTRACE_STRING(queue),
	      EVTRACE_INT(u32, len),
	      EVTRACE_FLAGS(u16, status, statuses),
	      EVTRACE_FIXED_BYTES(source, 6));
EVTRACE_RAW_EVENT(nic_descriptor, "nic:descriptor");

static const u8 peer[6] = { 0x02, 0x00, 0x00, 0x00, 0x00, 0x01 };

static void receive(u32 len)
{
	u16 status = STATUS_DONE | (len < 60 ? STATUS_RUNT : 0);
	__le32 descriptor = cpu_to_le32(len);

	evtrace_emit(nic_descriptor, &descriptor, sizeof(descriptor));
	evtrace_emit(nic_rx, "default", len, status, peer);
	if (status & STATUS_RUNT)
		evtrace_printf("nic:drop", "too short: len=%u status=%#06x", len, status);
}

static int __init nic_init(void)
{
	evtrace_emit(nic_link, LINK_UP);
	receive(1500);
	receive(42);
	return 0;
}
module_init(nic_init);

static void __exit nic_exit(void)
{
	evtrace_emit(nic_link, LINK_DOWN);
}
module_exit(nic_exit);

MODULE_DESCRIPTION("An example of logging to evtrace from C");
MODULE_LICENSE("GPL");
