#include "bench/advise/choice.h"

#include <math.h>

/* The extremes of fewer runs than this can lie close together by chance, and get a margin. */
#define TELLING_RUNS 5
#define FEW_RUNS_MARGIN 1.15

struct ratio_estimate candidates_compare(const struct candidate *one, const struct candidate *other)
{
    const struct sample_summary *over = &one->summary;
    const struct sample_summary *under = &other->summary;
    struct ratio_estimate estimate =
        statistics_ratio(one->rates, over->count, other->rates, under->count);
    double margin = smaller(over->count, under->count) < TELLING_RUNS ? FEW_RUNS_MARGIN : 1;

    /* One odd run widens the interval on both sides, but cannot explain a gap between all runs. */
    return (struct ratio_estimate){
        .ratio = over->median / under->median,
        .low = fmax(estimate.low, over->lowest / under->highest / margin),
        .high = fmin(estimate.high, over->highest / under->lowest * margin),
    };
}

struct choice choice_make(const struct candidate *candidates, int count)
{
    int best = 0;

    for (int index = 1; index < count; index++)
        if (candidates[index].summary.count > 0 &&
            candidates[index].summary.median > candidates[best].summary.median)
            best = index;
    struct ratio_estimate top = candidates_compare(&candidates[best], candidates);
    if (top.ratio < SMALLEST_GAIN)
        return (struct choice){CHOICE_NO_GAIN, 0, best};
    if (!(top.low > SMALLEST_GAIN))
        return (struct choice){CHOICE_NOISE, best, best};

    for (int index = 1; index < best; index++) {
        if (candidates[index].summary.count == 0)
            continue;
        struct ratio_estimate gain = candidates_compare(&candidates[index], candidates);
        struct ratio_estimate lead = candidates_compare(&candidates[best], &candidates[index]);
        if (gain.high < SMALLEST_GAIN || lead.low > DEARER_GAIN)
            continue;
        bool is_enough = gain.low > SMALLEST_GAIN && lead.high < DEARER_GAIN;
        return (struct choice){is_enough ? CHOICE_GAIN : CHOICE_TOSS_UP, index, best};
    }
    return (struct choice){CHOICE_GAIN, best, best};
}
