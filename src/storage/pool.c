#include "src/storage/pool_internal.h"

#include <stdlib.h>

#include "src/base/clock.h"
#include "src/base/random.h"

static struct buffer **chain_of(struct pool *pool, const struct relation *relation,
                                int64_t page_number)
{
    return &pool->chains[random_mix((uint64_t)page_number * RELATION_COUNT + relation->role) &
                         pool->chain_mask];
}

static struct buffer *find(struct pool *pool, const struct relation *relation, int64_t page_number)
{
    struct buffer *buffer = *chain_of(pool, relation, page_number);

    while (buffer && (buffer->relation != relation || buffer->page_number != page_number))
        buffer = buffer->next;
    return buffer;
}

/* Like find, but waits while another thread writes the page, after which it may be gone. */
static struct buffer *find_at_rest(struct pool *pool, const struct relation *relation,
                                   int64_t page_number)
{
    struct buffer *buffer;

    while ((buffer = find(pool, relation, page_number)) && buffer->being_written)
        pthread_cond_wait(&pool->write_ended, &pool->lock);
    return buffer;
}

static void forget_page(struct pool *pool, struct buffer *buffer)
{
    struct buffer **link = chain_of(pool, buffer->relation, buffer->page_number);

    while (*link != buffer)
        link = &(*link)->next;
    *link = buffer->next;
    buffer->relation = NULL;
    buffer->dirty = buffer->handed_off = false;
    buffer->usage = 0;
}

static void add_free(struct pool *pool, struct buffer *buffer)
{
    buffer->next = pool->free_list;
    pool->free_list = buffer;
}

/* Makes the WAL durable as far as the page needs. `waited_ns` stays 0 if it was already. */
static int flush_wal_for(struct pool *pool, const struct buffer *buffer, int64_t *waited_ns,
                         struct error *error)
{
    if (!pool->wal)
        return 0;
    int64_t lsn = pool->config.flushes_whole_wal ? pool->wal->inserted_lsn : page_lsn(buffer->page);
    if (wal_is_durable(pool->wal, lsn))
        return 0;
    if (lsn > pool->wal->inserted_lsn)
        return error_set(error, ERROR_IO, EBADMSG,
                         "page %lld of \"%s\" is corrupt: its LSN lies beyond the WAL",
                         (long long)buffer->page_number, buffer->relation->file.path);
    int64_t started_ns = clock_now_ns();
    int status = wal_flush(pool->wal, lsn, error);
    *waited_ns = larger(1, clock_now_ns() - started_ns);
    return status;
}

/* Every write of a pool page goes through here. It lets go of the lock meanwhile. */
static int write_buffer(struct pool *pool, struct buffer *buffer, int64_t *waited_ns,
                        struct error *error)
{
    struct relation *relation = buffer->relation;
    int64_t page_bytes = relation->format.page_bytes;

    *waited_ns = 0;
    if (pool->failure.kind != ERROR_NONE)
        return error_adopt(error, &pool->failure);
    buffer->being_written = true;
    pthread_mutex_unlock(&pool->lock);

    int status = flush_wal_for(pool, buffer, waited_ns, error);
    if (status == 0) {
        page_seal(buffer->page, page_bytes);
        status = file_write(&relation->file, buffer->page, page_bytes,
                            buffer->page_number * page_bytes, error);
    }

    pthread_mutex_lock(&pool->lock);
    buffer->being_written = false;
    pthread_cond_broadcast(&pool->write_ended);
    if (status < 0)
        return error_adopt(&pool->failure, error);
    buffer->dirty = false;
    pool->stats.writes[relation->role]++;
    return 0;
}

/* Empties an idle buffer. With `in_the_way`, a wait for the WAL counts as a stall. */
static int evict(struct pool *pool, struct buffer *buffer, bool in_the_way, struct error *error)
{
    if (!buffer->relation)
        return 0;
    if (buffer->dirty) {
        int64_t waited_ns;
        int status = write_buffer(pool, buffer, &waited_ns, error);
        if (status < 0)
            return status;
        pool->stats.evict_writes++;
        pool->stats.stalls += in_the_way && waited_ns > 0;
        pool->stats.stall_ns += in_the_way ? waited_ns : 0;
    }
    pool->stats.evictions++;
    forget_page(pool, buffer);
    return 0;
}

void pool_hand_off(struct pool *pool, struct buffer *buffer)
{
    buffer->handed_off = true;
    if (buffer->queued)
        return;
    buffer->queued = true;
    buffer->next_queued = NULL;
    *(pool->queue_first ? &pool->queue_last->next_queued : &pool->queue_first) = buffer;
    pool->queue_last = buffer;
    pthread_cond_signal(&pool->queue_changed);
}

/* Cleans what rings hand off, and frees it: so the same few buffers go round while it keeps up. */
static void *run_writer(void *argument)
{
    struct pool *pool = argument;
    struct error error = {0}; /* it reaches the others as the pool's failure */

    pthread_mutex_lock(&pool->lock);
    while (!thread_should_finish(&pool->writer) && error.kind == ERROR_NONE) {
        struct buffer *buffer = pool->queue_first;
        if (!buffer) {
            pthread_cond_wait(&pool->queue_changed, &pool->lock);
            continue;
        }
        pool->queue_first = buffer->next_queued;
        buffer->queued = false;
        if (buffer->handed_off && buffer_is_idle(buffer) && evict(pool, buffer, false, &error) == 0)
            add_free(pool, buffer);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

int64_t pool_memory_bytes(int64_t buffer_count, int64_t page_bytes)
{
    return buffer_count * (page_bytes + (int64_t)(sizeof(struct buffer) + 2 * sizeof(void *)));
}

int pool_open(struct pool **opened, struct pool_config config, struct wal *wal, struct error *error)
{
    int64_t buffer_count = config.buffer_count;
    struct pool *pool = calloc(1, sizeof *pool);

    if (!pool)
        return error_no_memory(error, "the buffer pool");
    pool->config = config;
    pool->wal = wal;
    pool->buffer_count = buffer_count;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->write_ended, NULL);
    pthread_cond_init(&pool->queue_changed, NULL);
    while (pool->chain_mask < (uint64_t)buffer_count - 1)
        pool->chain_mask = pool->chain_mask * 2 + 1;
    pool->chains = calloc(pool->chain_mask + 1, sizeof(struct buffer *));
    pool->buffers = calloc((size_t)buffer_count, sizeof *pool->buffers);

    int status =
        pool->chains && pool->buffers
            ? memory_map(&pool->pages, buffer_count * config.page_bytes, "the buffer pool", error)
            : error_no_memory(error, "the buffer pool");
    for (int64_t index = buffer_count - 1; index >= 0 && status == 0; index--) {
        pool->buffers[index].page = pool->pages.start + index * config.page_bytes;
        add_free(pool, &pool->buffers[index]);
    }
    if (status == 0 && config.ring_policy == POLICY_HANDOFF)
        status = thread_start(&pool->writer, run_writer, pool, "the page writer", error);
    if (status < 0)
        return first_failure(status, pool_close(pool, true, error));
    *opened = pool;
    return 0;
}

void pool_stop_writer(struct pool *pool)
{
    thread_dismiss(&pool->writer);
    pthread_mutex_lock(&pool->lock);
    pthread_cond_signal(&pool->queue_changed);
    pthread_mutex_unlock(&pool->lock);
    thread_finish(&pool->writer);
}

int pool_close(struct pool *pool, bool drained, struct error *error)
{
    if (!pool)
        return 0;
    pool_stop_writer(pool);
    int status = error_adopt(error, &pool->failure);
    if (drained)
        memory_unmap(&pool->pages);
    free(pool->chains);
    free(pool->buffers);
    free(pool);
    return status;
}

int ring_open(struct ring *ring, int64_t pages, struct error *error)
{
    *ring = (struct ring){.slots = calloc((size_t)pages + 1, sizeof(struct buffer *)),
                          .slot_count = pages};
    return ring->slots ? 0 : error_no_memory(error, "a ring");
}

void ring_close(struct ring *ring)
{
    free(ring->slots);
    *ring = (struct ring){0};
}

static int claim_locked(struct pool *pool, struct ring *ring, struct relation *relation,
                        int64_t page_number, struct buffer **claimed, struct error *error)
{
    struct buffer *buffer = find_at_rest(pool, relation, page_number);
    int found = buffer != NULL;

    if (pool->failure.kind != ERROR_NONE)
        return first_failure(error_adopt(error, &pool->failure), -EIO);
    if (!found) {
        buffer = pool_choose_victim(pool, ring);
        int status = evict(pool, buffer, true, error);
        if (status < 0)
            return status;
        struct buffer **chain = chain_of(pool, relation, page_number);
        buffer->relation = relation;
        buffer->page_number = page_number;
        buffer->next = *chain;
        *chain = buffer;
    }
    /* A scan through a ring must not make its pages look popular. */
    if (buffer->usage < (ring && ring->slot_count > 0 ? 1 : HIGHEST_USAGE))
        buffer->usage++;
    buffer->pins++;
    buffer->handed_off = false;
    *claimed = buffer;
    return found;
}

int pool_claim(struct pool *pool, struct ring *ring, struct relation *relation, int64_t page_number,
               enum claim_purpose purpose, struct buffer **buffer, struct error *error)
{
    pthread_mutex_lock(&pool->lock);
    int found = claim_locked(pool, ring, relation, page_number, buffer, error);
    if (found >= 0 && purpose == CLAIM_TO_READ)
        (found ? pool->stats.hits : pool->stats.reads)[relation->role]++;
    pthread_mutex_unlock(&pool->lock);
    return found;
}

int buffer_check(const struct buffer *buffer, struct error *error)
{
    const struct relation *relation = buffer->relation;

    if (page_is_sound(buffer->page, &relation->format, buffer->page_number, relation->verify))
        return 0;
    return page_report(buffer->page, &relation->format, buffer->page_number, relation->file.path,
                       relation->file.place.base_bytes, error);
}

int pool_read(struct pool *pool, struct ring *ring, struct relation *relation, int64_t page_number,
              struct buffer **buffer, struct error *error)
{
    int64_t page_bytes = relation->format.page_bytes;

    int found = pool_claim(pool, ring, relation, page_number, CLAIM_TO_READ, buffer, error);
    if (found != 0)
        return found;
    int status =
        file_read(&relation->file, (*buffer)->page, page_bytes, page_number * page_bytes, error);
    return status < 0 ? status : buffer_check(*buffer, error);
}

void pool_release(struct pool *pool, struct buffer *buffer)
{
    pthread_mutex_lock(&pool->lock);
    buffer->pins--;
    pthread_mutex_unlock(&pool->lock);
}

bool pool_holds(struct pool *pool, const struct relation *relation, int64_t page_number)
{
    pthread_mutex_lock(&pool->lock);
    bool found = find(pool, relation, page_number) != NULL;
    pthread_mutex_unlock(&pool->lock);
    return found;
}

int pool_write_if_dirty(struct pool *pool, struct relation *relation, int64_t page_number,
                        struct error *error)
{
    int64_t waited_ns;

    pthread_mutex_lock(&pool->lock);
    struct buffer *buffer = find_at_rest(pool, relation, page_number);
    int status = buffer && buffer->dirty
                     ? first_failure(write_buffer(pool, buffer, &waited_ns, error), 1)
                     : 0;
    pthread_mutex_unlock(&pool->lock);
    return status;
}

int pool_empty_slot(struct pool *pool, struct ring *ring, int64_t slot, struct error *error)
{
    struct buffer *buffer = ring->slots[slot];
    int status = 0;

    ring->slots[slot] = NULL;
    pthread_mutex_lock(&pool->lock);
    if (buffer && buffer->relation && buffer_is_idle(buffer) && buffer->usage <= 1) {
        status = evict(pool, buffer, true, error);
        if (status == 0)
            add_free(pool, buffer);
    }
    pthread_mutex_unlock(&pool->lock);
    return status;
}

void pool_discard(struct pool *pool, const struct relation *relation, int64_t first_page)
{
    pthread_mutex_lock(&pool->lock);
    for (struct buffer *buffer = pool->buffers; buffer < pool->buffers + pool->buffer_count;
         buffer++) {
        while (buffer->being_written)
            pthread_cond_wait(&pool->write_ended, &pool->lock);
        if (buffer->relation == relation && buffer->page_number >= first_page) {
            forget_page(pool, buffer);
            add_free(pool, buffer);
        }
    }
    pthread_mutex_unlock(&pool->lock);
}

void pool_count_writes(struct pool *pool, const struct relation *relation, int64_t pages)
{
    pthread_mutex_lock(&pool->lock);
    pool->stats.writes[relation->role] += pages;
    pthread_mutex_unlock(&pool->lock);
}

void pool_take_stats(struct pool *pool, struct pool_stats *stats)
{
    pthread_mutex_lock(&pool->lock);
    pool_stats_add(stats, &pool->stats);
    pool->stats = (struct pool_stats){0};
    pthread_mutex_unlock(&pool->lock);
}
