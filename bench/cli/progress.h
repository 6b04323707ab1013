/* The progress bar, with the time left. */
#pragma once

#include "bench/run/session.h"

/* Names the case that starts now: number `step` (from 0) of `steps`. Safe from any thread. */
void progress_begin_step(const char *description, int64_t step, int64_t steps);

/* An observer's progress hook. It ignores the context. */
void progress_show(void *context, const struct progress *progress);

/* An observer's hook for I/O that hangs. */
void progress_tell_wait(const char *target, const struct long_wait *wait);
