// SPDX-License-Identifier: GPL-2.0
/*
 * usage: ringbuf OBJECT RING-SIZE PAYLOAD-SIZE PROGRAM...
 *
 * Attaches these programs of ringbuf.bpf.c and prints "ready". When its input
 * ends, prints how many records the ring holds, and their bytes.
 */

#include <bpf/libbpf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_PROGRAMS 8

static int count(void *records, void *data, size_t size)
{
	++*(size_t *)records;
	return 0;
}

int main(int argc, char **argv)
{
	struct bpf_program *programs[MAX_PROGRAMS];
	struct bpf_link *links[MAX_PROGRAMS];
	struct ring_buffer *ring;
	struct bpf_object *object;
	size_t records = 0, bytes;
	int wanted = argc - 4;
	__u32 size;

	if (wanted < 1 || wanted > MAX_PROGRAMS)
		errx(2, "usage: ringbuf OBJECT RING-SIZE PAYLOAD-SIZE PROGRAM...");
	size = atoi(argv[3]);
	object = bpf_object__open(argv[1]);
	if (!object || bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
						  &size, sizeof(size)))
		err(1, "%s", argv[1]);
	if (bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "ring"), atoi(argv[2])))
		err(1, "sizing the ring");
	for (int i = 0; i < wanted; i++) {
		programs[i] = bpf_object__find_program_by_name(object, argv[4 + i]);
		if (!programs[i] || bpf_program__set_autoload(programs[i], true))
			err(1, "%s", argv[4 + i]);
	}
	if (bpf_object__load(object))
		err(1, "loading");
	ring = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "ring"), count, &records, NULL);
	if (!ring)
		err(1, "mapping the ring");
	for (int i = 0; i < wanted; i++) {
		links[i] = bpf_program__attach(programs[i]);
		if (!links[i])
			err(1, "attaching %s", argv[4 + i]);
	}
	puts("ready");
	fflush(stdout);

	while (getchar() != EOF)
		;
	for (int i = 0; i < wanted; i++)
		bpf_link__destroy(links[i]);
	bytes = ring__avail_data_size(ring_buffer__ring(ring, 0));
	if (ring_buffer__consume(ring) < 0)
		err(1, "reading the ring");
	printf("%zu %zu\n", records, bytes);
	return 0;
}
