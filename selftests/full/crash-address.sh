#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: with the arguments of `evtrace generate cmdline`, KASLR loses no trace
#
# usage: selftests/full/crash-address.sh [MEMORY:CRASHES[:lockdown]...]

self=$(realpath "$0")
# In the guest, the host's directory for this test.
shared=$PWD
# shellcheck source=selftests/lib.sh
. "${0%/*}/../lib.sh"

# Recovers the trace of the previous boot, starts a recording, and panics.
run_boot() {
	local crash_count=$1

	grep 'Kernel code' /proc/iomem >>"$shared/kernel-addresses"
	if ((EVTRACE_BOOT > 1)); then
		# Hidden addresses spare each boot the parsing of /proc/kallsyms.
		echo 2 >/proc/sys/kernel/kptr_restrict
		evtrace recover -o trace 2>messages || fail "boot $EVTRACE_BOOT: $(<messages)"
		assert grep -aqF "boot-$((EVTRACE_BOOT - 1))-mark" trace/cpu0
		echo "$EVTRACE_BOOT" >>"$shared/recovered"
	fi
	((EVTRACE_BOOT <= crash_count)) || return 0
	# Loading evtrace_sources would take a third of each boot.
	mkdir /etc/modprobe.d
	echo 'install evtrace_sources /bin/true' >/etc/modprobe.d/evtrace.conf
	evtrace start flight --persistent -e evtrace:mark 2>messages
	assert_eq "$(<messages)" ""
	evtrace mark "boot-$EVTRACE_BOOT-mark"
	expect-crash
	echo c >/proc/sysrq-trigger
}

# run_crashes MEMORY CRASHES [lockdown]
run_crashes() {
	local vm=("$EVTRACE/scripts/vm" --cpus 1 --memory "$1") command='evtrace generate cmdline'
	local arguments address_count

	# The modules are not signed, so only the boot that generates the arguments is locked down.
	[[ -z ${3:-} ]] || command="echo integrity >/sys/kernel/security/lockdown && $command"
	arguments=$("${vm[@]}" -- sh -c "$command" </dev/null)
	assert_match "$arguments" "^$([[ -z ${3:-} ]] && echo memmap || echo reserve_mem)="
	rm -f recovered kernel-addresses
	"${vm[@]}" --timeout 3000 --reboots "$2" --append "$arguments" -- "$self" "$2" </dev/null
	assert_eq "$(wc -l <recovered)" "$2" "recovered traces"
	address_count=$(sort -u kernel-addresses | wc -l)
	assert test "$address_count" -gt $(($2 / 3))
	echo "$1, $arguments: $2 of $2 traces, with the kernel at $address_count physical addresses"
}

if [[ -n ${EVTRACE_BOOT:-} ]]; then
	run_boot "$1"
	exit
fi
(($# > 0)) || set -- 512M:40 4G:40 512M:20:lockdown
for configuration; do
	IFS=: read -ra fields <<<"$configuration"
	run_crashes "${fields[@]}"
done
