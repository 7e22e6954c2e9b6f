// SPDX-License-Identifier: GPL-2.0
/*
 * usage: holder map|poll FILE
 *
 * "map" keeps only a mapping of FILE, and reads it again once its input ends.
 * "poll" waits for FILE to hang up, and then copies the rest of it.
 * Both create the file "ready" before they wait.
 */

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct pollfd waiter = { .fd = open(argv[2], O_RDONLY) };
	char buffer[4096];
	ssize_t size;

	if (strcmp(argv[1], "map") == 0) {
		const char *map = mmap(NULL, sizeof(buffer), PROT_READ, MAP_SHARED, waiter.fd, 0);

		if (map == MAP_FAILED || close(waiter.fd) || creat("ready", 0600) < 0)
			return 1;
		while (read(STDIN_FILENO, buffer, 1) > 0)
			;
		return write(STDOUT_FILENO, map, 4) != 4;
	}

	if (creat("ready", 0600) < 0 || poll(&waiter, 1, -1) != 1 || waiter.revents != POLLHUP)
		return 1;
	while ((size = read(waiter.fd, buffer, sizeof(buffer))) > 0) {
		if (write(STDOUT_FILENO, buffer, size) != size)
			return 1;
	}
	return size != 0;
}
