/* Goes over a device's surface: it stamps it, reads it, or both, and goes on past every error. */
#pragma once

#include "bench/actors/cast.h"

void surveyor_cast(struct trial *trial);

/* The most that it writes a second time, to narrow failed writes down to their sectors. */
int64_t surveyor_rewrite_bytes(const struct settings *settings);
