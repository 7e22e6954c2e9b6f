// SPDX-License-Identifier: GPL-2.0

#define VISIT visit_two

#include "visitor.h"
