/* Which charts a set of results calls for, and their data. */
#pragma once

#include "reports/analysis/summary.h"
#include "src/base/text_buffer.h"

/* Of one kind; further series are left out. */
#define MOST_CHARTS_OF_A_KIND 4

/*
 * Adds the SVG of each: sweeps, phases, latency percentiles, and rates by the second. Returns how
 * many series and bars there was no room for.
 */
int charts_write(struct text_buffer *out, struct summary *results, struct summary *intervals);
