# SPDX-License-Identifier: GPL-2.0
#
# Prints the events of the threads in `tids` in one form, whichever tracer wrote
# them. Give it ftrace's format files, then ftrace's text with the option
# `fields`, or lines of "TID<tab>EVENT<tab>FIELD=VALUE<tab>...". Needs gawk -M.

function canonical(event, field, value) {
	if (size[event, field] == "text")
		return substr(value, 1, 60) # ftrace cuts a program's strings soon after.
	value = value == "true" ? 1 : value == "false" ? 0 : value + 0
	return value < 0 ? value + 2 ^ (8 * size[event, field]) : value
}

function emit(tid, event, values,    i, field, line) {
	if (!index(" " tids " ", " " tid " ") || !(event in count))
		return
	line = tid " " event
	for (i = 1; i <= count[event]; i++) {
		field = name[event, i]
		if (size[event, field] == "skip")
			continue
		line = line " " field "=" \
			(field in values ? canonical(event, field, values[field]) : "MISSING")
	}
	print line
}

/^name: / {
	described = $2
	count[described] = 0
	next
}

/^\tfield:/ && !/ common_/ {
	match($0, /field:(.*) ([A-Za-z0-9_]+)(\[.*\])?;\toffset:.*size:([0-9]+);/, part)
	name[described, ++count[described]] = part[2]
	if (part[1] == "__data_loc char[]" || (part[1] == "char" && part[3] != ""))
		size[described, part[2]] = "text"
	else if (part[3] != "" || part[1] ~ /__data_loc|char \*/)
		size[described, part[2]] = "skip" # ftrace does not print these faithfully.
	else
		size[described, part[2]] = part[4]
	next
}

/^[0-9]+\t/ {
	delete values
	n = split($0, column, "\t")
	for (i = 3; i <= n; i++) {
		at = index(column[i], "=")
		values[substr(column[i], 1, at - 1)] = substr(column[i], at + 1)
	}
	sub(/.*:/, "", column[2])
	emit(column[1], column[2], values)
	next
}

match($0, /-([0-9]+) +\[[0-9]+\] [^ ]+ +[0-9.]+: ([a-z0-9_]+):(.*)/, part) {
	delete values
	event = part[2]
	rest = part[3]
	for (i = event in count ? count[event] : 0; i > 0; i--) {
		field = name[event, i]
		at = index(rest, " " field "=")
		value = substr(rest, at + length(field) + 2)
		rest = substr(rest, 1, at - 1)
		if (size[event, field] != "text" && match(value, /\((-?[0-9]+)\)$/, number))
			value = number[1]
		if (at)
			values[field] = value
	}
	emit(part[1], event, values)
}
