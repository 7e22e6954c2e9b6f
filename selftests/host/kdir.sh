#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: make says why a kernel tree cannot build evtrace

. "$(dirname "$(realpath "$0")")/../lib.sh"

refused() {
	assert_fails "$1" make -C "$EVTRACE" KDIR="$PWD/tree" MO="$PWD/modules"
}

refused "no configured kernel tree"
mkdir -p tree/rust
touch tree/{Makefile,.config}
for option in MODULES RUST RELAY DEBUG_FS; do
	refused "no CONFIG_$option\."
	echo "CONFIG_$option=y" >>tree/.config
done
refused "lacks the metadata"
touch tree/rust/libkernel.rmeta
refused "no Module.symvers"
touch tree/Module.symvers
echo 'CONFIG_RUSTC_VERSION_TEXT="rustc 1.0.0"' >>tree/.config
refused "The kernel's: rustc 1\.0\.0"
sed -i "s/rustc 1.0.0/$(rustc --version)/" tree/.config
# Another compiler may come first on the path.
assert_eq "$(PATH=$EVTRACE_RUST:$PATH "$EVTRACE/scripts/check-kdir" tree)" "$(command -v rustc)"
