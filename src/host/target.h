/* A path given as TARGET, and the guards between it and any write. Refusals are ERROR_USAGE. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "src/base/error.h"

enum target_kind {
    TARGET_DIRECTORY,
    TARGET_FILE,
    TARGET_DEVICE,
};

/* Enough for the heap, the index and the WAL's segments, in every mode that a case can ask for. */
#define MOST_IDLE_WRITERS 32

struct target {
    const char *path; /* borrowed */
    enum target_kind kind;
    int fd;       /* read-only and buffered; held to the end, as a device's last close syncs it */
    int claim_fd; /* -1 until target_claim succeeds */
    int64_t size_bytes;                  /* 0 for a directory */
    int idle_writers[MOST_IDLE_WRITERS]; /* see target_keep_writer */
    int idle_writer_count;
    bool spares_cache; /* for one who only describes it: the guards then evict nothing to look */
};

/*
 * Opens the path read-only, creating nothing. Refuses a missing path, a pipe (without blocking on
 * it), a character device, and one that this user may not read. A failure leaves nothing to close.
 */
MUST_CHECK int target_open(struct target *target, const char *path, struct error *error);

/*
 * Takes a file or device for writing until target_close, and writes nothing. The caller has
 * checked consent: that a file is our own heap, or that --destroy-data was given for a device.
 * A file must be writable and not locked by another run. A device must not be in use (O_EXCL),
 * read-only or zoned, and libblkid must find no signature on it. The same goes for whatever shares
 * its blocks: see neighbours.h.
 */
MUST_CHECK int target_claim(struct target *target, struct error *error);

/* Refuses as target_claim would now, but opens nothing for writing and holds nothing. */
MUST_CHECK int target_check_claim(const struct target *target, struct error *error);

/* The part of that which lasts: whether this user may write to it, on this mount. */
MUST_CHECK int target_check_access(const struct target *target, struct error *error);

/* Keeps writing runs off one of our heap files while we read it; refuses if one is on it now. */
MUST_CHECK int target_share(struct target *target, struct error *error);

/* What libblkid finds on a device, such as "an ext4 filesystem". False if nothing, or unknown. */
bool target_signature(const struct target *target, char *buffer, size_t size);

/*
 * Another descriptor for the very same file or device, whatever the path names by now. `flags` may
 * ask for write access only after target_claim. Returns the descriptor or -errno.
 */
MUST_CHECK int target_reopen(struct target *target, int flags, struct error *error);

/*
 * Takes back a writable descriptor of a device, for target_reopen to hand out again. Closing it
 * would call udev to probe the device, in the midst of the next case. False if it was not taken,
 * and the caller must close it. Only one thread may open and give back a target's writers.
 */
bool target_keep_writer(struct target *target, int fd);

void target_close(struct target *target);

/* Reading would otherwise write the access time. Only the owner and root may turn that off. */
void keep_access_time(int fd);

/* The multiple that offsets and lengths of direct I/O need there. 0: it cannot be done. */
int64_t direct_io_alignment_bytes(int fd);

/*
 * Creates the regular file that `prepare` fills: new, not under /dev, and locked against other
 * runs. Refuses, creating nothing, if `size_bytes` would eat into the free-space reserve. Returns
 * a read-write descriptor or -errno.
 */
MUST_CHECK int target_create_file(const char *path, int64_t size_bytes, struct error *error);

/* The refusals of target_create_file, for a dry run. It creates nothing. */
MUST_CHECK int target_check_new_file(const char *path, int64_t size_bytes, struct error *error);

/* Returns 0 or an errno. It is no failure if the filesystem has no way to sync a folder. */
MUST_CHECK int sync_directory(int fd);

/* Makes a new file's name durable by syncing its folder. */
MUST_CHECK int sync_parent_directory(const char *path, struct error *error);
