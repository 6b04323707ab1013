#include "src/measure/worst_second.h"

#include <math.h>

#include "src/base/units.h"

void worst_second_count(struct worst_second *worst, int64_t moment_ns, int operations)
{
    uint64_t second = (uint64_t)larger(0, moment_ns / NS_PER_SECOND);
    uint64_t before = worst->latest;

    /* A thread that comes late with an earlier second counts in the present one. */
    while (!atomic_compare_exchange_weak(&worst->latest, &before,
                                         (second > before >> 32 ? second << 32 : before) +
                                             (uint64_t)operations))
        continue;
    if (second <= before >> 32)
        return;
    int64_t count = second > (before >> 32) + 1 ? 0 : (uint32_t)before;
    for (int64_t known = worst->fewest_plus_one;
         (known == 0 || count + 1 < known) &&
         !atomic_compare_exchange_weak(&worst->fewest_plus_one, &known, count + 1);)
        continue;
}

double worst_second_result(struct worst_second *worst, int64_t end_ns)
{
    worst_second_count(worst, end_ns, 0);
    return worst->fewest_plus_one > 0 ? (double)(worst->fewest_plus_one - 1) : NAN;
}
