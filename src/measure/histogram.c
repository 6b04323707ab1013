#include "src/measure/histogram.h"

#include <math.h>
#include <string.h>

#include "src/base/units.h"

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (from->count == 0)
        return;
    into->count += from->count;
    into->sum_ns += from->sum_ns;
    into->max_ns = larger(into->max_ns, from->max_ns);
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        into->buckets[bucket] += from->buckets[bucket];
}

void histogram_move(struct histogram *into, struct histogram *from)
{
    histogram_merge(into, from);
    if (from->count > 0)
        memset(from, 0, sizeof *from);
}

double histogram_mean_us(const struct histogram *histogram)
{
    if (histogram->count == 0)
        return NAN;
    return (double)histogram->sum_ns / (double)histogram->count / NS_PER_US;
}

static int64_t bucket_middle_ns(int64_t bucket)
{
    int64_t shift = larger(0, (bucket >> HISTOGRAM_STEP_BITS) - 1);
    int64_t lowest_ns = (bucket - (shift << HISTOGRAM_STEP_BITS)) << shift;

    return lowest_ns + (INT64_C(1) << shift) / 2;
}

double histogram_percentile_us(const struct histogram *histogram, double percent)
{
    if (histogram->count == 0)
        return NAN;
    /* The nearest rank. The small term keeps 99.9% of 1000 from rounding up to 1000. */
    int64_t rank = larger(1, (int64_t)ceil(percent / 100 * (double)histogram->count - 1e-6));
    if (rank >= histogram->count)
        return (double)histogram->max_ns / NS_PER_US;

    int bucket = 0;
    for (int64_t seen = histogram->buckets[0]; seen < rank;)
        seen += histogram->buckets[++bucket];
    return (double)smaller(bucket_middle_ns(bucket), histogram->max_ns) / NS_PER_US;
}
