// SPDX-License-Identifier: GPL-2.0
/*
 * usage: work KIND COUNT [FILE]
 *
 * Does COUNT pieces of one kind of work, and prints the nanoseconds that they took.
 */

#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../../modules/bench/window.h"

#define BLOCK_SIZE 4096

static int file, to_partner[2], from_partner[2];

static void check(long result, long expected)
{
	if (result != expected)
		err(1, "a system call returned %ld", result);
}

static void system_call(long index)
{
	getppid();
}

static void mark(long index)
{
	check(write(file, "just sixteen ...", 16), 16);
}

/* On one CPU, this is two switches between tasks. */
static void ping_pong(long index)
{
	char ball = 0;

	check(write(to_partner[1], &ball, 1), 1);
	check(read(from_partner[0], &ball, 1), 1);
}

static void read_block(long index)
{
	static _Alignas(BLOCK_SIZE) char block[BLOCK_SIZE];

	check(pread(file, block, BLOCK_SIZE, index % 1024 * BLOCK_SIZE), BLOCK_SIZE);
}

static void start_partner(void)
{
	pid_t child;
	char ball;

	check(pipe(to_partner) || pipe(from_partner), 0);
	child = fork();
	check(child < 0, 0);
	if (child)
		return;
	close(to_partner[1]);
	while (read(to_partner[0], &ball, 1) == 1)
		check(write(from_partner[1], &ball, 1), 1);
	_exit(0);
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

int main(int argc, char **argv)
{
	void (*piece)(long index);
	long count, elapsed;

	if (argc == 3 && !strcmp(argv[1], "syscall")) {
		piece = system_call;
	} else if (argc == 3 && !strcmp(argv[1], "ping-pong")) {
		piece = ping_pong;
		start_partner();
	} else if (argc == 4 && !strcmp(argv[1], "mark")) {
		piece = mark;
		file = open(argv[3], O_WRONLY);
	} else if (argc == 4 && !strcmp(argv[1], "block")) {
		piece = read_block;
		file = open(argv[3], O_RDONLY | O_DIRECT);
	} else {
		errx(2, "usage: work syscall|ping-pong COUNT, or work mark|block COUNT FILE");
	}
	if (file < 0)
		err(1, "%s", argv[3]);
	count = atol(argv[2]);

	elapsed = -now();
	window_mark(WINDOW_OPEN);
	for (long i = 0; i < count; i++)
		piece(i);
	window_mark(WINDOW_CLOSE);
	elapsed += now();
	window_mark(WINDOW_REPORT);
	printf("%ld\n", elapsed);
	return 0;
}
