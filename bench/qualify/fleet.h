/* Compares drives of one model with each other. */
#pragma once

#include "bench/qualify/drive.h"

/* Fills in ASPECT_PEERS for each drive. They must all have run. */
MUST_CHECK int fleet_compare(struct drive *drives, int count, struct error *error);

/*
 * The sum of a check's median rates over the drives, for --parallel. `experiment` is one drive's.
 * NAN unless every drive has figures for it that can be trusted.
 */
double fleet_total_rate(const struct drive *drives, int count, const struct experiment *experiment);
