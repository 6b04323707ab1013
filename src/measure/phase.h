/* What one phase of a case added up to, and the figures that follow from it. */
#pragma once

#include "src/host/identity/counters.h"
#include "src/measure/counts.h"
#include "src/measure/meter.h"

/* The kernel's side of the story: a reading, or a sum of differences. -1 is unknown. */
struct kernel_account {
    struct device_counters device, wal_device;
    struct process_counters process;
};

struct phase {
    const char *name; /* NULL for a pattern's only phase */
    int64_t elapsed_ns;
    struct tally tally;
    int64_t busy_ns;
    int64_t readers; /* that read anything: a small region leaves some of --jobs without a part */
    struct histogram latency;
    struct histogram commits; /* of the clients, whether they are the work or run beside it */
    struct wal_stats wal;
    struct pool_stats pool;
    struct kernel_account kernel;
};

/* `wal_hardware` may be NULL. */
void kernel_account_read(struct kernel_account *account, const struct hardware *hardware,
                         const struct hardware *wal_hardware);

/* Adds what happened between two readings. */
void kernel_account_add_span(struct kernel_account *sum, const struct kernel_account *before,
                             const struct kernel_account *after);

void phase_add(struct phase *into, const struct phase *from);

#define MOST_PHASES 6
