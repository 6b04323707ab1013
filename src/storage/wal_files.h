/* Where WAL goes: a recycled set of segments, segments made on demand, or one growing file. */
#pragma once

#include "src/io/file.h"

#define MOST_RECYCLED_SEGMENTS 4

struct wal_files {
    struct place place; /* a scratch folder, or a range of a device */
    int64_t init;       /* enum wal_init */
    int open_flags;
    int recycled_count;
    int64_t segments_made;
    struct file files[MOST_RECYCLED_SEGMENTS];
};

/* Writes recycled segments `first` to `end` - 1 in full, and syncs them. */
MUST_CHECK int wal_files_prepare(const struct place *place, int first, int end,
                                 _Atomic int64_t *done_bytes, struct error *error);

/* Whether flushes write whole pages, and not just the new bytes. */
static inline bool wal_writes_whole_pages(const struct settings *settings)
{
    return settings->direct || settings->postgres != POSTGRES_NONE;
}

/* Call wal_files_close even if this fails. */
MUST_CHECK int wal_files_open(struct wal_files *files, const struct place *place,
                              int recycled_count, const struct settings *settings,
                              struct error *error);

/*
 * The file and offset for the WAL's byte `position`, counted from the start of this WAL. It makes
 * a new segment if that is due, so positions must not go back to an earlier one.
 */
MUST_CHECK int wal_files_locate(struct wal_files *files, int64_t position, struct file **file,
                                int64_t *offset_bytes, struct error *error);

/* Also removes the files that grew. */
MUST_CHECK int wal_files_close(struct wal_files *files, struct error *error);
