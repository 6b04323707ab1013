/* Summaries of repeated measurements, and whether two sets of them differ. NAN means unknown. */
#pragma once

#include <stdbool.h>

struct sample_summary {
    int count; /* of known values; with none, everything below is NAN */
    double median, mean, lowest, highest;
    double spread_pct; /* (highest - lowest) / median; NAN for a single value */
};

/* Reorders `values`: the known ones come first, ascending. */
struct sample_summary statistics_summarise(double *values, int count);

/* The same, where only the median is wanted. */
double statistics_median(double *values, int count);

struct ratio_estimate {
    double ratio;     /* of the geometric means; NAN if a side has no value */
    double low, high; /* its 95% interval; NAN unless each side has two values */
    double chance;    /* that noise alone gives so large a change, either way; 1 with no interval */
};

/*
 * Estimates numerator / denominator by Welch's t on the logarithms, as timing noise multiplies.
 * Values that are unknown or not positive are left out.
 */
struct ratio_estimate statistics_ratio(const double *numerator, int numerator_count,
                                       const double *denominator, int denominator_count);

/* Whether there is an interval, and it excludes "no difference". */
static inline bool ratio_is_beyond_noise(const struct ratio_estimate *estimate)
{
    return estimate->low > 1 || estimate->high < 1;
}
