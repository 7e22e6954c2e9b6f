// SPDX-License-Identifier: GPL-2.0
/* The commands of in_rust.rs. */

#include "commands.h"
