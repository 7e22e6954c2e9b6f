/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ABI of evtrace's per-CPU buffer files, and that of /dev/evtrace.
 *
 * A consumer either calls read(), or maps the file read-only and takes and
 * gives back one packet at a time. poll() reports EPOLLIN while a finished
 * packet waits, and EPOLLHUP once the channel has closed.
 */
#ifndef _UAPI_LINUX_EVTRACE_H
#define _UAPI_LINUX_EVTRACE_H

#include <linux/ioctl.h>
#include <linux/types.h>

/**
 * struct evtrace_buffer_info - the dimensions of one CPU's buffer
 * @map_size: how many bytes can be mapped
 * @subbuffer_size: the size of the largest packet
 * @subbuffers: how many finished packets can wait in the buffer
 */
struct evtrace_buffer_info {
	__u64 map_size;
	__u32 subbuffer_size;
	__u32 subbuffers;
};

/**
 * struct evtrace_packet - where a packet lies in the mapping
 * @offset: its first byte
 * @size: its size in bytes
 */
struct evtrace_packet {
	__u64 offset;
	__u64 size;
};

#define EVTRACE_IOC_TYPE	0xE7

/* Get the buffer's dimensions. */
#define EVTRACE_IOC_INFO	_IOR(EVTRACE_IOC_TYPE, 0x01, struct evtrace_buffer_info)

/*
 * Hold the oldest finished packet, or fail with EAGAIN if there is none. The
 * packet does not change, and is returned again, until it is given back. If
 * the file is closed first, the next consumer gets it.
 */
#define EVTRACE_IOC_TAKE	_IOR(EVTRACE_IOC_TYPE, 0x02, struct evtrace_packet)

/* Give back the packet that is held, or fail with EINVAL if none is. */
#define EVTRACE_IOC_GIVE	_IO(EVTRACE_IOC_TYPE, 0x03)

/*
 * Make every event and loss so far ready to be taken. The events of the packet
 * that is being written become a packet of their own. The CPU is interrupted
 * only if it has lost events, and need not answer.
 */
#define EVTRACE_IOC_FLUSH	_IO(EVTRACE_IOC_TYPE, 0x04)

/*
 * /dev/evtrace controls recordings. Its ioctls need CAP_SYS_ADMIN, and
 * Documentation/control.md lists the attributes that each of them takes. What
 * is written to the device is logged as a mark.
 */

#define EVTRACE_MAX_REQUEST		1048576	/* bytes of attributes */
#define EVTRACE_MAX_RECORDINGS		64
#define EVTRACE_MAX_SELECTIONS		256	/* in a recording */
#define EVTRACE_MAX_TRIGGERS		16	/* in a recording */
#define EVTRACE_MAX_PIDS		1024	/* in a recording */
#define EVTRACE_MAX_GLOB		255	/* bytes */
#define EVTRACE_MAX_FUNCTIONS		8192	/* bytes of globs */
#define EVTRACE_MAX_DESCRIPTION		8192	/* bytes */
#define EVTRACE_MAX_MARK		1024	/* bytes, without the newline */
#define EVTRACE_MAX_MESSAGE		256	/* bytes, with the NUL */
#define EVTRACE_MAX_INSTRUCTIONS	256	/* in a filter */

/**
 * struct evtrace_request - the argument of every ioctl of /dev/evtrace
 * @attributes: the address of a list of &struct evtrace_attribute
 * @size: the size of the list in bytes
 * @message: zero, or the address of %EVTRACE_MAX_MESSAGE bytes, where a refusal
 *	leaves its reason as a string, which may be empty
 */
struct evtrace_request {
	__u64 attributes;
	__u64 size;
	__u64 message;
};

/**
 * struct evtrace_attribute - what comes before a value in a request
 * @key: an &enum evtrace_key; one that is unknown or out of place is refused
 * @size: the size of the value in bytes
 *
 * Zeros follow the value, up to a multiple of 8 bytes. A flag has no value, a
 * number is a __u64, text is UTF-8 without a NUL or other control character,
 * and a nested value is another list.
 */
struct evtrace_attribute {
	__u32 key;
	__u32 size;
};

enum evtrace_key {
	EVTRACE_KEY_NAME = 1,		/* text */
	EVTRACE_KEY_DESCRIPTION = 2,	/* text */
	EVTRACE_KEY_OVERWRITE = 3,	/* flag */
	EVTRACE_KEY_SIZE = 4,		/* number */
	EVTRACE_KEY_SUBBUFFER_SIZE = 5,	/* number */
	EVTRACE_KEY_NO_CONTEXT = 6,	/* flag */
	EVTRACE_KEY_CPU = 7,		/* number */
	EVTRACE_KEY_DETACHED = 8,	/* flag */
	EVTRACE_KEY_PID = 9,		/* number */
	EVTRACE_KEY_CHILDREN = 10,	/* flag */
	EVTRACE_KEY_OWN_CHILDREN = 11,	/* flag */
	EVTRACE_KEY_SELECT = 12,	/* nested */
	EVTRACE_KEY_TRIGGER = 13,	/* nested */
	EVTRACE_KEY_EVENT = 14,		/* text */
	EVTRACE_KEY_FILTER = 15,	/* struct evtrace_instruction, repeated */
	EVTRACE_KEY_ANY_THREAD = 16,	/* flag */
	EVTRACE_KEY_ACTION = 17,	/* number: enum evtrace_action */
	EVTRACE_KEY_COUNT = 18,		/* number */
	EVTRACE_KEY_AFTER = 19,		/* number */
	EVTRACE_KEY_IGNORE_OWN = 20,	/* flag */
	EVTRACE_KEY_KEEP_OWN = 21,	/* text */
	EVTRACE_KEY_FILE = 22,		/* number: enum evtrace_file */
	EVTRACE_KEY_CURSOR = 23,	/* number */
	EVTRACE_KEY_ALIVE = 24,		/* flag */
	EVTRACE_KEY_TIMEOUT = 25,	/* number */
	EVTRACE_KEY_SAVED = 26,		/* flag */
	EVTRACE_KEY_FUNCTIONS = 27,	/* text */
	EVTRACE_KEY_GRAPH = 28,		/* text */
	EVTRACE_KEY_ALLOW_UNKNOWN = 29,	/* flag */
	EVTRACE_KEY_STACK = 30,		/* flag */
	EVTRACE_KEY_PERSISTENT = 31,	/* flag */
	EVTRACE_KEY_FLUSH = 32,		/* flag */
	EVTRACE_KEY_DUMP = 33,		/* number */
	EVTRACE_KEY_TRACE = 34,		/* number */
};

enum evtrace_action {
	EVTRACE_ACTION_START = 1,
	EVTRACE_ACTION_STOP = 2,
	EVTRACE_ACTION_SNAPSHOT = 3,
};

enum evtrace_file {
	EVTRACE_FILE_EVENTS = 1,
	EVTRACE_FILE_STATUS = 2,
	EVTRACE_FILE_METADATA = 3,
	EVTRACE_FILE_STATS = 4,
	EVTRACE_FILE_SNAPSHOT = 5,
	EVTRACE_FILE_CPU = 6,
	EVTRACE_FILE_TRIGGERED = 7,
	EVTRACE_FILE_THREADS = 8,
	EVTRACE_FILE_SYMBOLS = 9,
	EVTRACE_FILE_REGION = 10,
};

enum evtrace_operator {
	EVTRACE_OPERATOR_EQUAL = 1,
	EVTRACE_OPERATOR_NOT_EQUAL = 2,
	EVTRACE_OPERATOR_LESS = 3,
	EVTRACE_OPERATOR_LESS_OR_EQUAL = 4,
	EVTRACE_OPERATOR_GREATER = 5,
	EVTRACE_OPERATOR_GREATER_OR_EQUAL = 6,
	EVTRACE_OPERATOR_SHARES_BITS = 7,
	EVTRACE_OPERATOR_GLOB = 8,
	EVTRACE_OPERATOR_NOT_GLOB = 9,
};

enum evtrace_common {
	EVTRACE_COMMON_CPU = 1,
	EVTRACE_COMMON_PID = 2,
	EVTRACE_COMMON_COMM = 3,
	EVTRACE_COMMON_PRIORITY = 4,
};

#define EVTRACE_ACCEPT	0xFFFF
#define EVTRACE_REJECT	0xFFFE

/**
 * struct evtrace_instruction - one comparison of a filter
 * @number: what an integer is compared with
 * @if_true: the index of a later instruction, %EVTRACE_ACCEPT or %EVTRACE_REJECT
 * @if_false: likewise, if the comparison does not hold or does not apply
 * @op: an &enum evtrace_operator
 * @fallback: zero, or the &enum evtrace_common for events that lack the field
 * @number_kind: 0 for no number, 1 if it is unsigned, 2 if it is signed
 * @name_size: the size of the field's name
 * @text_size: the size of the text that a string is compared with
 * @reserved: zeros
 *
 * The name, the text and the next instruction follow, with no padding.
 */
struct evtrace_instruction {
	__u64 number;
	__u16 if_true;
	__u16 if_false;
	__u8 op;
	__u8 fallback;
	__u8 number_kind;
	__u8 name_size;
	__u8 text_size;
	__u8 reserved[7];
};

#define EVTRACE_IOC_CREATE	_IOW(EVTRACE_IOC_TYPE, 0x10, struct evtrace_request)
#define EVTRACE_IOC_START	_IOW(EVTRACE_IOC_TYPE, 0x11, struct evtrace_request)
#define EVTRACE_IOC_STOP	_IOW(EVTRACE_IOC_TYPE, 0x12, struct evtrace_request)
#define EVTRACE_IOC_CLEAR	_IOW(EVTRACE_IOC_TYPE, 0x13, struct evtrace_request)
#define EVTRACE_IOC_DESTROY	_IOW(EVTRACE_IOC_TYPE, 0x14, struct evtrace_request)
#define EVTRACE_IOC_OPEN	_IOW(EVTRACE_IOC_TYPE, 0x15, struct evtrace_request)
#define EVTRACE_IOC_WAIT	_IOW(EVTRACE_IOC_TYPE, 0x16, struct evtrace_request)
#define EVTRACE_IOC_RELEASE	_IOW(EVTRACE_IOC_TYPE, 0x17, struct evtrace_request)
#define EVTRACE_IOC_REARM	_IOW(EVTRACE_IOC_TYPE, 0x18, struct evtrace_request)
#define EVTRACE_IOC_DISCARD	_IOW(EVTRACE_IOC_TYPE, 0x19, struct evtrace_request)

#endif /* _UAPI_LINUX_EVTRACE_H */
