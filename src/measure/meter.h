/* One thread's count of its operations, which another thread may watch. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "src/measure/histogram.h"

struct tally {
    int64_t ops, pages, bytes, latency_ns;
};

/* Start with {0}. */
struct meter {
    _Atomic int64_t ops, pages, bytes, latency_ns;
    struct histogram latency;
    /* Of requests to a driver. These are read only while the thread is still. */
    int64_t busy_ns;   /* with at least one outstanding */
    int64_t flight_ns; /* of each, from its start to its end */
    int64_t written_bytes;
};

/* There is one writer, so this needs no locked instruction. */
static inline void counter_add(_Atomic int64_t *counter, int64_t amount)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

static inline void meter_record(struct meter *meter, int64_t latency_ns, int64_t pages,
                                int64_t bytes)
{
    histogram_add(&meter->latency, latency_ns);
    counter_add(&meter->ops, 1);
    counter_add(&meter->pages, pages);
    counter_add(&meter->bytes, bytes);
    counter_add(&meter->latency_ns, latency_ns);
}

/* Its latency is more than its time in flight if it started later than it was due. */
static inline void meter_record_request(struct meter *meter, int64_t latency_ns, int64_t flight_ns,
                                        int64_t pages, int64_t bytes, bool written)
{
    meter_record(meter, latency_ns, pages, bytes);
    meter->flight_ns += flight_ns;
    meter->written_bytes += written ? bytes : 0;
}

static inline struct tally meters_sum(const struct meter *meters, int count)
{
    struct tally sum = {0};

    for (int index = 0; index < count; index++) {
        sum.ops += meters[index].ops;
        sum.pages += meters[index].pages;
        sum.bytes += meters[index].bytes;
        sum.latency_ns += meters[index].latency_ns;
    }
    return sum;
}

/* Sets `latency` to all that the meters have recorded so far. */
static inline void meters_look(const struct meter *meters, int count, struct histogram *latency)
{
    *latency = (struct histogram){0};
    for (int index = 0; index < count; index++)
        histogram_merge(latency, &meters[index].latency);
}

/* Adds `from` to `into`, `times` times; -1 subtracts. */
static inline void tally_add(struct tally *into, struct tally from, int64_t times)
{
    into->ops += from.ops * times;
    into->pages += from.pages * times;
    into->bytes += from.bytes * times;
    into->latency_ns += from.latency_ns * times;
}
