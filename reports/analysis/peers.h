/* The one rule, for `qualify` and `report`, by which a drive stands apart from others like it. */
#pragma once

#include "src/measure/statistics.h"
#include "src/settings/request.h"

enum standing {
    STANDING_ALIKE,
    STANDING_BEHIND,
    STANDING_AHEAD,     /* too fast: it may not be doing the work */
    STANDING_UNDECIDED, /* one of only two, which differ; nothing says which is the odd one */
};

/* One drive's repeats of one case. */
struct peer {
    struct sample_summary rate; /* given: its median must be above 0 */
    enum standing standing;
    double ratio; /* its median over the usual rate; of two, over the other's */
};

/*
 * Sets each standing and ratio, and returns the usual rate: the median of the drives. A drive
 * stands apart if it is further from that than the threshold, and than the scatter of so many
 * drives explains, and none of its repeats reached it. `scratch` has room for `count` values.
 */
double peers_judge(struct peer *peers, int count, double threshold_pct, double *scratch);

/* --threshold, or the default for drives. */
double peers_threshold_pct(const struct request *request);
