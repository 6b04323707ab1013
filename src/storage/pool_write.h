/* Writing the pool's pages without needing their buffers. Each returns 1 if it wrote, 0, or -errno.
 */
#pragma once

#include "src/storage/pool.h"

/* A page as the pool knows it. */
struct page_tag {
    struct relation *relation;
    int64_t page_number;
};

MUST_CHECK int pool_write_if_dirty(struct pool *pool, struct page_tag tag, struct error *error);

/* Cleans and frees the next buffer that a ring has handed off. Returns 0 if there is none. */
MUST_CHECK int pool_write_handed_off(struct pool *pool, struct error *error);

/* For a checkpoint: lists the dirty pages of logged relations, and returns their number. */
int64_t pool_list_dirty(struct pool *pool, struct page_tag *tags);

/* Writes a page of that list, unless someone else has since. */
MUST_CHECK int pool_write_if_owed(struct pool *pool, struct page_tag tag, struct error *error);

struct clock_reading {
    int64_t hand;        /* steps since the pool was opened */
    int64_t allocations; /* likewise */
};

struct clock_reading pool_read_clock(struct pool *pool);

/* Looks at the buffer that the hand reaches at that step, and writes it if the hand would take it.
 */
MUST_CHECK int pool_write_if_reusable(struct pool *pool, int64_t step, bool *reusable,
                                      struct page_tag *tag, struct error *error);
