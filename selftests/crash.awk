# SPDX-License-Identifier: GPL-2.0
#
# usage: gawk -f crash.awk WRITTEN REPORT.json
#
# Checks that each context's events in a trace are numbered without a gap, and that on each
# CPU those before and after them are counted as lost. Only an event that was still being
# logged may be neither. Prints how many were read, and how many were done but come after
# the last that was read.

function die(message) {
	print "crash.awk: " message >"/dev/stderr"
	failed = 1
	exit 1
}

function number(key) {
	return match($0, "\"" key "\":([0-9]+)", found) ? found[1] + 0 : 0
}

FILENAME == ARGV[1] {
	begun[$1][$2] = $3
	done[$1][$2] = $4
	next
}

/"event":"crash:step"/ {
	cpu = number("cpu")
	level = number("level")
	sequence = number("sequence")
	if ((cpu, level) in following && sequence != following[cpu, level])
		die("CPU " cpu ", level " level ": " sequence " in place of " following[cpu, level])
	if (sequence >= begun[cpu][level])
		die("CPU " cpu ", level " level ": " sequence " was never written")
	following[cpu, level] = sequence + 1
	if (!(cpu in before))
		before[cpu] = seen[cpu] + 0
	seen[cpu]++
	steps[cpu]++
	read++
}

!/"event":/ {
	seen[number("cpu")] += number("lost")
}

END {
	if (failed)
		exit 1
	for (cpu in begun) {
		least = most = after = 0
		for (level in begun[cpu]) {
			least += done[cpu][level]
			most += begun[cpu][level]
			if ((cpu, level) in following && done[cpu][level] > following[cpu, level])
				after += done[cpu][level] - following[cpu, level]
		}
		# A context with no event in the trace shows only in the sum.
		rest = least - before[cpu] - steps[cpu]
		missing += rest > after ? rest : after
		# The ledger does not count blobs, of which `torn` were being written.
		if (seen[cpu] < least || seen[cpu] > most + torn)
			die("CPU " cpu ": " seen[cpu] " read or lost, but " least " to " most " written")
	}
	print "read=" read + 0 " missing=" missing + 0
}
