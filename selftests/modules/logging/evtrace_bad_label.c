// SPDX-License-Identifier: GPL-2.0

#include "oneshot.h"

static const struct evtrace_label labels[] = { { "two\nlines", 1 } };

EVTRACE_EVENT(bad, "bad:label", EVTRACE_ENUM(u8, state, labels));

static void log_once(void)
{
	evtrace_emit(bad, 1);
}
