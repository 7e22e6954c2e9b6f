// SPDX-License-Identifier: GPL-2.0
/* Touches an address that is not mapped, one that is read-only, one of the kernel's, and a file. */

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

static sigjmp_buf resume;

static void caught(int number)
{
	siglongjmp(resume, 1);
}

/* Returns whether the write faults. */
static int is_refused(uintptr_t address)
{
	if (sigsetjmp(resume, 1))
		return 1;
	__atomic_store_n((char *)address, 1, __ATOMIC_RELAXED);
	return 0;
}

/* Returns whether the kernel counts a major fault for a read of the file once it is not cached. */
static int is_major(const char *path)
{
	int file = open(path, O_RDONLY);
	struct rusage before, after;
	char *page;

	page = mmap((void *)0x30000000, 4096, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0);
	if (page == MAP_FAILED || posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED))
		return 0;
	getrusage(RUSAGE_SELF, &before);
	__atomic_load_n(page, __ATOMIC_RELAXED);
	getrusage(RUSAGE_SELF, &after);
	return after.ru_majflt > before.ru_majflt;
}

int main(int argc, char **argv)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;

	signal(SIGSEGV, caught);
	mmap((void *)0x10000000, 4096, PROT_READ, flags, -1, 0);
	mmap((void *)0x20000000, 4096, PROT_READ | PROT_WRITE, flags, -1, 0);
	return !(is_refused(0x1000) && is_refused(0x10000000) && !is_refused(0x20000000) &&
		 is_refused(-0x1000UL) && argc == 2 && is_major(argv[1]));
}
