#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: no buffer holds stale memory on the rt kernel, which poisons every free page

exec "$(dirname "$(realpath "$0")")/../host/stale-memory.sh" rt
