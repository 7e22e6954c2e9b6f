#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: events and their values are those that ftrace records at the same time
# timeout: 1800

# shellcheck source=selftests/cases/sources/common.bash
. "${0%/*}/common.bash"

# The workload must cause each of these, and what else their subsystems have is compared too.
generated=(sched:sched_switch sched:sched_process_exec irq:softirq_entry timer:hrtimer_start
	raw_syscalls:sys_enter signal:signal_deliver task:task_rename
	net:net_dev_xmit skb:consume_skb sock:inet_sock_set_state tcp:tcp_send_reset printk:console)
[[ $(uname -m) != x86_64 ]] || generated+=(exceptions:page_fault_user)
general=()
# Of these only the events named are compared.
single=(syscalls:sys_enter_openat syscalls:sys_exit_openat syscalls:sys_enter_mmap)
# These need fallback probes, which CONFIG_CFI rules out.
if [[ $EVTRACE_KERNEL != llvm ]]; then
	general+=(tcp:tcp_probe filelock:flock_lock_inode mmap:exit_mmap fib:fib_table_lookup)
	single+=(kmem:kmem_cache_free)
fi

globs=("${single[@]}")
for event in "${generated[@]}" "${general[@]}"; do
	globs+=("${event%:*}:*")
done

cat >workload <<'END'
echo $$ >pid
trap : USR1
kill -USR1 $$
echo "a message" >/dev/kmsg
flock lock true
sleep 0.05
exec 3<>/dev/tcp/127.0.0.1/7007
echo hello >&3
read -r -n 1 <&3
exec 3>&-
END

listening() {
	[[ -n $(ss -Hltn 'sport = 7007') ]]
}

ip link set lo up
{ echo "more than is read" && sleep 600; } | busybox nc -l -p 7007 >/dev/null &
wait_until listening

instance=$tracefs/instances/oracle
mkdir $instance
defer rmdir $instance
echo 16384 >$instance/buffer_size_kb
echo 1 >$instance/options/fields
load_sources "${globs[*]}"
for glob in "${globs[@]}"; do
	echo "$glob" >>$instance/set_event
done
# On the one CPU, the workload's last switch comes before the sleep ends.
taskset -c 0 bash -c 'bash workload; sleep 0.5'
echo 0 >$instance/tracing_on
while IFS=: read -r system event; do
	cat "$instance/events/$system/$event/format"
done <$instance/set_event >formats
: >$instance/set_event
rmmod evtrace_sources
collect
# ftrace prints addresses of code as numbers here.
evtrace report --json --no-symbols trace >events.json
assert_eq "$(lost)" 0 "events lost"

pid=$(<pid)
tids="$pid $(grep -F '"sched:sched_process_fork"' events.json |
	jq -r "select(.tid == $pid) | .fields.child_pid" | xargs)"
canonical() {
	gawk -M -v tids="$tids" -f "${0%/*}/canonical.awk" formats - | sort
}
grep -E -- "-(${tids// /|}) " $instance/trace | canonical >theirs
grep -E "\"tid\":(${tids// /|})," events.json |
	jq -r '[.tid, .event, (.fields | to_entries[] | "\(.key)=\(.value)")] | join("\t")' |
	canonical >ours

diff theirs ours >difference || fail "ftrace (<) and evtrace (>) differ: $(head -n 40 difference)"
assert_not grep -m 5 MISSING ours
for event in "${generated[@]}" "${general[@]}" "${single[@]}"; do
	assert grep -q " ${event#*:} " ours
done
echo "$(wc -l <ours) events of $(cut -d ' ' -f 2 ours | sort -u | wc -l) types agree"
