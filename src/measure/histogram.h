/*
 * Latencies in a fixed space. Each doubling is cut into 64 buckets, and a bucket answers with its
 * middle, so a percentile is off by at most 0.8%. The mean and the maximum are exact.
 */
#pragma once

#include <stdint.h>

#include "src/base/macros.h"

#define HISTOGRAM_STEP_BITS 6
#define HISTOGRAM_RANGE_BITS 43 /* over two hours */
#define HISTOGRAM_BUCKETS ((HISTOGRAM_RANGE_BITS - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS)

/* Start with {0}. */
struct histogram {
    int64_t count, sum_ns, max_ns;
    int64_t buckets[HISTOGRAM_BUCKETS];
};

static inline void histogram_add(struct histogram *histogram, int64_t duration_ns)
{
    uint64_t value = (uint64_t)clamp(duration_ns, 0, (INT64_C(1) << HISTOGRAM_RANGE_BITS) - 1);
    int shift = 63 - __builtin_clzll(value | 1U << HISTOGRAM_STEP_BITS) - HISTOGRAM_STEP_BITS;

    histogram->buckets[((uint64_t)shift << HISTOGRAM_STEP_BITS) + (value >> shift)]++;
    histogram->count++;
    histogram->sum_ns += duration_ns;
    histogram->max_ns = larger(histogram->max_ns, duration_ns);
}

void histogram_merge(struct histogram *into, const struct histogram *from);

/* Adds `from` to `into`, and empties it. */
void histogram_move(struct histogram *into, struct histogram *from);

/* Both are NAN for an empty histogram. */
double histogram_mean_us(const struct histogram *histogram);
double histogram_percentile_us(const struct histogram *histogram, double percent);
