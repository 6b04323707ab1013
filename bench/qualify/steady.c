#include "bench/qualify/steady.h"

#include <math.h>

#define WIDEST_RANGE_SHARE 0.20
#define WIDEST_DRIFT_SHARE 0.10

static double mean_rate(const struct round *rounds, int count)
{
    double sum = 0;

    for (int index = 0; index < count; index++)
        sum += rounds[index].rate;
    return sum / count;
}

bool steady_rule_holds(const struct round *rounds, int count)
{
    if (count < STEADY_WINDOW_ROUNDS)
        return false;

    const struct round *window = rounds + count - STEADY_WINDOW_ROUNDS;
    double mean = mean_rate(window, STEADY_WINDOW_ROUNDS);
    double lowest = mean;
    double highest = mean;
    double covariance = 0;
    double variance = 0;

    for (int index = 0; index < STEADY_WINDOW_ROUNDS; index++) {
        double from_middle = index - (STEADY_WINDOW_ROUNDS - 1) / 2.0;
        lowest = fmin(lowest, window[index].rate);
        highest = fmax(highest, window[index].rate);
        covariance += from_middle * (window[index].rate - mean);
        variance += from_middle * from_middle;
    }
    double drift = fabs(covariance / variance) * (STEADY_WINDOW_ROUNDS - 1);
    return mean > 0 && highest - lowest <= WIDEST_RANGE_SHARE * mean &&
           drift <= WIDEST_DRIFT_SHARE * mean;
}

/* A burst starts with the first round. Later on, one fast round alone is taken for noise. */
static double highest_level(const struct round *rounds, int count)
{
    double level = rounds[0].rate;

    for (int index = 1; index < count; index++)
        level = fmax(level, fmin(rounds[index - 1].rate, rounds[index].rate));
    return level;
}

struct steadiness steady_assess(const struct round *rounds, int count)
{
    int first = count > STEADY_WINDOW_ROUNDS ? count - STEADY_WINDOW_ROUNDS : 0;
    struct steadiness result = {
        .settled = steady_rule_holds(rounds, count),
        .final_rate = mean_rate(rounds + first, count - first),
        .early_rate = highest_level(rounds, count),
    };

    result.slowed = result.final_rate < SLOWED_SHARE * result.early_rate;
    for (int index = 0; index < count; index++)
        if (rounds[index].rate > (result.early_rate + result.final_rate) / 2)
            result.slowed_at_s = rounds[index].ended_s;

    while (first > 0 && fabs(rounds[first - 1].rate - result.final_rate) <=
                            WIDEST_RANGE_SHARE * result.final_rate)
        first--;
    result.steady_s = rounds[count - 1].ended_s - rounds[first].began_s;
    return result;
}
