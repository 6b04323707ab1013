/* Pairs the cases of two sets of results, and judges each pair. */
#pragma once

#include "reports/analysis/summary.h"

enum change_verdict {
    CHANGE_WORSE,
    CHANGE_BETTER,
    CHANGE_WITHIN_THRESHOLD, /* real, but small */
    CHANGE_WITHIN_NOISE,
    CHANGE_TOO_FEW_REPEATS,
    CHANGE_VERDICT_COUNT,
};
extern const char *const change_verdict_names[CHANGE_VERDICT_COUNT];

enum side {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
};

struct case_pair {
    struct case_summary *cases[SIDE_COUNT];
    struct ratio_estimate rate, p99; /* new over base */
    enum change_verdict verdict;
};

struct comparison {
    struct summary sides[SIDE_COUNT];
    int *partners[SIDE_COUNT]; /* for each case, the index of the other side's, or one of these: */
#define NO_PARTNER (-1)
#define SEVERAL_PARTNERS (-2)
    struct case_pair *pairs; /* in the base's order */
    int pair_count;
    int verdict_counts[CHANGE_VERDICT_COUNT];
    bool several_drives;
    double threshold_pct;
};

/* The rows must outlive it. Call comparison_free whatever this returns. */
MUST_CHECK int comparison_build(struct comparison *comparison, const struct row_set *base,
                                const struct row_set *newer, double threshold_pct,
                                struct error *error);
void comparison_free(struct comparison *comparison);

static inline int comparison_unmatched_count(const struct comparison *comparison)
{
    return comparison->sides[SIDE_BASE].all.count + comparison->sides[SIDE_NEW].all.count -
           2 * comparison->pair_count;
}

/* Adds the columns in which paired cases may differ, though they decide between candidates. */
void column_list_add_circumstances(struct column_list *list);
