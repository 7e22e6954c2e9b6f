#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: the tutorial "Trace your driver", followed word for word, ends in a decoded trace

# shellcheck source=selftests/tutorial.sh
. "$(dirname "$(realpath "$0")")/../tutorial.sh"

follow_tutorial trace-your-driver.md
