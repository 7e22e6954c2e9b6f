#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: scripts/vm and the test runner pass on what happened, and fail when they should

. "$(dirname "$(realpath "$0")")/../lib.sh"

# vm STATUS ARGUMENT...: leaves the output in the files stdout and stderr.
vm() {
	local status=0

	"$EVTRACE/scripts/vm" "${@:2}" >stdout 2>stderr || status=$?
	assert_eq $status "$1" "the status after"$'\n'"$(cat stdout stderr)"$'\n'
}

# new_case NAME LINE...
new_case() {
	printf '%s\n' "# description: $1" "# debug: yes" ". '$EVTRACE/selftests/lib.sh'" "${@:2}" >"cases/$1.sh"
}

mkdir -p "a folder/module" "a folder/cases"
cd "a folder"
echo 'obj-m := faulty.o' >module/Kbuild
cat >module/faulty.c <<'EOF'
#include <linux/module.h>
#include <linux/slab.h>

static bool warn, leak, stay;
module_param(warn, bool, 0);
module_param(leak, bool, 0);
module_param(stay, bool, 0);

static int faulty_init(void)
{
	WARN_ON(warn);
	for (int i = 0; leak && i < 10; i++)
		pr_info("%p\n", kzalloc(100, GFP_KERNEL));
	if (stay)
		__module_get(THIS_MODULE);
	return 0;
}
module_init(faulty_init);

static void faulty_exit(void)
{
}
module_exit(faulty_exit);

MODULE_DESCRIPTION("Misbehaves on request");
MODULE_LICENSE("GPL");
EOF

awkward=$'it\'s "$HOME" `id` \\ \n*'
# shellcheck disable=SC2016 # the guest expands it
vm 3 --cpus 3 --append marker -- sh -c 'printf %s "$1" >argument; cat; nproc >/dev/stderr
	grep -q marker /proc/cmdline || exit 1; sleep 1000 & exit 3' - "$awkward" < <(seq 50000)
assert_eq "$(<argument)" "$awkward"
assert cmp stdout <(seq 50000)
assert_eq "$(tail -n1 stderr)" 3

vm 124 --timeout 3 -- sleep 1000 </dev/null
assert_match "$(<stderr)" "stopped after 3 s"

vm 125 --module module -- modprobe faulty warn=1 </dev/null
assert_match "$(<stderr)" "reported a fault.*WARNING.*faulty"
assert_eq "$(<stdout)" ""

new_case 1-untidy 'modprobe evtrace' 'echo 0 >/sys/devices/system/cpu/cpu1/online' 'sleep 1000 &'
new_case 2-tidied 'assert_not grep evtrace /proc/modules' 'assert_not pgrep sleep' 'nproc | grep -x 2'
new_case 3-fails 'false' 'true'
new_case 4-hangs '# timeout: 1' 'sleep 1000'
new_case 5-warns 'modprobe faulty warn=1'
new_case 6-stays 'modprobe faulty leak=1 stay=1'
new_case slow '# slow: yes'
new_case stock '# kernels: stock'
vm 125 --kernel debug --timeout 3000 --module module -- "$EVTRACE/selftests/run" ./cases </dev/null
assert_eq "$(sed -nE 's/^(ok|not ok) [0-9] (.*\/)?([^ ]*) # .*/\1 \3/p' stdout)" "\
ok 1-untidy
ok 2-tidied
not ok 3-fails
not ok 4-hangs
not ok 5-warns
not ok 6-stays
not ok kmemleak"
for message in "3-fails.sh:4" "timed out" "the kernel warned" "will not unload: faulty" "unreferenced object"; do
	assert_match "$(<stdout)" "$message"
done
