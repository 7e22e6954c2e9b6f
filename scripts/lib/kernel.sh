# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
#
# The kernels to test on. Each has a folder in the cache that holds `build`, a
# tree to build modules against, `vmlinuz`, and `modules` if it has any.

kernels=(stock debug rt arm64 llvm)
# .ci/run runs `make test` on each of these.
ci_kernels=(stock debug)
newest_series=7.3
previous_series=7.2
linux_series=${EVTRACE_LINUX:-$newest_series}
linux=$cache/linux-$linux_series
linux_source=$linux/source
kbuild_path=
kbuild_options=()
# The guest's architecture and its /usr. Unless they are the host's, also Cargo's target for it,
# and the prefix of its binutils.
guest_arch=amd64 guest_root=$sysroot guest_target='' cross_compile=''

# Runs Kbuild in the tree $1, deaf to any `make` that has called us.
kbuild() {
	env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS -u KERNEL -u ARCH -u CROSS_COMPILE -u LLVM \
		PATH="${kbuild_path:-$PATH}" \
		make --no-print-directory -j"$(nproc)" "${kbuild_options[@]}" -C "$@"
}

# Prints the versions of package $1 that are on offer.
versions_of() {
	apt-cache madison "$1" | awk '{ print $3 }'
}

# debian_release FLAVOUR VERSION
#
# Prints the `uname -r` of the signed kernel with that package version, if any.
debian_release() {
	local package

	for package in $(apt-cache pkgnames "linux-binary-$linux_series."); do
		if [[ $package =~ \+deb[0-9]+-$1$ && $(versions_of "$package") == "$2" ]]; then
			echo "${package#linux-binary-}"
		fi
	done
}

# Unpacks the newest source that has a signed image, which can lag behind it.
fetch_source() {
	local work=$cache/tmp/source-$linux_series version

	apt_open "$work"
	for version in $(versions_of "linux-source-$linux_series") none; do
		[[ -z $(debian_release cloud-amd64 "$version") ]] || break
	done
	[[ $version != none ]] ||
		die "$debian_suite-backports has no Linux $linux_series; set EVTRACE_LINUX to a series it has"

	apt_unpack "$work/stage" "linux-source-$linux_series=$version"
	rm -rf "$linux"
	mkdir -p "$linux_source"
	xz -dc -T0 "$work/stage/usr/src/linux-source-$linux_series.tar.xz" |
		tar -x -C "$linux_source" --no-same-owner --strip-components=1
	echo "$version" >"$linux/version"
	rm -rf "$work"
}

# rebuild_rust_crates SOURCE HEADERS RELEASE [MAKE-ARGUMENT...], in $kernel_build
#
# Debian's headers lack the metadata of the Rust crates. Building these again
# from the same source, configuration and compiler gives identical symbols.
rebuild_rust_crates() {
	mkdir -p "$kernel_build"
	cp "$2/.config" "$kernel_build"
	echo "override KERNELRELEASE = $3" >"$kernel_build/.kernelvariables"
	kbuild "$1" O="$kernel_build" olddefconfig
	require_options <<<$'CONFIG_RUST=y\nCONFIG_RELAY=y'
	kbuild "$kernel_build" "${@:4}" modules_prepare
	cp "$2/Module.symvers" "$kernel_build"
}

# prepare_debian_kernel FLAVOUR
prepare_debian_kernel() {
	local work=$cache/tmp/$kernel-$linux_series version release headers modules

	version=$(<"$linux/version")
	apt_open "$work" "$guest_arch"
	release=$(debian_release "$1" "$version")
	[[ -n $release ]] || die "Linux $version has left the archive; remove $cache to start afresh"
	apt_unpack "$work/stage" linux-{binary,modules,headers}-"$release=$version"
	headers=$work/stage/usr/src/linux-headers-$release
	modules=$work/stage/usr/lib/modules/$release

	mkdir -p "$kernel_build"
	rm -rf "$kernel_dir/modules" "$modules"/{build,source}
	mv "$modules/vmlinuz" "$kernel_dir"
	# depmod reads them for every boot, which is far quicker if they are few and uncompressed.
	rm -rf "$modules"/kernel/sound
	find "$modules/kernel/drivers" -mindepth 1 -maxdepth 1 ! -name block ! -name net ! -name virtio \
		-exec rm -r {} +
	find "$modules/kernel/drivers/net" -type f ! -name 'virtio_net.*' ! -name 'net_failover.*' -delete
	find "$modules" -name '*.ko.xz' -print0 | xargs -0 -r -n100 -P"$(nproc)" xz -d
	mv "$modules" "$kernel_dir/modules"

	rebuild_rust_crates "$linux_source" "$headers" "$release"
	rm -rf "$work"
}

# Fails unless the kernel's configuration has every line on stdin.
require_options() {
	local missing

	if missing=$(grep -vxF -f "$kernel_build/.config"); then
		die "the $kernel kernel's configuration lacks:"$'\n'"$missing"
	fi
}

# print_kernel_options NAME: prints the options of the kernel NAME, which is built from source.
print_kernel_options() {
	entries "$checkout"/scripts/config/{base,"$1"}.config
}

# Configures $kernel_build as `allnoconfig` plus the options on stdin.
configure_kernel() {
	local options_file=$kernel_build/requested.config

	mkdir -p "$kernel_build"
	cat >"$options_file"
	kbuild "$linux_source" O="$kernel_build" KCONFIG_ALLCONFIG="$options_file" allnoconfig
	require_options <"$options_file"
}

build_kernel() {
	print_kernel_options "$kernel" | configure_kernel
	kbuild "$kernel_build" bzImage modules
	cp "$kernel_build/arch/x86/boot/bzImage" "$kernel_dir/vmlinuz"
	mkdir -p "$kernel_dir/modules"
	cp "$kernel_build"/modules.{order,builtin,builtin.modinfo} "$kernel_dir/modules"
}

build_debug_kernel() {
	mkdir -p "$kernel_build"
	# With GCC, KASAN excludes Rust. Debian's Makefile reads this file, so
	# modules get the same compiler.
	echo 'CC = clang' >"$kernel_build/.kernelvariables"
	build_kernel
}

# Adds LLVM's binary utilities and the source of Rust's library to the backported Rust.
install_llvm() {
	install_packages "$checkout/scripts/config/packages-llvm" "$backported_rust" amd64
	unpack_rust_package rust-src amd64
}

# Makes Kbuild use LLVM=1 and the backported Rust.
use_llvm() {
	set_up_backported_rust
	step llvm "unpacking LLVM and the source of Rust's library (about 30 seconds)" install_llvm
	kbuild_path=$backported_rust/usr/bin:$PATH
	kbuild_options=(LLVM=1)
}

# Sets up the kernel named $1 if need be. Sets $kernel, $kernel_dir,
# $kernel_build and $kernel_image.
use_kernel() {
	local id=$1 what how

	kernel=$1
	case $kernel in
	stock)
		what="preparing the stock kernel for Rust modules (about 2 minutes on 2 cores)"
		how=(prepare_debian_kernel cloud-amd64)
		;;
	debug)
		id+=-$(print_kernel_options debug | sort | digest)
		what="building the debug kernel (about 14 minutes on 2 cores)"
		how=(build_debug_kernel)
		;;
	rt)
		what="preparing the PREEMPT_RT kernel for Rust modules (about 2 minutes on 2 cores)"
		how=(prepare_debian_kernel rt-amd64)
		;;
	arm64)
		what="preparing the arm64 kernel for Rust modules (about 2 minutes on 2 cores)"
		how=(prepare_debian_kernel cloud-arm64)
		;;
	llvm)
		id+=-$(print_kernel_options llvm | sort | digest)
		what="building the kernel with LLVM=1 and CFI (about 12 minutes on 2 cores)"
		how=(build_kernel)
		;;
	*)
		die "there is no kernel '$kernel'; choose one of: ${kernels[*]}"
		;;
	esac
	kernel_dir=$linux/$id
	kernel_build=$kernel_dir/build
	kernel_image=$kernel_dir/vmlinuz

	use_toolchain
	guest_arch=amd64 guest_root=$sysroot guest_target='' cross_compile='' kbuild_options=() kbuild_path=
	[[ $kernel != arm64 ]] || use_arm64
	[[ $kernel != llvm ]] || use_llvm
	use_linux_source
	step "linux-$linux_series-$id" "$what" "${how[@]}"
}

use_linux_source() {
	step "linux-$linux_series-source" "unpacking the source of Linux $linux_series" fetch_source
}

# config_value TREE OPTION: prints the option's value, without quotes.
config_value() {
	sed -n "s/^CONFIG_$2=\"\?\([^\"]*\)\"\?$/\1/p" "$1/.config"
}

# Like use_kernel, for a kernel that the user has built in the tree $1. Modules
# for it are built with the user's tools, unless the toolchain's built it.
use_own_kernel() {
	local own_path=$PATH option rustc

	kernel_build=$(realpath -m "$1")
	kernel=own-$(digest <<<"$kernel_build")
	kernel_dir=
	kernel_image=$kernel_build/arch/x86/boot/bzImage
	[[ -e $kernel_image ]] || die "there is no $kernel_image; build the kernel first"
	for option in BLK_DEV_INITRD DEVTMPFS SERIAL_8250_CONSOLE VIRTIO_PCI VIRTIO_FS VIRTIO_CONSOLE; do
		[[ $(config_value "$kernel_build" $option) == y ]] ||
			die "to boot in the VM, the kernel in $kernel_build needs CONFIG_$option=y"
	done

	use_toolchain
	if [[ $(config_value "$kernel_build" RUSTC_VERSION_TEXT) != "$(rustc --version)" ]]; then
		kbuild_path=$own_path
	fi
	rustc=$(PATH=${kbuild_path:-$PATH} "$checkout/scripts/check-kdir" "$kernel_build") ||
		exit "${failure_status:-1}"
	if [[ $(config_value "$kernel_build" CC_IS_CLANG) == y ]]; then
		kbuild_options=(CC=clang)
		[[ $(config_value "$kernel_build" LD_IS_LLD) != y ]] || kbuild_options=("LLVM=${LLVM:-1}")
	fi
	kbuild_options+=("RUSTC=$rustc")
}
