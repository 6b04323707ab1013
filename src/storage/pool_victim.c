/* Which buffer gives way to a new page: the clock sweep, and the ring policies. */
#include "src/storage/pool_internal.h"

/* cold-first looks at this many buffers, and then falls back on its ring. */
#define COLD_SEARCH_BUFFERS 16

static struct buffer *take_free(struct pool *pool)
{
    struct buffer *buffer = pool->free_list;

    if (buffer)
        pool->free_list = buffer->next;
    return buffer;
}

/* It ends because look-ahead never pins more than a quarter of the pool. */
static struct buffer *take_from_pool(struct pool *pool)
{
    struct buffer *buffer = take_free(pool);

    while (!buffer) {
        struct buffer *candidate = &pool->buffers[pool->clock_hand++ % pool->buffer_count];
        if (!buffer_is_idle(candidate))
            continue;
        if (candidate->usage == 0)
            buffer = candidate;
        else
            candidate->usage--;
    }
    return buffer;
}

static bool needs_wal_flush(struct pool *pool, const struct buffer *buffer)
{
    return buffer->dirty && pool->wal && !wal_is_durable(pool->wal, page_lsn(buffer->page));
}

/* Unlike the clock, this search makes no buffer colder. */
static struct buffer *take_cold(struct pool *pool)
{
    struct buffer *buffer = take_free(pool);

    for (int looked = 0; !buffer && looked < COLD_SEARCH_BUFFERS; looked++) {
        struct buffer *candidate = &pool->buffers[pool->cold_hand++ % pool->buffer_count];
        if (buffer_is_idle(candidate) && candidate->usage == 0 && !needs_wal_flush(pool, candidate))
            buffer = candidate;
    }
    return buffer;
}

/* What the policy takes in place of the ring's own buffer, or NULL to use that again. */
static struct buffer *take_instead(struct pool *pool, struct buffer *own)
{
    switch (pool->config.ring_policy) {
    case POLICY_REJECT:
        return needs_wal_flush(pool, own) ? take_from_pool(pool) : NULL;
    case POLICY_FREE_FIRST:
        return take_free(pool);
    case POLICY_COLD_FIRST:
        return take_cold(pool);
    case POLICY_HANDOFF:
        if (!own->dirty)
            return NULL;
        pool_hand_off(pool, own);
        return take_from_pool(pool);
    default:
        return NULL;
    }
}

struct buffer *pool_choose_victim(struct pool *pool, struct ring *ring)
{
    if (!ring || ring->slot_count == 0)
        return take_from_pool(pool);

    ring->current = (ring->current + 1) % ring->slot_count;
    struct buffer *own = ring->slots[ring->current];
    /* A buffer that someone else has used since is no longer the ring's to take. */
    bool usable = own && own->relation && buffer_is_idle(own) && own->usage <= 1;
    struct buffer *other = usable ? take_instead(pool, own) : take_from_pool(pool);

    return ring->slots[ring->current] = other ? other : own;
}
