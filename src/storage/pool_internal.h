/* Shared by the pool's own files. Each is called with the pool's lock held. */
#pragma once

#include "src/storage/pool.h"

/* Every thread that reads, writes or changes a buffer has it pinned. */
static inline bool buffer_is_idle(const struct buffer *buffer)
{
    return buffer->pins == 0;
}

struct buffer *pool_find(struct pool *pool, const struct relation *relation, int64_t page_number);

/* An idle buffer for a new page, which may still hold an old one. NULL if all are pinned. */
struct buffer *pool_choose_victim(struct pool *pool, struct ring *ring);

/* Takes the page out of a buffer, and makes it the next to be used. */
void pool_free_buffer(struct pool *pool, struct buffer *buffer);

/*
 * Every write of a pool page goes through here. It lets go of the lock meanwhile, so the buffer may
 * be pinned or dirty again afterwards. Returns 1 if it wrote, 0 if the page was clean by then, or
 * -errno. `waited_ns` is the time that it waited for the WAL.
 */
MUST_CHECK int pool_write_buffer(struct pool *pool, struct buffer *buffer, enum page_writer writer,
                                 int64_t *waited_ns, struct error *error);

/* Writes an idle buffer if it is dirty. Returns 1 if it is still idle and now clean, 0, or -errno.
 */
MUST_CHECK int pool_clean_victim(struct pool *pool, struct buffer *buffer, enum page_writer writer,
                                 bool counts_stalls, struct error *error);

void pool_unpin(struct pool *pool, struct buffer *buffer);
int pool_fail_locked(struct pool *pool, const struct error *error);
