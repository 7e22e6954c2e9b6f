// SPDX-License-Identifier: GPL-2.0
/*
 * Prints a line, and waits for the end of its input. Then it writes commands to
 * the file argv[1]: from a thread that was there before, from a new thread, and
 * from a new process.
 */

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int commands;

static void *log_values(void *number)
{
	while (getchar() != EOF)
		;
	if (dprintf(commands, "count %s", (char *)number) < 0)
		abort();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	commands = open(argv[1], O_WRONLY);
	if (pthread_create(&thread, NULL, log_values, "1") || write(1, "\n", 1) != 1)
		return 1;
	pthread_join(thread, NULL);
	if (pthread_create(&thread, NULL, log_values, "2"))
		return 1;
	pthread_join(thread, NULL);
	if (!fork())
		log_values("3");
	wait(NULL);
	return 0;
}
