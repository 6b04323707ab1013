/* Shared by pool.c and pool_victim.c. Each is called with the pool's lock held. */
#pragma once

#include "src/storage/pool.h"

static inline bool buffer_is_idle(const struct buffer *buffer)
{
    return buffer->pins == 0 && !buffer->being_written;
}

/* An idle buffer to put a new page in. It may still hold an old one, perhaps dirty. */
struct buffer *pool_choose_victim(struct pool *pool, struct ring *ring);

/* Passes a dirty buffer to the writer thread. */
void pool_hand_off(struct pool *pool, struct buffer *buffer);
