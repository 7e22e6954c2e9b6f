// SPDX-License-Identifier: GPL-2.0
/* Lines of every conversion, each followed by what printk() makes of it. */

#include <linux/err.h>
#include <linux/sprintf.h>

#include "test.h"

EVTRACE_EVENT(oracle, "oracle", EVTRACE_STRING(text));

/* printk() hashes any other pointer, unless it is null or an error. */
#define UNHASHED "%px"

static char expected[1024];
static const char *nothing;

#define LINE(...)						\
do {								\
	evtrace_printf("line", __VA_ARGS__);			\
	snprintf(expected, sizeof(expected), __VA_ARGS__);	\
	evtrace_emit(oracle, expected);				\
} while (0)

static noinline void integers(long v)
{
	int i = v;

	LINE("%d %i %u %x %X %o", i, i, i, i, i, i);
	LINE("%hhd %hhu %hhx %hd %hu %hx", i, i, i, i, i, i);
	LINE("%ld %lu %lx %lld %llo %zu %zd %td", v, v, v, (s64)v, (s64)v, v, v, v);
	LINE("[%8d] [%-8d] [%08d] [%+d] [% d] [%+08d] [%-+8d]", i, i, i, i, i, i, i);
	LINE("[%#x] [%#X] [%#o] [%#10x] [%#010x] [%-#10x] [%#06o]", i, i, i, i, i, i, i);
	LINE("[%.0d] [%.5d] [%8.5d] [%-8.5x] [%#12.6x] [%.d]", i, i, i, i, i, i);
	LINE("[%*d] [%*d] [%.*d] [%0*x] [%*.*u] [%.*d]", 7, i, -7, i, 4, i, 9, i, 9, 6, i, -1, i);
	LINE("%d", i);
	LINE("%hhd %lu %hx %d", i, v, i, i);
}

static noinline void strings(const char *s)
{
	LINE("[%s] [%9s] [%-9s] [%.2s] [%9.2s] [%.s]", s, s, s, s, s, s);
	LINE("[%*s] [%*s] [%.*s] [%*.*s] [%.*s]", 8, s, -8, s, 3, s, 6, 2, s, 0, s);
}

static noinline void addresses(const u8 *p)
{
	LINE("%pI4 %pi4 %pI4h %pI4l %pI4n %pI4b [%18pI4] [%-18pI4]", p, p, p, p, p, p, p, p);
	LINE("%pI6 %pi6 %pI6c [%45pI6c]", p, p, p, p);
	LINE("%pM %pMR %pMF %pm %pmR %pMU %pMFU %pMRU [%20pM]", p, p, p, p, p, p, p, p, p);
	LINE("%pU %pUb %pUB %pUl %pUL", p, p, p, p, p);
	LINE("%ph|%3phC|%*phD|%*phN|%*ph|%*ph", p, p, 4, p, 5, p, 0, p, 2, p);
}

void log_lines(void)
{
	static const long numbers[] = { 0, 1, -1, 42, -200, 70000, INT_MIN, LONG_MAX, LONG_MIN };
	static const char * const texts[] = { "", "a", "hello, world", "\"q\"\t\\\x1b[0m" };
	static const u8 bytes[][16] = {
		{ 0 },
		{ [15] = 1 },
		{ 0xfe, 0x80 },
		{ 192, 168, 1, 20, 0xab, 0xcd, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 },
		{ 0x20, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0 },
		{ 0x20, 1, 0, 0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6 },
		{ [10] = 0xff, 0xff, 10, 0, 0, 1 },
		{ 0xfe, 0x80, [8] = 2, 0, 0x5e, 0xfe, 10, 0, 0, 1 },
		{ [12] = 10, 0, 0, 1 },
	};
	void *unknown = (void *)0x1234;
	u8 *bad = ERR_PTR(-EIO);

	for (int i = 0; i < ARRAY_SIZE(numbers); i++)
		integers(numbers[i]);
	for (int i = 0; i < ARRAY_SIZE(texts); i++)
		strings(texts[i]);
	for (int i = 0; i < ARRAY_SIZE(bytes); i++)
		addresses(bytes[i]);
	addresses(NULL);
	addresses(bad);

	LINE("no arguments, 100%% \"quoted\" {} é\n\\ %%pd");
	LINE("[%s] [%10s] [%-10s]", (char *)bad, (char *)bad, nothing);
	LINE("[%c] [%3c] [%-3c] %c", 'a', 'b', 'c', '\n' + 0x20);
	LINE("%*ph|%*ph", 100, bytes, -3, bytes[3]);
	LINE(UNHASHED " [%20p] [%-20p] %p", expected, bad, NULL, NULL);
	LINE("%pS %ps [%10pS]", unknown, unknown, unknown);
	LINE("a=%d a=%d arg0=%d %d _a_length=%d", 1, 2, 3, 4, 5);
	LINE("%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%s", 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3, 4, 5, "six");
}
