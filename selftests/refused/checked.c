// SPDX-License-Identifier: GPL-2.0

#include <linux/evtrace.h>

EVTRACE_EVENT(rx, "drv:rx", EVTRACE_INT(u32, len), EVTRACE_STRING(queue));
// error: (duplicate member|redefinition of parameter) .field_len
EVTRACE_EVENT(twice, "drv:twice", EVTRACE_INT(u32, len), EVTRACE_INT(u8, len));
// error: field_name must have an integer type
EVTRACE_EVENT(pointer, "drv:pointer", EVTRACE_INT(char *, name));
// error: the fields of fixed size exceed 2048 bytes
EVTRACE_EVENT(large, "drv:large", EVTRACE_FIXED_BYTES(page, 4096));

static void __used misuse(long size, int *numbers)
{
	// error: too few arguments
	evtrace_emit(rx, 1);
	// error: incompatible pointer type
	evtrace_emit(rx, 1, numbers);
	// error: undeclared.*evtrace_event_tx|evtrace_event_tx.*undeclared
	evtrace_emit(tx, 1);
	// error: format.*type .int.*type .long
	evtrace_printf("drv:rx", "len=%d", size);
	// error: expects a matching|more .%. conversions than
	evtrace_printf("drv:rx", "len=%ld %s", size);
	// error: too many arguments for format|argument not used
	evtrace_printf("drv:rx", "len", size);
}
