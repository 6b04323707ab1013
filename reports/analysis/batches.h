/* Drives gathered across hosts and serials: the odd drive of a batch, and the slow batch. */
#pragma once

#include "reports/analysis/summary.h"

/*
 * Each case of `batches` stands for the drives of one model that agree in the column `by`, and ran
 * the same case. Its figures are over those drives' medians. `cases` must outlive it.
 */
void batches_build(struct summary *batches, struct summary *cases, const struct column *by);

/* Sets `outlier_ratio` on the drives that stand apart (peers.h), and on no batch. */
void batches_mark_outliers(struct summary *batches, double threshold_pct);

/* A sentence for each drive that is marked, those furthest behind first. */
struct sentences batches_describe_outliers(struct summary *batches);

/* A sentence for each batch that is slower than the other drives of its model, beyond noise. */
struct sentences batches_describe_slow(struct summary *batches, double threshold_pct);
