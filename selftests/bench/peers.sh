# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# LTTng and the BPF ring buffer, for a benchmark that says "needs: peers". Each
# is started and stopped as measure.sh does ftrace.

peers=$EVTRACE/out/peers
peer_libraries=$peers/root/usr/lib/x86_64-linux-gnu

# The size of a payload, and the most other bytes that one step of a loop records.
PEER_PAYLOAD=0
PEER_OVERHEAD=32

# Prints the bytes of a buffer that holds all rounds of a loop on $1 CPUs.
room_for_loop() {
	local size=$((1 << 20))

	while ((size < $1 * LOOP_ROUNDS * LOOP_EVENTS * (PEER_PAYLOAD + PEER_OVERHEAD) * 4 / 3)); do
		size=$((size * 2))
	done
	echo $size
}

lttng() {
	LD_LIBRARY_PATH=$peer_libraries "$peers/root/usr/bin/lttng" --no-sessiond "$@" >>lttng.log
}

# Starts LTTng's daemon, unless that is done. It sees, and loads, only LTTng's modules.
load_lttng() {
	[[ ! -d /sys/module/lttng_tracer ]] || return 0
	mkdir -p /var/run
	# shellcheck disable=SC2016 # the inner shell expands these
	LD_LIBRARY_PATH=$peer_libraries \
		LTTNG_SESSION_CONFIG_XSD_PATH=$peers/root/usr/share/xml/lttng \
		unshare -m sh -ec 'mount --bind "$0/lib/modules" /usr/lib/modules/; exec "$@"' "$peers" \
		"$peers/root/usr/bin/lttng-sessiond" --daemonize --kmod-probes=sched,block --group=root \
		--consumerd64-path="$peer_libraries/lttng/libexec/lttng-consumerd"
	modprobe -d "$peers" lttng_bench
}

# enable_in_lttng EVENT...: "syscalls" stands for all system calls, and "syscalls:NAME" for one.
enable_in_lttng() {
	local event

	for event; do
		case $event in
		syscalls) lttng enable-event --kernel --channel bench --syscall --all ;;
		syscalls:*) lttng enable-event --kernel --channel bench --syscall "${event#*:}" ;;
		*) lttng enable-event --kernel --channel bench "$event" ;;
		esac
	done
}

# start_lttng EVENT...: a flight recorder, without context.
start_lttng() {
	load_lttng
	lttng create bench --snapshot --output "$PWD/lttng"
	lttng enable-channel --kernel bench --overwrite --subbuf-size 256K \
		--num-subbuf $(($(room_for_loop 1) >> 18))
	enable_in_lttng "$@"
	lttng start
}

# stop_lttng LEAST: its trace has the size of at least that many events. Sets $bytes.
stop_lttng() {
	local size

	lttng stop --no-wait
	lttng snapshot record
	lttng destroy --no-wait
	size=$(cat lttng/*/kernel/bench_* | wc -c)
	rm -r lttng
	assert test "$size" -ge $(($1 * (4 + PEER_PAYLOAD)))
	bytes=$(calc "$size / $1")
}

# start_bpf PROGRAM...: see peers/ringbuf.bpf.c.
start_bpf() {
	local said room

	room=$(room_for_loop "$(nproc)")
	coproc bpf { exec "$peers/ringbuf" "$peers/ringbuf.bpf.o" "$room" $PEER_PAYLOAD "$@"; }
	exec {bpf_output}<&"${bpf[0]}"
	read -r said <&"$bpf_output"
	assert_eq "$said" ready
}

# stop_bpf LEAST: it has recorded at least that many events. Sets $bytes.
stop_bpf() {
	local input=${bpf[1]} pid=$bpf_PID events size

	exec {input}>&-
	read -r events size <&"$bpf_output"
	exec {bpf_output}<&-
	wait "$pid"
	assert test "$events" -ge "$1"
	bytes=$(calc "$size / $events")
}

declare -A tool_names=([evtrace]=evtrace [ftrace]=ftrace [lttng]=LTTng [bpf]=BPF)
peer_tools=(ftrace lttng bpf)
# What each tool took in the latest comparison.
declare -A costs

# measure_peers WORK EVENT LOOP [SIZE]: times a loop that passes a tracepoint. Sets $best.
measure_peers() {
	local PEER_PAYLOAD=${4:-0} tool

	costs=()
	for tool in "${peer_tools[@]}"; do
		"start_$tool" "$2"
		costs[$tool]=$(time_loop "$3" "$PEER_PAYLOAD")
		result "$1" "${tool_names[$tool]}" "${costs[$tool]}"
		"stop_$tool" $((LOOP_ROUNDS * LOOP_EVENTS))
		result_bytes "$1" "${tool_names[$tool]}"
	done
	best=$(printf '%s\n' "${costs[@]}" | sort -n | sed -n 1p)
}
