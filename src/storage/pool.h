/*
 * The buffer pool and its rings. Safe from several threads, if no two work on one relation.
 *
 * 1. A pinned buffer is its user's: nobody else reads, writes or evicts it.
 * 2. A dirty page is written only after the WAL is durable up to its LSN.
 * 3. Whoever needs a buffer writes its old page, before reading the new one.
 * 4. A ring is a list of buffers that a scan uses again and again, to leave the rest alone.
 * 5. The first failed write is final: every later claim returns it.
 */
#pragma once

#include "src/storage/heap.h"
#include "src/storage/wal.h"

struct relation {
    enum relation_role role;
    struct file file;
    struct heap_format format;
    bool verify;
};

struct buffer {
    char *page;
    struct relation *relation; /* NULL while it is free */
    int64_t page_number;
    struct buffer *next;        /* in its hash chain, or on the free list */
    struct buffer *next_queued; /* for the writer thread */
    int16_t pins, usage;
    bool dirty; /* its user sets this while it is pinned */
    bool being_written;
    bool queued, handed_off;
};

/* Start with {0}, which is no ring. It belongs to one thread. */
struct ring {
    struct buffer **slots;
    int64_t slot_count, current;
};

struct pool_config {
    int64_t buffer_count, page_bytes;
    enum ring_policy ring_policy;
    bool flushes_whole_wal; /* before each write, and not only as far as the page needs */
};

struct pool {
    struct pool_config config;
    struct wal *wal; /* NULL if pages are not logged */
    struct memory pages;
    int64_t buffer_count;
    struct thread writer;

    pthread_mutex_t lock; /* guards the rest and the buffers, and is never held during I/O */
    pthread_cond_t write_ended, queue_changed;
    struct buffer *buffers;
    struct buffer **chains;
    uint64_t chain_mask;
    struct buffer *free_list;
    struct buffer *queue_first, *queue_last;
    int64_t clock_hand, cold_hand;
    struct pool_stats stats;
    struct error failure;
};

#define HIGHEST_USAGE 5

/* A failure leaves nothing to close. */
MUST_CHECK int pool_open(struct pool **pool, struct pool_config config, struct wal *wal,
                         struct error *error);

/* The memory that so many buffers take. */
int64_t pool_memory_bytes(int64_t buffer_count, int64_t page_bytes);

/*
 * Drops the dirty pages, and returns the pool's failure if it has one. Without `drained`, reads may
 * still be in flight, so the pages' memory is left mapped. Harmless on NULL.
 */
MUST_CHECK int pool_close(struct pool *pool, bool drained, struct error *error);

/* Stops handoff's writer thread. What it has not written stays dirty in the pool. */
void pool_stop_writer(struct pool *pool);

MUST_CHECK int ring_open(struct ring *ring, int64_t pages, struct error *error);
void ring_close(struct ring *ring);

enum claim_purpose {
    CLAIM_TO_READ,
    CLAIM_TO_CREATE,
};

/* Pins the page's buffer. Returns 1 if the page is in it, 0 if the caller must fill it, or -errno.
 */
MUST_CHECK int pool_claim(struct pool *pool, struct ring *ring, struct relation *relation,
                          int64_t page_number, enum claim_purpose purpose, struct buffer **buffer,
                          struct error *error);

/* Checks a page that was just read into its buffer. */
MUST_CHECK int buffer_check(const struct buffer *buffer, struct error *error);

/* Claims the page, and reads it with one pread if it is not there. Returns as pool_claim does. */
MUST_CHECK int pool_read(struct pool *pool, struct ring *ring, struct relation *relation,
                         int64_t page_number, struct buffer **buffer, struct error *error);

void pool_release(struct pool *pool, struct buffer *buffer);

bool pool_holds(struct pool *pool, const struct relation *relation, int64_t page_number);

/* Writes the page if it is in the pool and dirty. Returns 1 if it did, 0, or -errno. */
MUST_CHECK int pool_write_if_dirty(struct pool *pool, struct relation *relation,
                                   int64_t page_number, struct error *error);

/* Evicts the page in one of a ring's slots, if there is one. */
MUST_CHECK int pool_empty_slot(struct pool *pool, struct ring *ring, int64_t slot,
                               struct error *error);

/* Drops the relation's pages from `first_page` on without writing them, as a truncation does. */
void pool_discard(struct pool *pool, const struct relation *relation, int64_t first_page);

/* Counts pages that were written past the pool. */
void pool_count_writes(struct pool *pool, const struct relation *relation, int64_t pages);

/* Adds what happened since the last call to `stats`. */
void pool_take_stats(struct pool *pool, struct pool_stats *stats);
