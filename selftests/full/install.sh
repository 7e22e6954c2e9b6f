#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: evtrace installs into a clean Debian tree in every way, and works there
#
# usage: selftests/full/install.sh [FOLDER STEP...]
#
# It tests the last commit. With arguments, it runs only those steps, and keeps
# the tree in FOLDER. Everything is built natively; the VM only boots and records.

if ((EUID != 0)); then
	echo "this test enters a tree of its own, so it has to start as root" >&2
	exec sudo --preserve-env env PATH="$PATH" "$0" "$@"
fi
tree=${1:+$(realpath -m "$1")}
. "$(dirname "$(realpath "$0")")/../lib.sh"
. "$EVTRACE/selftests/full/install/boot.sh"

tree=${tree:-$PWD/tree}
url=file:///srv/evtrace.git

# inside COMMAND...: runs it in the tree, in the clone if there is one.
# The command is not optimised, which would take most of the time of its builds.
inside() {
	local here=/root/evtrace

	[[ -d $tree$here ]] || here=/root
	# shellcheck disable=SC2016 # the inner shell expands these
	unshare --mount sh -ec 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"
		exec chroot "$0" "$@"' "$tree" \
		env -i -C $here HOME=/root DEBIAN_FRONTEND=noninteractive \
		PATH=/opt/rust/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin \
		CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_HTTP_CAINFO=/etc/host-certificates "$@"
}

apt_install() {
	inside apt-get -qq install --no-install-recommends "$@"
}

release() {
	ls "$tree/usr/lib/modules"
}

# Prints the files of evtrace that are installed, apart from the packages' records.
installed_files() {
	find "$tree"/{etc,usr,var/lib} -path "$tree/var/lib/*" ! -path "$tree/var/lib/dkms*" -prune -o \
		-name '*evtrace*' -print
}

step_bootstrap() {
	command -v mmdebstrap >/dev/null || install_on_host mmdebstrap
	(apt_open "$PWD/apt")
	# shellcheck disable=SC2016 # dpkg expands the patterns
	mmdebstrap --quiet --mode=root --variant=apt --include=gcc,libc6-dev,git --skip=cleanup/apt/lists \
		--keyring="$debian_keyring" --dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--setup-hook="mkdir -p \"\$1${debian_keyring%/*}\"" \
		--setup-hook="upload $debian_keyring $debian_keyring" \
		"$debian_suite" "$tree" apt/sources.list
	# The tree reaches the network as this machine does.
	apt-config dump | sed -n '/^Acquire::https\?::/Ip' >"$tree/etc/apt/apt.conf.d/proxy"
	cp /etc/hosts "$tree/etc"
	cp /etc/ssl/certs/ca-certificates.crt "$tree/etc/host-certificates"
	[[ $EVTRACE_RUST != "$cache"/* ]] || fail "this needs the Rust that the manual names, from rustup"
	cp -a "${EVTRACE_RUST%/bin}" "$tree/opt/rust"
	mkdir -p "$tree/root/.cargo"
	[[ ! -e $cache/cargo/config.toml ]] || cp "$cache/cargo/config.toml" "$tree/root/.cargo"
}

step_clone() {
	rm -rf "$tree/srv/evtrace.git"
	git -c safe.directory='*' clone --quiet --bare --no-local "$EVTRACE" "$tree/srv/evtrace.git"
	if [[ -d $tree/root/evtrace ]]; then
		inside git fetch --quiet $url
		inside git reset --quiet --hard FETCH_HEAD
	else
		inside git clone --quiet $url
	fi
}

# An analysis machine has Cargo and nothing for kernels.
step_cargo() {
	local install=(cargo install --quiet --locked --target-dir out/command) root

	assert_not inside bash -c 'command -v make || command -v bindgen || command -v modprobe'
	inside "${install[@]}" --root /root/from-git --git $url evtrace
	inside "${install[@]}" --root /root/from-path --path rust/tools/command
	for root in from-git from-path; do
		assert_match "$(inside /root/$root/bin/evtrace --version)" '^evtrace [0-9]'
	done
}

step_kernel() {
	local version release

	use_kernel stock
	version=$(<"$linux/version") release=$(<"$kernel_build/include/config/kernel.release")
	apt_install make dpkg-dev linux-{binary,modules,headers,base}-"$release=$version" \
		"linux-headers-${release%%-*}-common=$version" "linux-kbuild-${release%%-*}=$version"
}

step_package() {
	inside make deb
	inside sh -c 'apt-get -qq install --no-install-recommends ./out/deb/*.deb' 2>&1 | tee apt.log
	assert_match "$(<apt.log)" "evtrace-prepare-kernel $(release | sed 's/+/./')" "the advice"
	assert_fails evtrace-prepare-kernel inside make modules KDIR="/lib/modules/$(release)/build"
}

step_prepare() {
	inside evtrace-prepare-kernel "$(release)"
	assert_match "$(inside dkms status)" '^evtrace/.*: installed'
}

# check_installation PREFIX: builds the examples against it, boots the tree and records.
check_installation() {
	local file example root

	for file in man/man1/evtrace.1 bash-completion/completions/evtrace \
		zsh/vendor-completions/_evtrace fish/vendor_completions.d/evtrace.fish; do
		assert compgen -G "$tree$1/share/$file*"
	done
	assert_eq "$(installed_files | filter_lines -E 'evtrace_(test|bench|bad)')" "" "test modules"
	rm -rf "$tree"/root/{c-driver,rust-driver,trace}
	for example in c-driver rust-driver; do
		cp -r "$tree/root/evtrace/Documentation/examples/$example" "$tree/root"
		inside make -C "/lib/modules/$(release)/build" M=/root/$example EVTRACE="$1/lib/evtrace" \
			RUSTC=/usr/bin/rustc
	done

	cp "$EVTRACE/selftests/full/install/record.sh" "$tree/root"
	# shellcheck disable=SC2016 # the guest expands this
	(cd "$tree" && boot_image "$tree/usr/lib/modules/$(release)/vmlinuz" sh -ec \
		'for dir in dev proc sys; do mount --rbind /$dir $dir; done
		exec chroot . /usr/bin/env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin sh /root/record.sh')
	for root in "$1" /root/from-git /root/from-path; do
		inside "$root/bin/evtrace" report --json /root/trace >events
		assert grep -q '"event":"sched:sched_switch"' events
		assert_eq "$(grep -c '"event":"nic:link"' events)" 4 "both examples' links, up and down"
	done
}

step_use_package() {
	check_installation /usr
	inside apt-get -qq purge evtrace evtrace-dkms
	assert_eq "$(installed_files)" "" "left after purging"
}

step_use_source() {
	local make=(make -j"$(nproc)" KDIR="/lib/modules/$(release)/build")

	inside "${make[@]}"
	inside "${make[@]}" install DESTDIR=/root/staged PREFIX=/opt/evtrace
	assert test -x "$tree/root/staged/opt/evtrace/bin/evtrace"
	assert_eq "$(installed_files)" "" "installed outside DESTDIR"
	inside "${make[@]}" install
	check_installation /usr/local
	inside "${make[@]}" uninstall
	assert_eq "$(installed_files)" "" "left after uninstalling"
	assert_not grep evtrace "$tree/usr/lib/modules/$(release)/modules.dep"
}

use_toolchain
(($# > 1)) || set -- "$tree" bootstrap clone cargo kernel package prepare use_package use_source
echo "KTAP version 1"
echo "1..$(($# - 1))"
number=0
for name in "${@:2}"; do
	"step_$name"
	echo "ok $((++number)) $name"
done
