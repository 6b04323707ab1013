/* A pattern is one workload: what it will need, and its story. */
#pragma once

#include "bench/actors/trial.h"
#include "src/settings/configs.h"
#include "src/settings/defaults.h"

/* For one round of a case. The byte counts are upper bounds. */
struct needs {
    bool reads_heap;     /* the region must be there beforehand */
    bool grows_heap;     /* it makes a heap of its own */
    bool shortens_heap;  /* it may truncate a scratch heap */
    int64_t index_pages; /* room for an index */
    bool reads_index;    /* which must be there beforehand */

    int64_t threads;          /* that record operations */
    int64_t work_bytes;       /* what its operations add up to, for the progress bar */
    int64_t data_write_bytes; /* to heap and index */
    int64_t wal_bytes;        /* the length of its log */
    int64_t wal_flushes;
    int64_t wal_write_bytes; /* needs_of works this out from the two above */

    int64_t memory_bytes;
    int64_t depth;        /* of its driver */
    int64_t locked_bytes; /* buffers that the driver may pin */
};

struct pattern {
    struct traits traits;

    /* Fills in what differs from nothing and one thread. The region is resolved by now. */
    void (*plan)(const struct settings *settings, struct needs *needs);

    /* One round. It returns 0 at the time cap and on a signal; the runner knows of both. */
    int (*run)(struct trial *trial, struct error *error);
};

/* Two whole jobs share it. */
extern const struct table_layout job_table;

const struct pattern *pattern_of(const struct settings *settings);

struct needs needs_of(const struct settings *settings);
