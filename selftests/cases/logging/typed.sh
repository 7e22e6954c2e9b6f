#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: C events of every type and size decode, and a line reads as a typed event does

# shellcheck source=selftests/logging.sh
. "${0%/*}/../../logging.sh"

modprobe evtrace_test_c
from_c types twins
save_trace
assert_eq "$(text c:types)" "$(tr '\n' ' ' <<'END' | sed 's/ $//'
small=-128 large=18446744073709551615 hex=0xbeef yes=true colour=RED access=READ|"é\\|APPEND
current=0x1000 code=0x2000 text=tab\t "quoted" é\n part=abc bytes=0200 words=[-1,2,3]
registers=[0x0,0xff] stack=[0x10,0x20] mac=0200000000ff pair=[7,4294967295]
END
)"
assert_eq "$(fields c:nulls)" '[{"bytes":"","pair":[0,0]}]'
assert_eq "$(fields c:empty)" '[{}]'
assert_eq "$(fields c:life .in)" '["init","init line","another file"]'

twin='{"len":1500,"delta":-2,"status":171,"queue":"rx","head":"0102","arg0":-3}'
assert_eq "$(fields c:twin)" "[$twin,$twin]"
assert_eq "$(babeltrace2 trace | sed -n 's/.*c:twin.*{ len/len/p' | uniq -c | awk '{ print $1 }')" 2

# A sub-buffer, less the packet's header, the long header of a record, and the context.
most=$(($(counter minimal subbuffer_size) - 204 - 12 - 4))
from_c "blob 4" "blob 65536" "blob $most" "blob $((most + 1))"
save_trace
assert_eq "$(query trace 'map(.lost // (.fields.data | length / 2 + 4))')" "[4,65536,$most,1]"
assert_eq "$(counter minimal oversize)" 1
assert_eq "$(fields c:blob '.data[500:506]')" '["","fa0001","fa0001"]'
