/* Numbers, sizes and durations as people type and read them. Nothing here uses the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "src/base/error.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define TIB (1024 * GIB)

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS (1000 * NS_PER_US)
#define NS_PER_SECOND (1000 * NS_PER_MS)

/* Shares are whole parts per million. */
#define PPM_PER_PERCENT INT64_C(10000)
#define PPM_WHOLE (100 * PPM_PER_PERCENT)

/* No size may pass this, so that sums of sizes cannot overflow. */
#define LARGEST_SIZE_BYTES (1024 * TIB)

enum unit {
    UNIT_NONE,
    UNIT_BYTES,
    UNIT_PAGES,
    UNIT_NS,
    UNIT_PPM,
};

struct quantity {
    int64_t value;
    enum unit unit;
};

/*
 * Reads "32", "1.5 GB", "256K", "32pages", "10ms" or "5%". Sizes are powers of 1024 in every
 * spelling. A number without a unit is taken to be in `bare_unit`. Negative numbers, trailing text
 * and fractions of things that cannot be split are refused.
 */
MUST_CHECK int quantity_parse(const char *text, enum unit bare_unit, struct quantity *quantity,
                              struct error *error);

/* The same, but a part of a byte, nanosecond or millionth is rounded up: for a lower bound. */
MUST_CHECK int quantity_parse_upwards(const char *text, enum unit bare_unit,
                                      struct quantity *quantity, struct error *error);

/* Whether the text starts like "400.000", which in much of the world is four hundred thousand. */
bool number_may_have_thousands_dot(const char *text);

/* Short text by value, so that it can stand in an argument list: size_text(bytes).text */
struct short_text {
    char text[32];
};

struct short_text size_text(int64_t bytes);           /* "256 kB", "1.5 GB" */
struct short_text duration_text(int64_t duration_ns); /* "850 us", "2.5 s", "3 min 20 s" */

/* Like size_text, but rounded up: for a limit that we promise to keep. */
struct short_text size_bound_text(int64_t bytes);

/* value / 10^decimals, exactly and without trailing zeros. */
struct short_text decimal_text(int64_t value, int decimals);

static inline double seconds_from_ns(int64_t duration_ns)
{
    return (double)duration_ns / (double)NS_PER_SECOND;
}

/* Estimates stop here: far beyond anything real, where a few can still be added up. */
#define LARGEST_ESTIMATE (256 * LARGEST_SIZE_BYTES)

static inline int64_t bounded_product(int64_t left, int64_t right)
{
    int64_t product;

    if (__builtin_mul_overflow(left, right, &product))
        return LARGEST_ESTIMATE;
    return smaller(product, LARGEST_ESTIMATE);
}

/* The part of `total` that `share_ppm` stands for, rounded down. */
static inline int64_t share_of(int64_t total, int64_t share_ppm)
{
    return total / PPM_WHOLE * share_ppm + total % PPM_WHOLE * share_ppm / PPM_WHOLE;
}
