// SPDX-License-Identifier: GPL-2.0
/* Drives /dev/evtrace by its header. argv[1] is the file for evtrace_test's commands. */

#include <errno.h>
#include <fcntl.h>
#include <linux/evtrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct list {
	char bytes[16384];
	size_t size;
};

static int device;
static char message[EVTRACE_MAX_MESSAGE];
static struct list list;

static void check(int line, int holds)
{
	if (holds)
		return;
	fprintf(stderr, "FAIL: abi.c:%d: errno %d, message \"%s\"\n", line, errno, message);
	exit(1);
}

#define CHECK(holds) check(__LINE__, holds)
#define REFUSED(command, error, reason) CHECK(is_refused(command, error, reason))

static void put(struct list *to, __u32 key, const void *value, size_t size)
{
	struct evtrace_attribute head = { key, size };

	memcpy(to->bytes + to->size, &head, sizeof(head));
	memcpy(to->bytes + to->size + sizeof(head), value, size);
	to->size += sizeof(head) + (size + 7) / 8 * 8;
}

static void put_number(__u32 key, __u64 number)
{
	put(&list, key, &number, sizeof(number));
}

static void begin(const char *name)
{
	list = (struct list){};
	put(&list, EVTRACE_KEY_NAME, name, strlen(name));
}

/* Selects test:count if "value < 3", and otherwise goes to @target. */
static void put_selection(__u32 key, __u16 target)
{
	struct {
		struct evtrace_instruction head;
		char name[8];
	} program = { { 3, EVTRACE_ACCEPT, target, EVTRACE_OPERATOR_LESS, 0, 1, 5 }, "value" };
	struct list inner = {};

	put(&inner, EVTRACE_KEY_EVENT, "test:count", 10);
	put(&inner, EVTRACE_KEY_FILTER, &program, sizeof(program.head) + 5);
	put(&list, key, inner.bytes, inner.size);
}

static int request(unsigned long command)
{
	struct evtrace_request request = { (size_t)list.bytes, list.size, (size_t)message };

	return ioctl(device, command, &request);
}

static int is_refused(unsigned long command, int error, const char *reason)
{
	return request(command) < 0 && errno == error && strstr(message, reason);
}

static void refuse_malformed_requests(void)
{
	struct evtrace_request unmapped = { 8, 8 };

	CHECK(ioctl(device, EVTRACE_IOC_CREATE, NULL) < 0 && errno == EFAULT);
	CHECK(ioctl(device, EVTRACE_IOC_CREATE, &unmapped) < 0 && errno == EFAULT);
	CHECK(ioctl(device, EVTRACE_IOC_FLUSH) < 0 && errno == ENOTTY);
	list.size = EVTRACE_MAX_REQUEST + 1;
	REFUSED(EVTRACE_IOC_CREATE, E2BIG, "1 MiB");

	begin("a");
	list.size--;
	REFUSED(EVTRACE_IOC_CREATE, EINVAL, "cut off");
	list.bytes[list.size++] = 1;
	REFUSED(EVTRACE_IOC_CREATE, EINVAL, "padding");
	begin("a");
	put_number(9999, 0);
	REFUSED(EVTRACE_IOC_CREATE, EINVAL, "unknown");
	begin("a");
	put_number(EVTRACE_KEY_OVERWRITE, 1);
	REFUSED(EVTRACE_IOC_CREATE, EINVAL, "no value");
	REFUSED(EVTRACE_IOC_STOP, EINVAL, "does not belong");
	begin("a");
	put_number(EVTRACE_KEY_SIZE, -1);
	REFUSED(EVTRACE_IOC_CREATE, EINVAL, "");
	put_number(EVTRACE_KEY_SIZE, 1);
	REFUSED(EVTRACE_IOC_CREATE, EINVAL, "twice");
	begin("a\n");
	REFUSED(EVTRACE_IOC_CREATE, EINVAL, "control");
	begin("a");
	put_selection(EVTRACE_KEY_SELECT, 0);
	REFUSED(EVTRACE_IOC_CREATE, EINVAL, "forward");
	begin("a");
	put_selection(EVTRACE_KEY_TRIGGER, EVTRACE_REJECT);
	REFUSED(EVTRACE_IOC_CREATE, EINVAL, "start, stop or snapshot");
	for (int i = 0; i < EVTRACE_MAX_TRIGGERS; i++)
		put_selection(EVTRACE_KEY_TRIGGER, EVTRACE_REJECT);
	REFUSED(EVTRACE_IOC_CREATE, EINVAL, "16 triggers");
}

static int open_file(__u64 file)
{
	begin("a");
	put_number(EVTRACE_KEY_FILE, file);
	if (file == EVTRACE_FILE_CPU)
		put_number(EVTRACE_KEY_CPU, 0);
	return request(EVTRACE_IOC_OPEN);
}

static void record(const char *commands)
{
	char stats[4096] = "";
	int file;

	begin("a");
	put_selection(EVTRACE_KEY_SELECT, EVTRACE_REJECT);
	CHECK(request(EVTRACE_IOC_CREATE) == 0);
	CHECK(write(open(commands, O_WRONLY), "count 9", 7) == 7);
	CHECK(read(open_file(EVTRACE_FILE_STATS), stats, sizeof(stats) - 1) > 0);
	CHECK(strstr(stats, "written=3 ") != NULL);

	file = open_file(EVTRACE_FILE_CPU);
	CHECK(fcntl(file, F_GETFD) == FD_CLOEXEC && write(file, "x", 1) < 0);
	CHECK(open_file(EVTRACE_FILE_CPU) < 0 && errno == EBUSY);
	CHECK(open_file(EVTRACE_FILE_TRIGGERED) < 0 && errno == ENODATA);
	CHECK(open_file(99) < 0 && errno == EINVAL);
	begin("a");
	REFUSED(EVTRACE_IOC_RELEASE, ENODATA, "no trigger");
	put_number(EVTRACE_KEY_TIMEOUT, 1);
	REFUSED(EVTRACE_IOC_WAIT, ETIMEDOUT, "");
}

static void refuse_one_recording_too_many(void)
{
	for (int i = 1; i <= EVTRACE_MAX_RECORDINGS; i++) {
		char name[16];

		sprintf(name, "r%d", i);
		begin(name);
		put_number(EVTRACE_KEY_SIZE, 2 * getpagesize());
		put(&list, EVTRACE_KEY_NO_CONTEXT, "", 0);
		CHECK((request(EVTRACE_IOC_CREATE) == 0) == (i < EVTRACE_MAX_RECORDINGS));
	}
	CHECK(errno == ENOSPC);
}

int main(int argc, char **argv)
{
	device = open("/dev/evtrace", O_WRONLY);
	CHECK(device >= 0);
	refuse_malformed_requests();
	record(argv[1]);
	refuse_one_recording_too_many();
	CHECK(write(device, list.bytes, EVTRACE_MAX_MARK + 1) < 0 && errno == EMSGSIZE);
	return 0;
}
