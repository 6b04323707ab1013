/* The fewest operations in any whole second, counted by many threads in a fixed space. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Start with {0}. */
struct worst_second {
    _Atomic uint64_t latest; /* the second << 32 | its count */
    _Atomic int64_t fewest_plus_one;
};

/* Counts operations, perhaps none, at that moment after the start. */
void worst_second_count(struct worst_second *worst, int64_t moment_ns, int operations);

/* NAN before the first second has ended. */
double worst_second_result(struct worst_second *worst, int64_t end_ns);
