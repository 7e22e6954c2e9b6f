#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: on a terminal the command gets one SIGINT, whether from Ctrl-C or from kill

# shellcheck source=selftests/cases/recorder/common.bash
. "${0%/*}/common.bash"

cat >count.pl <<'PERL'
my $count = 0;
$SIG{INT} = sub { $count++ };
open(my $pid, '>', 'recorder.pid') or die;
print $pid getppid, "\n";
close $pid;
sleep 1 until $count;
sleep 1;
exit 10 + $count;
PERL

press_ctrl_c() {
	printf '\3' >&"$keyboard"
}

send_sigint() {
	kill -INT "$(<recorder.pid)"
}

mkfifo keys
for interrupt in press_ctrl_c send_sigint; do
	rm -f recorder.pid
	exec {keyboard}<>keys
	script -qec 'exec evtrace record -e evtrace:mark -o trace --force -- perl count.pl' /dev/null <keys &
	wait_until test -s recorder.pid
	$interrupt
	assert_status 11 wait $!
	exec {keyboard}>&-
done
