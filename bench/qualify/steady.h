/* The steady-state rule, after SNIA's test specification, and the search for a slowdown. */
#pragma once

#include <stdbool.h>

#define STEADY_WINDOW_ROUNDS 5
#define STEADY_MOST_ROUNDS 25

/* A device has slowed down when it is left with less than this share of its earlier speed. */
#define SLOWED_SHARE 0.7

/* One run of a case. Times count from the start of the first round. */
struct round {
    double rate;
    double began_s, ended_s;
};

/*
 * Whether the last five rounds span at most 20% of their mean, and their least-squares line moves
 * by at most 10% of it.
 */
bool steady_rule_holds(const struct round *rounds, int count);

struct steadiness {
    bool settled;       /* the rule holds at the end */
    bool slowed;        /* the end is far below an earlier level */
    double final_rate;  /* the mean of the last five rounds */
    double early_rate;  /* the highest level that it held before */
    double slowed_at_s; /* if slowed: when the last round near that level ended */
    double steady_s;    /* if settled: how long it has kept the final rate */
};

/* Needs at least one round. */
struct steadiness steady_assess(const struct round *rounds, int count);
