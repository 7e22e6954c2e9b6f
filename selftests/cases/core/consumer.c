// SPDX-License-Identifier: GPL-2.0
/*
 * usage: consumer CPU-FILE COMMAND-FILE
 *
 * Checks the ABI of an empty, overwriting buffer of four pages, from its CPU.
 */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/evtrace.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096
#define HEADER 204
#define EVENT 12

#define CHECK(condition) check(condition, #condition, __LINE__)
#define FAILS(call, error) CHECK((long)(call) == -1 && errno == (error))

static int fd, commands;

static void check(int condition, const char *text, int line)
{
	if (!condition) {
		fprintf(stderr, "FAIL: line %d: %s (errno %d)\n", line, text, errno);
		exit(1);
	}
}

static void log_events(int count)
{
	CHECK(dprintf(commands, "count %d", count) > 0);
}

static int readable(int timeout_ms)
{
	struct pollfd waiter = { .fd = fd, .events = POLLIN };

	CHECK(poll(&waiter, 1, timeout_ms) >= 0);
	return waiter.revents == POLLIN;
}

static const char *check_mappings(void)
{
	struct evtrace_buffer_info info;
	char *map;

	CHECK(ioctl(fd, EVTRACE_IOC_INFO, &info) == 0);
	CHECK(info.subbuffer_size == PAGE && info.subbuffers == 4);
	FAILS(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), EACCES);
	FAILS(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0), EACCES);
	FAILS(mmap(NULL, info.map_size + PAGE, PROT_READ, MAP_SHARED, fd, 0), ENXIO);
	FAILS(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, info.map_size), ENXIO);
	map = mmap(NULL, info.map_size, PROT_READ, MAP_SHARED, fd, 0);
	CHECK(map != MAP_FAILED);
	FAILS(mprotect(map, PAGE, PROT_READ | PROT_WRITE), EACCES);
	FAILS(mremap(map, info.map_size, info.map_size + PAGE, MREMAP_MAYMOVE), EFAULT);
	/* A debugger's writes get past a mere lack of PROT_WRITE. */
	FAILS(pwrite(open("/proc/self/mem", O_RDWR), "x", 1, (off_t)map), EIO);
	return map;
}

static void check_empty(void)
{
	struct evtrace_packet packet;
	char byte;

	CHECK(!readable(0) && read(fd, &byte, 1) == 0);
	CHECK(ioctl(fd, EVTRACE_IOC_FLUSH) == 0);
	FAILS(ioctl(fd, EVTRACE_IOC_TAKE, &packet), EAGAIN);
	FAILS(ioctl(fd, EVTRACE_IOC_GIVE), EINVAL);
}

static void check_packets(const char *map)
{
	struct evtrace_packet packet, again;
	char copy[PAGE];
	uint32_t value;

	log_events(2);
	CHECK(!readable(0));
	CHECK(ioctl(fd, EVTRACE_IOC_FLUSH) == 0 && readable(0));

	/* A stream starts with an empty packet. A bad address loses nothing. */
	FAILS(ioctl(fd, EVTRACE_IOC_TAKE, NULL), EFAULT);
	FAILS(read(fd, (void *)map, 1), EFAULT);
	CHECK(ioctl(fd, EVTRACE_IOC_TAKE, &packet) == 0 && packet.size == HEADER);
	memcpy(&value, map + packet.offset, sizeof(value));
	CHECK(value == 0xC1FC1FC1 && ioctl(fd, EVTRACE_IOC_GIVE) == 0);

	/* After a long gap in time, a record's header has 8 bytes more. */
	CHECK(ioctl(fd, EVTRACE_IOC_TAKE, &packet) == 0);
	CHECK(packet.size == HEADER + 2 * EVENT || packet.size == HEADER + 2 * EVENT + 8);
	memcpy(&value, map + packet.offset + packet.size - sizeof(value), sizeof(value));
	CHECK(value == 1);

	/* The writer laps the ring many times while the packet is held. */
	memcpy(copy, map + packet.offset, packet.size);
	log_events(10000);
	CHECK(ioctl(fd, EVTRACE_IOC_TAKE, &again) == 0 && again.offset == packet.offset);
	CHECK(memcmp(copy, map + packet.offset, packet.size) == 0);
	CHECK(ioctl(fd, EVTRACE_IOC_GIVE) == 0);
	while (read(fd, copy, sizeof(copy)) > 0)
		;
}

static void check_wake_up(void)
{
	if (fork() == 0) {
		usleep(300000);
		log_events(PAGE / EVENT);
		exit(0);
	}
	/* Without a wake-up, the alarm ends the test. */
	alarm(100);
	CHECK(readable(-1));
}

int main(int argc, char **argv)
{
	const char *map;

	CHECK(argc == 3);
	fd = open(argv[1], O_RDONLY);
	commands = open(argv[2], O_WRONLY);
	CHECK(fd >= 0 && commands >= 0);
	FAILS(open(argv[1], O_RDONLY), EBUSY);
	FAILS(lseek(fd, 0, SEEK_SET), ESPIPE);
	FAILS(ioctl(fd, _IO(EVTRACE_IOC_TYPE, 0xff)), ENOTTY);

	map = check_mappings();
	check_empty();
	check_packets(map);
	check_empty();
	check_wake_up();
	return 0;
}
