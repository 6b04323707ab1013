/* The kernel's cache of one file or device, and whether its blocks really exist. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "src/base/error.h"

/* Each takes a descriptor opened without O_DIRECT. `path` is for messages. */

/*
 * The per cent of the range that is cached, by sampling if it is huge, in bounded time and memory.
 * NAN where the kernel will not tell this user the truth.
 */
double page_cache_percent(int fd, int64_t offset_bytes, int64_t length_bytes);

/*
 * Drops the whole file from the cache, trying again a few times while the range stays cached.
 * Pages that will not go are no error: page_cache_percent shows them. It never syncs, because a
 * sync of someone else's file can swallow an error that its owner needs: sync our own files first.
 */
MUST_CHECK int page_cache_evict(int fd, const char *path, int64_t offset_bytes,
                                int64_t length_bytes, struct error *error);

/* Whether a regular file's range has holes or unwritten extents. False for a device. */
bool extents_have_holes(int fd, int64_t offset_bytes, int64_t length_bytes);

/* Whether overwriting a file takes new blocks: it shares some with a copy, or lacks some. */
bool extents_move_on_write(int fd, int64_t size_bytes);
