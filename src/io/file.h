/*
 * The one door for blocking I/O. It completes short transfers, words errors, and makes the last
 * checks before any write: that the file was opened for it, its bounds, --max-write and free space.
 */
#pragma once

#include <stdatomic.h>
#include <sys/uio.h>

#include "src/base/brake.h"
#include "src/host/scratch.h"
#include "src/host/target.h"
#include "src/io/access.h"

/* Where some data lives: a range of the target, or a named file in a scratch folder. */
struct place {
    struct target *target;         /* or NULL */
    const struct scratch *scratch; /* or NULL */
    char name[32];
    int64_t base_bytes;  /* added to every offset */
    int64_t limit_bytes; /* no write passes this offset; 0 lets a scratch file grow */
    bool copy_on_write;  /* even an overwrite takes space */
    struct brake *brake;
};

struct file {
    int fd; /* -1 when closed */
    struct place place;
    char path[PATH_MAX];
    bool writable;
    int64_t direct_alignment_bytes; /* 0 for buffered I/O */
    bool takes_space;
    _Atomic int64_t space_credit_bytes; /* what may be written before we look at free space again */
};

/* `flags` are open's. O_CREAT says that the file will grow. A failure leaves it closed. */
MUST_CHECK int file_open(struct file *file, const struct place *place, int flags,
                         struct error *error);

/* Opens a data file as a case goes at it. */
MUST_CHECK int file_open_for_case(struct file *file, const struct place *place, int flags,
                                  struct access access, struct error *error);

void file_close(struct file *file);

/* Closes a file that may have unsynced writes, and reports any that the kernel has seen fail. */
MUST_CHECK int file_finish(struct file *file, struct error *error);

/* Removes a scratch file, if it is there. Does nothing to a range of the target. */
MUST_CHECK int place_remove(const struct place *place, struct error *error);

MUST_CHECK int file_read(struct file *file, void *buffer, int64_t bytes, int64_t offset_bytes,
                         struct error *error);

/*
 * Judges the result of a read that a driver made, and reads the rest if it was short. It may change
 * the vectors. The offset is the driver's, so it includes the place's base.
 */
MUST_CHECK int file_complete_read(struct file *file, struct iovec *vectors, int vector_count,
                                  int64_t file_offset_bytes, int64_t result, struct error *error);

MUST_CHECK int file_write(struct file *file, const void *buffer, int64_t bytes,
                          int64_t offset_bytes, struct error *error);

/* One system call for all the vectors, which it may change. */
MUST_CHECK int file_write_vectors(struct file *file, struct iovec *vectors, int vector_count,
                                  int64_t offset_bytes, struct error *error);

MUST_CHECK int file_write_zeros(struct file *file, int64_t bytes, int64_t offset_bytes,
                                struct error *error);
MUST_CHECK int file_allocate(struct file *file, int64_t bytes, int64_t offset_bytes,
                             struct error *error);
MUST_CHECK int file_truncate(struct file *file, int64_t bytes, struct error *error);

/* After a failure the data may be gone and a second try may lie, so never call it again. */
MUST_CHECK int file_sync(struct file *file, bool data_only, struct error *error);

/*
 * sync_file_range, with its flags: pacing, and not durability. But waiting takes a write error that
 * a later sync would then not see.
 */
MUST_CHECK int file_write_back(struct file *file, int64_t bytes, int64_t offset_bytes,
                               unsigned flags, struct error *error);

/* Asks the kernel to start reading the range into its cache. */
MUST_CHECK int file_advise(struct file *file, int64_t bytes, int64_t offset_bytes,
                           struct error *error);
