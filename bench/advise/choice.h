/* Picks one value of a setting from the measured speed of each candidate. */
#pragma once

#include "bench/qualify/verdict.h"
#include "src/measure/statistics.h"

#define SMALLEST_GAIN 1.1 /* over the value in force */
#define DEARER_GAIN 1.25  /* over a cheaper change that gains too */

struct candidate {
    double rates[MOST_JUDGED_RUNS]; /* one for each run; higher is better */
    struct sample_summary summary;  /* its count is 0 for a candidate that is left out */
};

enum choice_kind {
    CHOICE_GAIN,
    CHOICE_NO_GAIN,
    CHOICE_NOISE,   /* `chosen` seemed to gain, but that is within the noise */
    CHOICE_TOSS_UP, /* a change gains, but noise would decide between `chosen` and `best` */
};

struct choice {
    enum choice_kind kind;
    int chosen, best; /* indexes of candidates */
};

/* The ratio of the medians, and the bounds that the runs put on it. */
struct ratio_estimate candidates_compare(const struct candidate *one,
                                         const struct candidate *other);

/*
 * The first candidate is the value in force, and the others follow in ascending order of cost. Each
 * threshold must be passed or missed beyond the noise, so that a second try cannot choose
 * otherwise.
 */
struct choice choice_make(const struct candidate *candidates, int count);
