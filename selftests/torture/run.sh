#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: everything at once, with seed and time as scripts/torture gives them
# timeout: 0

exec evtrace-torture run --seed "$TORTURE_SEED" --seconds "$TORTURE_SECONDS"
