/* The figures that follow from what a phase counted. */
#pragma once

#include "reports/table/result.h"
#include "src/measure/flaws.h"
#include "src/measure/phase.h"

/* By our own count: pages of the heap, the index and the hot set, and no WAL. */
int64_t phase_bytes_read(const struct phase *phase, const struct settings *settings);
int64_t phase_data_bytes_written(const struct phase *phase, const struct settings *settings);

/*
 * Fills in the figures that apply to the result's settings. `heap_pages` is how many different heap
 * pages the case covered.
 */
void phase_figures(const struct phase *phase, int64_t heap_pages, struct result *result);

/* Leaves only what applies to a phase that reads the WAL, and has no clients. */
void figures_of_replay(struct figures *figures);

/* What `surface` found, as figures and as warnings that name the sectors. */
void flaw_figures(const struct flaws *flaws, struct result *result);
