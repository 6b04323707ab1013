/* Runs one job for each target, in turn or at once. At once, their timed parts start together. */
#pragma once

#include <stdbool.h>

#include "src/base/error.h"

struct barrier;

/* Waits until every job that is still running waits here too. Returns at once for NULL. */
void barrier_pass(struct barrier *barrier);

/* While it is set, this thread's job does not wait at the barrier. The others still wait for it. */
void barrier_go_alone(bool alone);

/*
 * Calls job(context, index) for each index below `count`. With `parallel` each has its own thread,
 * and *barrier (a run_context's) is set while they run. Fails, having called none, only if the
 * threads cannot start.
 */
MUST_CHECK int barrier_run_jobs(struct barrier **barrier, int count, bool parallel,
                                void (*job)(void *context, int index), void *context,
                                struct error *error);
