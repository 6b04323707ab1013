#include "bench/qualify/choice.h"

#define NEAR_BEST_SHARE 0.9

/* Three runs can agree closely by chance, so a gain must also be this large. */
#define SMALLEST_GAIN 1.05

/* One stalled run widens an interval, but cannot explain away a gap between all runs this wide. */
#define PLAIN_GAP 1.25

static bool clearly_beats(const struct candidate *one, const struct candidate *other)
{
    struct ratio_estimate estimate =
        statistics_ratio(one->rates, one->summary.count, other->rates, other->summary.count);

    return one->summary.median >= SMALLEST_GAIN * other->summary.median &&
           (estimate.low > 1 || one->summary.lowest >= PLAIN_GAP * other->summary.highest);
}

struct choice choice_make(const struct candidate *candidates, int count, int default_index)
{
    const struct candidate *standard = &candidates[default_index];
    struct choice choice = {CHOICE_NOISE, default_index, default_index};

    for (int index = 0; index < count; index++)
        if (candidates[index].summary.median > candidates[choice.best].summary.median)
            choice.best = index;

    double good_rate = NEAR_BEST_SHARE * candidates[choice.best].summary.median;
    for (int index = 0; index < count; index++) {
        if (candidates[index].summary.count == 0 || candidates[index].summary.median < good_rate)
            continue;
        if (index == default_index)
            return (struct choice){CHOICE_DEFAULT_GOOD, index, choice.best};
        if (clearly_beats(&candidates[index], standard))
            return (struct choice){CHOICE_GAIN, index, choice.best};
    }
    return choice;
}
