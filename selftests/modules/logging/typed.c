// SPDX-License-Identifier: GPL-2.0
/* Typed and raw events, and strings that are hard to log. */

#include <linux/err.h>
#include <linux/poison.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "test.h"

enum colour { RED = -1, GREEN };

static const struct evtrace_label colours[] = { EVTRACE_LABEL(RED), EVTRACE_LABEL(GREEN) };
static const struct evtrace_label access[] = { { "READ", 1 }, { "\"é\\", 2 }, { "APPEND", 0x100 } };

EVTRACE_EVENT(types, "c:types",
	      EVTRACE_INT(s8, small),
	      EVTRACE_INT(u64, large),
	      EVTRACE_HEX(u32, hex),
	      EVTRACE_BOOL(yes),
	      EVTRACE_ENUM(enum colour, colour, colours),
	      EVTRACE_FLAGS(u16, access, access),
	      EVTRACE_POINTER(current),
	      EVTRACE_CODE(code),
	      EVTRACE_STRING(text),
	      EVTRACE_STRING_N(part),
	      EVTRACE_BYTES(bytes),
	      EVTRACE_ARRAY(s16, words),
	      EVTRACE_HEX_ARRAY(u8, registers),
	      EVTRACE_CODE_ARRAY(stack),
	      EVTRACE_FIXED_BYTES(mac, 6),
	      EVTRACE_FIXED_ARRAY(u32, pair, 2));
EVTRACE_EVENT(nulls, "c:nulls", EVTRACE_BYTES(bytes), EVTRACE_FIXED_ARRAY(u8, pair, 2));
EVTRACE_EVENT(empty, "c:empty");
EVTRACE_RAW_EVENT(blob, "c:blob");
EVTRACE_EVENT(twin, "c:twin",
	      EVTRACE_INT(u32, len),
	      EVTRACE_INT(long, delta),
	      EVTRACE_HEX(u32, status),
	      EVTRACE_STRING(queue),
	      EVTRACE_BYTES(head),
	      EVTRACE_INT(int, arg0));

void log_types(void)
{
	static const unsigned long stack[] = { 0x10, 0x20 };
	static const u8 mac[] = { 2, 0, 0, 0, 0, 0xff };
	static const s16 words[] = { -1, 2, 3 };
	static const u32 pair[] = { 7, U32_MAX };

	evtrace_emit(types, -128, U64_MAX, 0xbeef, 0x100, RED, 0x103, (void *)0x1000, (void *)0x2000,
		     "tab\t \"quoted\" é\n", "abcdef", 3, mac, 2, words, 3, mac + 4, 2, stack, 2,
		     mac, pair);
	evtrace_emit(nulls, NULL, 5, NULL);
	if (evtrace_enabled(empty))
		evtrace_emit(empty);
	evtrace_emit(life, "another file");
}

void log_twins(void)
{
	evtrace_printf("c:twin", "len=%u delta=%ld status=0x%x queue=\"%s\" head=%*ph (%d)\n",
		       1500, -2L, 0xab, "rx", 2, "\1\2", -3);
	evtrace_emit(twin, 1500, -2, 0xab, "rx", "\1\2", 2, -3);
}

int log_blob(size_t size)
{
	u8 *data;

	size -= min(size, sizeof(u32));
	data = kvmalloc(size + 1, GFP_KERNEL);
	if (!data)
		return -ENOMEM;
	for (size_t i = 0; i < size; i++)
		data[i] = i % 251;
	evtrace_emit(blob, data, size);
	kvfree(data);
	return 0;
}

static noinline void log_string(const char *what, const char *text)
{
	evtrace_emit(string, what, text);
	evtrace_printf("c:string", "what=%s text=%s", what, text);
}

int log_strings(void)
{
	char *pages __free(kvfree) = vmalloc(2 * PAGE_SIZE);
	char *small __free(kfree) = kmalloc(13, GFP_KERNEL);
	char *guard = pages + 2 * PAGE_SIZE;

	if (!pages || !small)
		return -ENOMEM;
	memset(pages, 'x', 2 * PAGE_SIZE);
	memset(small, 'x', 13);

	log_string("null", NULL);
	log_string("error", ERR_PTR(-ENOMEM));
	log_string("user", (char *)0x400000);
	log_string("poison", LIST_POISON1);
	log_string("unmapped", guard);
	log_string("unterminated", guard - 11);
	evtrace_printf("c:string", "what=%s text=%.*s", "bounded", 11, guard - 11);
	evtrace_printf("c:string", "what=%s text=%pM", "mac", guard - 5);
	/* Without KASAN, nothing tells where an object ends. */
	if (IS_ENABLED(CONFIG_KASAN_GENERIC))
		log_string("overrun", small);

	guard[-1] = '\0';
	log_string("last", guard - 3);
	log_string("4095", guard - 4096);
	log_string("4096", guard - 4097);
	log_string("8191", guard - 8192);
	return 0;
}
