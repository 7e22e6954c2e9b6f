// SPDX-License-Identifier: GPL-2.0
/* A second thread prints its id, waits for a byte on standard input, and executes /bin/true. */

#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *run_worker(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	dprintf(STDOUT_FILENO, "%d\n", gettid());
	getchar();
	execl("/bin/true", "true", NULL);
	_exit(1);
}

int main(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run_worker, NULL))
		return 1;
	return pthread_join(thread, NULL);
}
