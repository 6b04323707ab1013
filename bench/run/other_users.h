/* Tells from the kernel's counters whether anybody else used a case's devices. */
#pragma once

#include "bench/run/figures.h"

bool device_was_shared(const struct phase *phase, const struct result *result);
