#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: everything at once: no warning or hang, and written = read + reported lost
# debug: yes
# timeout: 1200

exec evtrace-torture run --seconds 20
