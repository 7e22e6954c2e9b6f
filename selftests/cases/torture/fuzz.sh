#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: made-up ioctls and filter programs are refused or run, and harm nothing
# debug: yes
# timeout: 1200

exec evtrace-torture run --seconds $((EVTRACE_SLOW ? 120 : 5)) --only fuzz
