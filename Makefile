# SPDX-License-Identifier: GPL-2.0
#
# The entry points; `make help` lists them. Kbuild has the rules for the modules.

KDIR ?= /lib/modules/$(shell uname -r)/build
MO ?= out/modules
CARGO ?= cargo
KERNEL ?= stock
PREFIX ?= /usr/local

.PHONY: all modules command install uninstall deb demo demo-crash test test-full torture lint bench doc clean help

all: modules command

modules:
	@rustc=$$(scripts/check-kdir "$(KDIR)") && \
		$(MAKE) -C "$(KDIR)" M="$(CURDIR)" MO="$(abspath $(MO))" RUSTC="$$rustc" modules
	@echo "The modules are in $(MO):"; sed 's/^/  /; s/\.o$$/.ko/' "$(MO)/modules.order"

# RUSTC names the kernel's compiler, and Cargo would take it for its own.
command:
	@command -v $(CARGO) >/dev/null || \
		{ echo "The command needs cargo; 'make modules' builds the rest." >&2; exit 1; }
	cd rust/tools && env -u RUSTC $(CARGO) build --release --locked --target-dir "$(CURDIR)/out/command"
	@echo "The command is out/command/release/evtrace."

install uninstall:
	@DESTDIR="$(DESTDIR)" PREFIX="$(PREFIX)" KDIR="$(KDIR)" MO="$(abspath $(MO))" \
		scripts/install $(if $(filter un%,$@),--remove) $(PARTS)

deb: command
	@scripts/debian/build

demo:
	@scripts/vm -- scripts/demo </dev/null

# The first boot only generates the kernel arguments for the others.
demo-crash:
	@arguments=$$(scripts/vm -- evtrace generate cmdline </dev/null) && \
		scripts/vm --reboots 1 --append "$$arguments" -- scripts/demo-crash </dev/null

test:
	@scripts/test --kernel "$(KERNEL)" $(TESTS)

test-full:
	@scripts/test --full

torture:
	@scripts/torture --kernel "$(KERNEL)" $(if $(SEED),--seed "$(SEED)") \
		$(if $(DURATION),--duration "$(DURATION)") $(if $(CPUS),--cpus "$(CPUS)")

lint:
	@scripts/lint $(CHECKS)

bench:
	@scripts/toolchain selftests/bench/run

doc:
	@scripts/doc

clean:
	rm -rf out

help:
	@printf '%s\n' \
	'With your own kernel and tools:' \
	'  make [KDIR=DIR]  build the modules and the command (or: make modules, make command);' \
	'                   ARCH, CROSS_COMPILE, LLVM and RUSTC go to Kbuild' \
	'  make install     install what make has built; DESTDIR, PREFIX, PARTS=command' \
	'  make uninstall   remove it again' \
	'  make deb         build Debian packages, in out/deb' \
	'' \
	'With the toolchain and VM, which set themselves up on Debian or Ubuntu:' \
	'  make demo        trace a real kernel, and leave the trace in out/demo' \
	'  make demo-crash  panic a kernel, reboot it, and leave its last moments in out/demo-crash' \
	'  make test        host and VM tests; KERNEL=debug, TESTS="GROUP GROUP/NAME"' \
	'  make test-full   every kernel, and the slow tests' \
	'  make torture     everything at once, at random; KERNEL, SEED, DURATION=20m, CPUS=1,2,8' \
	'  make lint        rustfmt, clippy, checkpatch and shellcheck' \
	'  make bench       benchmarks beside the peers' \
	'  make doc         the manual and API documentation, in out/doc' \
	'  make clean       remove out/, but keep the toolchain and kernels'
