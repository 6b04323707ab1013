/* A file in the page cache, over all its segments. src/host/page_cache.h has the rules. */
#pragma once

#include "src/io/file.h"

/* The per cent of the range that is cached, or NAN. The file must be buffered. */
double file_cached_percent(struct file *file, int64_t bytes, int64_t offset_bytes);

/* Drops the segments that hold the range, and tries again while it stays cached. Sync it first. */
MUST_CHECK int file_evict(struct file *file, int64_t bytes, int64_t offset_bytes,
                          struct error *error);

/* Lets go of the range's clean pages, as far as the kernel will at the first try. */
void file_forget(struct file *file, int64_t bytes, int64_t offset_bytes);
