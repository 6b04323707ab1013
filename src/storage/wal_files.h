/* Where WAL goes: a recycled set of segments, segments made on demand, or one growing file. */
#pragma once

#include "src/io/file.h"
#include "src/storage/choices.h"

#define MOST_RECYCLED_SEGMENTS 4

struct wal_config {
    int64_t page_bytes, buffer_pages;
    enum sync_method sync_method;
    enum wal_init init;
    bool direct;
    bool segmented;            /* false for exact appends to one growing file */
    bool writes_whole_pages;   /* and not just the new bytes */
    bool overflows_by_page;    /* full buffers make an inserter write only the page it needs */
    bool only_aligned_appends; /* so no write changes a part of a block */
};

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

/* A failure leaves nothing to close. */
MUST_CHECK int wal_files_open(struct wal_files *files, const struct place *place,
                              int recycled_count, const struct wal_config *config,
                              struct error *error);

/*
 * The file and offset for the WAL's byte `position`, counted from the start of this WAL. It makes
 * a new segment if that is due, so positions must not go back to an earlier one.
 */
MUST_CHECK int wal_files_locate(struct wal_files *files, int64_t position, struct file **file,
                                int64_t *offset_bytes, struct error *error);

/* Also removes the files that grew. */
MUST_CHECK int wal_files_close(struct wal_files *files, struct error *error);
