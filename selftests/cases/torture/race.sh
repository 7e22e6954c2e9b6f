#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# description: a flush or a snapshot has all that a writer on another CPU logged before it
# timeout: 1200

exec evtrace-torture run --seconds $((EVTRACE_SLOW ? 20 : 5)) --only flush,snapshot,pace
