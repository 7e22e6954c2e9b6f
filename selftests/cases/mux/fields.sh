#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a mux reads every type of field

# shellcheck source=selftests/twins.sh
. "${0%/*}/../../twins.sh"

# After the name: kind/shape/count x size. 99 and -1 stand for no such value.
expected='test:types size=89 dormant=0
small 1/0/1x1 integer=-128 second=99 text=-1 bytes=1 first=128
large 0/0/1x8 integer=-1 second=99 text=-1 bytes=8 first=255
hex 2/0/1x4 integer=48879 second=99 text=-1 bytes=4 first=239
yes 3/0/1x1 integer=1 second=99 text=-1 bytes=1 first=1
colour 7/0/1x1 integer=-1 second=99 text=-1 bytes=1 first=255
access 8/0/1x2 integer=257 second=99 text=-1 bytes=2 first=1
pointer 4/0/1x8 integer=4096 second=99 text=-1 bytes=8 first=0
code 5/0/1x8 integer=8192 second=99 text=-1 bytes=8 first=0
text 9/2/0x1 integer=99 second=97 text=16 bytes=16 first=116
absent 9/2/0x1 integer=99 second=110 text=6 bytes=6 first=40
mac 10/1/6x1 integer=99 second=0 text=-1 bytes=6 first=2
pair 1/1/2x2 integer=99 second=2 text=-1 bytes=4 first=255
words 0/2/0x4 integer=99 second=2 text=-1 bytes=12 first=1'

check() {
	log_on 0 types
	assert_eq "$(dmesg | sed -n "s/.*evtrace_twin_$twin: field //p")" "$expected"
}

each_twin check
