/*
 * The prefetching reader: every page of a range exactly once, forward, backward or at random.
 *
 * Forward and backward scans go batch by batch, and deliver in order. A batch is advised (sync
 * driver) or submitted (the others) in ascending order, whichever way the scan goes. A random scan
 * asks in a seeded order and delivers each read as it finishes: waiting for the oldest would leave
 * fewer in flight than were asked for.
 */
#pragma once

#include "src/base/random.h"
#include "src/io/io_queue.h"
#include "src/storage/choices.h"

enum scan_order {
    SCAN_FORWARD,
    SCAN_BACKWARD,
    SCAN_RANDOM,
};

struct scan_config {
    struct queue_config queue;
    enum scan_order order;
    int64_t first_page, pages;
    enum prefetch_mode prefetch_mode;
    int64_t prefetch_pages, combine_pages;
    int64_t jobs; /* that share the range */
    uint64_t seed;
    bool beside_other_targets;
};

/* How those turn into requests. */
struct scan_shape {
    int64_t request_pages;      /* at most */
    int64_t batch_pages;        /* a random scan's batch is one request */
    int64_t requests_per_batch; /* at most */
    int64_t batches_held;       /* asked for, and not yet wholly delivered */
    int64_t depth;              /* requests that the driver holds, at most */
    int64_t buffer_bytes;
};

struct scan_shape scan_shape_of(const struct scan_config *config);

struct scan {
    struct scan_shape shape;
    enum scan_order direction;
    bool advises;
    int64_t first_page, end_page; /* of the whole region */
    struct permutation order;

    /* Batches are numbered in the order of the scan. */
    int64_t current_batch, next_batch, end_batch;
    int64_t current_first_page, current_end_page;
    int64_t requests_left;   /* of the current batch */
    struct page_read *spent; /* the random read last delivered */

    struct memory buffers;
    struct page_read *reads;
    struct io_queue queue;
};

/* Takes part `part` (from 0) of config->jobs. Call scan_close even if this fails. */
MUST_CHECK int scan_open(struct scan *scan, struct file *file, const struct scan_config *config,
                         int64_t part, struct meter *meter, struct error *error);

/* Whether the scan would still ask for more than it has. */
static inline bool scan_has_more_to_ask(const struct scan *scan)
{
    return scan->next_batch < scan->end_batch;
}

/* Asks for nothing more. What was asked for is still delivered. */
static inline void scan_wind_down(struct scan *scan)
{
    scan->end_batch = scan->next_batch;
}

/* Pages that lie in ascending order in memory, until the next call. */
struct page_run {
    int64_t first_page, pages;
    char *data;
};

/* Returns 1 with the next run, 0 at the end, or -errno. */
MUST_CHECK int scan_next(struct scan *scan, struct page_run *run, struct error *error);

void scan_close(struct scan *scan);
