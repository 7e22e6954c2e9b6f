#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a module is refused by another evtrace, when it is built and when it is loaded

. "$(dirname "$(realpath "$0")")/../lib.sh"

mkdir other module
cp -r "$EVTRACE"/{include,rust,scripts} other
echo 'obj-m += rust/core/' >other/Kbuild

# build_other NAME: builds the core of the copy as NAME.ko.
build_other() {
	other/scripts/build
	cp other/out/build/stock/rust/core/evtrace.ko "$1.ko"
}

# make_module ARGUMENT...: runs Kbuild on a module that uses the copy.
make_module() {
	(
		# shellcheck source=/dev/null
		. other/scripts/lib/common.sh
		use_kernel stock
		# shellcheck disable=SC2154
		kbuild "$kernel_build" -s M="$PWD/module" EVTRACE="$PWD/other" "$@"
	)
}

cp "$EVTRACE"/Documentation/examples/c-mux/* module
assert_fails 'evtrace is not built for kernel .* "make modules KDIR=' make_module modules
make_module clean

echo '// Changed.' >>other/rust/core/event/site.rs
build_other revision
sed -i 's/^version = .*/version = "99.0.0-rc1"/' other/rust/tools/Cargo.toml
build_other version

# This is where an installed evtrace has its build.
read -r release _ <other/out/build/stock/rust/core/built-for
mkdir other/build
ln -s ../out/build/stock "other/build/$release"
make_module modules
assert_fails 'not built for kernel 1.2.3' make_module KERNELRELEASE=1.2.3 modules
echo '/* Changed. */' >>other/include/linux/evtrace.h
assert_fails 'was built from other headers' make_module modules

cat >guest.sh <<'EOF'
here=$PWD
. "$1/selftests/lib.sh"

# refused MODULE SYMBOL
refused() {
	assert_fails 'Unknown symbol' insmod "$(modinfo -n "$1")"
	assert_dmesg "$1: Unknown symbol .*$2"
}

# The first of each list only logs, and the second is only a mux.
rust=(evtrace_test evtrace_test_mux evtrace_counter evtrace_sources)
c=(evtrace_test_old error_mux_c)

insmod "$here/version.ko"
assert_eq "$(</sys/module/evtrace/version)" 99.0.0-rc1
for module in "${rust[@]}"; do
	refused "$module" BUILT_FOR_ANOTHER_EVTRACE
done
for module in "${c[@]}"; do
	refused "$module" "built_for_evtrace_$(modinfo -F version evtrace | tr .- _)_"
done
insmod "$here/module/error_mux_c.ko"
rmmod error_mux_c evtrace
dmesg --clear

# Rust modules have the core's layouts compiled in, so any change of it counts.
insmod "$here/revision.ko"
for module in "${rust[@]}"; do
	refused "$module" BUILT_FOR_ANOTHER_EVTRACE
done
modprobe -a "${c[@]}"
EOF
cp -r "$EVTRACE/Documentation/examples/c-mux" .
"$EVTRACE/scripts/vm" --module c-mux -- bash guest.sh "$EVTRACE"
