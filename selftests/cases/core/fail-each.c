// SPDX-License-Identifier: GPL-2.0
/*
 * usage: fail-each STEP load FILE NAME PARAMETERS
 *        fail-each STEP read FILE
 *        fail-each STEP write FILE
 *
 * Loads a module, reads a file or writes 1 to it, again and again. Allocation
 * number 1 fails the first time, number 1 + STEP the next, and so on until none
 * is left to fail. Prints how many attempts failed with ENOMEM.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int attempt(char **arguments)
{
	static char buffer[1 << 16];
	int fd = open(arguments[1], strcmp(arguments[0], "write") ? O_RDONLY : O_WRONLY);
	long result;
	int error;

	if (fd < 0)
		return errno;
	if (strcmp(arguments[0], "load") == 0)
		result = syscall(SYS_finit_module, fd, arguments[3], 0);
	else if (strcmp(arguments[0], "read") == 0)
		result = read(fd, buffer, sizeof(buffer));
	else
		result = write(fd, "1", 1);
	error = result < 0 ? errno : 0;
	close(fd);
	return error;
}

int main(int argc, char **argv)
{
	int control = open("/proc/thread-self/fail-nth", O_RDWR), refusals = 0;

	for (int nth = 1;; nth += atoi(argv[1])) {
		char left[16] = "";
		int error;

		if (dprintf(control, "%d", nth) < 0)
			return 1;
		error = attempt(argv + 2);
		if (pread(control, left, sizeof(left) - 1, 0) < 0 || dprintf(control, "0") < 0)
			return 1;
		if (error && (error != ENOMEM || atoi(left))) {
			fprintf(stderr, "FAIL: allocation %d: %s\n", nth, strerror(error));
			return 1;
		}
		refusals += error != 0;

		/* The last attempt has met no fault, and leaves its module loaded. */
		if (atoi(left) || (!error && strcmp(argv[2], "write") == 0))
			return printf("%d\n", refusals) < 0;
		if (!error && argc > 4 && syscall(SYS_delete_module, argv[4], 0)) {
			perror("FAIL: unloading");
			return 1;
		}
	}
}
