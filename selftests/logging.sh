# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Helpers for cases that log with the modules in modules/logging.

# shellcheck source=selftests/core.sh
. "${BASH_SOURCE[0]%/*}/core.sh"

# from_c COMMAND...: has evtrace_test_c run each command.
from_c() {
	local command

	for command; do
		taskset -c 0 tee /sys/module/evtrace_test_c/parameters/command <<<"$command" >/dev/null
	done
}

# Consumes the channel `minimal` into ./trace, in which babeltrace2 must find as many events as we do.
save_trace() {
	copy_channel minimal trace
	assert_eq "$(babeltrace2 trace | wc -l)" "$(query trace 'map(select(.event)) | length')" \
		"events that babeltrace2 prints"
}

# fields EVENT [FILTER]: prints the fields of each such event in the trace, as a JSON array.
fields() {
	query trace "map(select(.event == \"$1\") | .fields${2:+ | $2})"
}

# text EVENT: prints what follows the name in each such line of the report.
text() {
	evtrace report trace | sed -n "s/^.*[0-9]: $1: \?//p"
}

# assert_like_oracle COUNT: the trace has that many lines, each printed as the "oracle" after it.
assert_like_oracle() {
	assert_eq "$(fields line | jq length)" "$1" lines
	assert diff <(query trace '.[] | select(.event == "line") | .message') \
		<(query trace '.[] | select(.event == "oracle") | .fields.text')
	assert diff <(text line) <(text oracle | sed 's/^text=//')
}
