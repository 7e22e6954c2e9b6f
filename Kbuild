# SPDX-License-Identifier: GPL-2.0

export EVTRACE := $(abspath $(src))
export EVTRACE_BUILD := $(abspath $(obj))

# Each of these builds as an outside module would, once the core's crates exist.
clients := rust/counter rust/sources rust/recorder
ifdef EVTRACE_SELFTESTS
clients += selftests/modules
endif

obj-m += $(addsuffix /,$(clients))

# After scripts/add-to-kernel, the kernel has the core.
ifndef CONFIG_EVTRACE
obj-m += rust/core/
$(addprefix $(obj)/,$(clients)): | $(obj)/rust/core
endif
