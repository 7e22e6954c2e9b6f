// SPDX-License-Identifier: GPL-2.0

#define VISIT visit_one

#include "visitor.h"
