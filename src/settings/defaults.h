/* Defaults that depend on other settings, and the combinations that cannot work. */
#pragma once

#include "src/settings/cases.h"

/* What all the cases of one request have in common, so that they can be compared. */
struct sweep {
    int64_t largest_ring_pages;
    bool compresses;
};

/* Fills in what the user left open. It never changes a given value, but for PostgreSQL's cap. */
void defaults_complete(struct bench_case *bench_case, const struct sweep *sweep);

/* Skips the case, with the reason, if its settings contradict each other. */
void defaults_check(struct bench_case *bench_case);
