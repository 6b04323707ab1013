/* Picks one value of a setting from the measured speed of each candidate. */
#pragma once

#include "src/measure/statistics.h"

struct candidate {
    const double *rates;           /* one for each run; higher is better */
    struct sample_summary summary; /* its count is 0 for a candidate that is left out */
};

enum choice_kind {
    CHOICE_GAIN,         /* the default is clearly beaten */
    CHOICE_DEFAULT_GOOD, /* the default is within 10% of the best */
    CHOICE_NOISE,        /* something seemed better than the default, but within the noise */
};

struct choice {
    enum choice_kind kind;
    int chosen, best; /* indexes of candidates */
};

/*
 * Takes the first candidate within 10% of the best, so they must be in ascending order of cost.
 * The default, which must have been measured, is given up only for a gain beyond the noise.
 */
struct choice choice_make(const struct candidate *candidates, int count, int default_index);
