/* Work on a whole range, in steps that a signal can end: writing, syncing and reading it. */
#pragma once

#include "src/io/file.h"

#define SMALLEST_CHUNK_BYTES (64 * KIB)

struct bulk_range {
    int64_t offset_bytes, bytes;
    _Atomic int64_t *done_bytes; /* counts up, for a progress bar; may be NULL */
};

/* Produces the content for one chunk, which is a whole number of pages of any size. */
typedef void bulk_source(void *context, char *chunk, int64_t offset_bytes, int64_t bytes);

/*
 * Writes the range and syncs it. Only a few chunks are dirty at any time, so a signal need not wait
 * for a long sync, and nobody else's cache is pushed out.
 */
MUST_CHECK int bulk_write(struct file *file, struct bulk_range range, bulk_source *source,
                          void *context, struct error *error);

/* An fsync. It cannot be interrupted, so a large range is first written back piece by piece. */
MUST_CHECK int bulk_sync(struct file *file, struct bulk_range range, struct error *error);

/* Looks at one chunk that was read. A failure ends the reading. */
typedef int bulk_examiner(const void *context, const char *chunk, int64_t offset_bytes,
                          int64_t bytes, struct error *error);

/* Reads the range. `examiner` may be NULL. */
MUST_CHECK int bulk_examine(struct file *file, struct bulk_range range, bulk_examiner *examiner,
                            const void *context, struct error *error);

MUST_CHECK static inline int bulk_read(struct file *file, struct bulk_range range,
                                       struct error *error)
{
    return bulk_examine(file, range, NULL, NULL, error);
}
