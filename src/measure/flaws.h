/* What is wrong with a device's surface, in fixed space however much that is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MOST_LISTED_STRETCHES 6

enum flaw {
    FLAW_UNWRITABLE,
    FLAW_UNREADABLE,
    FLAW_WRONG, /* it was read, and is not what was written */
    FLAW_SLOW,
    FLAW_COUNT,
};

struct stretch {
    int64_t start_bytes, end_bytes;
};

struct flaw_list {
    int64_t bytes;
    int listed_count;
    struct stretch listed[MOST_LISTED_STRETCHES]; /* the first that were found */
};

/* Start with {0}. */
struct flaws {
    struct flaw_list of[FLAW_COUNT];
    int64_t sector_bytes;
    int64_t retried_requests; /* that failed, though each of their parts then worked */
    bool coarse;              /* some failed requests were counted whole */
    int64_t slow_zones;
    double worst_slowdown;

    int64_t alias_bytes;    /* the shortest distance from which a write came to another sector */
    int64_t aliased_bytes;  /* that hold such a write */
    int64_t sound_to_bytes; /* the end of the last sector that held its own */
    struct stretch read;    /* the region, once its reading has begun */
    bool checked_to_end;    /* of the device, against what was written */
};

/* They may come somewhat out of order. */
void flaws_add(struct flaws *flaws, enum flaw flaw, int64_t offset_bytes, int64_t bytes);

static inline bool flaws_lose_data(const struct flaws *flaws)
{
    return flaws->of[FLAW_UNWRITABLE].bytes + flaws->of[FLAW_UNREADABLE].bytes +
               flaws->of[FLAW_WRONG].bytes >
           0;
}

/* Each is empty if there is nothing of its kind, and holds no "; ". */
struct flaw_words {
    char blocks[448], capacity[160], speed[224];
};

struct flaw_words flaws_describe(const struct flaws *flaws);
