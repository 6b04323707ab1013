#include "src/base/clock.h"

#include "src/base/stop.h"

/* A signal wakes only one thread, so every sleeper looks at the stop flag this often. */
#define LONGEST_NAP_NS (50 * NS_PER_MS)

void clock_sleep_until(int64_t moment_ns)
{
    for (int64_t now_ns = clock_now_ns(); now_ns < moment_ns && !stop_requested();
         now_ns = clock_now_ns()) {
        struct timespec until = clock_timespec(smaller(moment_ns, now_ns + LONGEST_NAP_NS));
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    }
}

void clock_spin(int64_t duration_ns)
{
    int64_t end_ns = clock_now_ns() + duration_ns;

    while (clock_now_ns() < end_ns && !stop_requested())
        continue;
}

struct short_text clock_utc_text(void)
{
    struct short_text result = {""};
    time_t now = time(NULL);
    struct tm parts;

    if (gmtime_r(&now, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return result;
}
