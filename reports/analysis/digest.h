/* All that a report concludes from its rows, whatever form it then takes. */
#pragma once

#include "reports/analysis/summary.h"
#include "reports/analysis/verdicts.h"

/* With more, drives are shown as a batch: no chart or reader can follow each. */
#define MOST_SINGLE_DRIVES 7

struct digest_request {
    const struct row_set *results, *intervals;
    const char *title;                 /* or NULL */
    const struct column *by;           /* or NULL */
    const struct column_list *columns; /* in place of the patterns' own figures; or NULL */
    double drive_threshold_pct, batch_threshold_pct;
};

struct digest {
    struct digest_request asked;
    struct summary cases;
    struct summary batches; /* by model, unless another column was asked for */
    struct summary intervals;
    struct verdicts verdicts;
    struct sentences outliers, slow_batches;
    int drive_count;
};

void digest_build(struct digest *digest, struct digest_request asked);
void digest_free(struct digest *digest);

/* The summary that was asked for. */
static inline struct summary *digest_summary(struct digest *digest)
{
    return digest->asked.by ? &digest->batches : &digest->cases;
}

static inline const char *digest_title(const struct digest *digest)
{
    return digest->asked.title ? digest->asked.title : "iobench report";
}
