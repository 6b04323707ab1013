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
    int best = default_index;
    int first_good = default_index;
    bool default_is_beaten = false;

    for (int index = 0; index < count; index++)
        if (candidates[index].summary.median > candidates[best].summary.median)
            best = index;

    double good_rate = NEAR_BEST_SHARE * candidates[best].summary.median;
    for (int index = count - 1; index >= 0; index--) {
        if (candidates[index].summary.count == 0 || candidates[index].summary.median < good_rate)
            continue;
        first_good = index;
        default_is_beaten |= clearly_beats(&candidates[index], standard);
    }
    if (standard->summary.median >= good_rate && !clearly_beats(&candidates[first_good], standard))
        return (struct choice){CHOICE_DEFAULT_GOOD, default_index, best};
    if (!default_is_beaten)
        return (struct choice){CHOICE_NOISE, default_index, best};
    return (struct choice){CHOICE_GAIN, first_good, best};
}
