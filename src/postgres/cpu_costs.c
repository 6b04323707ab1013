#include "src/postgres/cpu_costs.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "src/base/random.h"
#include "src/base/units.h"

#define TEST_NUMBERS 1000000

/* This defines the reference processor. A change of it, or of the test, needs new costs. */
#define REFERENCE_NS_PER_NUMBER 100.0

static pthread_mutex_t scale_lock = PTHREAD_MUTEX_INITIALIZER;
static double tested_scale; /* 0 until a test */

static int64_t thread_cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/*
 * Prints and parses numbers: short calls and branches, like a server's work on rows. The C library
 * does all of it, so the way in which iobench was compiled does not matter. Time in which
 * other programs run does not count, but a neighbour on the same core slows it as it would a
 * server.
 */
static double test_processor(void)
{
    int64_t started_ns = thread_cpu_ns();
    uint64_t state = 1;

    for (int count = 0; count < TEST_NUMBERS; count++) {
        char text[16];
        snprintf(text, sizeof text, "%u", (unsigned)(random_mix(state) >> (32 + state % 24)));
        state += strtoul(text, NULL, 10) + 1;
    }
    return (double)(thread_cpu_ns() - started_ns) / TEST_NUMBERS / REFERENCE_NS_PER_NUMBER;
}

double cpu_costs_scale(void)
{
    pthread_mutex_lock(&scale_lock);
    if (tested_scale == 0)
        tested_scale = test_processor();
    double scale = tested_scale;
    pthread_mutex_unlock(&scale_lock);
    return scale;
}

void cpu_costs_forget_scale(void)
{
    pthread_mutex_lock(&scale_lock);
    tested_scale = 0;
    pthread_mutex_unlock(&scale_lock);
}

struct cpu_costs cpu_costs_of(const char *version)
{
    const struct cpu_costs *row = cpu_cost_table;

    while (row[1].version && strcmp(row->version, version) != 0)
        row++;

    struct cpu_costs costs = *row;
    for (int task = 0; task < CPU_TASK_COUNT; task++) {
        costs.of[task].page_ns *= cpu_costs_scale();
        costs.of[task].row_ns *= cpu_costs_scale();
    }
    return costs;
}
