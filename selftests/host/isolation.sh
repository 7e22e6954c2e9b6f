#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the cases that need a guest with little memory, two NUMA nodes and a nohz_full CPU

# shellcheck source=selftests/lib.sh
. "$(dirname "$(realpath "$0")")/../lib.sh"

cd "$EVTRACE"
# The guest's files come through virtio, whose interrupts must not go to a CPU that a case locks up.
scripts/vm --cpus 4 --nodes 2 --memory 512M --timeout 1000 \
	--append 'isolcpus=domain,managed_irq,2-3 irqaffinity=0 nohz_full=3' -- \
	selftests/run selftests/isolation </dev/null
