# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
#
# What the arm64 kernel needs besides the toolchain: a cross compiler, an
# emulator, and a tree of arm64 packages that is the guest's /usr.

arm64_root=$cache/root-arm64
cross_packages=$checkout/scripts/config/packages-cross
arm64_packages=$checkout/scripts/config/packages-arm64

install_arm64() {
	install_packages "$cross_packages" "$sysroot" amd64
	install_packages "$arm64_packages" "$arm64_root" arm64
	link_tree "$arm64_root"
}

# Sets up for arm64 if need be, and makes it the guest's architecture.
use_arm64() {
	step "toolchain@arm64-$(cat "$cross_packages" "$arm64_packages" | digest)" \
		"unpacking the tools for arm64 (about 1 minute, 1 GB)" install_arm64
	guest_arch=arm64
	guest_root=$arm64_root
	guest_target=aarch64-unknown-linux-gnu
	cross_compile=aarch64-linux-gnu-
	kbuild_options=(ARCH=arm64 "CROSS_COMPILE=$cross_compile")

	export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$sysroot/usr/bin/clang
	export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS="-Clink-arg=--target=aarch64-linux-gnu \
		-Clink-arg=--sysroot=$arm64_root -Clink-arg=-fuse-ld=lld"
}
