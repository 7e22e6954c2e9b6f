# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Helpers for the cases of the recorder.

# shellcheck source=selftests/lib.sh
. "${BASH_SOURCE[0]%/*}/../../lib.sh"

export TEST=/sys/module/evtrace_test/parameters

# Without the minimal mux, an event is on only while a recording wants it.
modprobe evtrace minimal=0

# on_cpu CPU: moves this shell there.
on_cpu() {
	taskset -pc "$1" $$ >/dev/null
}

# log COMMAND: has evtrace_test log from this shell.
log() {
	echo "$*" >"$TEST/command"
}

# values [JQ]: makes one line of JQ, by default the field `value`, of the events on its input.
# The kernel may say something at any time, so its messages count only with MESSAGES=true.
values() {
	jq -rs "map(select(.event and (.event != \"printk:console\" or ${MESSAGES:-false}))
		| ${1:-.fields.value} // empty | tostring) | join(\" \")"
}

# held NAME [JQ]: the values in a recording.
held() {
	evtrace show --json --channel "$1" | values "${2:-}"
}

# saved DIR [JQ]: the values in a trace.
saved() {
	evtrace report --json "$1" | values "${2:-}"
}

# status_is NAME JQ: the expression holds for the recording's status.
status_is() {
	evtrace status --json "$1" | jq -e "$2" >/dev/null
}

has_recordings() {
	[[ -n $(evtrace status --json) ]]
}

# Whether test:routed is off. Its field `evaluations` counts the times that it was logged while on.
routed_is_off() {
	local round

	for round in 1 2; do
		evtrace record -e test:routed -o "probe$round" --force -- \
			sh -c "echo routed 0 >$TEST/command" 2>probe.log || fail "record failed: $(<probe.log)"
		assert log routed 0
	done
	(($(saved probe2 .fields.evaluations) == $(saved probe1 .fields.evaluations) + 1))
}
