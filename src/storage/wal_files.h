/*
 * Where WAL goes: a fixed circle of segments, one growing file, or numbered segments. Those are
 * PostgreSQL's: a checkpoint renames the old ones for use again, and one that is missing is made.
 */
#pragma once

#include <pthread.h>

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

    bool has_checkpoints; /* so recycled segments are numbered, if they are files */
    /*
     * Without it, the oldest segment is taken when none is ready, even before a checkpoint frees
     * it: that stands for the larger stock of a server which has run for long.
     */
    bool is_replayed;

    int64_t commit_delay_ns, commit_siblings;
    bool wakes_writer_by_page; /* an asynchronous commit does, and not only after a megabyte */
};

enum wal_naming {
    WAL_CIRCLE,
    WAL_ONE_FILE,
    WAL_NUMBERED,
};

struct wal_files {
    struct place place; /* a scratch folder, or a range of a device */
    enum wal_naming naming;
    int open_flags;
    int recycled_count;
    bool takes_oldest;
    int64_t open_segment;                      /* of numbered ones: which is in files[0], or -1 */
    struct file files[MOST_RECYCLED_SEGMENTS]; /* the circle, or else only the first */
    _Atomic int64_t segments_made;

    pthread_mutex_t lock;               /* guards the rest, and the numbered segments' names */
    int64_t first_segment, end_segment; /* that exist */
    int given_back;                     /* of the prepared ones, under their first names */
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

/*
 * For a checkpoint: takes away the numbered segments before `first_needed`. Each becomes a future
 * one while that would be below `end_wanted`, and is otherwise removed. Returns 1 for one, 0 if
 * there is no more to do, or -errno.
 */
MUST_CHECK int wal_files_recycle_one(struct wal_files *files, int64_t first_needed,
                                     int64_t end_wanted, struct error *error);

struct place wal_files_segment(const struct wal_files *files, int64_t segment);

/* Also removes the files that grew. */
MUST_CHECK int wal_files_close(struct wal_files *files, struct error *error);
