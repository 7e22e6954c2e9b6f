// SPDX-License-Identifier: GPL-2.0
/* Bad strings, logged from an NMI. */

#include <linux/delay.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "test.h"

#ifdef CONFIG_X86_LOCAL_APIC
#include <asm/apic.h>
#include <asm/nmi.h>

static char *guard;

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	const char *end = READ_ONCE(guard);

	if (!end)
		return NMI_DONE;
	evtrace_emit(string, "null", NULL);
	evtrace_emit(string, "unmapped", end);
	evtrace_printf("c:string", "what=%s text=%s", "unterminated", end - 3);
	WRITE_ONCE(guard, NULL);
	return NMI_HANDLED;
}

int log_from_nmi(void)
{
	char *page __free(kvfree) = vmalloc(PAGE_SIZE);
	int error;

	if (!page)
		return -ENOMEM;
	memset(page, 'x', PAGE_SIZE);
	error = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, "evtrace_test_c");
	if (error)
		return error;
	WRITE_ONCE(guard, page + PAGE_SIZE);
	__apic_send_IPI_mask(cpumask_of(get_cpu()), NMI_VECTOR);
	put_cpu();
	while (READ_ONCE(guard))
		fsleep(USEC_PER_MSEC);
	unregister_nmi_handler(NMI_LOCAL, "evtrace_test_c");
	return 0;
}
#else
int log_from_nmi(void)
{
	return -EOPNOTSUPP;
}
#endif
