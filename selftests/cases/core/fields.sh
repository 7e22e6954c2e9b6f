#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a typed event of every field type, and raw events up to the limit, decode
# debug: yes

# shellcheck source=selftests/core.sh
. "${0%/*}/../../core.sh"

start_core
log_on 0 types
copy_channel minimal trace
assert_eq "$(query trace '.[0].fields | del(.large, .mac)')" \
	'{"small":-128,"hex":48879,"yes":true,"colour":-1,"access":257,"pointer":4096,"code":8192,"text":"tab\t \"quoted\" é","absent":"(null)","pair":[-1,2],"words":[1,2,3]}'
line=$(babeltrace2 trace)
assert_match "$line" 'large = 18446744073709551615, hex = 0xBEEF, yes = true, colour = \( "Red"'
assert_match "$line" 'access = 0x101 \{ "APPEND", "READ" \}'
assert_match "$line" 'level = \( "task" .*irqs_off = 0, tid = [1-9]'

# A sub-buffer, less the headers of the packet and the record, and the context.
largest=$((262144 - 204 - 12 - 4))
for size in 4 65536 $largest $((largest + 1)) $((16 << 20)) 5; do
	log_on 1 blob "$size"
done
copy_channel minimal trace
assert_eq "$(babeltrace2 trace 2>/dev/null | grep -o '_data_length = [0-9]*' | cut -d' ' -f3 | xargs)" \
	"0 65532 $((largest - 4)) 1"
assert_eq "$(query trace 'map(.lost // "event")')" '["event","event","event",2,"event"]'
assert_eq "$(counter minimal oversize)" 2
assert_eq "$(evtrace report trace | tr -d ' ' | grep -ci 'f9fa0001')" 2 "blobs with the right bytes"
