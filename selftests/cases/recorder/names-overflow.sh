#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: when renames overflow the history, an event has its thread's name or none

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

# The recorder is stopped meanwhile, so it misses the names of the first marks.
cat >rename.pl <<'PERL'
open(my $comm, '>', '/proc/self/comm') or die;
open(my $marks, '>', '/dev/evtrace') or die;
kill STOP => getppid;
for my $index (1 .. 20000) {
	syswrite($comm, "c$index");
	syswrite($marks, "c$index") if $index % 100 == 0;
}
kill CONT => getppid;
PERL
evtrace start flight -e evtrace:mark
echo bystander >/dev/evtrace
evtrace record -e evtrace:mark -o trace -- perl rename.pl 2>summary
assert_match "$(<summary)" 'some events have no thread name'
evtrace snapshot flight -o snapshot

for directory in trace snapshot; do
	kinds=$(saved $directory 'select(.fields.text // "" | test("^c[0-9]"))
		| if .comm == .fields.text then "correct" else .comm // "unnamed" end')
	assert_eq "$(tr ' ' '\n' <<<"$kinds" | uniq | xargs)" "unnamed correct"
done
# A thread that was never renamed keeps its name across the gap.
assert_eq "$(saved snapshot 'select(.fields.text == "bystander").comm')" bash
