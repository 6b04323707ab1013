/*
 * Where a target's bytes lie, in every layer down to the drives and files that hold them. Two names
 * share blocks exactly when their footprints meet.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "src/base/path.h"
#include "src/host/identity/block.h"

/* How much is known of where the bytes lie in a piece. It only ever grows vaguer, going down. */
enum placement {
    PLACED_IN_ORDER,  /* byte for byte: partitions, loop devices, linear volumes */
    PLACED_SOMEWHERE, /* spread over it: RAID, encryption, multipath */
    PLACED_ON_DEMAND, /* in whatever blocks are free: thin volumes, snapshots */
};

/* A range of one block device or one file. */
struct piece {
    dev_t device;    /* the block device, or the file's filesystem */
    ino_t inode;     /* 0 for a block device */
    dev_t loop;      /* of a file: the loop device that shows it, or 0 */
    char drive[320]; /* what all the ports of one drive have in common, or empty */
    int64_t start_bytes, end_bytes;
    int64_t top_start_bytes; /* where the range starts in the target, if placed in order */
    enum placement placement;
    bool managed;        /* under dm or md, which claim what they use */
    bool labelled;       /* under a volume whose manager keeps a label on its devices */
    bool through_window; /* under a loop device that hides the start or the end of it */
};

/* Start with {0}. The first piece is the target itself. */
struct footprint {
    struct piece *pieces;
    int count, capacity;
    bool failed; /* memory ran out, so pieces are missing */
};

/* These add to the footprint. What sysfs or the user's rights do not show is left out. */
void footprint_add_device(struct footprint *footprint, dev_t device, int64_t size_bytes);
void footprint_add_open(struct footprint *footprint, int fd, int64_t size_bytes);

void footprint_free(struct footprint *footprint);

/* Whether both are on one file or device, wherever on it. */
bool pieces_share_store(const struct piece *first, const struct piece *second);

/* Whether writing one can change the other. */
bool pieces_meet(const struct piece *first, const struct piece *second);

/* Whether `test` holds for any piece of one and any piece of the other. */
bool footprints_have_pair(const struct footprint *first, const struct footprint *second,
                          bool (*test)(const struct piece *, const struct piece *));
