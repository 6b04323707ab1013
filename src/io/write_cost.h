/*
 * What a device receives when we write, which is more than we hand to the kernel. The brakes charge
 * each write and sync by this, and a plan adds up its total by it, so the two agree. It is an upper
 * bound, worked out from how the kernel writes: the device's own counters include other programs'.
 */
#pragma once

#include "src/base/units.h"
#include "src/host/identity/hardware.h"

/* With {0}, the device receives just what is written. */
struct write_cost {
    int64_t block_bytes;  /* a write reaches the device as whole blocks of this size */
    int64_t folio_bytes;  /* if not 0, a change to what was read ahead dirties up to this much */
    int64_t record_bytes; /* of metadata that each write adds: a new extent, a journal's tag */
    int64_t commit_bytes; /* of metadata that a sync writes, if any has changed */
    int64_t mapping_ppm;  /* of metadata that grows with the data: bitmaps, checksums */
    bool journals_data;   /* so that all is written twice */
    bool always_commits;  /* even an overwrite changes metadata that fdatasync must write */
};

/* Commits that no write pays for: making and removing scratch files, and the last syncs. */
#define UNPAID_COMMITS 4

/* `fd` is the device, or anything on the filesystem. */
struct write_cost write_cost_of(const struct hardware *hardware, int fd);

/* For `writes` writes that together touch `block_bytes` of whole blocks. */
static inline int64_t write_cost_of_blocks(const struct write_cost *cost, int64_t block_bytes,
                                           int64_t writes)
{
    int64_t mapping_bytes =
        cost->mapping_ppm > 0 ? share_of(block_bytes, cost->mapping_ppm) + writes : 0;

    return smaller((cost->journals_data ? 2 : 1) * block_bytes + mapping_bytes +
                       bounded_product(writes, cost->record_bytes),
                   LARGEST_ESTIMATE);
}

/* The most for `bytes` in all, written in aligned pieces of `piece_bytes` or multiples of that. */
int64_t write_cost_of_pieces(const struct write_cost *cost, int64_t bytes, int64_t piece_bytes);
